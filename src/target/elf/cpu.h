// An ELF file names the CPU that it is for. Code of a CPU that is not supported must be refused,
// since it would decode as plausible nonsense.
#pragma once

#include <stdbool.h>

#include "arch/arch.h"
#include "base/error.h"
#include "base/reader.h"

struct target;

struct elf_cpu {
	uint32_t machine; // as e_machine, which a jitdump's header uses too
	bool is_32_bit, is_big_endian;
};

// NULL for a supported CPU, and for EM_NONE, which a JIT that leaves the field out means as its own
// CPU. Otherwise an ERR_UNSUPPORTED that starts "SUBJECT is for CPU".
struct error *elf_cpu_check(struct elf_cpu cpu, const char *subject);
// The same for a file of any class and byte order, given its start. NULL if it is not ELF.
struct error *elf_cpu_check_file(struct bytes start, const char *subject);
// EM_NONE if the file is not ELF.
uint32_t elf_cpu_machine_of(struct bytes start);
// An error if that is a supported CPU, but not the target's.
struct error *elf_cpu_match(uint32_t machine, struct target *target, const char *subject);
// For an image that stands for a file: makes that its CPU if it is a supported one, or else the
// host's.
void elf_cpu_adopt(uint32_t machine, struct target *image);
// NULL if the CPU is not supported.
const struct arch *elf_cpu_arch(uint32_t machine);
// NULL if it is not known.
const char *elf_cpu_name(uint32_t machine);

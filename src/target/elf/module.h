// This makes ELF a module format (target/format.h), and reads what the loader leaves of an ELF
// module in the target's memory.
#pragma once

#include "target/elf/view.h"
#include "target/format.h"

extern const struct module_format elf_module_format;

// The entries of a dynamic section that are of use here, as they stand in memory. 0 if absent.
struct elf_dynamic {
	bool is_readable;
	bool has_debug; // the loader fills `debug` only once it runs
	uint64_t debug, flags_1;
	uint64_t symbols, names, names_size, hash, gnu_hash;
};

// All zero if the module, whose headers `elf` shows, has no dynamic section.
struct elf_dynamic elf_read_dynamic(struct target *target, const struct elf_view *elf,
				    uint64_t bias);
// The PROT_* bits for a segment's PF_* bits.
int elf_segment_prot(const Elf64_Phdr *segment);

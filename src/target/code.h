// Reads a few instructions of a target, to recognise a stub or what a small function uses.
#pragma once

#include "arch/frames.h"
#include "arch/isa.h"
#include "target/target.h"

enum { CODE_RUN_MAX = 16 };

struct memory_view target_code_view(struct target *target);
// As isa_decode_run(). `max` is at most CODE_RUN_MAX.
size_t target_decode_run(struct target *target, uint64_t address, struct insn *out, size_t max);
// What `run` leaves in the register before its last instruction: a number, an address, or the
// pointer that is now at a fixed address. False if it is none of those.
bool target_value_in_run(struct target *target, const struct insn *run, size_t count, int gpr,
			 uint64_t *ret);
// The size of the code from `start` up to where no branch leads further, for code whose bounds
// nothing records. It is at most `max`.
size_t target_measure_code(struct target *target, uint64_t start, size_t max);
// A veneer is a few instructions that do nothing but jump to where a branch cannot reach. Only CPUs
// with a link register have them.
bool target_veneer_at(struct target *target, uint64_t address, uint64_t *destination);

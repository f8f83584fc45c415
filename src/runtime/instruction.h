// Decodes the instruction at an address of a target, for code that follows stubs and prologues.
#pragma once

#include "arch/x86/insn.h"
#include "target/target.h"

static inline bool instruction_at(struct target *target, uint64_t address, struct x86_insn *ret)
{
	uint8_t code[X86_MAX_LENGTH];
	size_t len = target_read_some(target, address, code, sizeof(code));
	return len && x86_decode(code, len, address, ret);
}

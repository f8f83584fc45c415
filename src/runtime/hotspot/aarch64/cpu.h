// The parts of HotSpot's table for AArch64.
#pragma once

#include "arch/aarch64/frames.h"
#include "runtime/hotspot/cpu.h"

// Registers, as cpu/aarch64/assembler_aarch64.hpp gives them their roles.
enum {
	SCRATCH_REGISTER = 8,
	OLD_CALLER_SP_REGISTER = 13, // before Java 20
	CALLER_SP_REGISTER = 19,
	BYTECODE_REGISTER = 22,
	THREAD_REGISTER = 28,
};

// frames.c
bool jvm_a64_has_linked_frame(struct jvm *jvm, const struct routine *codelet, bool enters_method,
			      uint64_t pc);
bool jvm_a64_find_caller(const struct caller_search *search, struct frame_state *caller);

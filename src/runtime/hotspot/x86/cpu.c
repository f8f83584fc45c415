#include "runtime/hotspot/x86/cpu.h"

#include "arch/x86/frames.h"

// Java 21 added forms for ZGC's barriers.
static unsigned relocation_format_bits(unsigned major)
{
	return major >= 21 ? 3 : 2;
}

// The address lies just above the bit of the colour, so that one shift tests and removes that.
static uint64_t uncolour(uint64_t reference, unsigned *colour)
{
	enum { COLOUR_SHIFT = 12, COLOUR_MASK = 0xf };
	unsigned bits = reference >> COLOUR_SHIFT & COLOUR_MASK;
	*colour = bits ? (unsigned)__builtin_ctz(bits) : 0;
	return bits ? reference >> (COLOUR_SHIFT + *colour + 1) : 0;
}

const struct jvm_cpu jvm_x86_64 = {
	.arch = &arch_x86_64,

	// frame_x86.hpp
	.interpreter =
		{.caller_sp = -1, .method = -3, .pool_cache = -6, .bytecode = -8, .last = -9},
	.bytecode_register = X86_FRAME_R13,
	.caller_sp_register = X86_FRAME_R13,
	.has_linked_frame = jvm_x86_has_linked_frame,
	.find_caller = jvm_x86_find_caller,
	.poll_length = jvm_x86_poll_length,

	.idioms = &jvm_x86_idioms,
	.relocation_format_bits = relocation_format_bits,
	.leftover_after = jvm_x86_leftover_after,
	.leftover_title = "rest of an overwritten instruction",
	.relocated_constant = jvm_x86_relocated_constant,
	.trap_request = jvm_x86_trap_request,
	.remark = jvm_x86_remark,

	.uncolour = uncolour,
};

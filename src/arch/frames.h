// This table describes a CPU's registers and stack frames. The unwinder, the interpreter of
// call-frame information and lint are written once, in these terms.
//
// On every CPU the stack grows down, and a frame pointer points at a frame record: the caller's
// frame pointer, and in the next word the return address. A call either pushes the return
// address, as on x86, or leaves it in a link register, as on AArch64.
//
// The table is a constant, and so are the texts and arrays that it points to.
#pragma once

#include "arch/arch.h"
#include "arch/registers.h"
#include "base/reader.h"

enum { CALL_LENGTH_MAX = 8, ARGUMENT_REGISTERS = 6 };

struct stack_effect;

// Lets code in this folder read a target's memory or a copy of a stack. It borrows `source`.
struct memory_view {
	// The number of leading bytes that could be read.
	size_t (*read)(void *source, uint64_t address, void *out, size_t len);
	void *source;
};

// Windows' RUNTIME_FUNCTION: a function or a part of one, and where its unwind data is. .NET uses
// it on Linux too. All three count from a base address.
struct runtime_function {
	uint32_t begin, end, unwind;
};

// How much of the start of a function gdb understands, when it has no unwind data.
enum known_prologue { PROLOGUE_UNKNOWN, PROLOGUE_SAVES_FP, PROLOGUE_SETS_FP };

struct arch_frames {
	// Indexed by DWARF's number of a register, which must be less than REGISTERS_MAX. It has
	// REGISTER_NONE for those that are not general registers.
	const uint8_t *from_dwarf;
	unsigned dwarf_count;
	uint64_t callee_saved; // the set that a function keeps for its caller, without the sp
	bool has_link_register;
	uint64_t signature_bits;  // of a return address, in which code may have signed it
	unsigned stack_alignment; // of the sp before a call
	unsigned red_zone;	  // the bytes below the sp in which a function may keep data
	// In which a C function gets its first integers, unless its convention has no registers.
	uint8_t arguments[ARGUMENT_REGISTERS];
	// For messages. The last is the usual way to set up a frame pointer, in assembly language.
	const char *sp_name, *fp_name, *frame_setup;

	// Whether these bytes end with a call. Leading ones that could not be read are zero.
	bool (*ends_with_call)(const uint8_t code[CALL_LENGTH_MAX]);
	// Describes the instruction at the start of `code`, which is not empty. False if there is
	// none, or it is an unknown one. See arch/stack_effect.h.
	bool (*stack_effect)(struct bytes code, uint64_t address, struct stack_effect *ret);
	enum known_prologue (*known_prologue)(struct bytes code);
	// Changes the registers to what they will be at the function's return instruction, by its
	// Windows unwind data. `function` covers frame_lookup_pc(), and counts from `base`. May be
	// NULL.
	enum step (*leave_runtime_function)(struct memory_view code, struct memory_view stack,
					    uint64_t base, struct runtime_function function,
					    struct frame_state *frame);
};

// The register that has this number in DWARF, or REGISTER_NONE.
static inline unsigned register_from_dwarf(const struct arch *arch, uint64_t number)
{
	return number < arch->frames->dwarf_count ? arch->frames->from_dwarf[number]
						  : REGISTER_NONE;
}

// DWARF's number of a register, which must have one.
static inline unsigned register_to_dwarf(const struct arch *arch, unsigned number)
{
	unsigned column = 0;
	while (arch->frames->from_dwarf[column] != number)
		column++;
	return column;
}

// The column of call-frame information that usually has the return address.
static inline unsigned arch_return_column(const struct arch *arch)
{
	return register_to_dwarf(arch,
				 arch->frames->has_link_register ? REGISTER_LINK : REGISTER_PC);
}

// By how many bytes a call lowers the stack pointer.
static inline unsigned arch_call_push(const struct arch *arch)
{
	return arch->frames->has_link_register ? 0 : arch->word_size;
}

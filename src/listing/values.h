// What a register or a slot of the frame is known to hold, and what instructions make of it. It is
// known only if it holds on every way to an instruction. dataflow.c walks those ways, and values.c
// knows the types. Private to this folder.
#pragma once

#include "listing/listing.h"
#include "program/types.h"

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_NUMBER,
	VALUE_MULTIPLE, // of `number`
	// These three point `offset` bytes into what the enum pointee of that name says, or are
	// null. An object may be of a subclass.
	VALUE_OBJECT,
	VALUE_VARIABLE,
	VALUE_ELEMENT,
	VALUE_DELEGATE,	     // that the static field at `number` holds for good
	VALUE_DELEGATE_CODE, // what a call of that delegate goes to
	VALUE_TABLE,	     // of the virtual methods of an object
	VALUE_CHUNK,	     // of such a table, which points to it at `offset`
	VALUE_VIRTUAL_CODE,  // from a slot of such a table
};

struct value {
	union {
		uint64_t number;
		const struct object_type *type;
		const struct virtual_callee *callee;
	};
	int32_t offset;
	enum value_kind kind : 8;
	// It is an argument as it was passed, in its register or in a slot that is that argument's
	// alone. Whatever else gets into that slot has the same type.
	bool is_argument;
};

// The method that is followed.
struct tracking {
	struct listing *listing;
	struct program *program;
	struct runtime *rt;
	const struct isa *isa;
	const struct calling_convention *convention;
	unsigned word_size;
	bool follows_delegates;
	// Code that a running loop enters has no arguments to start from, so its variables are
	// read.
	struct method_info info;
	struct operand_names *names; // by offset
	// Under a convention that has them all on the stack: the first words of the arguments.
	struct value stack_arguments[ARGUMENT_REGISTERS_MAX];
};

// dataflow.c: fills `names`, which stays empty if the method's flow cannot be followed.
void dataflow_name_operands(struct tracking *tracking);

// The others are values.c's. `registers` are the values before the row, by general register.

static inline bool values_equal(struct value a, struct value b)
{
	return a.number == b.number && a.kind == b.kind && a.offset == b.offset &&
	       a.is_argument == b.is_argument;
}

static inline bool value_is_null(struct value value)
{
	return value.kind == VALUE_NUMBER && !value.number;
}

// What is true of both.
struct value values_join(const struct tracking *tracking, struct value a, struct value b);
void values_at_entry(struct tracking *tracking, struct value *registers);
// What the variable holds that the runtime has recorded to be there, at that offset of the code.
struct value value_of_variable(const struct tracking *tracking, uint32_t offset,
			       struct storage where);
// Where a memory operand that is not in the frame is.
struct value value_of_address(const struct tracking *tracking, const struct value *registers,
			      const struct insn *insn, const struct insn_operand *memory);
// Whether it compares memory with a part of its own address, which only serves to fault on null.
bool insn_checks_for_null(const struct isa *isa, const struct insn *insn);
// Names what the row reads or writes at `address`, or takes the address of. Gives what is there.
struct value value_access(const struct tracking *tracking, const struct value *registers,
			  const struct listing_row *row, const struct insn_operand *memory,
			  struct value address);
// The result of an addition, a multiplication, a shift or an exclusive or.
struct value value_of_arithmetic(const struct tracking *tracking, const struct value *registers,
				 const struct listing_row *row);
// Names a call or a jump to `target`, if that tells the callee. Gives the result.
struct value value_of_call(const struct tracking *tracking, const struct value *registers,
			   const struct listing_row *row, struct value target);
// A register, or else the slot of an argument on the stack, or neither.
struct tested_place {
	int gpr;
	const struct insn_operand *slot;
};
// If a comparison that finds its operands equal tells more about a place, gives it and sets *ret.
struct tested_place value_if_equal(const struct tracking *tracking, const struct value *registers,
				   const struct listing_row *comparison, struct value *ret);

static inline struct value value_in_register(const struct tracking *tracking,
					     const struct value *registers, unsigned reg)
{
	int gpr = reg ? tracking->isa->whole_gpr_of(reg) : NO_GPR;
	return gpr == NO_GPR ? (struct value){0} : registers[gpr];
}

// Of a register, or of an immediate as wide as the result. A part of a pointer is nothing.
struct value value_of_operand(const struct tracking *tracking, const struct value *registers,
			      const struct insn *insn, const struct insn_operand *operand);

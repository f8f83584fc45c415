// A calling convention names the registers in which a function finds its arguments. It is a value
// of its own and no part of the CPU, since Windows and each Lisp have their own on the same CPU.
// `struct argument_registers` then says what one method has in those registers: runtimes put hidden
// arguments among the declared ones, so a register's place does not give its argument's number.
#pragma once

#include "arch/insn.h"

enum { ARGUMENT_REGISTERS_MAX = 8 };

// Each is a constant, so two are the same if their pointers are equal.
struct calling_convention {
	const char *name; // in options and JSON
	const char *title, *rules;
	// The general registers for integers and pointers, in order. None, where an argument's
	// number does not follow from its register.
	unsigned register_count;
	int registers[ARGUMENT_REGISTERS_MAX];
	bool is_positional; // a floating-point argument uses up an integer register too
	// The size of a word, if all arguments are on the stack. The letters of a struct
	// argument_registers then stand for their first words.
	unsigned stack_word;
	// These are set only for a convention that code in a process follows.
	int result;	    // the general register in which a pointer is returned
	unsigned home_size; // bytes above the return address in which a callee may keep its
			    // registers
	gpr_set preserved;  // by a callee, apart from the stack pointer
};

// Snapshots keep these letters. A digit from 1 is the number of a declared parameter.
enum argument_role {
	ARGUMENT_THIS = 't',
	ARGUMENT_RETURN_BUFFER = 'r',
	ARGUMENT_GENERIC_CONTEXT = 'g',
	ARGUMENT_CONTINUED = '+', // the rest of the struct in the register before
	ARGUMENT_UNUSED = '-',	  // on Windows, the place of a floating-point argument
	ARGUMENT_END = '.',	  // this register and the later ones hold no argument
};

// A letter for each register in the convention's order: "tr1+2." Where the text stops without
// ARGUMENT_END, the further registers are not known. Zero is all unknown.
struct argument_registers {
	char roles[ARGUMENT_REGISTERS_MAX + 2];
};

void argument_registers_add(struct argument_registers *registers, enum argument_role role);
// Gives parameter `number`, counted from 1, `count` of the `available` registers, or none if too
// few are left: it is then on the stack. False if the number is too high to be told.
bool argument_registers_assign(struct argument_registers *registers, unsigned number,
			       unsigned count, unsigned available);

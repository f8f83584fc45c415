// What a method finds in the integer argument registers when it is entered. Runtimes put hidden
// arguments among the declared ones, so a register's place does not give its argument's number.
#pragma once

#include <stdbool.h>

enum { ARGUMENT_REGISTERS_MAX = 8 };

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

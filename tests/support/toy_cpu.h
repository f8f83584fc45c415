// A made-up CPU, to show that nothing outside src/arch/ assumes x86. Every instruction has four
// bytes, a call leaves its return address in a link register, and there are 33 general registers.
#pragma once

#include "arch/isa.h"

// r0 to r3 carry arguments, and r0 the result. A callee preserves r16 to r30.
enum { TOY_FP = 30, TOY_SP, TOY_LINK, TOY_REGISTER_COUNT };
enum { TOY_LENGTH = 4 };

// The first byte. The others are a, b and c; or a, and a signed n of 16 bits. In a branch or an
// address, n counts instructions from this one.
enum toy_opcode {
	TOY_NOP = 1,
	TOY_LI,	  // a = n
	TOY_ADR,  // a = the address of n
	TOY_LDR,  // a = the word at n
	TOY_FLD,  // the floating-point accumulator = the double at n
	TOY_LD,	  // a = the word at b + c, where c is a signed number
	TOY_ST,	  // stores a there
	TOY_LDX,  // a = the signed 32 bits at b + 4 * register c
	TOY_ADD,  // a = b + register c
	TOY_ADDI, // a = b + c, where c is a signed number
	TOY_CMP,  // a with n
	TOY_BHI,  // to n, if that was above
	TOY_BZ,	  // to n, if a is 0
	TOY_B,	  // to n
	TOY_BL,	  // calls n
	TOY_BR,	  // to a
	TOY_BLR,  // calls a
	TOY_RET,  // to the link register
	TOY_OPCODE_COUNT
};

// The bytes of an instruction.
#define TOY(opcode, a, b, c) TOY_##opcode, a, b, (uint8_t)(c)
#define TOY_N(opcode, a, n) TOY_##opcode, a, (uint8_t)(n), (uint8_t)((uint16_t)(n) >> 8)

extern const struct isa toy_isa;
// With only its instructions.
extern const struct arch toy_arch;

// Clozure CL has its own names for registers, and its own subprimitives and traps.
#pragma once

#include "arch/x86/insn.h"
#include "base/strbuf.h"

#define CCL_SUBPRIMITIVE_PREFIX ".SP"

// Addresses in static space on x86-64 Linux.
enum { CCL_NIL = 0x1300b, CCL_T = 0x1302e };
enum { CCL_FIXNUM_ONE = 8 };

// Appends Lisp's name for the register, or the hardware's where Lisp has none.
void ccl_add_register(struct strbuf *out, ZydisRegister reg);
// `name` is one of Lisp's, of any version, in lower case; otherwise there is no register.
ZydisRegister ccl_register_named(const char *name);

// The subprimitive that `insn` calls or jumps to, without its prefix, or NULL.
const char *ccl_subprimitive_of(const struct x86_insn *insn);
// The slot of ".SPFUNCALL" and its like, or 0.
uint64_t ccl_subprimitive_address(const char *name);
// Whether it loads fn with the entry point of a function that starts at address 0.
bool ccl_recovers_fn(const struct x86_insn *insn);

// A trap, or "UUO", is `int N` and sometimes a third byte.
enum ccl_trap_shape {
	CCL_TRAP_PLAIN,
	CCL_TRAP_REGISTER,	    // in the low half of N
	CCL_TRAP_REGISTER_AND_BYTE, // and the third byte
	CCL_TRAP_TWO_REGISTERS,	    // in the halves of the third byte
	CCL_TRAP_THREE_REGISTERS,
};

struct ccl_trap {
	const char *name;
	uint8_t code;
	enum ccl_trap_shape shape;
	const char *meaning; // each @ stands for the next operand
};

struct ccl_trap_use {
	const struct ccl_trap *trap;
	uint8_t length, operand_count;
	struct insn_operand operands[3];
};

bool ccl_trap_decode(const uint8_t *code, size_t len, struct ccl_trap_use *ret);
const struct ccl_trap *ccl_trap_named(const char *name);
// False if the operands are not those that the trap takes.
bool ccl_trap_encode(const struct ccl_trap *trap, const struct insn_operand *operands, size_t count,
		     struct x86_insn *ret);
// As x86_decode(), but a trap of three bytes stays whole, as data.
void ccl_decode(const uint8_t *code, size_t len, uint64_t address, struct x86_insn *ret);

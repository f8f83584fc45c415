// This constant table describes each opcode of CIL (ECMA-335 III). Opcodes that differ only in a
// size or an implied operand share an operation: ldarg.0, ldarg.s and ldarg are all OP_LDARG.
#pragma once

#include <stdint.h>

enum cil_operand {
	OPERAND_NONE,
	OPERAND_U8,
	OPERAND_U16,
	OPERAND_I8,
	OPERAND_I32,
	OPERAND_I64,
	OPERAND_F32,
	OPERAND_F64,
	OPERAND_BRANCH8,
	OPERAND_BRANCH32,
	OPERAND_SWITCH,
	// The rest are tokens.
	OPERAND_TYPE,
	OPERAND_METHOD,
	OPERAND_FIELD,
	OPERAND_SIGNATURE,
	OPERAND_STRING,
	OPERAND_TOKEN, // a type, method or field
};

enum cil_operation {
	OP_PRIVATE, // a runtime's own
	OP_NOP,
	OP_LDARG,
	OP_LDLOC,
	OP_STLOC,
	OP_LDARGA,
	OP_STARG,
	OP_LDLOCA,
	OP_LDNULL,
	OP_LDC_I4,
	OP_LDC,
	OP_DUP,
	OP_POP,
	OP_JMP,
	OP_CALL,
	OP_CALLI,
	OP_RET,
	OP_BR,
	OP_BR_IF,
	OP_BR_COMPARE,
	OP_SWITCH,
	OP_LDIND,
	OP_STIND,
	OP_ARITHMETIC,
	OP_SHIFT,
	OP_UNARY,
	OP_CONV,
	OP_CALLVIRT,
	OP_CPOBJ,
	OP_LDSTR,
	OP_NEWOBJ,
	OP_CAST,
	OP_UNBOX,
	OP_THROW,
	OP_LDFLD,
	OP_LDFLDA,
	OP_STFLD,
	OP_LDSFLD,
	OP_LDSFLDA,
	OP_STSFLD,
	OP_BOX,
	OP_NEWARR,
	OP_LDLEN,
	OP_LDELEMA,
	OP_LDELEM,
	OP_STELEM,
	OP_UNBOX_ANY,
	OP_REFANYVAL,
	OP_CKFINITE,
	OP_MKREFANY,
	OP_LDTOKEN,
	OP_ENDFINALLY,
	OP_LEAVE,
	OP_ARGLIST,
	OP_COMPARE,
	OP_LDFTN,
	OP_LDVIRTFTN,
	OP_LOCALLOC,
	OP_ENDFILTER,
	OP_PREFIX,
	OP_INITOBJ,
	OP_CPBLK,
	OP_INITBLK,
	OP_RETHROW,
	OP_SIZEOF,
	OP_REFANYTYPE,
	OP_COUNT,
};

// The `detail` of OP_ARITHMETIC and OP_UNARY: what it takes besides integers.
enum cil_math { MATH_FLOATS = 1, MATH_ADDS = 2, MATH_SUBTRACTS = 4 };
// The `detail` of OP_COMPARE and OP_BR_COMPARE.
enum cil_comparison { COMPARES_ORDER, COMPARES_EQUALITY, COMPARES_ORDER_OR_NULL };
// The `detail` of OP_PREFIX.
enum cil_prefix {
	PREFIX_UNALIGNED = 1,
	PREFIX_VOLATILE = 2,
	PREFIX_TAIL = 4,
	PREFIX_CONSTRAINED = 8,
	PREFIX_NO = 16,
	PREFIX_READONLY = 32,
};

struct cil_opcode {
	const char *mnemonic;
	uint8_t operand;   // enum cil_operand
	uint8_t operation; // enum cil_operation
	// An implied operand, the element that is loaded, stored or converted to, or as above.
	int16_t detail;
};

// Indexed by the opcode's byte; from OPCODE_TWO_BYTES on, by the byte that follows 0xfe.
enum { OPCODE_TWO_BYTES = 0x100, OPCODE_COUNT = 0x11f };
extern const struct cil_opcode cil_opcodes[OPCODE_COUNT];

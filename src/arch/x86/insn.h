// The decoder, the encoder, the printers and the parsers share this form of an x86 instruction. It
// is a `struct insn` whose details have names: `&insn->common` and x86_of() go from one view to the
// other. Mnemonics and registers are Zydis's enumerations, and the operands are those that an
// assembler writes. An operand has a segment only where a prefix overrides the default.
#pragma once

#include <Zydis/Zydis.h>

#include "arch/insn.h"

enum x86_mode { X86_MODE_64, X86_MODE_32 };

// General registers by their number in an encoding.
enum x86_gpr {
	X86_NO_GPR = NO_GPR,
	X86_RAX,
	X86_RCX,
	X86_RDX,
	X86_RBX,
	X86_RSP,
	X86_RBP,
	X86_RSI,
	X86_RDI,
	X86_R8,
	X86_R9,
	X86_R10,
	X86_R11,
	X86_R12,
	X86_R13,
	X86_R14,
	X86_R15,
	X86_GPR_COUNT
};

enum x86_prefix {
	X86_LOCK = 1 << 0,
	X86_REP = 1 << 1,
	X86_REPE = 1 << 2,
	X86_REPNE = 1 << 3,
	X86_BND = 1 << 4,
	X86_NOTRACK = 1 << 5,
	X86_XACQUIRE = 1 << 6,
	X86_XRELEASE = 1 << 7,
	X86_SHORT_ADDRESS = 1 << 8, // an address-size prefix that no operand shows
	X86_VEX = 1 << 9,	    // an encoding that assemblers would not choose by themselves
	X86_EVEX = 1 << 10,
};

enum x86_rounding {
	X86_ROUND_DEFAULT,
	X86_ROUND_NEAREST,
	X86_ROUND_DOWN,
	X86_ROUND_UP,
	X86_ROUND_ZERO,
	X86_ROUND_SAE, // exceptions are suppressed, and the rounding is the default one
	X86_ROUNDING_COUNT
};

// Why bytes that were to be code are none.
enum x86_undecoded {
	X86_DECODED,
	X86_NO_INSTRUCTION, // one byte, with which none starts
	X86_CUT_OFF,	    // all the bytes that were left
	X86_UNKNOWN,	    // a whole instruction, by its form, which may be newer than the decoder
	X86_UNKNOWN_APX,
};

struct __attribute__((may_alias)) x86_insn {
	union {
		struct {
			INSN_FIELDS;
			enum x86_mode mode;
			ZydisInstructionCategory category;
			unsigned prefixes;     // enum x86_prefix
			ZydisRegister segment; // an override that no operand shows, as on `movs`
			ZydisRegister mask;    // AVX-512, as are the next three
			enum x86_rounding rounding;
			uint8_t broadcast; // the N of {1toN}, or 0
			bool zeroing;
			bool is_far;
			bool has_implied_one;	 // a shift whose count of 1 is part of the opcode
			uint8_t operand_size;	 // in bytes
			uint8_t undecoded;	 // enum x86_undecoded
			uint8_t displacement_at; // in `bytes`, or 0; a branch has `immediate_at`
		};
		struct insn common;
	};
};
_Static_assert(sizeof(struct x86_insn) == sizeof(struct insn), "the details must fit");

static inline const struct x86_insn *x86_of(const struct insn *insn)
{
	return (const struct x86_insn *)insn;
}

// Decodes the instruction at the start of `code`; `len` is at least 1. If there is none, the result
// is false and *ret is data, as long as an unknown instruction would be, so that a listing can
// print it and go on with the next.
bool x86_decode(const uint8_t *code, size_t len, uint64_t address, struct x86_insn *ret);
bool x86_decode_mode(enum x86_mode mode, const uint8_t *code, size_t len, uint64_t address,
		     struct x86_insn *ret);

// Words for a value of enum x86_undecoded; NULL for X86_DECODED.
const char *x86_undecoded_note(enum x86_undecoded undecoded);

// Forgets a segment that is the one that the address would use anyway.
void x86_drop_default_segment(struct insn_operand *memory);
// The general register of which `reg` is all or part, or X86_NO_GPR.
enum x86_gpr x86_gpr_of(ZydisRegister reg);
// The low `size` bytes of a general register; no register for X86_NO_GPR.
ZydisRegister x86_gpr_register(enum x86_gpr gpr, unsigned size);
// In bytes.
unsigned x86_register_size(ZydisRegister reg);
// xmm, ymm or zmm.
bool x86_is_vector(ZydisRegister reg);
// As a signed or an unsigned number.
bool x86_fits(int64_t value, unsigned size);

static inline unsigned x86_word_size(enum x86_mode mode)
{
	return mode == X86_MODE_64 ? 8 : 4;
}

static inline bool x86_is_string(const struct x86_insn *insn)
{
	return insn->category == ZYDIS_CATEGORY_STRINGOP ||
	       insn->category == ZYDIS_CATEGORY_IOSTRINGOP;
}

// These had an EVEX encoding before they had a VEX one, so assemblers choose it.
static inline bool x86_prefers_evex(ZydisMnemonic mnemonic)
{
	return mnemonic >= ZYDIS_MNEMONIC_VPDPBUSD && mnemonic <= ZYDIS_MNEMONIC_VPDPWSSDS;
}

// Whether it is an instruction of which only the length is known.
static inline bool x86_is_unknown(const struct x86_insn *insn)
{
	return insn->undecoded == X86_UNKNOWN || insn->undecoded == X86_UNKNOWN_APX;
}

static inline bool x86_writes(const struct x86_insn *insn, enum x86_gpr gpr)
{
	return gpr_set_has(insn->writes, gpr);
}

// One model of an x86 instruction, shared by the decoder, the encoder, the printers and the
// parsers. Mnemonics and registers are Zydis's enumerations; operands are those that an assembler
// writes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <Zydis/Zydis.h>

enum { X86_MAX_LENGTH = 15, X86_MAX_OPERANDS = 5 };

enum x86_mode { X86_MODE_64, X86_MODE_32 };

// General registers by their number in an encoding.
enum x86_gpr {
	X86_NO_GPR = -1,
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

enum x86_flow {
	X86_FLOW_NEXT,
	X86_FLOW_CALL,
	X86_FLOW_JUMP,
	X86_FLOW_CONDITIONAL,
	X86_FLOW_RETURN,
	X86_FLOW_TRAP, // int3, int, ud2, hlt
};

enum x86_operand_kind {
	X86_NO_OPERAND,
	X86_REGISTER,
	X86_IMMEDIATE,
	X86_MEMORY,
	X86_TARGET, // of a relative branch
};

struct x86_operand {
	enum x86_operand_kind kind;
	uint16_t size; // in bytes; 0 for memory that has no size (lea) or none known yet
	uint8_t scale;
	bool has_displacement; // one is encoded, even if it is zero
	bool is_extended;      // an immediate that the processor sign-extends to `size`
	bool is_written;
	ZydisRegister reg;
	ZydisRegister segment; // only where a prefix overrides the default
	ZydisRegister base, index;
	// A displacement, a target's address, or an immediate: negative only if `is_extended` or
	// 64 bits wide, so that `mov eax, -1` holds what rax will.
	int64_t value;
	// If a caller sets this, it is printed in place of `value`: a label, a name, a placeholder.
	const char *text;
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

struct x86_insn {
	uint64_t address;
	enum x86_mode mode;
	ZydisMnemonic mnemonic; // ZYDIS_MNEMONIC_INVALID: `bytes` are data
	ZydisInstructionCategory category;
	enum x86_flow flow;
	unsigned prefixes;     // enum x86_prefix
	ZydisRegister segment; // an override that no operand shows, as on a string instruction
	ZydisRegister mask;    // AVX-512, as are the next three
	enum x86_rounding rounding;
	uint8_t broadcast; // the N of {1toN}, or 0
	bool zeroing;
	bool is_far;
	bool is_absolute64;   // an immediate or an address of 64 bits: movabs
	bool has_implied_one; // a shift whose count of 1 is part of the opcode
	uint8_t operand_size; // in bytes
	uint16_t reads;	      // bit (1 << enum x86_gpr) for each, implied ones too
	uint16_t writes;
	uint8_t length;
	uint8_t undecoded; // enum x86_undecoded
	uint8_t displacement_at,
		immediate_at; // in `bytes`, or 0; a branch's distance is an immediate
	uint8_t bytes[X86_MAX_LENGTH];
	uint8_t operand_count;
	struct x86_operand operands[X86_MAX_OPERANDS]; // destination first; the rest are zero
};

// Decodes the instruction at the start of `code`; `len` is at least 1. If there is none, the result
// is false and *ret is data, as long as an unknown instruction would be, so that a listing can
// print it and go on with the next.
bool x86_decode(const uint8_t *code, size_t len, uint64_t address, struct x86_insn *ret);
bool x86_decode_mode(enum x86_mode mode, const uint8_t *code, size_t len, uint64_t address,
		     struct x86_insn *ret);

// Words for a value of enum x86_undecoded; NULL for X86_DECODED.
const char *x86_undecoded_note(enum x86_undecoded undecoded);

// The index of the first operand of that kind, or -1.
int x86_find_operand(const struct x86_insn *insn, enum x86_operand_kind kind);
// Where a direct call or jump goes.
bool x86_branch_target(const struct x86_insn *insn, uint64_t *ret);
// The address of a memory operand (lea's too) that is rip-relative or absolute.
bool x86_memory_address(const struct x86_insn *insn, uint64_t *ret);
// Forgets a segment that is the one that the address would use anyway.
void x86_drop_default_segment(struct x86_operand *memory);
// The general register of which `reg` is all or part, or X86_NO_GPR.
enum x86_gpr x86_gpr_of(ZydisRegister reg);
// The low `size` bytes of a general register; no register for X86_NO_GPR.
ZydisRegister x86_gpr_register(enum x86_gpr gpr, unsigned size);
// In bytes.
unsigned x86_register_size(ZydisRegister reg);
// xmm, ymm or zmm.
bool x86_is_vector(ZydisRegister reg);
// The low `size` bytes of `value`.
uint64_t x86_truncate(int64_t value, unsigned size);
int64_t x86_sign_extend(int64_t value, unsigned size);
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
	return gpr != X86_NO_GPR && (insn->writes >> gpr & 1);
}

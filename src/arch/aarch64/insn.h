// AArch64's instructions. A word of code becomes text (decode.c), text becomes a form (form.h), and
// a form becomes a struct insn (meaning.c). A line of a pasted listing joins that way at the text.
// An instruction keeps its word or its line, and is printed and explained from that.
#pragma once

#include "arch/idioms.h"

enum { A64_LENGTH = 4, A64_NAME_SIZE = 16, A64_TEXT_SIZE = 96 };

// General registers are numbered as they are encoded.
enum {
	A64_IP0 = 16,
	A64_IP1,
	A64_FP = 29,
	A64_LR,
	A64_SP,
	A64_GPR_COUNT,
	A64_ZERO = A64_GPR_COUNT
};

// The ids of registers in operands: one of these, plus the number.
enum {
	A64_X = 1,
	A64_W = A64_X + A64_GPR_COUNT,
	A64_VECTOR = A64_W + A64_GPR_COUNT,
	A64_OTHER_REGISTER = A64_VECTOR + 32,
};

// What is in insn->detail.
struct a64_detail {
	char name[A64_NAME_SIZE]; // the mnemonic
	const char *source;	  // the text, if the instruction has no bytes
	int32_t writeback;	  // what it adds to its base register, if that is a constant
	bool writes_back, is_post_indexed;
};

_Static_assert(sizeof(struct a64_detail) <= INSN_DETAIL_SIZE, "the detail does not fit");

extern const struct arch arch_aarch64;
extern const struct isa aarch64_isa;
extern const struct syntax aarch64_syntax;
extern const struct calling_convention convention_aapcs64;

static inline struct a64_detail a64_detail_of(const struct insn *insn)
{
	struct a64_detail detail;
	memcpy(&detail, insn->detail, sizeof(detail));
	return detail;
}

// "" for what did not decode.
static inline const char *a64_name(const struct insn *insn)
{
	return (const char *)insn->detail;
}

static inline bool a64_is(const struct insn *insn, const char *mnemonic)
{
	return strcmp(a64_name(insn), mnemonic) == 0;
}

static inline int a64_gpr_of(unsigned reg)
{
	return reg >= A64_X && reg < A64_VECTOR ? (int)((reg - A64_X) % A64_GPR_COUNT) : NO_GPR;
}

static inline bool a64_is_vector(unsigned reg)
{
	return reg >= A64_VECTOR && reg < A64_OTHER_REGISTER;
}

static inline uint32_t a64_word(const uint8_t *code)
{
	uint32_t word;
	memcpy(&word, code, sizeof(word));
	return word;
}

static inline const struct insn *a64_near(struct idiom_site site, int distance)
{
	return &idiom_move(site, distance).step->insn;
}

// As in struct isa.
bool a64_decode(const uint8_t *code, size_t len, uint64_t address, struct insn *ret);
const char *a64_missing_library(void);
void a64_fuse(struct insn *first, size_t count, size_t stride);
bool a64_overwrite_immediate(uint8_t *code, uint8_t filler);
void a64_add_phrase(struct strbuf *out, struct idiom_site site);

// The text of the word at address 0, or NULL. It lasts until the next call.
const char *a64_text_of(uint32_t word);
// Whether the decoder can give that mnemonic.
bool a64_is_known_mnemonic(const char *name);
// The same two, for the extensions that Capstone 4 lacks (extensions.c).
bool a64_extension_text(uint32_t word, struct strbuf *out);
bool a64_is_extension_mnemonic(const char *name);

// A form is the text of one AArch64 instruction, cut into its mnemonic and its terms. It takes the
// spellings of Capstone, GNU's and LLVM's tools and .NET's JIT, and prints them all in one way. A
// form borrows its text.
#pragma once

#include "arch/aarch64/insn.h"
#include "arch/scanner.h"

enum { TERMS_MAX = INSN_OPERANDS_MAX, NO_AMOUNT = -1 };

struct a64_register {
	char bank; // the letter of its name: x for sp, and 0 for none
	uint8_t number;
	char suffix[10]; // ".4s", ".d[1]"
};

enum term_kind {
	TERM_REGISTER,
	TERM_LIST,   // `count` registers, from `reg` on
	TERM_NUMBER, // `value`, unless `text` is a float or a linker's expression
	TERM_PLACE,  // where it branches or refers to: `value`, unless `text` names it
	TERM_MEMORY, // at `reg`, plus `index`, `value` or `text`
	TERM_WORD,   // a condition, a system register, or their like
};

struct term {
	enum term_kind kind;
	struct a64_register reg, index;
	int64_t value;
	const char *text; // NULL if it has none
	int text_len;
	uint8_t count;
	char lane[6];	  // after a list: "[1]"
	char modifier[8]; // a shift or an extension, of the register, the index or the number
	int amount;
	bool is_pre_indexed, is_post_indexed;
};

struct form {
	char name[A64_NAME_SIZE];
	struct term terms[TERMS_MAX];
	unsigned count;
	const char *note; // the name that a debugger puts after an address, or NULL
	int note_len;
};

// Reads up to the end of the instruction. With `has_hex_places`, a bare address is in hex.
bool a64_form_read(struct scanner *s, bool has_hex_places, struct form *ret);
// Whether it has only such words as its mnemonic takes. If not, the scanner has the problem.
bool a64_form_check(struct scanner *s, const struct form *form);
// Takes a mnemonic in lower case to its usual spelling.
void a64_normalise_name(char name[A64_NAME_SIZE]);
// Whether it reads and writes memory in one step.
bool a64_form_is_atomic(const struct form *form);
// Fills all but the address and the bytes. Places count from `base`.
void a64_form_to_insn(const struct form *form, uint64_t base, struct insn *insn);
// That of an instruction which is no data. Its places are addresses, and it has the texts that
// were given to the operands. It lasts until the next instruction is decoded.
void a64_form_of(const struct insn *insn, struct form *ret);

void a64_print_register(struct strbuf *out, struct a64_register reg);
// Without a #.
void a64_print_value(struct strbuf *out, const struct term *term);
void a64_print_term(struct strbuf *out, const struct term *term);
void a64_print_data(struct strbuf *out, const uint8_t *data, size_t len, unsigned item_size);

static inline bool register_is_general(struct a64_register reg)
{
	return reg.bank == 'x' || reg.bank == 'w';
}

static inline bool term_is_zero(const struct term *term)
{
	return term->kind == TERM_REGISTER && register_is_general(term->reg) &&
	       term->reg.number == A64_ZERO;
}

// In bytes; 0 for a letter that names no size.
static inline unsigned a64_size_of_letter(char letter)
{
	const char *letters = "bhsdq", *found = letter ? strchr(letters, letter) : NULL;
	return found ? 1U << (found - letters) : letter == 'w' ? 4 : letter == 'x' ? 8 : 0;
}

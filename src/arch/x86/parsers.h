// What the three parsers share. Private to this folder.
#pragma once

#include "arch/x86/lookup.h"
#include "arch/x86/parse.h"

struct x86_parser {
	struct scanner *s;
	struct statement *statement;
	struct x86_insn draft;
	struct x86_spelling spelling;
	const char *mnemonic_at;
	char mnemonic[SCAN_WORD_MAX];
};

// Each takes one operand, or a decoration that stands like one.
bool x86_parse_intel_operand(struct x86_parser *p);
bool x86_parse_att_operand(struct x86_parser *p);
// A whole statement.
bool x86_parse_ccl(struct x86_parser *p);

// Takes the word that ends at `end`, which is in p->mnemonic, as the mnemonic.
bool x86_parser_take_mnemonic(struct x86_parser *p, const char *end);
// A new, zeroed operand of the draft; NULL, with a problem, if there are too many.
struct insn_operand *x86_parser_add_operand(struct x86_parser *p, enum insn_operand_kind kind);
// Whether a bare number or name after the mnemonic is where it branches to.
bool x86_parser_is_branch(const struct x86_parser *p);
// Takes a register's name if one is next; st(1) is one.
ZydisRegister x86_parser_take_register(struct x86_parser *p);
// Takes a label, a quoted name or a Lisp constant. The result lasts as long as the arena.
const char *x86_parser_take_name(struct x86_parser *p);
// WinDbg follows a name with its address: ntdll!NtClose+0x12 (00007ffb`0e1a0372). The name becomes
// the note. False, with no problem, if that is not next.
bool x86_parser_take_named_address(struct x86_parser *p, uint64_t *ret);
// Takes the rest of a branch, where names are as debuggers and JITs print them.
bool x86_parser_take_target(struct x86_parser *p);
// Takes a name that may hold brackets, commas and spaces, as the last operand.
const char *x86_parser_take_long_name(struct x86_parser *p);
// Takes any number of {k1}, {z}, {1to8} and {rn-sae}.
bool x86_parser_take_decorations(struct x86_parser *p);
bool x86_parser_set_scale(struct x86_parser *p, struct insn_operand *memory, const char *at,
			  uint64_t scale);
// Puts an addend that follows a name into the text, as in table+8.
void x86_parser_fold_addend(struct x86_parser *p, struct insn_operand *operand);
// Encodes the draft, whose operands are in AT&T's order if `is_att`.
bool x86_parser_finish(struct x86_parser *p, bool is_att);

// Mends a draft that means another instruction in the statement's dialect.
void x86_parser_mend_dialect(struct x86_parser *p);
// Encodes a draft that has no form, as the dialect may have meant it.
bool x86_parser_encode_dialect(struct x86_parser *p, struct x86_insn *ret);

// Where the encoded instruction goes.
static inline struct x86_insn *x86_parser_result(struct x86_parser *p)
{
	return (struct x86_insn *)&p->statement->insn;
}

static inline bool x86_is_segment(ZydisRegister reg)
{
	return reg >= ZYDIS_REGISTER_ES && reg <= ZYDIS_REGISTER_GS;
}

// At the end of the line, or at a comment.
static inline bool x86_at_end(const char *text)
{
	return !*text || scan_is_comment(text);
}

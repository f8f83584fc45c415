// A phrase says briefly what one instruction does: eax = rdi + rsi. Private to arch/x86/.
#pragma once

#include "arch/x86/idioms.h"

// Appends nothing for an instruction that has no phrase.
void phrase_add(struct strbuf *out, struct idiom_site site);
void phrase_add_register(struct strbuf *out, ZydisRegister reg, const struct syntax *syntax);
void phrase_add_operand(struct strbuf *out, const struct insn_operand *operand,
			const struct syntax *syntax);
// The general registers whose values matter to it: insn->reads, but none for xor eax, eax.
gpr_set registers_needed(const struct insn *insn);
// Whether it sets a register to zero by combining it with itself.
bool clears_register(const struct x86_insn *insn);

// A phrase with holes: $0 to $3 are operands, $a and $b the last two, $& a memory operand's
// address, $s its size, $c the condition, $A and $D rax and rdx at the size of the operands. NULL
// if there is none.
const char *phrase_template(const struct x86_insn *insn);

// The three printers share these helpers. They are private to this folder and to explanations.
#pragma once

#include "arch/x86/ccl.h"
#include "arch/x86/print.h"

void x86_print_intel(struct strbuf *out, const struct x86_insn *insn);
void x86_print_att(struct strbuf *out, const struct x86_insn *insn);
void x86_print_ccl(struct strbuf *out, const struct x86_insn *insn, bool lisp_names);
void x86_print_ccl_trap(struct strbuf *out, const struct ccl_trap_use *use);

void x86_add_register(struct strbuf *out, ZydisRegister reg);
// With 0x.
void x86_add_hex(struct strbuf *out, uint64_t value);
// In decimal if that is one digit, else in hex.
void x86_add_number(struct strbuf *out, uint64_t value);
void x86_add_signed_number(struct strbuf *out, int64_t value);
// As CCL prints it: decimal up to 100, else #x.
void x86_add_lisp_number(struct strbuf *out, int64_t value, bool is_signed);
// Each prefix, and a space after it.
void x86_add_prefixes(struct strbuf *out, const struct x86_insn *insn, bool is_ccl);
// {k1}{z}; `sigil` goes before the register.
void x86_add_mask(struct strbuf *out, const struct x86_insn *insn, const char *sigil);
void x86_add_broadcast(struct strbuf *out, const struct x86_insn *insn);
// The operand after which, in Intel's order, the rounding mode stands; -1 if there is none.
int x86_rounding_position(const struct x86_insn *insn);
// Whether AT&T and CCL write the operands in Intel's order all the same.
bool x86_keeps_operand_order(const struct x86_insn *insn);

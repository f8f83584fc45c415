// Instructions as text. GNU as takes the Intel and AT&T text back. To print a label or a name in
// place of a number, set the operand's `text` first.
#pragma once

#include "arch/x86/insn.h"
#include "base/strbuf.h"

enum x86_syntax {
	X86_SYNTAX_INTEL,
	X86_SYNTAX_ATT,
	X86_SYNTAX_CCL,	     // Clozure CL's lists, with the hardware's register names
	X86_SYNTAX_CCL_LISP, // and with Lisp's names for registers, calls and traps
};

static inline bool x86_syntax_is_ccl(enum x86_syntax syntax)
{
	return syntax == X86_SYNTAX_CCL || syntax == X86_SYNTAX_CCL_LISP;
}

// Appends one instruction, or a data directive for what did not decode, without a newline.
void x86_print(struct strbuf *out, const struct x86_insn *insn, enum x86_syntax syntax);
// Appends a directive for `len` bytes, in items of `item_size` (1, 2, 4 or 8) bytes.
void x86_print_data(struct strbuf *out, const uint8_t *data, size_t len, unsigned item_size,
		    enum x86_syntax syntax);

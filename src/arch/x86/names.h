// The printers and the parsers share these names of mnemonics, prefixes and sizes.
#pragma once

#include "arch/x86/print.h"

struct x86_prefix_name {
	const char *name;
	enum x86_prefix prefix;
};
// In the order of printing, the printed name of each first. Ends with a NULL name.
extern const struct x86_prefix_name x86_prefix_names[];
// "rn-sae" and so on; NULL for the default.
extern const char *const x86_rounding_names[X86_ROUNDING_COUNT];

// Intel's keyword for that many bytes ("qword"), or NULL.
const char *x86_size_keyword(unsigned size);
// The directive for items of that many bytes ("quad"), or NULL.
const char *x86_data_name(unsigned size);

// The usual Intel name: je rather than Zydis's jz.
const char *x86_intel_name(ZydisMnemonic mnemonic);
// AT&T's name where it is another word (cltq for cdqe), or NULL.
const char *x86_att_name(ZydisMnemonic mnemonic);
// Whether AT&T may follow the name with b, w, l or q.
bool x86_takes_suffix(ZydisMnemonic mnemonic);
// cvtsi2sd and its like, whose suffix is the size of their last operand.
bool x86_converts_from_integer(ZydisMnemonic mnemonic);
bool x86_is_shift(ZydisMnemonic mnemonic);
bool x86_is_x87(ZydisMnemonic mnemonic);
// An x87 instruction whose memory operand is an integer.
bool x86_is_x87_integer(ZydisMnemonic mnemonic);
// AT&T writes fsubr for fsub and so on when st(i) is the destination. This swaps either way.
ZydisMnemonic x86_att_x87(const struct x86_insn *insn);
// Whether the size of the memory operand can be told from the other operands.
bool x86_memory_size_is_implied(const struct x86_insn *insn);

// Appends the mnemonic. The result is the number of operands to print: comparisons name their last
// one in the mnemonic (cmpltsd).
unsigned x86_add_mnemonic(struct strbuf *out, const struct x86_insn *insn, enum x86_syntax syntax);
// Appends the name of `mnemonic` with that last operand folded in, if it has one.
bool x86_add_predicate_name(struct strbuf *out, ZydisMnemonic mnemonic, uint64_t predicate);

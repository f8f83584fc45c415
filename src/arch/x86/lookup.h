// From a word, in lower case, to the mnemonic, register or prefix that it names in any syntax.
#pragma once

#include "arch/x86/insn.h"

// All that a mnemonic's spelling says.
struct x86_spelling {
	ZydisMnemonic mnemonic;
	uint8_t operand_size; // in bytes, or 0
	uint8_t memory_size;
	uint8_t predicate; // the last operand, if `has_predicate`: cmpltsd
	bool has_predicate;
	bool is_far, is_absolute64;
	bool waits;	 // stands for fwait and then the instruction: fstsw
	bool lacks_size; // a string instruction, whose operands give the size: stos
};

bool x86_lookup_mnemonic(const char *word, enum x86_mode mode, struct x86_spelling *ret);
// By the hardware's name; otherwise there is no register.
ZydisRegister x86_lookup_register(const char *word);
// If `word` is a prefix, adds it to `insn`.
bool x86_lookup_prefix(const char *word, struct x86_insn *insn);
// The bytes that "qword" or "gword" stands for, or 0.
unsigned x86_lookup_size(const char *word);
// The size of the items of ".quad", "dq" or ":quad", or 0.
unsigned x86_lookup_data(const char *word);
// For "rn-sae" and its like; otherwise the default.
enum x86_rounding x86_lookup_rounding(const char *word);

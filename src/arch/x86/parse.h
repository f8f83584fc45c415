// From the text of one instruction or data directive, in any of x86's syntaxes, to the model. The
// functions are members of x86_text, and arch/text.h describes them.
#pragma once

#include "arch/text.h"
#include "arch/x86/print.h"

extern const struct arch_text x86_text;
extern const struct cpu_mode x86_modes[]; // by enum x86_mode

bool x86_parse(struct scanner *s, const struct syntax *syntax, struct statement *statement);
bool x86_contradicts(const struct insn *decoded, const struct insn *written, enum dialect dialect);

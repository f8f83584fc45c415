// The length of an instruction that the decoder does not know. It follows from the prefixes, the
// opcode map and the ModRM byte, which new extensions keep to (Intel's SDM, volume 2, appendix A,
// and the APX specification, chapter 3).
#pragma once

#include "arch/x86/insn.h"

// Sets ret->length and ret->undecoded, for bytes that did not decode in ret->mode.
void x86_measure(const uint8_t *code, size_t len, struct x86_insn *ret);

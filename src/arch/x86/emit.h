// One attempt to encode a draft in which every size is settled. Private to this folder.
#pragma once

#include "arch/x86/insn.h"

// Stands in for a value that is patched later, since it needs a field of 32 bits.
#define X86_WIDE_32 INT64_C(0x10000000)

// What the text cannot say, and Zydis must be told.
struct x86_choices {
	ZydisEncodableEncoding encodings;
	bool has_mask_operand;
	int in_immediate; // the register operand that is encoded in an immediate, or -1
};

// *ret is the decoding of the bytes.
bool x86_emit(const struct x86_insn *draft, struct x86_choices choices, struct x86_insn *ret);

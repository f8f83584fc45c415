// From the model to bytes. Text leaves much unsaid, so the encoder takes a draft and tries what it
// may mean.
#pragma once

#include "arch/x86/insn.h"

enum x86_encoding_result {
	X86_ENCODED,
	X86_NO_SUCH_FORM,
	X86_SIZE_AMBIGUOUS, // nothing says how large the memory operand is
};

// In `draft`, sizes may be 0 for "not said". A target's size is that of the distance: 1 or 4, or 0
// for the shortest; its value is not used, see x86_patch(). An operand that has a `text` gets room
// for any 32-bit value. *ret is the decoding of the bytes, with those texts.
enum x86_encoding_result x86_encode(const struct x86_insn *draft, struct x86_insn *ret);
// Stores a target's address, a displacement or an immediate in insn->bytes, which keep their
// length. False if it does not fit.
bool x86_patch(struct x86_insn *insn, enum insn_operand_kind kind, int64_t value);

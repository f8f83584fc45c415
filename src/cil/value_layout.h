// A value layout says how a value lies in memory on a 64-bit runtime, as far as metadata tells.
// That is enough to work out how the value is passed to a method. It is a plain value that owns
// nothing.
#pragma once

#include "cil/type.h"

enum { LAYOUT_BYTES_MAPPED = 16 };

struct value_layout {
	bool is_known; // false for an empty, packed or unreadable struct, and nothing else holds
	bool is_struct;
	bool has_vector; // a Vector<T>, Vector128<T> or their like, whose size the CPU decides
	// The runtime may order its fields as it likes. The rest is for the declared order.
	bool may_be_reordered;
	uint32_t size, alignment;
	uint32_t size_without_padding;
	uint32_t scalar_count;
	// A bit for each of the first bytes that is part of such a field.
	uint32_t integer_bytes, float_bytes;
};

// With `params_are_references`, a generic parameter stands for a reference, as in shared code.
struct value_layout cil_value_layout(const struct cil_type *type, bool params_are_references);
// The same on a 32-bit runtime that aligns nothing to more than 4 bytes.
struct value_layout cil_value_layout_32(const struct cil_type *type, bool params_are_references);
// Its size in 8-byte words, or 3 for any more than two; 0 if that cannot be told.
unsigned value_layout_words(const struct value_layout *layout);

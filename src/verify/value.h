// What the checker knows of a value on the evaluation stack (ECMA-335 III.1.8.1.2).
#pragma once

#include "base/strbuf.h"
#include "cil/relation.h"

enum value_kind {
	VALUE_UNKNOWN, // after a fault or a missing reference: it fits anywhere
	VALUE_INT32,
	VALUE_NATIVE,
	VALUE_INT64,
	VALUE_FLOAT,
	VALUE_OBJECT,
	VALUE_BYREF,
	VALUE_STRUCT, // also a generic parameter's value
};

// Where a pointer may lead. At a join the sets are united.
enum pointer_place {
	INTO_FRAME = 1,
	INTO_HEAP = 2,
	INTO_FRAME_PERHAPS = 4, // the result of a call that was given a pointer into the frame
	INTO_UNKNOWN = 8,
	INTO_CALLER = 16, // wherever a byref argument leads
	INTO_STATIC = 32,
	INTO_PINNED = 64, // the heap, through a pinned local
};

#define NO_STEP UINT32_MAX

// Of a managed pointer, a byref-like value, or a number that was a pointer into the frame.
struct origin {
	uint32_t step; // the instruction that made it, if there are `places`
	uint32_t root; // tells objects apart, and so the pointers into them; 0 if it is not known
	uint8_t places;
};

// At a join, READONLY and UNINITIALIZED survive from either side, and the others from both only.
enum value_flags {
	IS_READONLY = 1, // a controlled-mutability pointer
	IS_UNINITIALIZED = 2,
	IS_THIS = 4,
	IS_EXACT = 8,	// not null, and of just this class
	IS_DIRECT = 16, // as its instruction made it, whichever path is taken
};

struct value {
	// For VALUE_BYREF, what it points to. For VALUE_OBJECT, a value type stands for its box,
	// and NULL for the null reference or an object that fits every class.
	const struct cil_type *type;
	struct origin origin;
	uint32_t step; // the instruction that pushed it; NO_STEP for a caught exception
	uint8_t kind, flags;
};

static inline bool kind_is_small_integer(enum value_kind kind)
{
	return kind == VALUE_INT32 || kind == VALUE_NATIVE;
}

static inline bool kind_is_integer(enum value_kind kind)
{
	return kind_is_small_integer(kind) || kind == VALUE_INT64;
}

static inline bool kind_is_number(enum value_kind kind)
{
	return kind_is_integer(kind) || kind == VALUE_FLOAT;
}

// What a variable of this type is on the stack. An unknown type leaves the context's doubt.
enum value_kind kind_of_type(const struct cil_type *type);

static inline struct value value_of_type(const struct cil_type *type)
{
	enum value_kind kind = kind_of_type(type);
	return (struct value){.type = kind == VALUE_BYREF ? type->inner : type,
			      .kind = (uint8_t)kind};
}

static inline bool value_holds_pointer(const struct cil_method *within, const struct value *value)
{
	return value->kind == VALUE_BYREF ||
	       (value->kind == VALUE_STRUCT && cil_is_byref_like(within, value->type));
}

// I.8.7.2: whether a pointer to the one is a pointer to the other.
bool pointees_agree(const struct cil_type *a, const struct cil_type *b);
// Returns whether `into` changed. The most dangerous place decides which instruction is blamed.
bool origin_merge(struct origin *into, struct origin other);

enum merge_result { MERGED, MERGED_UNVERIFIABLY, NOT_MERGED };

// III.1.8.1.3. Values that do not merge give VALUE_UNKNOWN.
enum merge_result value_merge(const struct cil_method *within, struct value *into,
			      const struct value *other);
void value_format(const struct cil_method *within, const struct value *value, struct strbuf *out);

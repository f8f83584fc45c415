// This writes a value as source code would: 73, 2.5, 'x', "spelt", null, Grain.Spelt, int[3] or
// {X = 1, Y = 2}. An object is shown by its type alone. It serves every runtime, through
// runtime/objects.h.
#pragma once

#include "runtime/objects.h"

enum { VALUE_SIZE_MAX = 1024 };

// The first bytes of a value, of which any may be missing. Zero has none.
struct value_bytes {
	uint8_t data[VALUE_SIZE_MAX];
	bool is_known[VALUE_SIZE_MAX];
};

struct value_printer {
	struct target *target;
	bool avoids_objects; // references may be stale, so nothing is read through them
	bool met_objects;    // is set by a reference that is not null
};

// Appends the value, with ? for a field that is missing. False, with `out` as it was, if nothing of
// it is known.
bool value_print(struct value_printer *printer, const struct object_type *type,
		 const struct value_bytes *bytes, struct strbuf *out);

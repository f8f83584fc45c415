// A class's members by name. Generated classes have tens of thousands, each sought by a reference.
#pragma once

#include "cil/class.h"

struct named_row {
	const char *name;
	uint32_t row;
};

struct named_rows {
	const struct named_row *items;
	size_t len;
};

// The rows of the Method or Field table that have this name, in their order. `class` may be NULL.
struct named_rows cil_methods_named(struct cil_class *class, const char *name);
struct named_rows cil_fields_named(struct cil_class *class, const char *name);

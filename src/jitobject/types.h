// Reads the entries of types. Private to this folder.
#pragma once

#include "jitobject/entries.h"
#include "jitobject/variables.h"

struct variable_reader {
	struct entries entries;
	struct map types; // by their offset
	unsigned depth;
};

// The type that `reference` names, which is void if it is absent. Never NULL.
const struct debug_type *type_read(struct variable_reader *reader, const struct entry_unit *unit,
				   struct form_value reference);

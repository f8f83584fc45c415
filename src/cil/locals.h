// A symbol file names the slots of a method's locals, each over a range of its IL. Portable PDBs
// and .mdb files are both read into this form. The caller owns the list.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/vec.h"

enum { LOCALS_MAX = 1 << 16 };

struct il_scope {
	uint32_t start, end;
};

struct il_local {
	const char *name;
	uint32_t slot;
	struct il_scope scope;
};

// Zero is empty.
struct il_locals {
	VEC_OF(struct il_local);
	// In a state machine's MoveNext: of each local that became a field, by the number in the
	// field's name less one.
	VEC(struct il_scope) hoisted;
	struct arena texts;
};

static inline void il_locals_deinit(struct il_locals *locals)
{
	vec_deinit(locals);
	vec_deinit(&locals->hoisted);
	arena_deinit(&locals->texts);
}

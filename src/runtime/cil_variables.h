// .NET and Mono both record places by the number of an argument or a local. This makes variables of
// those: it names them from metadata and the symbol file, gives them their scopes, and replaces the
// objects that a compiler has moved variables into, for a closure or a state machine, by their
// fields.
#pragma once

#include "cil/code.h"
#include "cil/symbols.h"
#include "runtime/objects.h"

// Variables are numbered as in the IL: `this`, the parameters, and then the locals.
struct numbered_place {
	uint32_t number;
	struct offset_range range; // is not used for an arrival
	uint32_t part_count;
	struct storage parts[2];
};

struct numbered_places {
	VEC_OF(struct numbered_place);
};

struct cil_variable_record {
	const struct method *method;
	const struct cil_code *il;
	const struct method_types *types;
	const struct cil_symbols *symbols;	// may be NULL
	const struct code_positions *positions; // may be empty
	// Parts of `places` that are in a prologue or an epilogue are left out, since a runtime
	// describes the frame only as it is between them.
	struct numbered_places places, arrivals;
	bool is_optimised;    // its places begin where the variable is assigned
	bool loosens_fields;  // as `has_loose_fields` in struct code_variable
	bool moves_referents; // as `is_movable` in struct variable_arrival
	bool homes_arguments; // as `is_homed` there
};

// Fills the empty `out`, and frees the record's lists.
void cil_variables_make(struct cil_variable_record *record, struct code_variables *out);

// For a calling convention. `arrivals` may be NULL, and `count` is 1 or 2.
void arrivals_add(struct numbered_places *arrivals, uint32_t number, const struct storage *parts,
		  uint32_t count);

// Where a managed method's arguments arrive, under a convention in which a struct of up to four
// like floats has a float register for each, any other of up to two words has integer registers,
// a larger one is passed by reference, and the buffer for a large result has a register of its own.
#pragma once

#include "arch/convention.h"
#include "runtime/cil_variables.h"

// DWARF numbers each kind of argument register in a row, from these.
struct argument_banks {
	uint16_t first_integer, first_float;
	unsigned count; // of each
};

// Fills the zeroed `out`, and `arrivals` unless that is NULL, as far as the signature tells.
// `is_shared` is as for cil_value_layout(). A generic context follows `this`.
void cil_lay_out_in_banks(struct argument_banks banks, const struct cil_method *method,
			  bool is_shared, bool takes_generic_context,
			  struct argument_registers *out, struct numbered_places *arrivals);

// This lists the pinned GC handles of a program, each with the object that it keeps from moving,
// and their totals by type. The caller owns the lists. A total's type points into the pins that it
// came from.
#pragma once

#include "program/program.h"
#include "runtime/pins.h"

// Zero is empty.
struct pins {
	VEC_OF(struct pin); // by handle
	struct arena texts;
};

// Fills the empty `out`. ERR_UNAVAILABLE if no runtime of the program has GC handles.
struct error *program_pins(struct program *program, struct pins *out);
// Copies the pin's text.
void pins_add(struct pins *pins, const struct pin *pin);
void pins_deinit(struct pins *pins);

struct pin_total {
	const char *type; // NULL for those whose type is not known
	size_t handles, objects;
	uint64_t size; // an object that several handles pin counts once
};

struct pin_totals {
	VEC_OF(struct pin_total);
};

// Appends a total for each type, the one with most handles first.
void pins_total(const struct pins *pins, struct pin_totals *out);

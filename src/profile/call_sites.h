// A call site is where a method calls into the runtime or into native code. The runtime's functions
// mostly have no symbols, and may have jumped on to others, but a listing of the caller still says
// what it meant to call. This puts those names into a profile's frames.
#pragma once

#include "base/map.h"
#include "program/program.h"

struct postponed_site {
	uint32_t frames[2]; // a callee and its caller
	enum certainty faulted;
};

// Zero is empty.
struct call_sites {
	bool postpones;
	VEC(struct postponed_site) postponed;
	struct map listed; // by a method's id: whether its calls are in `names`
	struct map names;  // by a method's id and the offset that the call returns to
};

// Lists a method, unless that was done before; false if it cannot be read. The program then has the
// names that its code refers to in its cache, which could not be read after the target's exit.
bool call_sites_learn(struct call_sites *sites, struct program *program, uint32_t method);
// `callee` points into a stack of the program's samples, and this fills `calls` and `faults` of the
// next frame. A runtime throws for a fault by making it look as if the instruction had called it.
// So where the unwinder does not know whether it `faulted`, it did if no call is there.
void call_sites_describe(struct call_sites *sites, struct program *program, const uint32_t *callee,
			 enum certainty faulted);
// While `postpones` is set, call_sites_describe() only notes the sites in precompiled code, which
// stays. That is for a process that can still be read at its end. This describes them, and clears
// `postpones`.
void call_sites_catch_up(struct call_sites *sites, struct program *program);
void call_sites_deinit(struct call_sites *sites);

// Fills `calls` in all stacks, if a snapshot was saved without those names.
void call_sites_name_all(struct program *program);

// A collector moves objects while jitglass reads a running process. A heap watch names the
// runtime's own variables that show whether it has done so, or is at it now.
#pragma once

#include "target/target.h"

struct heap_watch {
	// Some of these bytes change with each collection. A size may be 0.
	struct {
		uint64_t address;
		size_t size;
	} counters[2];
	uint64_t busy_flag; // a byte that is not 0 during a collection; 0 if there is none
};

// The first variable that the small native function there reads or takes the address of, or 0. It
// may start with a jump. This finds variables in a runtime that has no symbols.
uint64_t function_first_variable(struct target *target, uint64_t function);

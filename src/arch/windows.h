// This table says how Windows uses one CPU: how a dump names it and saves its threads, and how
// functions call each other there. The table is a constant.
#pragma once

#include "arch/arch.h"
#include "arch/registers.h"
#include "arch/storage.h"
#include "base/reader.h"

struct arch_windows {
	const char *title;  // as its users call it
	uint16_t processor; // PROCESSOR_ARCHITECTURE_*, in a dump
	uint16_t machine;   // IMAGE_FILE_MACHINE_*, in a module
	// Takes from a CONTEXT the registers that it says it has. `vectors` may be NULL.
	void (*read_context)(struct bytes context, struct registers *ret,
			     struct vector_registers *vectors);
	const struct calling_convention *convention;
	bool callees_pop_arguments; // so the code of a caller does not tell where its sp is
	uint64_t callee_saved;	    // in place of that of struct arch_frames
};

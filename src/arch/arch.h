// Everything that depends on the CPU is in one constant table, a struct arch. A target, a snapshot
// and a pasted listing each say which CPU they are for, and the rest of the tool asks that table.
#pragma once

#include <stdbool.h>

// Each table is a constant, so two are the same CPU if their pointers are equal.
struct arch {
	const char *name;		    // in options, JSON and snapshots
	unsigned word_size;		    // of a pointer, in bytes
	const struct isa *isa;		    // arch/isa.h
	const struct arch_linking *linking; // arch/linking.h
	const struct arch_text *text;	    // arch/text.h; NULL if its listings cannot be read
	const struct arch_frames *frames;   // arch/frames.h
	const struct arch_kernel *kernel;   // arch/kernel.h
	const struct arch_storage *storage; // arch/storage.h; NULL if registers have no names
	const struct arch_windows *windows; // arch/windows.h; NULL if its dumps cannot be read
};

// NULL-ended. Bytes that do not say what they are for are taken as the first one's.
extern const struct arch *const arch_list[];
// NULL if no supported CPU has that name.
const struct arch *arch_named(const char *name);
// The CPU with that number in a Windows dump, or NULL.
const struct arch *arch_of_windows(unsigned processor);
// The one that native code and the runtimes follow on that system, as target_os() names it.
const struct calling_convention *arch_convention(const struct arch *arch, const char *os);
// The CPU that jitglass was built for.
const struct arch *arch_host(void);

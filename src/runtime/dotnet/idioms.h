// The idioms that RyuJIT has on every CPU. Helpers go by the JIT's names in its own listings, and
// by the runtime's in a process: src/coreclr/inc/jithelpers.h pairs them.
#pragma once

#include "arch/idioms.h"

#define DOTNET_NULL_CHECK "null check: the read faults on null, which raises NullReferenceException"
#define DOTNET_VIRTUAL_CALL "virtual call, through the object's method table"
#define DOTNET_INTERFACE_CALL "interface call, through a dispatch stub"

enum {
	VTABLE_CHUNKS_OFFSET =
		0x40, // a method table points at its chunks of virtual methods from here on
	DELEGATE_ENTRY = 24,
};

extern const char *const dotnet_idiom_marks[];
extern const char dotnet_idiom_poll[];

// The check that a branch makes, by the helper that it leads to; or NULL.
const char *dotnet_check_made_by(struct idiom_site branch);
// What the step means if it calls a helper, or is part of a check that leads to one; or NULL.
const char *dotnet_idiom_of_helper(struct idiom_site site);

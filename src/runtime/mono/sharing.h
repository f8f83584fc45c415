// One body of code serves all instances of a generic method that differ only in reference types
// (mini/mini-generic-sharing.c).
#pragma once

#include "runtime/mono/mono.h"

// The start of the shared code that the JIT made in `domain` for an instance, or 0.
uint64_t mono_find_shared_code(struct mono *mono, uint64_t domain, uint64_t instance);
// Whether all its type arguments are reference types.
bool mono_takes_only_references(struct mono *mono, uint64_t instance);

// The heap of SGen: its nursery (sgen/sgen-nursery-allocator.c) and the blocks of its major heap
// (sgen/sgen-marksweep.c). Objects of over 8000 bytes are elsewhere, and are not visited.
#pragma once

#include "runtime/heap.h"
#include "runtime/mono/roots.h"

struct mono_heap {
	struct heap base;
	struct mono *mono;
	struct mono_collector variables;
	uint64_t blocks; // the list, which the first walk looks for
};

// The caller fills `variables`.
struct mono_heap mono_heap_of(struct mono *mono);

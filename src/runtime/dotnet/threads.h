// This is what .NET tells of a thread (runtime/threads.h), from its Thread (vm/threads.h).
#pragma once

#include "runtime/dotnet/dotnet.h"
#include "runtime/managed_threads.h"

// The words of struct anchors. All but the first are 0 unless the thread is in such a state.
enum {
	ANCHOR_FIRST_FRAME,
	ANCHOR_BLOCKING_ITEM, // on the stack, while it waits at a monitor
	ANCHOR_BLOCKING_LOCK, // the entry of a class or method that another thread is preparing
	ANCHOR_EXCEPTION,     // the object
};

// The runtime's Thread after `thread`, or the first after 0. 0 at the end.
uint64_t dotnet_next_thread(struct dotnet *dn, uint64_t thread);
// The System.Threading.Thread, or 0 if none was needed yet.
uint64_t dotnet_thread_object(struct dotnet *dn, uint64_t thread);
// Reads those that the thread may change at any time.
void dotnet_read_thread_anchors(struct dotnet *dn, uint64_t thread, struct anchors *ret);
bool dotnet_describe_thread(struct runtime *rt, const struct thread_view *view,
			    struct thread_facts *out);
// waits.c
void dotnet_read_wait(const struct thread_reader *r);

// This is what Mono tells of a thread (runtime/threads.h). A known thread's record is its
// InternalThread object.
#pragma once

#include "runtime/managed_threads.h"
#include "runtime/mono/mono.h"

bool mono_describe_thread(struct runtime *rt, const struct thread_view *view,
			  struct thread_facts *out);
// waits.c
void mono_read_wait(const struct thread_reader *r);
// exceptions.c
void mono_read_exception(const struct thread_reader *r);

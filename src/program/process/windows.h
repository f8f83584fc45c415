// What the frames of a thread in a Windows dump tell of it, where Linux would have its kernel say.
#pragma once

#include "runtime/threads.h"
#include "target/signal_frame.h"

// The function that makes the system call which the thread is in, or NULL. Their numbers change
// with each release.
const char *windows_call_of(struct target *target, const struct thread_view *view);
// Whether Windows has found no handler for an exception of the thread, and is reporting that.
bool windows_is_reporting_crash(struct target *target, const struct thread_view *view);
// The exception that is being dispatched, with no method run since. Zero if there is none.
struct fault windows_dispatched_fault(const struct thread_view *view);

// The runtimes' side of one traced process: sets the breakpoints that they ask for as libraries
// are loaded, and hands the stops back to them.
#pragma once

#include "launch/tracer.h"

struct process_watch;

// NULL if the process cannot be read: it is gone, or runs a set-user-id program.
struct process_watch *process_watch_create(pid_t pid, bool forked, const char *folder,
					   struct diagnostics *diagnostics);
void process_watch_destroy(struct process_watch *watch);

// Has the scans that follow also stop where a JIT refuses a method.
void process_watch_refusals(struct process_watch *watch);
// Has them stop only where a runtime ends, and not at the loading of libraries.
void process_watch_only_endings(struct process_watch *watch);
// Has them also stop where a file is mapped.
void process_watch_mappings(struct process_watch *watch);
// The process will run no more of its code.
void process_watch_end(struct process_watch *watch);
// Sets the breakpoints of the modules that came since the last call.
void process_watch_scan(struct process_watch *watch, struct traced_process *process, pid_t tid);
enum stop_verdict process_watch_stop(struct process_watch *watch, const struct trace_event *event);
// Copies the stack of a stopped thread that has overflowed it. A runtime that makes an exception of
// that has unwound the stack by the time that it is known to be a crash.
void process_watch_overflow(struct process_watch *watch, pid_t tid);
// The last such copy, or NULL.
const struct capture *process_watch_overflowed(const struct process_watch *watch);
// Whether the process's own breakpoint instructions are for its runtime to handle.
bool process_watch_handles_traps(struct process_watch *watch);

enum process_role {
	ROLE_NATIVE, // no runtime is in it
	ROLE_TOOL,   // a runtime's own compiler or build tool
	ROLE_JIT,
};

// `had_jit` says that a runtime is known to have been in it.
enum process_role process_watch_role(struct process_watch *watch, bool had_jit);
const char *process_watch_command(struct process_watch *watch);
// Gives what was recorded during the run to `rt`, a runtime of the stopped process, and returns it.
// If `rt` is NULL because it has already shut down, the result may be made from the records alone.
struct runtime *process_watch_hand_over(struct process_watch *watch, const struct runtime_ops *ops,
					const struct runtime_env *env, struct runtime *rt);
const struct kept_list *process_watch_freed(const struct process_watch *watch);
// `tid` is a stopped thread of a process that is about to run on without us.
void process_watch_let_go(struct process_watch *watch, pid_t tid);
// Has the runtimes clean up after a process that a signal is about to end.
void process_watch_clean_up(struct process_watch *watch);

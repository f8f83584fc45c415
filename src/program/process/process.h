// A live program is one that is read from a target through its runtimes: from a process, a core, or
// a JIT's own record. Whoever opens one gets a struct live_program, and gives live_program() of it
// to all that only asks questions. What can be done to a process alone takes the live program
// itself.
//
//	struct live_program *live = live_open(target, NULL, diagnostics);
//	err = program_list_methods(live_program(live), false, &methods);
//	program_destroy(live_program(live));
#pragma once

#include "program/stacks.h"
#include "runtime/kept.h"

struct capture;
struct live_program;

// Takes over `target`. Whether it has a JIT is for program_require_runtime() to say.
struct live_program *live_open(struct target *target, const char *debug_library,
			       struct diagnostics *diagnostics);
// The same, and meanwhile a second thread prepares what stacks will need.
struct live_program *live_open_for_stacks(struct target *target, const char *debug_library,
					  struct diagnostics *diagnostics);
// A runtime's own record, such as a jitdump. Another kind of file gives *ret == NULL.
struct error *program_open_record(const char *path, struct diagnostics *diagnostics,
				  struct program **ret);
// The same object: destroying the program ends the live program too.
struct program *live_program(struct live_program *live);
struct target *live_target(struct live_program *live);

// For a launched process.

// `rt` is NULL if the program has no such runtime; one that is returned then joins the program.
typedef struct runtime *runtime_revise_fn(void *arg, const struct runtime_ops *ops,
					  const struct runtime_env *env, struct runtime *rt);

// For the final look at a launched process: calls `revise` for each runtime that there could be.
void live_revise_runtimes(struct live_program *live, runtime_revise_fn *revise, void *arg);
// Makes methods of the copies, which must outlive the program.
void live_adopt_freed(struct live_program *live, const struct kept_list *freed);
// A thread as it was when it overflowed its stack, which is shown if it crashes of that. `capture`
// may be NULL, and must outlive the program.
void live_adopt_overflow(struct live_program *live, const struct capture *capture);

// For a profiler. A runtime frees code, and soon gives its address to other code, so the program
// keeps track of what was where. A "look" is the time from one emptying of the page cache to the
// next.

// Notes the code that is there now, before the first sample.
void live_watch_code(struct live_program *live);
// Starts a new look at the target, which has run on.
void live_look_again(struct live_program *live);
// The same, with its mappings, and with any runtime that has been loaded since.
void live_look_afresh(struct live_program *live);
// `found` is at some address in this look. Gives the method that was there at `time_ns`, before
// the look, with a copy of it kept; or NULL if that cannot be confirmed.
struct program_method *live_method_then(struct live_program *live, struct program_method *found,
					uint64_t time_ns);
// `found` is at some address in this look. Gives the method that is there now: a new one, if other
// code has taken the place of `found`, or NULL.
struct program_method *live_method_now(struct live_program *live, struct program_method *found);
// After the last sample: marks what has been freed since it was last seen.
void live_stop_watching(struct live_program *live);

// Replaces `out` with the frames of a sample, unnamed. True if unwinding reached the thread's
// start.
bool live_unwind(struct live_program *live, struct capture *capture, struct stack_frames *out);

enum thread_choice { THREADS_ALL, THREADS_WAITING, THREADS_RUNNING };

// Like program_stacks(), but the frames stay unnamed. A waiting thread is paused only where it
// cannot be unwound otherwise.
struct error *live_sample_threads(struct live_program *live, enum thread_choice choice,
				  struct stacks *out);
// Fills a frame's name, module and offset, which last as long as the program.
void live_name_frame(struct live_program *live, struct stack_frame *frame);

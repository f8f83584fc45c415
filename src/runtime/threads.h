// A runtime knows more of a thread than the system does: its own id and name for it, the job that
// it keeps it for, what it waits for, and the exception that it has in flight. It tells these facts
// in describe_thread() (runtime/stack.h), one thread at a time and after that has run on. General
// code finds and confirms deadlocks, groups the threads and prints them.
//
// The facts are plain data. Zero means that nothing is known, and so does a NULL text.
#pragma once

#include "runtime/stack.h"
#include "target/threads.h"

// The id, the word in JSON and snapshots, and the words for people.
#define THREAD_ROLES(X)                                                                            \
	X(ROLE_NONE, NULL, NULL)                                                                   \
	X(ROLE_MAIN, "main", "main thread")                                                        \
	X(ROLE_FINALIZER, "finalizer", "finalizer")                                                \
	X(ROLE_GC, "gc", "garbage collector")                                                      \
	X(ROLE_COMPILER, "compiler", "JIT compiler")                                               \
	X(ROLE_POOL_WORKER, "pool-worker", "pool worker")                                          \
	X(ROLE_RUNTIME, "runtime", "runtime's own") /* any other that it starts for itself */

// Likewise. The words follow the thread as a verb, and come before the object if there is one. The
// last column stands for an object whose type is not known.
#define WAIT_KINDS(X)                                                                              \
	X(WAIT_NONE, NULL, NULL, NULL)                                                             \
	/* To enter the monitor of an object, which is C#'s lock and Java's synchronized. */       \
	X(WAIT_MONITOR, "monitor", "waits for", "a monitor")                                       \
	X(WAIT_LOCK, "lock", "waits for", "a lock") /* an object that is made to be a lock */      \
	X(WAIT_READ_LOCK, "read-lock", "waits to read under", "a reader-writer lock")              \
	X(WAIT_WRITE_LOCK, "write-lock", "waits to write under", "a reader-writer lock")           \
	X(WAIT_MUTEX, "mutex", "waits for", "a mutex")                                             \
	X(WAIT_JOIN, "join", "waits for the end of", "a thread")                                   \
	/* `type` is the type, and the owner runs its static constructor. */                       \
	X(WAIT_TYPE_INIT, "type-init", "waits for the static constructor of", "a type")            \
	/* It has left the monitor, and nobody has pulsed or notified it yet. */                   \
	X(WAIT_PULSE, "pulse", "waits for a pulse on", "a monitor")                                \
	X(WAIT_EVENT, "event", "waits for", "an event")                                            \
	X(WAIT_SEMAPHORE, "semaphore", "waits for", "a semaphore")                                 \
	X(WAIT_TASK, "task", "waits for", "a task")                                                \
	X(WAIT_HANDLES, "handles", "waits for", "wait handles")                                    \
	X(WAIT_COLLECTION, "collection", "waits for", "a blocking collection")                     \
	X(WAIT_SLEEP, "sleep", "sleeps", NULL)                                                     \
	X(WAIT_IO, "io", "waits for input or output", NULL)                                        \
	X(WAIT_PROCESS, "process", "waits for the end of", "a process")                            \
	X(WAIT_GC, "gc", "waits for the garbage collector", NULL)                                  \
	X(WAIT_FINALIZERS, "finalizers", "waits for", "finalizers")                                \
	X(WAIT_IDLE, "idle", "waits for work", NULL)                                               \
	X(WAIT_OTHER, "other", "waits for", "something")

#define AS_ID(id, ...) id,
enum thread_role { THREAD_ROLES(AS_ID) ROLE_COUNT };
enum wait_kind { WAIT_KINDS(AS_ID) WAIT_KIND_COUNT };
#undef AS_ID

// The words for JSON; NULL for the first of each.
const char *thread_role_name(enum thread_role role);
const char *wait_kind_name(enum wait_kind kind);

struct thread_wait {
	enum wait_kind kind;
	uint64_t object;
	const char *type; // of the object
	// The one thread that must act before the wait can end. A runtime gives the id that the
	// target's own pid namespace has. A thread that has just been given a lock is not its own
	// owner: that would be a deadlock.
	pid_t owner_tid;
	bool owner_has_exited;
	// Only a wait that certainly has none can be part of a deadlock. If the runtime leaves this
	// open, that of the system call counts.
	enum timeout timeout;
};

struct thrown_frame {
	// Within the instruction that threw or called. If a method is there, general code replaces
	// the rest, and adds the calls that were inlined. Otherwise the runtime's words stand.
	uint64_t address;
	const char *name, *module, *file;
	uint32_t line;
	bool is_own; // set by general code
};

enum {
	EXCEPTION_DEPTH_MAX = 32,   // of inner exceptions
	EXCEPTION_COUNT_MAX = 1024, // for one thread, inner ones included
	EXCEPTION_FRAMES_MAX = 1 << 16,
	EXCEPTION_MESSAGE_MAX = 16384, // characters
};

struct exception {
	const char *type, *message;
	struct thrown_frame *frames; // innermost first
	size_t frame_count;
	struct exception *inner; // its cause, or the first of those that it gathers
	struct exception *next;	 // that the outer one gathers
	bool lacks_inner;	 // some were left out, for the limits above
};

struct thread_facts {
	uint64_t managed_id;
	const char *managed_name;
	enum thread_role role;
	uint64_t pool_minimum; // up to which its pool starts workers as soon as there is work
	struct thread_wait wait;
	struct exception *exception; // thrown, and not yet done with by a handler
	bool is_unhandled;	     // no handler was found for it, so it ends the process
	const char *fatal_message;   // with which it is ending the process, as FailFast does
	bool overflowed_stack;
	bool awaits_crash_dump; // the runtime has started a program to dump it
};

// A machine frame, without the calls that were inlined into it.
struct seen_frame {
	const char *name; // never NULL, but may be empty
	enum code_kind kind;
	const struct method *method; // NULL for native code and for stubs
	uint64_t address, sp;
	uint64_t size; // 0 if it is not known
	bool is_own;   // a method of the program, and not of the framework
};

// What was captured of a thread. Objects are read from the target, which may have changed since.
struct thread_view {
	struct capture *capture;
	const struct anchors *anchors;
	const char *name;		 // the system's, which may be cut short or empty
	const struct seen_frame *frames; // innermost first
	size_t frame_count;
	bool is_blocked;  // in a system call
	bool has_crashed; // not if the fatal signal only found it waiting
	struct futex_wait futex;
	struct arena *storage; // for all that the facts point to
};

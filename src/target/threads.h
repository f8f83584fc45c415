// These functions list a target's threads, and capture them with as little disturbance as there can
// be. List the threads, say in each what is wanted of it, and call target_capture(), as often as is
// needed. The list owns each thread's copies of its stack and its error, until threads_deinit().
#pragma once

#include "arch/storage.h"
#include "target/capture.h"

enum thread_state {
	THREAD_STATE_UNKNOWN, // as in a core
	THREAD_RUNNING,
	THREAD_SLEEPING,
	THREAD_UNINTERRUPTIBLE,
	THREAD_STOPPED,
	THREAD_EXITED,
};

enum { NO_SYSCALL = -1, STACK_COPY_USUAL = 256 << 10, STACK_COPY_MAX = 64 << 20 };

struct thread {
	// What is asked for.
	pid_t tid;
	bool wanted;	// target_capture() passes over the others
	bool may_pause; // otherwise only a waiting thread is read, for its pc and sp alone
	size_t stack_limit;
	// Where to put its vector registers, or NULL. It is emptied for a thread that is not
	// stopped.
	struct vector_registers *vectors;
	uint64_t other_stacks[CAPTURE_STACKS_MAX - 1]; // more addresses to copy from, or 0

	// What was found. A failed attempt leaves the capture of an earlier one.
	char name[64]; // empty if it is not known. Linux keeps only 15 bytes.
	enum thread_state state;
	long syscall;
	long sleeps;  // how often it has given up the CPU
	pid_t tracer; // the thread that traces it, or 0
	bool captured;
	unsigned capture_count;
	struct capture capture;
	uint64_t pause_ns;     // the longest
	struct error *failure; // of the last attempt
};

struct threads {
	VEC_OF(struct thread);
};

// Fills the empty `out`. Each thread is wanted, with the usual limit and without a pause.
void target_list_threads(struct target *target, struct threads *out);
// Fills capture.inner_tid of those that have not been captured.
void target_identify_threads(struct target *target, struct threads *threads);
void threads_deinit(struct threads *threads);

// Called while the thread stands still, perhaps on another thread of ours.
typedef void thread_still_fn(void *arg, struct thread *thread);
// Captures the wanted threads, one at a time and in bounded time.
void target_capture(struct target *target, struct threads *threads, thread_still_fn *still,
		    void *arg);

// Whether the thread has certainly not run since it was last captured.
bool target_thread_has_rested(struct target *target, const struct thread *thread);

enum timeout { TIMEOUT_UNKNOWN, TIMEOUT_NONE, TIMEOUT_SET };

// What the kernel was told by a thread that waits for a lock, a condition or the like.
struct futex_wait {
	uint64_t address; // 0 if it is not known
	enum timeout timeout;
};

struct futex_wait thread_futex_wait(const struct thread *thread);

// The thread that the process started with; 0 if that is not known.
pid_t target_main_tid(const struct target *target);

// NULL if it is not known.
const char *thread_state_name(enum thread_state state);
// NULL for a call that no thread is likely to wait in.
const char *syscall_name(const struct arch *arch, long number);

struct crash {
	pid_t tid;  // 0 if there was none
	int signal; // as in struct fault
	bool has_address;
	uint64_t address;
};

// The signal that a core was written for, or that target_set_crash() gave.
struct crash target_crash(const struct target *target);
// For whoever holds a process stopped at a fatal signal. `code` and `address` are siginfo_t's.
void target_set_crash(struct target *target, pid_t tid, int signal, int code, uint64_t address);

// A live process, for the files of this folder that read and pause it.
#pragma once

#include "base/map.h"
#include "target/backend.h"
#include "target/procfs.h"
#include "target/syscalls.h"

struct process {
	struct target target;
	// These two stay with the process, and never pass to another that gets its id.
	int pidfd;  // -1 where the kernel has none
	int folder; // /proc/PID
	// The thread through which memory is read: the first one may exit before the others.
	pid_t live_tid;
	int root;   // its root folder, or -1
	int memory; // /proc/PID/mem, only where process_vm_readv is not to be had
	// Another /proc/PID/mem, or -1. It stays with the memory that the process had at first.
	int first_memory;
	bool exited;
	bool was_lost, was_denied; // a read failed for lack of a process, or of permission
	// By thread id: what the last pause of a waiting thread found, so that one serves a wait.
	struct map waits;
	struct arena wait_storage;
};

// Reads a thread's status file into `status`, and its name, state and inner id from that.
void process_describe_thread(const struct process *process, struct thread *thread,
			     struct strbuf *status);
// False if the thread is running, or gone.
bool process_read_syscall(const struct process *process, pid_t tid, struct syscall *ret);
// Captures a thread that is waiting, from what the kernel shows of it, without any pause. The
// thread has just been described, into `status`.
void process_read_status(struct target *target, struct thread *thread);
void process_peek_thread(struct process *process, struct thread *thread, struct strbuf *status,
			 thread_still_fn *still, void *arg);
// Keeps the registers of a thread that was paused in `call`, for the peeks at that same wait.
void process_note_wait(struct process *process, const struct thread *thread,
		       const struct syscall *call);
void process_capture(struct target *target, struct threads *threads, thread_still_fn *still,
		     void *arg);
struct error *process_while_paused(struct target *target, void (*read)(void *arg), void *arg);

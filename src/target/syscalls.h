// A ptrace stop interrupts the system call that a thread waits in, and the target should not see
// that. The kernel resumes most calls by itself. Some fail with EINTR (see signal(7)), and are made
// again from their start; a few return early with a part of their work done.
#pragma once

#include "arch/kernel.h"

// From /proc/TID/syscall. False if the thread is running, or gone.
bool syscall_parse(const char *text, struct syscall *ret);
// Puts the call of a thread of that CPU into the host's terms, which the functions below take.
void syscall_translate(const struct arch *arch, pid_t tid, struct syscall *call);
// Whether the thread, which waits in this call, could tell a stop even after syscall_restart().
bool syscall_minds_stop(pid_t pid, pid_t tid, const struct syscall *call);

struct syscall_timeout {
	uint64_t ns; // 0 if there is none
	long result; // of the call when that time is up
};

// The timeout that a restart begins anew, as far as the call's arguments show it.
struct syscall_timeout syscall_timeout(pid_t tid, const struct syscall *call);
// That of the socket which the call waits for. It borrows the descriptor, which moves the
// socket to our own network cgroups. All is zero if it cannot be borrowed.
struct syscall_timeout syscall_socket_timeout(pid_t pid, const struct syscall *call);

// The rest are for a thread in a ptrace stop.

// Gives the call that the thread is entering or leaving, and its result so far.
long syscall_read(pid_t tid, struct syscall *ret);
// If the call is about to fail with EINTR, has the kernel make it again instead, unless a signal's
// handler runs first. True if it did.
bool syscall_restart(pid_t tid, struct syscall *ret);
void syscall_set_result(pid_t tid, long result);

// A live process, for the files of this folder that read and pause it.
#pragma once

#include "target/backend.h"
#include "target/procfs.h"

struct process {
	struct target target;
	// These two stay with the process, and never pass to another that gets its id.
	int pidfd;  // -1 where the kernel has none
	int folder; // /proc/PID
	// The thread through which memory is read: the first one may exit before the others.
	pid_t live_tid;
	int root;   // its root folder, or -1
	int memory; // /proc/PID/mem, only where process_vm_readv is not to be had
	bool exited;
};

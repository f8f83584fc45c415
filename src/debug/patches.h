// A patch is a breakpoint instruction that gdb has written over a process's code. gdb's writes pass
// through patches_write(), since gdb/preload.c is loaded into it. That does three things.
//
// - It reaches code that is mapped shared and read-only, as .NET's W^X has it, by writing to the
//   anonymous file behind the mapping. The protection of the process's memory stays as it is.
// - It does not restore a byte of code that the JIT has replaced in the meantime.
// - It notes each patch in memory that jitglass shares, which removes them if gdb is killed.
//
// This code needs only libc.
#pragma once

#include <stdint.h>
#include <sys/types.h>

// It names a file that holds a struct patches.
#define PATCHES_VARIABLE "JITGLASS_PATCHES"

enum { PATCH_SIZE_MAX = 4, PATCHES_MAX = 1 << 16 };

struct patch {
	uint64_t address;
	pid_t pid;
	uint8_t original[PATCH_SIZE_MAX];
};

struct patches {
	uint8_t breakpoint[PATCH_SIZE_MAX];
	uint32_t size; // of that instruction
	uint32_t count;
	struct patch items[PATCHES_MAX];
};

// As pwrite(), on the file `memory`, which is that of process `pid` under /proc.
ssize_t patches_write(struct patches *patches, pid_t pid, int memory, const void *data, size_t size,
		      uint64_t address);
// Removes all that are left.
void patches_undo(struct patches *patches);

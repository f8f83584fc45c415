// This is a library of its own, which is loaded into gdb and passes gdb's writes to a process's
// memory through debug/patches.h. gdb makes them all with pwrite64().
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "debug/patches.h"

static struct patches *patches;

__attribute__((constructor)) static void map_patches(void)
{
	const char *path = getenv(PATCHES_VARIABLE);
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	if (fd < 0)
		return;
	void *mapped = mmap(NULL, sizeof(*patches), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	patches = mapped == MAP_FAILED ? NULL : mapped;
	close(fd);
}

// 0 unless `fd` is /proc/PID/mem or /proc/PID/task/TID/mem.
static pid_t process_of(int fd)
{
	char path[64], link[64] = "", *rest;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (readlink(path, link, sizeof(link) - 1) < 0 ||
	    strncmp(link, "/proc/", strlen("/proc/")) != 0)
		return 0;
	long pid = strtol(link + strlen("/proc/"), &rest, 10);
	return strstr(rest, "/mem") ? (pid_t)pid : 0;
}

__attribute__((visibility("default"))) ssize_t pwrite64(int fd, const void *buf, size_t n,
							off64_t offset)
{
	pid_t pid = patches ? process_of(fd) : 0;
	return pid ? patches_write(patches, pid, fd, buf, n, (uint64_t)offset)
		   : syscall(SYS_pwrite64, fd, buf, n, offset);
}

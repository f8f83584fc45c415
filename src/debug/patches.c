#include "debug/patches.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ANONYMOUS_FILE "/memfd:"

// pwrite() itself leads back here.
static ssize_t write_at(int fd, const void *data, size_t size, uint64_t offset)
{
	return syscall(SYS_pwrite64, fd, data, size, offset);
}

// Finds the bytes in an anonymous file that is mapped as shared code. A file on disk is never
// written to.
static bool find_in_file(pid_t pid, uint64_t address, size_t size, ino_t *inode, uint64_t *offset)
{
	char path[64], *line = NULL;
	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	FILE *maps = fopen(path, "re");
	bool found = false;
	for (size_t room = 0; maps && !found && getline(&line, &room, maps) > 0;) {
		// START-END r-xs OFFSET DEVICE INODE PATH
		char *rest;
		uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
		if (address < start || address >= end || size > end - address ||
		    strncmp(rest, " r-xs ", strlen(" r-xs ")) != 0)
			continue;
		*offset = strtoull(rest + strlen(" r-xs "), &rest, 16) + address - start;
		*inode = strtoull(rest + 1 + strcspn(rest + 1, " "), &rest, 10);
		found = strncmp(rest + strspn(rest, " "), ANONYMOUS_FILE, strlen(ANONYMOUS_FILE)) ==
			0;
	}
	free(line);
	if (maps)
		fclose(maps);
	return found;
}

static int open_anonymous_file(pid_t pid, ino_t inode)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	DIR *folder = opendir(path);
	int fd = -1;
	for (struct dirent *entry; folder && fd < 0 && (entry = readdir(folder));) {
		char link[sizeof(ANONYMOUS_FILE)] = "";
		struct stat status;
		if (readlinkat(dirfd(folder), entry->d_name, link, sizeof(link) - 1) > 0 &&
		    strcmp(link, ANONYMOUS_FILE) == 0 &&
		    fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 &&
		    status.st_ino == inode)
			fd = openat(dirfd(folder), entry->d_name, O_WRONLY | O_CLOEXEC);
	}
	if (folder)
		closedir(folder);
	return fd;
}

static ssize_t write_code(pid_t pid, int memory, const void *data, size_t size, uint64_t address)
{
	ssize_t written = write_at(memory, data, size, address);
	if (written >= 0)
		return written;
	int failure = errno;
	ino_t inode;
	uint64_t offset;
	int file = find_in_file(pid, address, size, &inode, &offset)
			   ? open_anonymous_file(pid, inode)
			   : -1;
	if (file >= 0) {
		written = write_at(file, data, size, offset);
		close(file);
	}
	errno = failure;
	return written;
}

// One of this process if there is one, or else one of another, or NULL.
static struct patch *patch_at(struct patches *patches, pid_t pid, uint64_t address)
{
	struct patch *found = NULL;
	for (uint32_t i = 0; i < patches->count; i++)
		if (patches->items[i].address == address && (!found || found->pid != pid))
			found = &patches->items[i];
	return found;
}

static void forget(struct patches *patches, struct patch *patch)
{
	*patch = patches->items[patches->count - 1];
	patches->count--;
}

static bool is_breakpoint(const struct patches *patches, const void *code)
{
	return memcmp(code, patches->breakpoint, patches->size) == 0;
}

ssize_t patches_write(struct patches *patches, pid_t pid, int memory, const void *data, size_t size,
		      uint64_t address)
{
	struct patch now = {.address = address, .pid = pid};
	if (size != patches->size || pread(memory, now.original, size, (off_t)address) <= 0)
		return write_code(pid, memory, data, size, address);
	struct patch *known = patch_at(patches, pid, address);
	if (is_breakpoint(patches, data)) {
		if (known && known->pid == pid)
			forget(patches, known);
		// The note comes first, since gdb may be killed at any moment.
		bool is_noted =
			patches->count < PATCHES_MAX && !is_breakpoint(patches, now.original);
		if (is_noted) {
			patches->items[patches->count] = now;
			patches->count++;
		}
		ssize_t written = write_code(pid, memory, data, size, address);
		patches->count -= is_noted && written < 0;
		return written;
	}
	if (!known)
		return write_code(pid, memory, data, size, address);
	if (known->pid != pid) {
		// gdb is cleaning a forked child. What that shares with its parent has to stay.
		write_at(memory, data, size, address);
		return (ssize_t)size;
	}
	ssize_t written = is_breakpoint(patches, now.original)
				  ? write_code(pid, memory, data, size, address)
				  : (ssize_t)size;
	forget(patches, known);
	return written;
}

void patches_undo(struct patches *patches)
{
	for (uint32_t i = 0; i < patches->count && i < PATCHES_MAX; i++) {
		struct patch patch = patches->items[i];
		char path[64];
		uint8_t code[PATCH_SIZE_MAX];
		snprintf(path, sizeof(path), "/proc/%d/mem", patch.pid);
		int memory = open(path, O_RDWR | O_CLOEXEC);
		if (memory < 0)
			continue;
		if (pread(memory, code, patches->size, (off_t)patch.address) > 0 &&
		    is_breakpoint(patches, code))
			write_code(patch.pid, memory, patch.original, patches->size, patch.address);
		close(memory);
	}
}

// Bytes as a file with a path, for the readers that take one.
#pragma once

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

struct input_file {
	int fd; // closing it removes the file
	char path[32];
};

static inline struct input_file input_file_of(const uint8_t *data, size_t size)
{
	struct input_file file = {.fd = memfd_create("input", 0)};
	file_write_all(file.fd, data, size);
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	return file;
}

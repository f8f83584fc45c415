// These functions map a whole file read-only, or read it from a stream. Each is noted as an input
// of the run (see file_uses.h). The caller closes a descriptor, and releases a mapping with
// file_unmap().
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "base/strbuf.h"

// Regular files only: a device or a FIFO named by a target could block or have side effects.
struct error *file_open_regular(const char *path, int *ret);
// The mapping outlives `fd`. An empty file gives empty bytes. `name` is for messages.
struct error *file_map_fd(int fd, const char *name, struct bytes *ret);
struct error *file_map(const char *path, struct bytes *ret);
// Whether any file was too large for the addresses left to us. Most callers do without a file that
// they cannot have, and would hide that.
bool file_map_lacked_addresses(void);
void file_unmap(struct bytes *file);
// Appends all that `fd` gives; more than `limit` bytes is ERR_LIMIT.
struct error *file_read_fd(int fd, const char *name, size_t limit, struct strbuf *out);
// Any kind of file, so that the user may name a pipe, such as <(objdump -d a.out).
struct error *file_read(const char *path, size_t limit, struct strbuf *out);
// Returns 0 or an errno.
int file_write_all(int fd, const void *data, size_t len);
// Makes a new file that only we can read, for a private folder.
struct error *file_create(const char *path, const void *data, size_t len);
// When a file was last written, in nanoseconds since 1970; 0 if that cannot be told.
uint64_t file_modified_ns(const char *path);
// The real path of a program in PATH, which the caller frees; NULL if there is none.
char *file_find_program(const char *name);

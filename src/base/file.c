#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#include "base/file_uses.h"

static atomic_bool lacked_addresses;

static struct error *require_regular(const struct stat *status, const char *name)
{
	if (S_ISREG(status->st_mode))
		return NULL;
	return error_new(ERR_UNSUPPORTED, "%s is %s", name,
			 S_ISDIR(status->st_mode) ? "a folder" : "not a regular file");
}

struct error *file_open_regular(const char *path, int *ret)
{
	struct stat status;
	if (stat(path, &status) < 0)
		return error_errno(errno, "cannot open %s", path);
	TRY(require_regular(&status, path));
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return error_errno(errno, "cannot open %s", path);
	file_note_input(fd, path);
	*ret = fd;
	return NULL;
}

struct error *file_map_fd(int fd, const char *name, struct bytes *ret)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return error_errno(errno, "cannot read %s", name);
	TRY(require_regular(&status, name));
	file_note_input(fd, name);
	size_t len = (size_t)status.st_size;
	void *data = len ? mmap(NULL, len, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
	if (data == MAP_FAILED && errno == ENOMEM)
		lacked_addresses = true;
	if (data == MAP_FAILED)
		return error_errno(errno, "cannot map %s", name);
	*ret = (struct bytes){data, len};
	return NULL;
}

struct error *file_map(const char *path, struct bytes *ret)
{
	int fd = -1;
	TRY(file_open_regular(path, &fd));
	struct error *err = file_map_fd(fd, path, ret);
	close(fd);
	return err;
}

bool file_map_lacked_addresses(void)
{
	return lacked_addresses;
}

void file_unmap(struct bytes *file)
{
	if (file->len)
		munmap((void *)file->data, file->len);
	*file = (struct bytes){0};
}

struct error *file_read_fd(int fd, const char *name, size_t limit, struct strbuf *out)
{
	// A regular file that is too large is refused unread.
	struct stat status;
	bool is_regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
	bool may_fit = !is_regular || (size_t)status.st_size <= limit;
	if (is_regular && status.st_size) // leaves out the many files of /proc
		file_note_input(fd, name);
	char chunk[32 * 1024];
	for (size_t total = 0; may_fit && total <= limit;) {
		ssize_t got = read(fd, chunk, sizeof(chunk));
		if (got == 0)
			return NULL;
		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return error_errno(errno, "cannot read %s", name);
		strbuf_add_bytes(out, chunk, (size_t)got);
		total += (size_t)got;
	}
	return error_new(ERR_LIMIT, "%s is larger than the limit of %zu bytes", name, limit);
}

struct error *file_read(const char *path, size_t limit, struct strbuf *out)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return error_errno(errno, "cannot open %s", path);
	struct error *err = file_read_fd(fd, path, limit, out);
	close(fd);
	return err;
}

int file_write_all(int fd, const void *data, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t written = write(fd, (const char *)data + done, len - done);
		if (written < 0 && errno != EINTR)
			return errno;
		done += written > 0 ? (size_t)written : 0;
	}
	return 0;
}

struct error *file_create(const char *path, const void *data, size_t len)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int failure = fd < 0 ? errno : file_write_all(fd, data, len);
	if (fd >= 0)
		close(fd);
	return failure ? error_errno(failure, "cannot write %s", path) : NULL;
}

uint64_t file_modified_ns(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 ? timespec_ns(status.st_mtim) : 0;
}

char *file_find_program(const char *name)
{
	char *found = NULL;
	for (const char *rest = getenv("PATH"); rest && *rest && !found;) {
		size_t len = strcspn(rest, ":");
		char *path = xasprintf("%.*s/%s", (int)len, rest, name);
		if (access(path, X_OK) == 0)
			found = realpath(path, NULL);
		free(path);
		rest += len + (rest[len] == ':');
	}
	return found;
}

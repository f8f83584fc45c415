#include "perf_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "failure.h"

int jg_perf_file_open(struct jg_perf_file *file, int flags)
{
	// O_NONBLOCK: opening a FIFO must not wait. The mode hides code and addresses from others.
	int fd = open(file->path,
		      flags | O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY |
			      O_CLOEXEC,
		      0600);
	if (fd < 0)
		return jg_fail_file("create", file->path);
	struct stat status;
	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1 ||
	    (!(flags & O_EXCL) && status.st_uid != geteuid())) {
		close(fd);
		return jg_fail(EPERM, "%.200s is not a plain file of this user's; remove it",
			       file->path);
	}
	file->fd = fd;
	file->pid = getpid();
	return 0;
}

static int append(const struct jg_perf_file *file, const uint8_t *bytes, size_t size)
{
	off_t start = lseek(file->fd, 0, SEEK_END);
	// Going over this limit would end the process with SIGXFSZ.
	struct rlimit limit;
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)start + size > limit.rlim_cur) {
		errno = EFBIG;
		return jg_fail_file("write", file->path);
	}
	for (size_t done = 0; done < size;) {
		ssize_t written = write(file->fd, bytes + done, size - done);
		if (written >= 0) {
			done += (size_t)written;
		} else if (errno != EINTR) {
			int status = jg_fail_file("write", file->path);
			// Half a record would spoil those that follow it.
			if (done > 0 && ftruncate(file->fd, start) != 0)
				status = jg_fail_file("repair", file->path);
			return status;
		}
	}
	return 0;
}

int jg_perf_file_write(struct jg_perf_file *file)
{
	struct jg_buffer *bytes = &file->unwritten;
	int status = bytes->failed ? jg_fail_memory() : 0;
	if (!status && bytes->size > 0)
		status = append(file, bytes->data, bytes->size);
	bytes->size = 0;
	bytes->failed = false;
	return status;
}

void jg_perf_file_leave(struct jg_perf_file *file)
{
	if (file->pid)
		close(file->fd);
	file->pid = 0;
}

void jg_perf_file_close(struct jg_perf_file *file)
{
	jg_perf_file_leave(file);
	jg_buffer_deinit(&file->unwritten);
}

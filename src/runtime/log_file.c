#include "runtime/log_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

enum { WINDOW_MIN = 64 * 1024, MEASURE_INTERVAL_US = 200 };

struct error *log_file_open(struct target *target, const char *path, struct log_file *ret)
{
	int fd = -1;
	TRY(target_open_file(target, path, &fd));
	*ret = (struct log_file){.path = xstrdup(path), .fd = fd};
	log_file_measure(ret, true);
	return NULL;
}

struct log_file log_file_of(const char *path, struct bytes whole)
{
	return (struct log_file){
		.path = xstrdup(path), .fd = -1, .size = whole.len, .window = whole};
}

void log_file_close(struct log_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	free(file->path);
	strbuf_deinit(&file->buffer);
}

// The folder in /proc takes the time of its first use, which a launch makes at once.
bool log_file_is_of_launch(const struct log_file *file, struct target *target)
{
	char *folder = xasprintf("/proc/%d", target_pid(target));
	struct stat process;
	struct stat status;
	bool is_known = stat(folder, &process) == 0 && fstat(file->fd, &status) == 0;
	free(folder);
	return is_known && status.st_mtime >= process.st_mtime;
}

bool log_file_may_grow(const struct log_file *file, const struct target *target)
{
	return target_is_running(target) && !file->has_ended;
}

void log_file_measure(struct log_file *file, bool thorough)
{
	uint64_t now = clock_now_ns();
	if (file->fd < 0 ||
	    (!thorough && now - file->measured_ns < MEASURE_INTERVAL_US * NS_PER_US))
		return;
	struct stat status;
	if (fstat(file->fd, &status) == 0)
		file->size = (uint64_t)status.st_size;
	file->measured_ns = now;
}

static void move_window(struct log_file *file, uint64_t offset, size_t len)
{
	strbuf_grow(&file->buffer, len);
	size_t done = 0;
	for (ssize_t got = 1; done < len && got > 0; done += (size_t)MAX(got, 0))
		got = pread(file->fd, file->buffer.data + done, len - done, (off_t)(offset + done));
	file->window_offset = offset;
	file->window = (struct bytes){(const uint8_t *)file->buffer.data, done};
}

struct bytes log_file_view(struct log_file *file, uint64_t offset, size_t wanted)
{
	if (offset >= file->size)
		return (struct bytes){0};
	uint64_t left = file->size - offset;
	if (offset < file->window_offset ||
	    offset + MIN(wanted, left) > file->window_offset + file->window.len)
		move_window(file, offset, MIN(MAX(wanted, WINDOW_MIN), left));
	size_t skipped = offset - file->window_offset;
	return (struct bytes){file->window.data + skipped, file->window.len - skipped};
}

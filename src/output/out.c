#include "output/out.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { FLUSH_SIZE = 64 * 1024 };

void out_init(struct out *out, int fd)
{
	*out = (struct out){.fd = fd};
}

// A file with no name vanishes even if we are killed; not every file system has them.
static int create_temporary(struct out *out)
{
	char *folder = xasprintf("%.*s.", (int)(path_basename(out->path) - out->path), out->path);
	out->temporary_path = xasprintf("%s/.jitglass-%d-%d.tmp", folder, getpid(), out->fd);
	int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
	free(folder);
	out->temporary_exists = fd < 0 || access("/proc/self/fd", X_OK) < 0;
	if (!out->temporary_exists)
		return fd;
	if (fd >= 0)
		close(fd);
	fd = open(out->temporary_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
	out->temporary_exists = fd >= 0;
	return fd;
}

struct error *out_open(struct out *out, const char *path)
{
	out_init(out, STDOUT_FILENO);
	if (!path || strcmp(path, "-") == 0)
		return NULL;
	struct stat old;
	bool exists = stat(path, &old) == 0;
	if ((exists && !S_ISREG(old.st_mode)) || text_starts_with(path, "/dev/std") ||
	    text_starts_with(path, "/dev/fd/")) {
		out->path = xstrdup(path);
		out->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
	} else {
		// A link is written through, not replaced.
		out->path = exists ? realpath(path, NULL) : NULL;
		if (!out->path)
			out->path = xstrdup(path);
		out->fd = exists && access(path, W_OK) < 0 ? -1 : create_temporary(out);
		if (exists && out->fd >= 0)
			fchmod(out->fd, old.st_mode & 0777);
	}
	if (out->fd >= 0)
		return NULL;
	struct error *err = error_errno(errno, "cannot write %s", path);
	out_abandon(out);
	return err;
}

void out_flush(struct out *out)
{
	if (out->before_write)
		out->before_write();
	out->has_written |= out->buffer.len > 0;
	if (!out->failure)
		out->failure = file_write_all(out->fd, out->buffer.data, out->buffer.len);
	strbuf_truncate(&out->buffer, 0);
}

static int give_name(struct out *out)
{
	if (fdatasync(out->fd) < 0 && errno != EINVAL)
		return errno;
	if (!out->temporary_exists) {
		char self[32];
		snprintf(self, sizeof(self), "/proc/self/fd/%d", out->fd);
		if (linkat(AT_FDCWD, self, AT_FDCWD, out->temporary_path, AT_SYMLINK_FOLLOW) < 0)
			return errno;
	}
	out->temporary_exists = rename(out->temporary_path, out->path) < 0;
	return out->temporary_exists ? errno : 0;
}

struct error *out_close(struct out *out)
{
	out_flush(out);
	if (!out->failure && out->temporary_path)
		out->failure = give_name(out);
	struct error *err = NULL;
	// A reader that left, as `head` does, has all that it wanted.
	if (out->failure && out->failure != EPIPE)
		err = error_errno(out->failure, "cannot write %s",
				  out->path ? out->path : "to standard output");
	out_abandon(out);
	return err;
}

struct error *out_finish(struct out *out, struct error *failure)
{
	if (!failure)
		return out_close(out);
	out_abandon(out);
	return failure;
}

void out_abandon(struct out *out)
{
	out_flush(out);
	if (out->temporary_exists)
		unlink(out->temporary_path);
	if (out->path && out->fd >= 0)
		close(out->fd);
	strbuf_deinit(&out->buffer);
	strbuf_deinit(&out->scratch);
	free(out->path);
	free(out->temporary_path);
	out_init(out, -1);
}

void out_write(struct out *out, const void *data, size_t len)
{
	if (len >= FLUSH_SIZE) {
		out_flush(out);
		if (!out->failure)
			out->failure = file_write_all(out->fd, data, len);
		return;
	}
	strbuf_add_bytes(&out->buffer, data, len);
	if (out->buffer.len >= FLUSH_SIZE)
		out_flush(out);
}

void out_raw(struct out *out, const char *text)
{
	out_write(out, text, strlen(text));
}

size_t out_width(const char *text)
{
	struct strbuf scratch = {0};
	size_t width = text_add_escaped(&scratch, text);
	strbuf_deinit(&scratch);
	return width;
}

static void begin_style(struct out *out, enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "\033[0m",	[STYLE_HEADING] = "\033[1m",
		[STYLE_DIM] = "\033[2m",	[STYLE_NAME] = "\033[1;36m",
		[STYLE_LABEL] = "\033[33m",	[STYLE_MNEMONIC] = "\033[94m",
		[STYLE_BRANCH] = "\033[35m",	[STYLE_COMMENT] = "\033[36m",
		[STYLE_SOURCE] = "\033[32m",	[STYLE_GOOD] = "\033[32m",
		[STYLE_WARNING] = "\033[1;33m", [STYLE_ERROR] = "\033[1;31m",
	};
	strbuf_add(&out->buffer, codes[style]);
}

void out_text(struct out *out, enum style style, const char *text)
{
	bool coloured = out->colour && style != STYLE_PLAIN && *text;
	if (coloured)
		begin_style(out, style);
	out->column += text_add_escaped(&out->buffer, text);
	if (coloured)
		begin_style(out, STYLE_PLAIN);
}

void out_own_text(struct out *out, enum style style, const char *text, size_t len)
{
	if (out->colour)
		begin_style(out, style);
	strbuf_add_bytes(&out->buffer, text, len);
	out->column += len;
	if (out->colour)
		begin_style(out, STYLE_PLAIN);
}

static PRINTF_LIKE(3, 0) void out_vprintf(struct out *out, enum style style, const char *format,
					  va_list args)
{
	strbuf_truncate(&out->scratch, 0);
	strbuf_vprintf(&out->scratch, format, args);
	out_text(out, style, out->scratch.data);
}

void out_printf(struct out *out, enum style style, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	out_vprintf(out, style, format, args);
	va_end(args);
}

void out_line(struct out *out, enum style style, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	out_vprintf(out, style, format, args);
	va_end(args);
	out_newline(out);
}

void out_newline(struct out *out)
{
	out_write(out, "\n", 1);
	out->column = 0;
}

void out_pad_to(struct out *out, size_t column)
{
	size_t count = column > out->column ? column - out->column : column > 0;
	strbuf_add_repeated(&out->buffer, ' ', count);
	out->column += count;
}

void out_right(struct out *out, size_t column, enum style style, const char *text)
{
	size_t width = strlen(text);
	if (column > out->column + width || (column && out->column))
		out_pad_to(out, MAX(column, width + 1) - width);
	out_text(out, style, text);
}

void out_decimal(struct out *out, size_t end_column, enum style style, int64_t value)
{
	strbuf_truncate(&out->scratch, 0);
	strbuf_add_decimal(&out->scratch, value);
	out_right(out, end_column, style, out->scratch.data);
}

void out_address(struct out *out, enum style style, uint64_t address)
{
	strbuf_truncate(&out->scratch, 0);
	strbuf_add(&out->scratch, "0x");
	strbuf_add_hex(&out->scratch, address, 1);
	out_text(out, style, out->scratch.data);
}

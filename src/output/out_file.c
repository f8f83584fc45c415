// Where the bytes of a `struct out` go. A stream (standard output, a device, a FIFO) is written as
// they come. A regular file is written apart, and takes the old one's place once it is whole.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "output/out.h"

enum { LINKS_MAX = 40 }; // as in the kernel

void out_init(struct out *out, int fd)
{
	*out = (struct out){.fd = fd};
}

void out_init_captured(struct out *out, struct strbuf *into)
{
	*out = (struct out){.captured = into, .fd = -1, .colour = true};
}

// Such a path stands for a descriptor that the shell has opened, perhaps to append.
static bool names_descriptor(const char *path)
{
	return text_starts_with(path, "/dev/std") || text_starts_with(path, "/dev/fd/") ||
	       text_starts_with(path, "/proc/self/fd/");
}

bool out_is_standard(const char *path)
{
	return !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0 ||
	       strcmp(path, "/dev/fd/1") == 0 || strcmp(path, "/proc/self/fd/1") == 0;
}

// A link is written through, not replaced, even if what it names does not exist yet.
static char *follow_links(const char *path)
{
	char *current = xstrdup(path), next[PATH_MAX];
	for (int i = 0; i < LINKS_MAX; i++) {
		ssize_t len = readlink(current, next, sizeof(next));
		if (len <= 0)
			break;
		int folder_len = next[0] == '/' ? 0 : (int)(path_basename(current) - current);
		char *joined = xasprintf("%.*s%.*s", folder_len, current, (int)len, next);
		free(current);
		current = joined;
	}
	return current;
}

// A file with no name vanishes even if we are killed; not every file system has them.
static int create_temporary(struct out *out, mode_t mode)
{
	static unsigned count;
	char *folder = xasprintf("%.*s.", (int)(path_basename(out->path) - out->path), out->path);
	out->temporary_path = xasprintf("%s/.jitglass-%d-%" PRIx64 "-%u.tmp", folder, getpid(),
					clock_now_ns(), count++);
	int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	free(folder);
	if (fd >= 0 && access("/proc/self/fd", X_OK) == 0)
		return fd;
	if (fd >= 0)
		close(fd);
	fd = open(out->temporary_path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	out->temporary_exists = fd >= 0;
	return fd;
}

// The new file must be open to nobody to whom the old one was closed.
static void copy_rights(int fd, const char *old_path, const struct stat *old)
{
	static const char acl_name[] = "system.posix_acl_access";
	bool same_group = fchown(fd, old->st_uid, old->st_gid) == 0 ||
			  fchown(fd, (uid_t)-1, old->st_gid) == 0;
	char *acl = xmalloc(XATTR_SIZE_MAX);
	ssize_t len = getxattr(old_path, acl_name, acl, XATTR_SIZE_MAX);
	if (len > 0)
		same_group &= fsetxattr(fd, acl_name, acl, (size_t)len, 0) == 0;
	else
		fremovexattr(fd, acl_name); // drop an ACL inherited from the folder
	free(acl);
	mode_t mode = old->st_mode & 0777, group_as_others = (mode & S_IRWXO) << 3;
	fchmod(fd, same_group ? mode : mode & (group_as_others | S_IRWXU | S_IRWXO));
}

// `old` is NULL if there is no file yet.
static void open_file(struct out *out, const char *path, const struct stat *old)
{
	out->path = follow_links(path);
	out->use = file_note_output_path(old ? path : out->path);
	out->fd = old && access(path, W_OK) < 0 ? -1 : create_temporary(out, old ? 0600 : 0666);
	if (old && out->fd >= 0)
		copy_rights(out->fd, path, old);
}

static void take_stream(struct out *out, int fd, const char *name)
{
	struct stat status;
	out->fd = fd;
	if (fd < 0 || fstat(fd, &status) < 0)
		return;
	out->use = file_note_output(fd, name);
	out->size_before = (uint64_t)status.st_size;
}

struct error *out_open(struct out *out, const char *path)
{
	out_init(out, -1);
	struct stat old;
	if (out_is_standard(path)) {
		take_stream(out, STDOUT_FILENO, "standard output");
	} else if (stat(path, &old) < 0) {
		if (errno == ENOENT && *path && !names_descriptor(path))
			open_file(out, path, NULL);
	} else if (S_ISREG(old.st_mode) && !names_descriptor(path)) {
		open_file(out, path, &old);
	} else {
		out->path = xstrdup(path);
		take_stream(out, open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY), path);
	}
	int failure = errno;
	struct error *err = file_use_clashes(out->use) ? file_check_uses()
			    : out->fd < 0 ? error_errno(failure, "cannot write %s", path)
					  : NULL;
	if (err)
		out_abandon(out);
	return err;
}

void out_send(struct out *out, const void *data, size_t len)
{
	if (out->captured) {
		strbuf_add_bytes(out->captured, data, len);
		return;
	}
	if (out->before_write)
		out->before_write();
	if (!out->failure && file_use_clashes(out->use))
		out->failure = ECANCELED;
	if (out->failure)
		return;
	out->failure = file_write_all(out->fd, data, len);
	out->written += len;
}

void out_flush(struct out *out)
{
	out_send(out, out->buffer.data, out->buffer.len);
	strbuf_truncate(&out->buffer, 0);
}

// Returns 0 or an errno.
static int name_temporary(struct out *out)
{
	if (fdatasync(out->fd) < 0 && errno != EINVAL)
		return errno;
	char self[32];
	snprintf(self, sizeof(self), "/proc/self/fd/%d", out->fd);
	if (!out->temporary_exists &&
	    linkat(AT_FDCWD, self, AT_FDCWD, out->temporary_path, AT_SYMLINK_FOLLOW) < 0)
		return errno;
	out->temporary_exists = true;
	int failure = close(out->fd) < 0 ? errno : 0;
	out->fd = -1;
	return failure;
}

static struct error *explain_failure(const struct out *out)
{
	if (file_use_clashes(out->use))
		return file_check_uses();
	// A reader that left, as `head` does, has all that it wanted.
	if (!out->failure || out->failure == EPIPE)
		return NULL;
	return error_errno(out->failure, "cannot write %s",
			   out->path ? out->path : "to standard output");
}

struct error *out_complete(struct out *out)
{
	out_flush(out);
	strbuf_deinit(&out->buffer);
	if (!out->failure && out->temporary_path && out->fd >= 0)
		out->failure = name_temporary(out);
	return explain_failure(out);
}

static struct error *put_in_place(struct out *out)
{
	// A started program may have made a file of that name since, which we then read.
	file_renew_output(out->use, out->path);
	TRY(file_check_uses());
	out->temporary_exists = rename(out->temporary_path, out->path) < 0;
	return out->temporary_exists ? error_errno(errno, "cannot write %s", out->path) : NULL;
}

struct error *out_close(struct out *out)
{
	struct error *err = out_complete(out);
	if (!err && out->temporary_path)
		err = put_in_place(out);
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

// `>> FILE` may have begun before FILE turned out to be an input. What others added must stay.
static void take_back(const struct out *out)
{
	struct stat status;
	if (fstat(out->fd, &status) == 0 &&
	    (uint64_t)status.st_size == out->size_before + out->written)
		(void)!ftruncate(out->fd, (off_t)out->size_before);
}

void out_abandon(struct out *out)
{
	if (!out->temporary_path)
		out_flush(out);
	if (!out->temporary_path && out->written && file_use_clashes(out->use))
		take_back(out);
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

bool out_divert(struct out *out)
{
	out_flush(out);
	struct out file = *out;
	error_destroy(out_open(out, NULL));
	bool is_whole = !file.failure;
	char chunk[32 * 1024];
	ssize_t got = 0;
	for (off_t at = 0; is_whole && (got = pread(file.fd, chunk, sizeof(chunk), at)) > 0;
	     at += got)
		out_send(out, chunk, (size_t)got);
	out_abandon(&file);
	return is_whole;
}

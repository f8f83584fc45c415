// The files that a target names or has mapped.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_uses.h"
#include "target/backend.h"
#include "target/format.h"

enum {
	RESOLVE_TRIES = 8,   // openat2 gives EAGAIN when a rename or a mount races with it
	HEAD_COMPARED = 512, // covers an assembly's time stamp and a library's first segments
};

struct mapped_file {
	struct bytes bytes;
	struct error *failure;
};

// For kernels and sandboxes without openat2: follows no link and no "..", as either could lead out.
static int find_without_links(int root, const char *path)
{
	char *copy = xstrdup(path), *rest = NULL;
	int fd = fcntl(root, F_DUPFD_CLOEXEC, 0), failure = errno;
	for (char *part = strtok_r(copy, "/", &rest); part && fd >= 0;
	     part = strtok_r(NULL, "/", &rest)) {
		bool leads_up = strcmp(part, "..") == 0;
		int next = leads_up ? -1 : openat(fd, part, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		failure = leads_up ? EXDEV : errno;
		close(fd);
		fd = next;
	}
	free(copy);
	errno = failure;
	return fd;
}

static int find_in_root(int root, const char *path)
{
	struct open_how how = {.flags = O_PATH | O_CLOEXEC,
			       .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
	long fd;
	int tries = 0;
	do
		fd = syscall(SYS_openat2, root, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && ++tries < RESOLVE_TRIES);
	return fd < 0 && (errno == ENOSYS || errno == EPERM) ? find_without_links(root, path)
							     : (int)fd;
}

// O_PATH lets us see what a file is before opening it can block or have effects.
struct error *open_in_root(int root, const char *path, int *ret)
{
	int found = find_in_root(root, path);
	if (found < 0)
		return error_errno(errno, "cannot open %s", path);
	struct error *err = NULL;
	struct stat status;
	if (fstat(found, &status) < 0 || !S_ISREG(status.st_mode)) {
		err = error_new(ERR_UNSUPPORTED, "%s is not a regular file", path);
	} else {
		char link[32];
		snprintf(link, sizeof(link), "/proc/self/fd/%d", found);
		int fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0)
			err = error_errno(errno, "cannot open %s", path);
		else
			*ret = fd;
	}
	close(found);
	return err;
}

// Appends the entry of the folder `found` that has this name, in this case or else in any.
static void add_any_case(int root, struct strbuf *found, const char *name)
{
	int place = find_in_root(root, found->data);
	int fd = place < 0 ? -1 : openat(place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry = NULL;
	if (folder && faccessat(fd, name, F_OK, AT_SYMLINK_NOFOLLOW) != 0)
		while ((entry = readdir(folder)) && strcasecmp(entry->d_name, name) != 0)
			;
	strbuf_printf(found, "/%s", entry ? entry->d_name : name);
	if (folder)
		closedir(folder);
	else if (fd >= 0)
		close(fd);
	if (place >= 0)
		close(place);
}

struct error *open_in_root_any_case(int root, const char *path, int *ret)
{
	if (strlen(path) >= PATH_MAX)
		return error_errno(ENAMETOOLONG, "cannot open %s", path);
	struct strbuf found = {0};
	char *copy = xstrdup(path), *rest = NULL;
	strbuf_add(&found, ".");
	for (char *name = strtok_r(copy, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
		add_any_case(root, &found, name);
	struct error *err = open_in_root(root, found.data, ret);
	free(copy);
	strbuf_deinit(&found);
	return err;
}

struct error *target_open_file(struct target *target, const char *path, int *ret)
{
	TRY(target->ops->open_file(target, path, ret));
	file_note_input(*ret, path);
	return NULL;
}

static struct error *map_and_close(int fd, const char *path, struct bytes *ret)
{
	struct error *err = file_map_fd(fd, path, ret);
	close(fd);
	return err;
}

static struct error *map_path(struct target *target, const char *path, struct bytes *ret)
{
	int fd = -1;
	TRY(target_open_file(target, path, &fd));
	return map_and_close(fd, path, ret);
}

struct error *target_map_file(struct target *target, const char *path, struct bytes *ret)
{
	struct bytemap_entry *entry = bytemap_find(&target->files, path, strlen(path));
	if (!entry) {
		struct mapped_file file = {0};
		TRY(map_path(target, path, &file.bytes));
		entry = bytemap_insert(&target->files, path, strlen(path), NULL);
		entry->value.pointer = arena_memdup(&target->arena, &file, sizeof(file));
		vec_push(&target->open_files, entry->value.pointer);
	}
	*ret = ((struct mapped_file *)entry->value.pointer)->bytes;
	return NULL;
}

static bool same_bytes(struct bytes a, struct bytes b)
{
	return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

// By identity, or else by the first bytes. Where the target does not have those, only a file that
// is known to be gone is refused.
static bool is_mapped_file(struct target *target, const struct module *module,
			   const struct mapping *first, struct bytes file)
{
	uint8_t page[TARGET_PAGE_SIZE];
	struct bytes head = {page, 0};
	if (first->file_offset == 0)
		head.len = target_read_own(target, first->start, page, sizeof(page));
	struct bytes identity = module->format ? module->format->identity(head) : (struct bytes){0};
	if (identity.len)
		return same_bytes(identity, module->format->identity(file));
	if (first->deleted || file.len == 0)
		return false;
	size_t len = MIN(MIN(head.len, file.len), HEAD_COMPARED);
	return memcmp(head.data, file.data, len) == 0;
}

static struct error *map_module(struct target *target, const struct module *module,
				struct bytes *ret)
{
	const struct mapping *first = target_mapping_at(target, module->start);
	if (!target->ops->is_file_of &&
	    (!first || first->path != module->path || module->path[0] != '/'))
		return error_new(ERR_NOT_FOUND, "no file is mapped for %s", module->path);
	int fd = target->ops->open_mapped ? target->ops->open_mapped(target, first) : -1;
	if (fd >= 0)
		return map_and_close(fd, module->path, ret);
	TRY(map_path(target, module->path, ret));
	if (target->ops->is_file_of ? target->ops->is_file_of(target, module, *ret)
				    : is_mapped_file(target, module, first, *ret))
		return NULL;
	file_unmap(ret);
	return error_new(ERR_MISMATCH, "%s differs from the file that %s had loaded", module->path,
			 target->title);
}

struct error *target_module_file(struct target *target, const struct module *module,
				 struct bytes *ret)
{
	union map_value *known = map_find(&target->module_files, (uintptr_t)module);
	struct mapped_file *file = known ? known->pointer : NULL;
	if (!file) {
		file = arena_new(&target->arena, struct mapped_file);
		file->failure = map_module(target, module, &file->bytes);
		if (file->failure && target->ops->missing_file_hint)
			error_hint(file->failure, "%s", target->ops->missing_file_hint);
		map_insert(&target->module_files, (uintptr_t)module, NULL)->pointer = file;
		vec_push(&target->open_files, file);
	}
	if (!file->failure)
		*ret = file->bytes;
	return error_copy(file->failure);
}

void target_close_files(struct target *target)
{
	vec_each (file, &target->open_files) {
		file_unmap(&(*file)->bytes);
		error_destroy((*file)->failure);
	}
	vec_deinit(&target->open_files);
	bytemap_deinit(&target->files);
	map_deinit(&target->module_files);
}

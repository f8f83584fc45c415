// Finds on this machine a file that has a path of Windows. The caller checks that it is the same.
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "target/minidump/minidump.h"

static bool try_path(int root, char *path, int *ret)
{
	for (char *at = path; (at = strchr(at, '\\'));)
		*at = '/';
	struct error *err = open_in_root_any_case(root, path, ret);
	bool opened = !err;
	error_destroy(err);
	free(path);
	return opened;
}

static bool try_beside(const char *dump, const char *name, int *ret)
{
	char *folder = xasprintf("%.*s.", (int)(path_basename(dump) - dump), dump);
	int root = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	free(folder);
	bool opened = root >= 0 && try_path(root, xstrdup(name), ret);
	if (root >= 0)
		close(root);
	return opened;
}

// A sysroot may stand for a drive, have a folder for each, or just hold the files. WSL has the
// drives in /mnt.
struct error *minidump_open_file(struct target *target, const char *path, int *ret)
{
	const struct dump *dump = (struct dump *)target;
	if (path[0] == '/') // the source of an assembly that was built on Linux
		return dump_open_file(target, path, ret);
	const char *rest = path + (text_starts_with(path, "\\\\?\\") ? 4 : 0);
	const char *name = path_basename(path);
	char drive = isalpha((unsigned char)rest[0]) && rest[1] == ':' ? rest[0] : '\0';
	rest += drive ? 2 : 0;
	if ((drive &&
	     try_path(dump->root, xasprintf("%s%c/%s", dump->sysroot ? "" : "mnt/", drive, rest),
		      ret)) ||
	    ((drive || dump->sysroot) && try_path(dump->root, xstrdup(rest), ret)) ||
	    (dump->sysroot ? try_path(dump->root, xstrdup(name), ret)
			   : try_beside(target->title, name, ret)))
		return NULL;
	struct error *err = error_errno(ENOENT, "cannot open %s", path);
	return dump->sysroot ? error_wrap(err, "under %s", dump->sysroot) : err;
}

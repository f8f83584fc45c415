// The private temporary folder.
#include "launch/survivor.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

enum { WALK_DESCRIPTORS = 8 };

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	remove(path);
	return 0;
}

static void remove_tree(const void *path)
{
	nftw(path, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

struct error *private_folder_init(struct private_folder *folder)
{
	const char *parent = getenv("TMPDIR");
	if (!parent || parent[0] != '/')
		parent = "/tmp";
	char *path = xasprintf("%s/jitglass-XXXXXX", parent);
	struct error *err = NULL;
	if (!mkdtemp(path))
		err = error_hint(error_errno(errno, "cannot make a temporary folder in %s", parent),
				 "Set TMPDIR to a folder that you can write to.");
	else if ((err = survivor_start(&folder->janitor, remove_tree, path)))
		rmdir(path);
	if (err)
		free(path);
	else
		folder->path = path;
	return err;
}

void private_folder_deinit(struct private_folder *folder)
{
	if (!folder->path)
		return;
	remove_tree(folder->path);
	survivor_dismiss(&folder->janitor);
	free(folder->path);
	folder->path = NULL;
}

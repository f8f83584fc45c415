#include "launch/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WALK_DESCRIPTORS = 8 };

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	remove(path);
	return 0;
}

static void remove_tree(const char *path)
{
	nftw(path, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static _Noreturn void run_janitor(const char *path, int lifeline)
{
	// It must outlive a signal to our whole group, and hold none of our pipes open.
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	dup2(lifeline, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	char byte;
	while (read(STDIN_FILENO, &byte, 1) > 0)
		continue;
	remove_tree(path);
	_exit(0);
}

static struct error *start_janitor(struct private_folder *folder, const char *path)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_errno(errno, "cannot make a pipe");
	folder->janitor = fork();
	if (folder->janitor == 0)
		run_janitor(path, ends[0]);
	struct error *err = folder->janitor < 0 ? error_errno(errno, "cannot fork") : NULL;
	close(ends[0]);
	if (err)
		close(ends[1]);
	folder->lifeline = ends[1];
	return err;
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
	else if ((err = start_janitor(folder, path)))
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
	// A later child of ours may hold the lifeline too, so the janitor is not left to notice.
	if (waitpid(folder->janitor, NULL, WNOHANG) == 0) {
		kill(folder->janitor, SIGKILL);
		waitpid(folder->janitor, NULL, 0);
	}
	close(folder->lifeline);
	free(folder->path);
	folder->path = NULL;
}

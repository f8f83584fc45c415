#include "launch/survivor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void await_our_end(int lifeline)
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
}

struct error *survivor_start(struct survivor *survivor, void (*act)(const void *arg),
			     const void *arg)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_errno(errno, "cannot make a pipe");
	pid_t pid = fork();
	if (pid == 0) {
		await_our_end(ends[0]);
		act(arg);
		_exit(0);
	}
	struct error *err = pid < 0 ? error_errno(errno, "cannot fork") : NULL;
	close(ends[0]);
	if (err)
		close(ends[1]);
	else
		*survivor = (struct survivor){pid, ends[1]};
	return err;
}

void survivor_dismiss(struct survivor *survivor)
{
	if (!survivor->pid)
		return;
	if (waitpid(survivor->pid, NULL, WNOHANG) == 0) {
		kill(survivor->pid, SIGKILL);
		waitpid(survivor->pid, NULL, 0);
	}
	close(survivor->lifeline);
	survivor->pid = 0;
}

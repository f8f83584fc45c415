#include "launch/spawn.h"

#include <errno.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"

enum { EXIT_CANNOT_RUN = 127 };

// A Landlock ruleset with no rule denies all that it handles. The numbers are those of
// linux/landlock.h, which has only the first of them on older systems.
static void confine(void)
{
	long version =
		syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
	// The bits up to these are the rights to files in versions 1, 2, and 3 and later.
	unsigned file_rights = version < 2 ? 13 : version < 3 ? 14 : 15;
	uint64_t reading = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE |
			   LANDLOCK_ACCESS_FS_READ_DIR;
	struct {
		uint64_t files, network, scopes;
	} denied = {
		.files = ((1U << file_rights) - 1) & ~reading,
		.network = version < 4 ? 0 : 3, // to bind and to connect TCP sockets
		.scopes = version < 6 ? 0 : 3,	// abstract Unix sockets, and signals
	};
	long ruleset = syscall(SYS_landlock_create_ruleset, &denied, sizeof(denied), 0);
	if (ruleset >= 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
		syscall(SYS_landlock_restrict_self, ruleset, 0);
}

static _Noreturn void run_child(const struct spawn_options *options, int channel)
{
	if (options->own_session) {
		setsid();
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	}
	if (options->signal_at_our_end)
		prctl(PR_SET_PDEATHSIG, options->signal_at_our_end);
	if (options->heir)
		prctl(PR_SET_PTRACER, options->heir);
	char go;
	if (read(channel, &go, 1) != 1)
		_exit(EXIT_CANNOT_RUN);
	dup2(options->input, STDIN_FILENO);
	dup2(options->output, STDOUT_FILENO);
	dup2(options->error, STDERR_FILENO);
	if (options->blocked)
		sigprocmask(SIG_SETMASK, options->blocked, NULL);
	if (options->confined)
		confine();
	execvpe(options->words[0], options->words, options->environment);
	int failure = errno;
	send(channel, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(EXIT_CANNOT_RUN);
}

struct error *spawn_start(const struct spawn_options *options, struct spawned *ret)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_errno(errno, "cannot make a socket pair");
	pid_t pid = fork();
	if (pid == 0) {
		close(ends[0]);
		run_child(options, ends[1]);
	}
	struct error *err = pid < 0 ? error_errno(errno, "cannot fork") : NULL;
	close(ends[1]);
	if (err)
		close(ends[0]);
	else
		*ret = (struct spawned){pid, ends[0]};
	return err;
}

void spawn_release(const struct spawned *child)
{
	send(child->channel, "", 1, MSG_NOSIGNAL);
}

struct error *spawn_outcome(struct spawned *child, const char *program)
{
	int failure = 0;
	ssize_t got = TEMP_FAILURE_RETRY(read(child->channel, &failure, sizeof(failure)));
	close(child->channel);
	child->channel = -1;
	return got == sizeof(failure) ? spawn_explain_failure(failure, program) : NULL;
}

struct error *spawn_explain_failure(int failure, const char *program)
{
	struct error *err = error_errno(failure, "cannot run %s", program);
	if (text_ends_with(program, ".dll") || text_ends_with(program, ".exe"))
		return error_hint(err, "Put its runtime first: `-- dotnet %s` or `-- mono %s`.",
				  program, program);
	if (failure == ENOENT && !strchr(program, '/') && access(program, X_OK) == 0)
		return error_hint(err, "It is not in PATH; write ./%s", program);
	return err;
}

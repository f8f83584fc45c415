// Opens the target, starts gdb, and serves it until it ends.
#include "debug/debug.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "debug/gdb.h"
#include "debug/server.h"
#include "launch/job.h"

enum { READ_SIZE = 1 << 16, RETRY_MS = 50 };

struct debug_session {
	const struct debug_options *options;
	struct private_folder folder;
	struct server server;
	struct gdb gdb;
	struct strbuf unread; // the start of a request
	int signals;
	uint64_t deadline_ns; // of --after, or of a launched program's end; 0 for none
};

static struct error *open_target(struct debug_session *session, struct gdb_target *ret)
{
	const struct debug_options *options = session->options;
	enum target_type type = TARGET_IS_OTHER_FILE;
	TRY(session_identify(options->target, &type));
	struct live_program *live = NULL;
	if (type == TARGET_IS_PROCESS) {
		TRY(session_open_numbered(options->session, options->target, &live));
	} else if (type == TARGET_IS_DUMP) {
		struct target *dump = NULL;
		TRY(target_open_dump(options->target,
				     &(struct target_options){options->session->sysroot,
							      options->session->diagnostics},
				     &dump));
		if (target_is_windows(dump)) {
			target_destroy(dump);
			return error_hint(
				error_new(ERR_UNSUPPORTED,
					  "%s is a Windows dump, which gdb cannot read",
					  options->target),
				"`jitglass stack --vars` shows its frames and variables.");
		}
		live = session_adopt_target(options->session, dump);
	} else {
		return error_hint(error_new(ERR_UNSUPPORTED, "%s is neither a process nor a core",
					    options->target),
				  "To start a program in gdb, put its command line after `--`.");
	}
	struct error *harm = server_check_traps(live);
	if (harm) {
		program_destroy(live_program(live));
		return harm;
	}
	struct error *no_jit = program_require_runtime(live_program(live));
	if (no_jit && no_jit->code == ERR_NO_PROCESS) {
		program_destroy(live_program(live));
		return no_jit;
	}
	diagnostics_warn_error(options->session->diagnostics, no_jit);
	server_adopt(&session->server, live);
	ret->target = live_target(live);
	return NULL;
}

// False once gdb has closed its end.
static bool serve(struct debug_session *session)
{
	char chunk[READ_SIZE];
	ssize_t got = read(session->gdb.channel, chunk, sizeof(chunk));
	if (got <= 0)
		return false;
	strbuf_add_bytes(&session->unread, chunk, (size_t)got);
	if (chunk[got - 1] != '\n') // the script waits for each reply
		return true;
	json_t *request = json_loadb(session->unread.data, session->unread.len, 0, NULL);
	json_t *reply = server_answer(&session->server, request);
	char *text = json_dumps(reply, JSON_COMPACT);
	strbuf_truncate(&session->unread, 0);
	strbuf_printf(&session->unread, "%s\n", text ? text : "{}");
	file_write_all(session->gdb.channel, session->unread.data, session->unread.len);
	strbuf_truncate(&session->unread, 0);
	free(text);
	json_decref(reply);
	json_decref(request);
	return true;
}

static void end_launched_program(struct debug_session *session)
{
	struct job job = {.session = getsid(0)};
	if (session->server.live)
		job_add(&job, target_pid(live_target(session->server.live)), 0);
	job_ask(&job, SIGTERM);
	job_finish(&job, NULL, false);
}

// gdb takes a SIGINT of the program's for a Ctrl-C, and does not pass it on.
static void meet_deadline(struct debug_session *session)
{
	struct server *server = &session->server;
	session->deadline_ns = 0;
	if (server->is_leaving)
		end_launched_program(session);
	else if (server->live)
		kill(target_pid(live_target(server->live)), SIGINT);
	else // it is still being started
		session->deadline_ns = clock_now_ns() + RETRY_MS * NS_PER_MS;
}

static int time_left_ms(struct debug_session *session, bool was_leaving)
{
	const struct server *server = &session->server;
	if (server->is_leaving && !was_leaving)
		session->deadline_ns = clock_now_ns() + JOB_GRACE_SECONDS * NS_PER_SECOND;
	else if (server->has_stopped && !server->is_leaving)
		session->deadline_ns = 0;
	if (!session->deadline_ns)
		return -1;
	uint64_t now = clock_now_ns();
	return (int)MIN((MAX(session->deadline_ns, now) - now) / NS_PER_MS, INT32_MAX);
}

// The terminal's own signals reach gdb too. Any other request to end is passed on.
static void take_signal(struct debug_session *session)
{
	struct signalfd_siginfo info;
	if (read(session->signals, &info, sizeof(info)) == sizeof(info) &&
	    info.ssi_signo != SIGCHLD && info.ssi_code != SI_KERNEL)
		kill(session->gdb.pid, (int)info.ssi_signo);
}

static int serve_until_end(struct debug_session *session)
{
	struct pollfd waits[] = {{session->gdb.channel, POLLIN, 0}, {session->signals, POLLIN, 0}};
	int status = 0;
	for (bool was_leaving = false; waitpid(session->gdb.pid, &status, WNOHANG) == 0;) {
		int limit = time_left_ms(session, was_leaving);
		was_leaving = session->server.is_leaving;
		int ready = poll(waits, ARRAY_LEN(waits), limit);
		if (ready == 0 || limit == 0)
			meet_deadline(session);
		if (waits[0].revents && !serve(session))
			waits[0].fd = -1;
		if (waits[1].revents)
			take_signal(session);
		if (session->server.is_waiting && session->options->after_ns)
			session->deadline_ns = clock_now_ns() + session->options->after_ns;
		session->server.is_waiting = false;
	}
	return status;
}

static struct error *outcome_of(struct debug_session *session, int status, int *ret)
{
	struct error *failure = session->server.failure;
	session->server.failure = NULL;
	TRY(failure);
	if (WIFSIGNALED(status))
		return error_new(ERR_SYSTEM, "gdb was ended by signal %d (%s)", WTERMSIG(status),
				 strsignal(WTERMSIG(status)));
	if (!session->server.has_started)
		return error_hint(
			error_new(ERR_UNSUPPORTED,
				  "the gdb in PATH has no Python 3, or is older than version %d",
				  GDB_OLDEST),
			"Install one that has, such as Debian's package `gdb`.");
	*ret = WEXITSTATUS(status);
	return NULL;
}

static struct error *run_gdb(struct debug_session *session, const struct gdb_target *target,
			     int *ret)
{
	sigset_t taken, before;
	sigemptyset(&taken);
	static const int numbers[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGCHLD};
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		sigaddset(&taken, numbers[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &taken, &before);
	session->signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	struct error *err = session->signals < 0 ? error_errno(errno, "cannot wait for signals")
						 : gdb_start(&session->gdb, session->options,
							     target, session->folder.path, &before);
	int status = err ? 0 : serve_until_end(session);
	gdb_deinit(&session->gdb, WIFSIGNALED(status));
	if (!err)
		err = outcome_of(session, status, ret);
	for (struct signalfd_siginfo late; read(session->signals, &late, sizeof(late)) > 0;)
		continue;
	close(session->signals);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return err;
}

struct error *debug_run(const struct debug_options *options, int *ret)
{
	struct debug_session session = {.options = options, .server.options = options};
	struct gdb_target target = {0};
	TRY(gdb_find_programs(options, &target));
	// gdb and the launched program write to the same terminal.
	options->session->diagnostics->show_progress = NULL;
	struct error *err = private_folder_init(&session.folder);
	session.server.folder = session.folder.path;
	if (!err && options->target)
		err = open_target(&session, &target);
	if (!err && target.target)
		gdb_fit_to_cpu(&target);
	if (!err)
		err = run_gdb(&session, &target, ret);
	server_deinit(&session.server);
	private_folder_deinit(&session.folder);
	strbuf_deinit(&session.unread);
	free(target.gdb);
	return err;
}

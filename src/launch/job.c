#include "launch/job.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "target/procfs.h"

#define GRACE_NS (JOB_GRACE_SECONDS * NS_PER_SECOND)
// Only our own children send SIGCHLD when they end, so the others are polled.
#define POLL_NS (10 * NS_PER_MS)

static bool is_alive(const struct job_process *process)
{
	struct strbuf status = {0};
	procfs_read(process->folder, &status, "status");
	const char *text = strbuf_text(&status);
	// The first thread may have exited before the others.
	bool alive =
		!strchr("ZX", *procfs_field(text, "State")) || procfs_number(text, "Threads") > 1;
	strbuf_deinit(&status);
	return alive;
}

static bool is_member(const struct job *job, const struct job_process *process)
{
	return is_alive(process) && getsid(process->pid) == job->session;
}

static void tell(const struct job *job, const struct job_process *process, const char *news)
{
	struct strbuf name = {0};
	procfs_read(process->folder, &name, "comm");
	const char *text = strbuf_text(&name);
	if (job->diagnostics)
		diagnostics_warn(job->diagnostics, "process %d (%.*s) %s", process->pid,
				 (int)strcspn(text, "\n"), text, news);
	strbuf_deinit(&name);
}

static void add_one(struct job *job, pid_t pid, int signal)
{
	vec_each (known, &job->processes)
		if (known->pid == pid) {
			known->signal = signal ? signal : known->signal;
			return;
		}
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d", pid);
	int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (folder >= 0)
		vec_push(&job->processes, (struct job_process){pid, folder, signal});
}

static void add_descendants(struct job *job, size_t first)
{
	struct tid_list tids = {0};
	struct strbuf children = {0};
	for (size_t i = first; i < job->processes.len; i++) {
		int folder = job->processes.items[i].folder;
		procfs_list_threads(folder, &tids);
		vec_each (tid, &tids) {
			procfs_read(folder, &children, "task/%d/children", *tid);
			char *rest = (char *)strbuf_text(&children);
			for (long child; (child = strtol(rest, &rest, 10)) > 0;)
				add_one(job, (pid_t)child, 0);
		}
	}
	strbuf_deinit(&children);
	vec_deinit(&tids);
}

void job_add(struct job *job, pid_t pid, int signal)
{
	size_t first = job->processes.len;
	add_one(job, pid, signal);
	add_descendants(job, first);
}

static void send_signal(struct job_process *process, int signal)
{
	process->signal = signal;
	kill(process->pid, signal);
}

static bool is_stopped_by_job_control(const struct job_process *process)
{
	struct strbuf status = {0};
	procfs_read(process->folder, &status, "status");
	bool stopped = *procfs_field(strbuf_text(&status), "State") == 'T';
	strbuf_deinit(&status);
	return stopped;
}

void job_ask(struct job *job, int signal)
{
	vec_each (process, &job->processes) {
		struct task_status status;
		if (!is_member(job, process) || !task_status_read(process->pid, &status))
			continue;
		// A script's background processes ignore SIGINT.
		bool deaf = signal_mask_has(status.ignored, SIGINT);
		if (!process->signal || (deaf && process->signal == SIGINT))
			send_signal(process, deaf ? SIGTERM : signal);
	}
}

// What a process starts while it cleans up is waited for too.
static bool has_member(struct job *job)
{
	while (waitpid(-1, NULL, __WALL | WNOHANG) > 0)
		continue;
	add_descendants(job, 0);
	bool any = false;
	size_t kept = 0;
	vec_each (process, &job->processes) {
		if (!is_alive(process)) {
			close(process->folder);
			continue;
		}
		if (is_member(job, process)) {
			any = true;
			if (is_stopped_by_job_control(process))
				kill(process->pid, SIGCONT);
		}
		job->processes.items[kept++] = *process;
	}
	job->processes.len = kept;
	return any;
}

bool job_await(struct job *job, struct own_signals *signals, uint64_t deadline_ns, bool *impatient)
{
	while (has_member(job)) {
		uint64_t now = clock_now_ns();
		if (*impatient || now >= deadline_ns)
			return false;
		if (signals)
			*impatient = own_signals_wait(signals, 0,
						      (struct wait_limit){now + POLL_NS, -1}) >=
				     WAKE_TERM;
		else
			clock_sleep_ns(POLL_NS);
	}
	return true;
}

// False if each has had its SIGTERM already.
static bool insist(struct job *job)
{
	bool any = false;
	vec_each (process, &job->processes) {
		if (process->signal == SIGTERM || !is_member(job, process))
			continue;
		if (process->signal)
			tell(job, process, "did not end after SIGINT, and was sent SIGTERM");
		send_signal(process, SIGTERM);
		any = true;
	}
	return any;
}

static void force(struct job *job, bool impatient)
{
	uint64_t deadline = clock_now_ns() + GRACE_NS;
	do {
		vec_each (process, &job->processes) {
			if (process->signal == SIGKILL || !is_member(job, process))
				continue;
			tell(job, process,
			     impatient ? "was killed, since jitglass was interrupted while it "
					 "waited for its end"
				       : "did not end after SIGTERM, and was killed");
			send_signal(process, SIGKILL);
		}
	} while (!job_await(job, NULL, clock_now_ns() + POLL_NS, &(bool){false}) &&
		 clock_now_ns() < deadline);
}

void job_finish(struct job *job, struct own_signals *signals, bool impatient)
{
	bool over = job_await(job, signals, clock_now_ns() + GRACE_NS, &impatient);
	if (!over && !impatient && insist(job))
		over = job_await(job, signals, clock_now_ns() + GRACE_NS, &impatient);
	if (!over)
		force(job, impatient);
	vec_each (process, &job->processes) {
		if (getsid(process->pid) != job->session)
			tell(job, process, "has detached itself with setsid, and runs on");
		close(process->folder);
	}
	vec_deinit(&job->processes);
}

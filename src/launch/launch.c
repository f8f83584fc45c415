#include "launch/launch.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "launch/job.h"
#include "launch/survivor.h"

enum { REFUSALS_MAX = 100 };

// After a SIGTERM that was passed on, the program has this long to end by itself.
#define TERM_WAIT_NS (3 * NS_PER_SECOND)
// A thread stays at its Debugger.Break() for this long, while the others end the process.
#define BREAK_WAIT_NS (2 * NS_PER_SECOND)

// Our notes on a traced process, since its last exec.
struct member {
	struct process_watch *watch; // made when it is first needed
	unsigned number;	     // of its exec; 0 for a process that has only forked
	bool settled;		     // its stop event has come, whether it was looked at or not
	bool had_jit;
};

struct launch {
	struct launch_options options;
	struct private_folder folder;
	struct tracer tracer;
	struct error *failure;
	uint64_t look_at_ns; // by --after, or after a SIGTERM
	bool terminated, ctrl_c;
	pid_t breaker; // the thread that stands at a trap of its own, if it has others beside it
	struct launch_outcome outcome;
	unsigned exec_count, refusal_count;

	struct traced_process *on_show; // held for the look that is under way
	bool saw_jit;
	// Every process is stopped for good, and those that matter are looked at in turn.
	bool closing;
	enum launch_reason closing_reason;
};

const char *launch_reason_name(enum launch_reason reason)
{
	static const char *const names[] = {
		[REASON_EXIT] = "exit",		  [REASON_CRASH] = "crash",
		[REASON_BREAK] = "break",	  [REASON_AFTER] = "after",
		[REASON_INTERRUPT] = "interrupt",
	};
	return names[reason];
}

static struct member *member_of(struct traced_process *process)
{
	if (!process->user)
		process->user = xcalloc(1, sizeof(struct member));
	return process->user;
}

static struct process_watch *watch_of(struct launch *launch, struct traced_process *process)
{
	struct member *member = member_of(process);
	if (member->watch || process->gone)
		return member->watch;
	member->watch = process_watch_create(process->pid, !member->number, launch->folder.path,
					     launch->options.diagnostics);
	if (member->watch && launch->options.at_refusals)
		process_watch_refusals(member->watch);
	if (member->watch && launch->options.watches_mappings)
		process_watch_mappings(member->watch);
	if (member->watch && launch->options.undisturbed)
		process_watch_only_endings(member->watch);
	return member->watch;
}

static void drop_member(struct traced_process *process)
{
	struct member *member = process->user;
	if (member)
		process_watch_destroy(member->watch);
	free(member);
	process->user = NULL;
}

// The child is jitglass itself until its first exec.
static bool has_started(const struct launch *launch)
{
	return launch->tracer.first.channel < 0;
}

// False if the process is not to be looked at in any case.
static bool find_role(struct launch *launch, struct traced_process *process, enum process_role *ret)
{
	if (!has_started(launch) || process->gone || process->husk || member_of(process)->settled)
		return false;
	struct process_watch *watch = watch_of(launch, process);
	const char *filter = launch->options.process_filter;
	if (!watch || (filter && !strstr(process_watch_command(watch), filter)))
		return false;
	*ret = process_watch_role(watch, member_of(process)->had_jit);
	return true;
}

static void show(struct launch *launch, struct traced_process *process, enum process_role role,
		 enum launch_reason reason, struct stop_event *ret)
{
	tracer_hold(&launch->tracer, process);
	breakpoints_disarm(&process->breakpoints, traced_process_stopped_thread(process));
	member_of(process)->settled = true;
	launch->on_show = process;
	launch->outcome.looked = true;
	launch->saw_jit |= role == ROLE_JIT;
	*ret = (struct stop_event){
		.pid = process->pid,
		.number = member_of(process)->number,
		.reason = reason,
		.has_jit = role != ROLE_NATIVE,
		.watch = watch_of(launch, process),
	};
}

// Shells and build tools are looked at only if there turns out to be no other process.
static bool is_worth_a_look(const struct launch *launch, const struct trace_event *event,
			    enum process_role role)
{
	if (role == ROLE_JIT || launch->options.process_filter)
		return true;
	if (role == ROLE_NATIVE && signal_is_fault(event->signal.si_signo))
		return !launch->saw_jit;
	bool is_last = launch->tracer.processes.len == 1;
	bool is_root = event->process->pid == launch->tracer.root;
	return !launch->outcome.looked && (is_last || (is_root && role == ROLE_TOOL));
}

static bool root_awaits_look(struct launch *launch)
{
	enum process_role role;
	vec_each (process, &launch->tracer.processes)
		if ((*process)->pid == launch->tracer.root)
			return find_role(launch, *process, &role) && role == ROLE_JIT;
	return false;
}

// True if the process, which is about to end, is to be looked at first.
static bool on_ending(struct launch *launch, const struct trace_event *event,
		      enum launch_reason reason, struct stop_event *ret)
{
	enum process_role role;
	bool wanted =
		find_role(launch, event->process, &role) && is_worth_a_look(launch, event, role);
	struct member *member = member_of(event->process);
	if (event->signal.si_signo && member->watch)
		process_watch_clean_up(member->watch);
	member->settled = true;
	if (!wanted)
		return false;
	if (event->kind != TRACE_BREAKPOINT)
		process_watch_end(member->watch);
	if (reason == REASON_CRASH)
		launch->outcome.reason = reason;
	show(launch, event->process, role, reason, ret);
	ret->is_helper = reason == REASON_EXIT && root_awaits_look(launch);
	ret->tid = event->tid;
	ret->signal = event->signal;
	return true;
}

static void begin_closing(struct launch *launch, enum launch_reason reason)
{
	launch->closing = true;
	launch->closing_reason = reason;
	if (reason != REASON_EXIT)
		launch->outcome.reason = reason;
	tracer_hold_all(&launch->tracer);
}

// Those with a JIT; failing that, the youngest, which is what a script is waiting for.
static bool show_next_survivor(struct launch *launch, struct stop_event *ret)
{
	struct traced_process *chosen = NULL;
	enum process_role chosen_role = ROLE_NATIVE;
	vec_each (process, &launch->tracer.processes) {
		enum process_role role;
		if (!find_role(launch, *process, &role) ||
		    (launch->outcome.looked && role != ROLE_JIT))
			continue;
		chosen = *process;
		chosen_role = role;
		if (role == ROLE_JIT)
			break;
	}
	if (chosen)
		show(launch, chosen, chosen_role, launch->closing_reason, ret);
	return chosen;
}

static void on_exec(struct launch *launch, const struct trace_event *event)
{
	if (!has_started(launch))
		launch->failure = spawn_outcome(&launch->tracer.first, launch->options.words[0]);
	drop_member(event->process);
	member_of(event->process)->number = ++launch->exec_count;
	struct process_watch *watch = watch_of(launch, event->process);
	if (watch)
		process_watch_scan(watch, event->process, event->tid);
}

static bool on_refusal(struct launch *launch, struct traced_process *process,
		       struct stop_event *ret)
{
	enum process_role role;
	if (launch->refusal_count > REFUSALS_MAX || !find_role(launch, process, &role) ||
	    (role != ROLE_JIT && !launch->options.process_filter))
		return false;
	if (launch->refusal_count++ == REFUSALS_MAX) {
		diagnostics_partial(
			launch->options.diagnostics,
			"the JIT refused over %d methods; later ones are seen only if they are "
			"alive at the end",
			REFUSALS_MAX);
		return false;
	}
	tracer_hold(&launch->tracer, process);
	launch->on_show = process;
	*ret = (struct stop_event){.pid = process->pid, .has_jit = true, .at_refusal = true};
	return true;
}

static bool on_breakpoint(struct launch *launch, const struct trace_event *event,
			  struct stop_event *ret)
{
	struct process_watch *watch = watch_of(launch, event->process);
	enum stop_verdict verdict = watch ? process_watch_stop(watch, event) : STOP_GO_ON;
	if (verdict == STOP_REFUSED)
		return on_refusal(launch, event->process, ret);
	return verdict != STOP_GO_ON &&
	       on_ending(launch, event, verdict == STOP_CRASHED ? REASON_CRASH : REASON_EXIT, ret);
}

static void note_exit_status(struct launch *launch, const struct traced_process *process)
{
	if (process->pid != launch->outcome.pid)
		return;
	if (WIFEXITED(process->exit_status)) {
		launch->outcome.exit_code = WEXITSTATUS(process->exit_status);
	} else {
		launch->outcome.signal = WTERMSIG(process->exit_status);
		launch->outcome.reason = REASON_CRASH;
	}
}

static void on_gone(struct launch *launch, struct traced_process *process)
{
	if (!has_started(launch))
		launch->failure = spawn_outcome(&launch->tracer.first, launch->options.words[0]);
	note_exit_status(launch, process);
	drop_member(process);
	// Once the first process is gone, we wait for the others only if none was looked at yet:
	// a launcher may leave the real program behind, but a build server may never end.
	if (!launch->tracer.root && (launch->outcome.looked || launch->tracer.processes.len == 0))
		begin_closing(launch, REASON_EXIT);
	else if (!launch->tracer.root && launch->terminated)
		begin_closing(launch, REASON_INTERRUPT);
}

static void on_term(struct launch *launch)
{
	if (!launch->tracer.root)
		begin_closing(launch, REASON_INTERRUPT);
	launch->terminated = true;
	launch->look_at_ns = MIN(launch->look_at_ns, clock_now_ns() + TERM_WAIT_NS);
}

// What a loose thread starts is not seen, so shells and build tools stay traced.
static void on_costly(struct launch *launch, const struct trace_event *event)
{
	enum process_role role;
	if (launch->options.undisturbed && member_of(event->process)->had_jit &&
	    find_role(launch, event->process, &role) && role == ROLE_JIT)
		tracer_loosen(event);
}

static void on_trap(struct launch *launch, const struct trace_event *event)
{
	struct process_watch *watch = watch_of(launch, event->process);
	if (watch && process_watch_handles_traps(watch)) {
		tracer_deliver_traps(event);
		return;
	}
	// A runtime may trap once more on its way down from a crash.
	if (member_of(event->process)->settled)
		return;
	begin_closing(launch, REASON_BREAK);
	launch->breaker = event->process->threads.len > 1 ? event->tid : 0;
}

// True if a process is to be looked at.
static bool on_event(struct launch *launch, const struct trace_event *event, struct stop_event *ret)
{
	switch (event->kind) {
	case TRACE_LIMIT:
		begin_closing(launch, launch->terminated ? REASON_INTERRUPT : REASON_AFTER);
		return false;
	case TRACE_TERM:
		on_term(launch);
		return false;
	case TRACE_COSTLY:
		on_costly(launch, event);
		return false;
	case TRACE_CTRL_C:
		launch->ctrl_c = true;
		begin_closing(launch, REASON_INTERRUPT);
		return false;
	case TRACE_TRAP:
		on_trap(launch, event);
		return false;
	case TRACE_OVERFLOW:
		if (!launch->options.undisturbed && watch_of(launch, event->process))
			process_watch_overflow(watch_of(launch, event->process), event->tid);
		return false;
	case TRACE_EXEC:
		on_exec(launch, event);
		return false;
	case TRACE_BREAKPOINT:
		return on_breakpoint(launch, event, ret);
	case TRACE_FATAL_SIGNAL:
	case TRACE_EXITING:
		return on_ending(launch, event, event->signal.si_signo ? REASON_CRASH : REASON_EXIT,
				 ret);
	case TRACE_GONE:
		on_gone(launch, event->process);
		return false;
	}
	return false;
}

static bool is_overdue(const struct launch *launch)
{
	return has_started(launch) && clock_now_ns() >= launch->look_at_ns;
}

enum launch_step launch_run(struct launch *launch, struct wait_limit limit, struct stop_event *ret)
{
	if (launch->on_show && !launch->closing)
		launch->on_show->held = false;
	launch->on_show = NULL;
	limit.deadline_ns = MIN(limit.deadline_ns, launch->look_at_ns);
	while (!launch->closing) {
		struct trace_event event = {.kind = TRACE_LIMIT};
		if (!is_overdue(launch))
			event = tracer_next(&launch->tracer, limit);
		if (event.kind == TRACE_LIMIT && !is_overdue(launch))
			return LAUNCH_RUNNING;
		if (on_event(launch, &event, ret))
			return LAUNCH_LOOK;
	}
	return show_next_survivor(launch, ret) ? LAUNCH_LOOK : LAUNCH_OVER;
}

bool launch_next_process(const struct launch *launch, size_t *cursor, struct launch_process *ret)
{
	while (*cursor < launch->tracer.processes.len) {
		const struct traced_process *process = launch->tracer.processes.items[(*cursor)++];
		const struct member *member = process->user;
		if (member && member->number && !member->settled && !process->gone) {
			*ret = (struct launch_process){process->pid, member->number};
			return true;
		}
	}
	return false;
}

void launch_note_jit(struct launch *launch, struct launch_process process)
{
	vec_each (traced, &launch->tracer.processes)
		if (member_of(*traced)->number == process.number)
			member_of(*traced)->had_jit = true;
}

void launch_serve(struct launch *launch)
{
	tracer_serve(&launch->tracer);
}

static void launch_destroy(struct launch *launch)
{
	vec_each (process, &launch->tracer.processes)
		drop_member(*process);
	tracer_deinit(&launch->tracer);
	private_folder_deinit(&launch->folder);
	free(launch);
}

struct error *launch_start(const struct launch_options *options, struct launch **ret)
{
	struct private_folder folder = {0};
	TRY(private_folder_init(&folder));
	struct launch *launch = xcalloc(1, sizeof(*launch));
	launch->options = *options;
	launch->folder = folder;

	struct launch_setup setup;
	launch_setup_init(&setup, folder.path);
	setup.undisturbed = options->undisturbed;
	setup.records_variables = options->records_variables;
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++)
		if ((*ops)->launch && (*ops)->launch->prepare)
			(*ops)->launch->prepare(&setup);
	struct error *err = tracer_start(&launch->tracer, options->words, setup.environment.items);
	launch_setup_deinit(&setup);
	if (err) {
		launch_destroy(launch);
		return err;
	}
	launch->outcome = (struct launch_outcome){.exit_code = -1, .pid = launch->tracer.root};
	launch->look_at_ns = options->after_ns ? clock_now_ns() + options->after_ns : UINT64_MAX;
	*ret = launch;
	return NULL;
}

// A request to end that the process has had already, or 0. A second may cut its clean-up short.
static int request_received(const struct launch *launch, const struct traced_process *process)
{
	if (launch->terminated && process->pid == launch->tracer.root)
		return SIGTERM;
	bool typed = launch->tracer.signals.typed && getpgid(process->pid) == getpgrp();
	return typed || traced_process_awaits(process, SIGINT) ? SIGINT : 0;
}

static void end_program(struct launch *launch)
{
	struct tracer *tracer = &launch->tracer;
	// Drop the signals that came during the look, or they would cut the coming wait short.
	own_signals_wait(&tracer->signals, 0, (struct wait_limit){0, -1});
	struct job job = {.session = getsid(0), .diagnostics = launch->options.diagnostics};
	vec_each (process, &tracer->processes)
		if (!(*process)->gone)
			job_add(&job, (*process)->pid, request_received(launch, *process));
	// The signal is there before any thread runs on.
	job_ask(&job, launch->ctrl_c ? SIGINT : SIGTERM);
	tracer_detach_all(tracer, launch->breaker);
	bool impatient = false;
	if (launch->breaker) {
		job_await(&job, &tracer->signals, clock_now_ns() + BREAK_WAIT_NS, &impatient);
		tracer_detach_thread(launch->breaker);
	}
	job_finish(&job, &tracer->signals, impatient);
}

struct error *launch_finish(struct launch *launch, struct launch_outcome *ret)
{
	struct tracer *tracer = &launch->tracer;
	bool let_go = launch->options.keep_running && launch->outcome.reason != REASON_INTERRUPT;
	tracer_hold_all(tracer);
	vec_each (slot, &tracer->processes) {
		struct traced_process *process = *slot;
		struct process_watch *watch = member_of(process)->watch;
		if (process->gone) {
			note_exit_status(launch, process);
			continue;
		}
		if (watch)
			process_watch_let_go(watch, traced_process_stopped_thread(process));
		if (watch && !let_go && getsid(process->pid) == getsid(0))
			process_watch_clean_up(watch);
		if (let_go && !launch->outcome.left_running)
			launch->outcome.left_running = process->pid;
	}
	if (let_go)
		tracer_detach_all(tracer, 0);
	else
		end_program(launch);
	*ret = launch->outcome;
	struct error *err = launch->failure;
	launch_destroy(launch);
	return err;
}

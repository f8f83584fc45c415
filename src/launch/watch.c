#include "launch/watch.h"

#include <sys/mman.h>

#include "target/threads.h"

// The loader calls this empty function around every change to its list of libraries.
static const char LOADER_HOOK[] = "_dl_debug_state";

// In place of an index among a runtime's stop functions.
static const size_t REFUSAL_FUNCTION = SIZE_MAX, MAPPING_FUNCTION = SIZE_MAX - 1;

struct runtime_watch {
	const struct runtime_ops *ops;
	struct launch_watch view;
};

struct span {
	uint64_t start, end;
};

struct process_watch {
	struct runtime_env env;
	VEC(struct runtime_watch) runtimes; // those that take part in launching
	VEC(struct span) scanned;	    // the modules whose breakpoints are set
	struct kept_list freed;
	struct threads overflowed; // at most one
	bool wants_refusals, wants_mappings, only_endings;
};

struct process_watch *process_watch_create(pid_t pid, bool forked, const char *folder,
					   struct diagnostics *diagnostics)
{
	struct target *target;
	struct error *err = target_open_process(
		pid, &(struct target_options){.diagnostics = diagnostics}, &target);
	if (err) {
		error_destroy(err);
		return NULL;
	}
	struct process_watch *watch = xcalloc(1, sizeof(*watch));
	watch->env = (struct runtime_env){
		.target = target,
		.native = native_create(target),
		.diagnostics = diagnostics,
		.debug_library = "none",
	};
	struct launch_watch view = {
		.env = &watch->env, .folder = folder, .freed = &watch->freed, .forked = forked};
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++)
		if ((*ops)->launch)
			vec_push(&watch->runtimes, (struct runtime_watch){*ops, view});
	return watch;
}

void process_watch_destroy(struct process_watch *watch)
{
	if (!watch)
		return;
	vec_each (runtime, &watch->runtimes)
		if (runtime->ops->launch->forget)
			runtime->ops->launch->forget(&runtime->view);
	vec_deinit(&watch->runtimes);
	vec_deinit(&watch->scanned);
	kept_list_deinit(&watch->freed);
	threads_deinit(&watch->overflowed);
	native_destroy(watch->env.native);
	target_destroy(watch->env.target);
	free(watch);
}

void process_watch_refusals(struct process_watch *watch)
{
	watch->wants_refusals = true;
}

void process_watch_only_endings(struct process_watch *watch)
{
	watch->only_endings = true;
	vec_each (runtime, &watch->runtimes)
		runtime->view.freed = NULL;
}

void process_watch_mappings(struct process_watch *watch)
{
	watch->wants_mappings = true;
}

void process_watch_end(struct process_watch *watch)
{
	vec_each (runtime, &watch->runtimes)
		runtime->view.has_ended = true;
}

static bool break_at(struct process_watch *watch, struct traced_process *process, pid_t tid,
		     const struct module *module, const char *name, struct breakpoint breakpoint)
{
	struct native_symbol symbol;
	if (!native_find_symbol(watch->env.native, module, name, &symbol))
		return false;
	// A program may map an ELF file only to read it.
	const struct mapping *mapping = target_mapping_at(watch->env.target, symbol.address);
	if (!mapping || !(mapping->prot & PROT_EXEC))
		return false;
	breakpoint.address = symbol.address;
	if (breakpoints_add(&process->breakpoints, tid, breakpoint))
		return true;
	diagnostics_partial(watch->env.diagnostics, "cannot stop process %d at %s in %s",
			    process->pid, name, module->name);
	return false;
}

static void scan_module(struct process_watch *watch, struct traced_process *process, pid_t tid,
			const struct module *module)
{
	if (!watch->only_endings)
		break_at(watch, process, tid, module, LOADER_HOOK, (struct breakpoint){0});
	vec_each (runtime, &watch->runtimes) {
		const char *const *names = runtime->ops->launch->stop_functions;
		size_t count = watch->only_endings ? runtime->ops->launch->ending_count : SIZE_MAX;
		for (size_t i = 0; names && i < count && names[i]; i++)
			break_at(watch, process, tid, module, names[i],
				 (struct breakpoint){.owner = runtime->ops, .function = i});
		if (watch->wants_refusals && runtime->ops->launch->refusal_function)
			break_at(watch, process, tid, module,
				 runtime->ops->launch->refusal_function,
				 (struct breakpoint){.owner = runtime->ops,
						     .function = REFUSAL_FUNCTION});
		if (watch->wants_mappings && runtime->ops->launch->mapping &&
		    break_at(watch, process, tid, module, "mmap",
			     (struct breakpoint){.owner = runtime->ops,
						 .function = MAPPING_FUNCTION}))
			runtime->view.sees_mappings = !runtime->view.forked;
	}
}

static void forget_unloaded(struct process_watch *watch, struct traced_process *process)
{
	size_t kept = 0;
	vec_each (span, &watch->scanned) {
		const struct module *module = target_module_at(watch->env.target, span->start);
		if (module && module->start == span->start)
			watch->scanned.items[kept++] = *span;
		else
			breakpoints_forget(&process->breakpoints, span->start, span->end);
	}
	watch->scanned.len = kept;
}

static bool was_scanned(const struct process_watch *watch, const struct module *module)
{
	vec_each (span, &watch->scanned)
		if (span->start == module->start)
			return true;
	return false;
}

void process_watch_scan(struct process_watch *watch, struct traced_process *process, pid_t tid)
{
	target_refresh(watch->env.target);
	forget_unloaded(watch, process);
	size_t count;
	const struct module *const *modules = target_modules(watch->env.target, &count);
	for (size_t i = 0; i < count; i++) {
		if (!module_is_native(modules[i]) || was_scanned(watch, modules[i]))
			continue;
		vec_push(&watch->scanned, (struct span){modules[i]->start, modules[i]->end});
		scan_module(watch, process, tid, modules[i]);
	}
}

static struct runtime_watch *find_runtime(struct process_watch *watch,
					  const struct runtime_ops *ops)
{
	vec_each (runtime, &watch->runtimes)
		if (runtime->ops == ops)
			return runtime;
	return NULL;
}

enum stop_verdict process_watch_stop(struct process_watch *watch, const struct trace_event *event)
{
	struct runtime_watch *runtime = find_runtime(watch, event->breakpoint.owner);
	if (!runtime) {
		process_watch_scan(watch, event->process, event->tid);
		return STOP_GO_ON;
	}
	target_flush(watch->env.target);
	struct launch_stop stop = {
		.function = event->breakpoint.function,
		.module = target_module_at(watch->env.target, event->breakpoint.address),
	};
	thread_read_call(event->tid, &stop);
	if (stop.function == MAPPING_FUNCTION) {
		// mmap(address, size, protection, flags, fd, offset)
		if (stop.arguments[2] & PROT_EXEC && !(stop.arguments[3] & MAP_ANONYMOUS))
			runtime->ops->launch->mapping(&runtime->view, (int)stop.arguments[4]);
		return STOP_GO_ON;
	}
	if (stop.function == REFUSAL_FUNCTION) {
		const struct module *caller =
			target_module_at(watch->env.target, stop.return_address);
		return caller && strcmp(caller->name, runtime->ops->launch->refusal_module) == 0
			       ? STOP_REFUSED
			       : STOP_GO_ON;
	}
	enum stop_verdict verdict =
		stop.module ? runtime->ops->launch->stopped(&runtime->view, &stop) : STOP_GO_ON;
	if (runtime->view.flag_to_set)
		thread_write(event->tid, runtime->view.flag_to_set, &(uint8_t){1}, 1, NULL);
	runtime->view.flag_to_set = 0;
	return verdict;
}

// The stack pointer may be in the guard, after which the stack then starts.
static void note_stack_end(void *target, struct thread *thread)
{
	const struct mapping *mapping =
		target_mapping_at(target, thread->capture.registers.value[REGISTER_SP]);
	if (mapping && !(mapping->prot & PROT_READ))
		thread->other_stacks[0] = mapping->end;
}

void process_watch_overflow(struct process_watch *watch, pid_t tid)
{
	struct target *target = watch->env.target;
	threads_deinit(&watch->overflowed);
	vec_push(&watch->overflowed,
		 (struct thread){.tid = tid, .wanted = true, .stack_limit = STACK_COPY_MAX});
	target_refresh(target);
	target_capture(target, &watch->overflowed, note_stack_end, target);
	if (watch->overflowed.items->other_stacks[0])
		target_capture(target, &watch->overflowed, note_stack_end, target);
	watch->overflowed.items->capture.still = NULL;
}

const struct capture *process_watch_overflowed(const struct process_watch *watch)
{
	const struct thread *thread = watch->overflowed.items;
	return thread && thread->captured ? &thread->capture : NULL;
}

static struct runtime *revive(struct process_watch *watch, const struct runtime_ops *ops,
			      const struct runtime_env *env)
{
	struct runtime_watch *runtime = find_runtime(watch, ops);
	return runtime && ops->launch->revive ? ops->launch->revive(&runtime->view, env) : NULL;
}

static bool holds_runtime(struct process_watch *watch)
{
	// Warnings are dropped here: the runtime repeats them when the process is looked at.
	struct diagnostics unheard = {0};
	struct runtime_env quiet = watch->env;
	quiet.diagnostics = &unheard;
	bool found = false;
	for (const struct runtime_ops *const *ops = runtime_list; *ops && !found; ops++) {
		struct runtime *rt = NULL;
		struct error *err = (*ops)->open(&quiet, &rt);
		if (!err && !rt)
			rt = revive(watch, *ops, &quiet);
		found = err || rt;
		error_destroy(err);
		if (rt)
			(*ops)->close(rt);
	}
	diagnostics_deinit(&unheard);
	return found;
}

enum process_role process_watch_role(struct process_watch *watch, bool had_jit)
{
	target_refresh(watch->env.target);
	if (!had_jit && !holds_runtime(watch))
		return ROLE_NATIVE;
	vec_each (runtime, &watch->runtimes)
		if (runtime->ops->launch->is_tool && runtime->ops->launch->is_tool(&runtime->view))
			return ROLE_TOOL;
	return ROLE_JIT;
}

bool process_watch_handles_traps(struct process_watch *watch)
{
	vec_each (runtime, &watch->runtimes)
		if (runtime->ops->launch->handles_traps &&
		    runtime->ops->launch->handles_traps(&runtime->view))
			return true;
	return false;
}

const char *process_watch_command(struct process_watch *watch)
{
	return target_command(watch->env.target);
}

struct runtime *process_watch_hand_over(struct process_watch *watch, const struct runtime_ops *ops,
					const struct runtime_env *env, struct runtime *rt)
{
	struct runtime_watch *runtime = find_runtime(watch, ops);
	if (!rt)
		return revive(watch, ops, env);
	if (runtime && ops->launch->hand_over)
		ops->launch->hand_over(&runtime->view, rt);
	return rt;
}

const struct kept_list *process_watch_freed(const struct process_watch *watch)
{
	return &watch->freed;
}

void process_watch_let_go(struct process_watch *watch, pid_t tid)
{
	vec_each (runtime, &watch->runtimes)
		if (runtime->view.flag_to_clear)
			thread_write(tid, runtime->view.flag_to_clear, &(uint8_t){0}, 1, NULL);
}

void process_watch_clean_up(struct process_watch *watch)
{
	vec_each (runtime, &watch->runtimes)
		if (runtime->ops->launch->clean_up)
			runtime->ops->launch->clean_up(&runtime->view);
}

// Captures a target's threads and walks them. Each is first read without a pause; only those for
// which that is not enough are paused, and again if their stack goes on beyond the copy.
#include <time.h>

#include "base/clock.h"
#include "native/lines.h"
#include "program/hangs.h"
#include "program/process/frame_values.h"
#include "program/process/thread_facts.h"
#include "program/unwind/unwinder.h"
#include "target/threads.h"

// A thread is captured again for a pause, for each further stack, and where its code may have moved
// or been freed since. Under a collector that never rests, half of all captures are overtaken so.
enum { OVERTAKEN_MAX = 12, ROUNDS_MAX = 2 + CAPTURE_STACKS_MAX + OVERTAKEN_MAX };
enum { CYCLE_LOOKS_MAX = 8 };
// How often a thread is captured anew because objects moved, and how long all that may take.
enum { RECAPTURES_MAX = 8, RECAPTURES_MS = 1000, COLLECTION_WAIT_MS = 100 };

struct thread_capture {
	struct live_program *live;
	struct threads threads;
	struct anchors *anchors; // for each thread, one for each runtime
	enum thread_choice choice;
	bool wants_facts;
	unsigned look_count, *looks; // for each thread, the last look that read it
	struct stacks *out;	     // has an entry for each thread

	// The rest is used only where variables are asked for.
	struct vector_registers *vectors; // for each thread
	struct value_source values;
	struct heap_moment before_capture;
	uint64_t recapturing_ns;
};

static struct anchors *anchors_of(struct thread_capture *thread_capture,
				  const struct thread *thread)
{
	return &thread_capture->anchors[(size_t)(thread - thread_capture->threads.items) *
					thread_capture->live->runtimes.len];
}

static void read_anchors(void *arg, struct thread *thread)
{
	struct thread_capture *thread_capture = arg;
	struct anchors *anchors = anchors_of(thread_capture, thread);
	for (size_t i = 0; i < thread_capture->live->runtimes.len; i++) {
		struct runtime *rt = thread_capture->live->runtimes.items[i]->rt;
		anchors[i] = (struct anchors){0};
		if (rt->ops->stack && rt->ops->stack->read_anchors)
			rt->ops->stack->read_anchors(rt, &thread->capture, &anchors[i]);
	}
}

static void prepare_runtimes(struct live_program *live)
{
	vec_each (runtime, &live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		if (!live->stacks_prepared && rt->ops->stack && rt->ops->stack->prepare)
			rt->ops->stack->prepare(rt);
	}
	live->stacks_prepared = true;
}

// Asks for a larger copy, or for one of another stack. False if there is no more to ask for.
static bool want_memory(struct target *target, struct thread *thread, uint64_t address)
{
	uint8_t byte;
	if (thread->capture.still || !target_read(target, address, &byte, 1))
		return false;
	for (size_t i = 0; i < CAPTURE_STACKS_MAX; i++) {
		const struct stack_copy *copy = &thread->capture.stacks[i];
		if (copy->len == STACK_COPY_USUAL && address - copy->address < STACK_COPY_MAX) {
			thread->stack_limit = STACK_COPY_MAX;
			return true;
		}
		if (i > 0 && !thread->other_stacks[i - 1]) {
			thread->other_stacks[i - 1] = address;
			return true;
		}
	}
	return false;
}

static const char *explain_stop(struct thread_capture *thread_capture, const struct thread *thread,
				const struct unwinder *unwinder)
{
	struct arena *texts = &thread_capture->out->texts;
	if (thread->failure)
		return arena_strdup(texts, thread->failure->message);
	if (!unwinder)
		return thread->state == THREAD_EXITED ? "the thread has exited"
						      : "the thread could not be read";
	if (!unwinder->ended_for_memory || !thread->capture.still)
		return unwinder->stop_reason;
	struct error *why =
		target_explain_unreadable(thread_capture->live->env.target, thread->capture.missed);
	const char *reason = arena_strdup(texts, why->message);
	error_destroy(why);
	return reason;
}

// Gives whether any value was read through a reference.
static bool walk(struct thread_capture *thread_capture, struct thread *thread,
		 struct thread_stack *stack, const char *why_no_objects, struct unwinder *ret)
{
	struct stacks *out = thread_capture->out;
	struct frame_states states = {0};
	*ret = (struct unwinder){thread_capture->live,
				 &thread->capture,
				 anchors_of(thread_capture, thread),
				 &stack->frames,
				 .expansions = &out->texts,
				 .states = out->with_variables ? &states : NULL};
	unwinder_run(ret);
	struct thread_values values = {ret, thread->vectors, .why_no_objects = why_no_objects};
	if (out->with_variables) {
		uint64_t missed = thread->capture.missed;
		thread_values_read(&values, &thread_capture->values, &out->texts);
		thread->capture.missed = missed;
	}
	ret->lacked_registers |= values.lacked_registers;
	ret->states = NULL;
	vec_deinit(&states);
	return values.met_objects;
}

static struct heap_moment heap_now(struct thread_capture *thread_capture)
{
	return heap_moment_now(thread_capture->live, &thread_capture->values);
}

// Captures one thread between two collections. False if there is no more time for that.
static bool recapture(struct thread_capture *thread_capture, struct thread *thread,
		      struct heap_moment *before)
{
	struct target *target = thread_capture->live->env.target;
	uint64_t start = clock_now_ns();
	if (!target_is_running(target) ||
	    thread_capture->recapturing_ns > RECAPTURES_MS * NS_PER_MS)
		return false;
	while ((*before = heap_now(thread_capture)).is_collecting &&
	       clock_now_ns() - start < COLLECTION_WAIT_MS * NS_PER_MS)
		nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS / 10}, NULL);
	unsigned captures = thread->capture_count;
	if (!before->is_collecting)
		target_capture(target, &(struct threads){thread, 1, 1}, read_anchors,
			       thread_capture);
	thread_capture->recapturing_ns += clock_now_ns() - start;
	return thread->capture_count != captures;
}

// A reference holds only until the next collection. If one came between the capture and the last
// read, the thread is captured again, and in the end its references are not followed.
static void walk_between_collections(struct thread_capture *thread_capture, struct thread *thread,
				     struct thread_stack *stack, struct unwinder *ret)
{
	struct heap_moment before = thread_capture->before_capture;
	for (int tries = 0; walk(thread_capture, thread, stack, NULL, ret) &&
			    !heap_stood_still(before, heap_now(thread_capture));
	     tries++) {
		if (tries < RECAPTURES_MAX && recapture(thread_capture, thread, &before))
			continue;
		walk(thread_capture, thread, stack,
		     "The collector may have been moving objects, so references were not followed.",
		     ret);
		break;
	}
}

// Walks what was captured, and decides whether the thread is to be captured again.
static void unwind_thread(struct thread_capture *thread_capture, struct thread *thread,
			  struct thread_stack *stack)
{
	bool was_paused = thread->may_pause || thread->capture.still;
	if (!thread->captured) {
		stack->stop_reason = explain_stop(thread_capture, thread, NULL);
		thread->may_pause = thread->wanted = !was_paused &&
						     thread->state != THREAD_EXITED &&
						     !(thread_capture->choice == THREADS_WAITING &&
						       thread->state == THREAD_RUNNING);
		return;
	}
	stack->waiting = thread->state == THREAD_STOPPED ? thread->syscall != NO_SYSCALL
							 : thread->state != THREAD_RUNNING;
	if (thread_capture->choice == THREADS_RUNNING && stack->waiting) {
		thread->wanted = thread->captured = false;
		return;
	}
	struct unwinder unwinder;
	walk_between_collections(thread_capture, thread, stack, &unwinder);
	stack->complete = unwinder.complete;
	stack->stop_reason =
		unwinder.complete ? NULL : explain_stop(thread_capture, thread, &unwinder);
	if (thread->tid == thread_capture->out->crashed_tid && unwinder.fault.signal)
		thread_capture->out->fault = unwinder.fault;
	bool wants_pause = unwinder.lacked_registers && !was_paused;
	thread->may_pause |= wants_pause;
	thread->wanted = !thread->failure &&
			 (wants_pause || unwinder.was_overtaken ||
			  (unwinder.lacked_memory && want_memory(thread_capture->live->env.target,
								 thread, unwinder.lacked_memory)));
}

static void capture_and_unwind(struct thread_capture *thread_capture)
{
	struct target *target = thread_capture->live->env.target;
	bool any_wanted = true;
	for (int round = 0; any_wanted && round < ROUNDS_MAX; round++) {
		if (thread_capture->out->with_variables)
			thread_capture->before_capture = heap_now(thread_capture);
		target_capture(target, &thread_capture->threads, read_anchors, thread_capture);
		// A running thread may be in code that was mapped a moment ago.
		if (round == 1)
			target_refresh(target);
		any_wanted = false;
		for (size_t i = 0; i < thread_capture->threads.len; i++) {
			struct thread *thread = &thread_capture->threads.items[i];
			if (thread->wanted)
				unwind_thread(thread_capture, thread,
					      &thread_capture->out->items[i]);
			any_wanted |= thread->wanted;
		}
	}
}

// Runtimes know a thread by the id that it has in its own pid namespace.
static pid_t outer_tid(struct thread_capture *thread_capture, pid_t inner_tid)
{
	struct target *target = thread_capture->live->env.target;
	if (!inner_tid || target_pid(target) == target_inner_pid(target))
		return inner_tid;
	target_identify_threads(target, &thread_capture->threads);
	vec_each (thread, &thread_capture->threads)
		if (thread->capture.inner_tid == inner_tid)
			return thread->tid;
	return 0;
}

void live_adopt_overflow(struct live_program *live, const struct capture *capture)
{
	live->overflow = capture;
}

// Brings back the frames of a thread that has been unwound since it overflowed its stack.
static void restore_overflow(struct thread_capture *thread_capture, struct thread_stack *stack)
{
	struct live_program *live = thread_capture->live;
	if (!live->overflow || live->overflow->tid != stack->tid ||
	    !stack->facts.overflowed_stack || stack->tid != thread_capture->out->crashed_tid ||
	    thread_capture->out->fault.signal)
		return;
	struct capture capture = *live->overflow;
	struct unwinder unwinder = {.live = live, .capture = &capture, .frames = &stack->frames};
	unwinder_run(&unwinder);
	stack->complete = unwinder.complete;
	stack->stop_reason = unwinder.stop_reason;
}

// Captures the wanted threads, and then reads their facts from the memory as it is after that.
static void look(struct thread_capture *thread_capture)
{
	struct threads *threads = &thread_capture->threads;
	VEC(struct thread *) chosen = {0};
	vec_each (thread, threads)
		if (thread->wanted && thread_capture->wants_facts)
			vec_push(&chosen, thread);
	capture_and_unwind(thread_capture);
	thread_capture->look_count++;
	vec_each (thread, &chosen) {
		struct thread_stack *stack = &thread_capture->out->items[*thread - threads->items];
		(*thread)->wanted = false;
		if (!(*thread)->captured)
			continue;
		thread_capture->looks[*thread - threads->items] = thread_capture->look_count;
		live_describe_thread(thread_capture->live, thread_capture->out, *thread,
				     anchors_of(thread_capture, *thread), stack);
		restore_overflow(thread_capture, stack);
		struct thread_wait *wait = &stack->facts.wait;
		wait->owner_tid = outer_tid(thread_capture, wait->owner_tid);
	}
	vec_deinit(&chosen);
}

static struct thread *thread_of(struct thread_capture *thread_capture,
				const struct thread_stack *stack)
{
	return &thread_capture->threads.items[stack - thread_capture->out->items];
}

static void look_at_awaited(struct thread_capture *thread_capture, pid_t tid)
{
	struct thread_stack *stack = stacks_find(thread_capture->out, tid);
	while (stack && (stack = stacks_find(thread_capture->out, stack->facts.wait.owner_tid))) {
		struct thread *thread = thread_of(thread_capture, stack);
		if (thread->captured || thread->failure)
			break;
		thread->wanted = true;
		look(thread_capture);
	}
}

// A circle is a deadlock if its threads were captured in one look, which then read the owners, and
// none has run from its capture until now. All the waits and owners then held at one moment, and so
// they hold for good. Otherwise its threads are wanted again.
static bool confirm_cycle(struct thread_capture *thread_capture, struct thread_stack *first)
{
	bool rested = true;
	struct thread_stack *stack = first;
	do {
		rested &= thread_capture->looks[stack - thread_capture->out->items] ==
				  thread_capture->look_count &&
			  target_thread_has_rested(thread_capture->live->env.target,
						   thread_of(thread_capture, stack));
	} while ((stack = hang_blocker(thread_capture->out, stack)) != first);
	do {
		struct thread *thread = thread_of(thread_capture, stack);
		stack->is_deadlocked = rested;
		thread->wanted = !rested;
		thread->may_pause = false;
	} while ((stack = hang_blocker(thread_capture->out, stack)) != first);
	return rested;
}

static void confirm_deadlocks(struct thread_capture *thread_capture)
{
	struct wait_cycles cycles = {0};
	for (int looks = 1;; looks++) {
		cycles.len = 0;
		hang_find_cycles(thread_capture->out, false, &cycles);
		const struct thread_stack *doubtful = NULL;
		vec_each (first, &cycles)
			if (!(*first)->is_deadlocked && !confirm_cycle(thread_capture, *first))
				doubtful = *first;
		if (doubtful && looks == CYCLE_LOOKS_MAX)
			diagnostics_warn(thread_capture->live->env.diagnostics,
					 "thread %d seems to wait in a circle of threads, but they "
					 "keep waking, so that could not be confirmed",
					 doubtful->tid);
		if (!doubtful || looks == CYCLE_LOOKS_MAX)
			break;
		look(thread_capture);
	}
	vec_deinit(&cycles);
}

static void describe_thread(struct stacks *out, const struct arch *arch,
			    const struct thread *thread, struct thread_stack *stack)
{
	stack->name = thread->name[0] ? arena_strdup(&out->texts, thread->name) : NULL;
	stack->state = thread_state_name(thread->state);
	stack->syscall = syscall_name(arch, thread->syscall);
	if (!stack->syscall && thread->syscall != NO_SYSCALL)
		stack->syscall = arena_printf(&out->texts, "syscall_%ld", thread->syscall);
	stack->pause_ns = thread->pause_ns;
	out->longest_pause_ns = MAX(out->longest_pause_ns, thread->pause_ns);
}

static int compare_tids(const void *a, const void *b)
{
	return COMPARE(((const struct thread_stack *)a)->tid,
		       ((const struct thread_stack *)b)->tid);
}

// Drops the threads that were not asked for, or that ended before they could be read.
static void finish(struct thread_capture *thread_capture, pid_t only_tid)
{
	struct stacks *out = thread_capture->out;
	size_t kept = 0;
	for (size_t i = 0; i < thread_capture->threads.len; i++) {
		struct thread *thread = &thread_capture->threads.items[i];
		if (!thread->captured && !thread->failure && thread->tid != only_tid)
			continue;
		describe_thread(out, target_arch(thread_capture->live->env.target), thread,
				&out->items[i]);
		diagnostics_partial_error(thread_capture->live->env.diagnostics,
					  error_copy(thread->failure));
		out->items[kept++] = out->items[i];
	}
	out->len = kept;
	vec_sort(out, compare_tids);
	for (size_t i = 1; i < out->len; i++) {
		struct thread_stack stack = out->items[i];
		if (stack.tid != out->crashed_tid)
			continue;
		memmove(out->items + 1, out->items, i * sizeof(stack));
		out->items[0] = stack;
	}
}

static struct error *capture_threads(struct thread_capture *thread_capture, pid_t only_tid)
{
	struct target *target = thread_capture->live->env.target;
	if (!target_has_threads(target))
		return error_hint(error_new(ERR_UNSUPPORTED,
					    "%s is a record of code, and has no threads",
					    thread_capture->live->base.info.title),
				  "Give a process id, a core or a snapshot.");
	TRY(live_require_run(&thread_capture->live->base));
	prepare_runtimes(thread_capture->live);
	target_list_threads(target, &thread_capture->threads);
	thread_capture->anchors =
		xcalloc(thread_capture->threads.len * thread_capture->live->runtimes.len + 1,
			sizeof(*thread_capture->anchors));
	thread_capture->looks = xcalloc(thread_capture->threads.len + 1, sizeof(unsigned));
	if (thread_capture->out->with_variables)
		thread_capture->vectors =
			xcalloc(thread_capture->threads.len + 1, sizeof(*thread_capture->vectors));
	vec_each (thread, &thread_capture->threads) {
		if (thread_capture->vectors)
			thread->vectors =
				&thread_capture->vectors[thread - thread_capture->threads.items];
		thread->wanted = !only_tid || thread->tid == only_tid;
		vec_push(thread_capture->out, (struct thread_stack){.tid = thread->tid});
	}
	struct crash crash = target_crash(target);
	thread_capture->out->crashed_tid = crash.tid;
	thread_capture->out->fault = (struct fault){crash.signal, crash.has_address, crash.address};
	look(thread_capture);
	look_at_awaited(thread_capture, only_tid);
	confirm_deadlocks(thread_capture);
	finish(thread_capture, only_tid);
	threads_deinit(&thread_capture->threads);
	free(thread_capture->anchors);
	free(thread_capture->looks);
	free(thread_capture->vectors);
	value_source_deinit(&thread_capture->values);
	if (target_alive(target))
		return NULL;
	struct error *gone =
		error_new(ERR_NO_PROCESS, "%s exited while it was read", target_title(target));
	if (!thread_capture->out->len)
		return gone;
	diagnostics_partial_error(thread_capture->live->env.diagnostics, gone);
	return NULL;
}

struct error *live_stacks(struct program *program, pid_t only_tid, struct stacks *out)
{
	struct thread_capture thread_capture = {
		.live = live_of(program), .wants_facts = true, .out = out};
	diagnostics_partial_error(thread_capture.live->env.diagnostics,
				  error_copy(thread_capture.live->refusal));
	live_expect_stacks(thread_capture.live);
	TRY(capture_threads(&thread_capture, only_tid));
	live_name_stacks(thread_capture.live, out);
	vec_each (stack, out)
		frame_variables_share_out(&stack->frames, &out->texts);
	return NULL;
}

struct error *live_sample_threads(struct live_program *live, enum thread_choice choice,
				  struct stacks *out)
{
	struct thread_capture thread_capture = {.live = live, .choice = choice, .out = out};
	return capture_threads(&thread_capture, 0);
}

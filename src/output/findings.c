#include "output/findings.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "output/frames.h"
#include "program/hangs.h"

enum {
	HELD_LOCKS_MAX = 5,
	CHAIN_MAX = 4,
	MESSAGE_LINES_MAX = 20,
	RECURSION_MIN = 8, // frames at one place
};

static const struct {
	const char *verb, *object;
} wait_words[] = {
#define AS_ROW(id, name, verb, object) [id] = {verb, object},
	WAIT_KINDS(AS_ROW)
#undef AS_ROW
};

void thread_print_id(struct out *out, enum style style, const struct thread_stack *stack)
{
	const char *name = stack->facts.managed_name ? stack->facts.managed_name : stack->name;
	out_printf(out, style, "%d", stack->tid);
	if (name)
		out_printf(out, style, " \"%s\"", name);
}

static void print_tid(struct out *out, const struct stacks *stacks, pid_t tid, bool with_name)
{
	const struct thread_stack *stack = with_name ? stacks_find(stacks, tid) : NULL;
	if (stack)
		thread_print_id(out, STYLE_PLAIN, stack);
	else
		out_printf(out, STYLE_PLAIN, "%d", tid);
}

static void print_wait_object(struct out *out, const struct thread_wait *wait)
{
	if (!wait->type || wait->kind == WAIT_JOIN) {
		out_text(out, STYLE_PLAIN, wait_words[wait->kind].object);
		return;
	}
	if (wait->kind != WAIT_TYPE_INIT)
		out_text(out, STYLE_PLAIN, strchr("AEIOUaeiou", *wait->type) ? "an " : "a ");
	out_text(out, STYLE_NAME, wait->type);
}

static void print_wait(struct out *out, const struct stacks *stacks, const struct thread_wait *wait,
		       size_t count, bool names_owner)
{
	const char *verb = wait_words[wait->kind].verb;
	int first_word = (int)strcspn(verb, " "); // which ends in the s of the singular
	out_printf(out, STYLE_PLAIN, "%.*s", first_word - (count != 1), verb);
	if (!wait_words[wait->kind].object) {
		out_text(out, STYLE_PLAIN, verb + first_word);
		return;
	}
	out_printf(out, STYLE_PLAIN, "%s%s ", wait->timeout == TIMEOUT_SET ? " with a timeout" : "",
		   verb + first_word);
	if (wait->kind != WAIT_JOIN || !wait->owner_tid)
		print_wait_object(out, wait);
	if (wait->kind != WAIT_JOIN && (wait->owner_tid || wait->owner_has_exited))
		out_text(out, STYLE_PLAIN,
			 wait->kind == WAIT_TYPE_INIT || wait->kind == WAIT_FINALIZERS
				 ? ", run by "
				 : ", held by ");
	if (wait->owner_tid)
		print_tid(out, stacks, wait->owner_tid, names_owner);
	else if (wait->owner_has_exited && wait->kind != WAIT_JOIN)
		out_text(out, STYLE_WARNING, "a thread that has exited");
}

void wait_print(struct out *out, const struct stacks *stacks, const struct thread_wait *wait,
		size_t count)
{
	print_wait(out, stacks, wait, count, true);
}

void fault_print(struct out *out, const struct fault *fault)
{
	char name[SIGNAL_NAME_SIZE];
	if (!fault->signal) {
		out_text(out, STYLE_ERROR, "did not handle an exception");
		return;
	}
	out_printf(out, STYLE_ERROR, "crashed with %s", fault_signal_name(fault, name));
	if (fault->has_address)
		out_printf(out, STYLE_ERROR, " at address 0x%" PRIx64, fault->address);
}

// Ends the line. Further lines of the message are marked, so that none can pass for one of ours.
static void print_message(struct out *out, const char *message, int indent)
{
	for (int line = 1;; line++) {
		size_t len = strcspn(message, "\n");
		out_line(out, STYLE_PLAIN, "%.*s", (int)(len - (len && message[len - 1] == '\r')),
			 message);
		if (!message[len] || !message[len + 1])
			return;
		message += len + 1;
		out_printf(out, STYLE_DIM, "%*s  | ", indent, "");
		if (line == MESSAGE_LINES_MAX)
			message = "(--json has the rest)";
	}
}

static void frames_of_exception(const struct exception *exception, struct stack_frames *out)
{
	for (size_t i = 0; i < exception->frame_count; i++) {
		const struct thrown_frame *f = &exception->frames[i];
		vec_push(out, (struct stack_frame){.address = f->address,
						   .kind = KIND_JIT,
						   .name = f->name,
						   .module = f->module,
						   .file = f->file,
						   .line = f->line});
	}
}

void exception_print(struct out *out, const struct exception *exception, const char *prefix,
		     int indent)
{
	out_printf(out, STYLE_PLAIN, "%*s%s", indent, "", prefix);
	out_text(out, STYLE_ERROR, exception->type ? exception->type : "?");
	out_text(out, STYLE_PLAIN, exception->message ? ": " : "");
	print_message(out, exception->message ? exception->message : "", indent);
	struct stack_frames frames = {0};
	frames_of_exception(exception, &frames);
	frames_print(out, &frames, FRAMES_BRIEF, indent + 2);
	vec_deinit(&frames);
	size_t count = 0, number = 0;
	for (const struct exception *inner = exception->inner; inner; inner = inner->next)
		count++;
	for (const struct exception *inner = exception->inner; inner; inner = inner->next) {
		char label[64] = "Inner: ";
		if (count > 1)
			snprintf(label, sizeof(label), "Inner %zu of %zu: ", ++number, count);
		exception_print(out, inner, label, indent + 2);
	}
	if (exception->lacks_inner)
		out_line(out, STYLE_WARNING, "%*sFurther inner exceptions are left out.", indent,
			 "");
}

// " in Shop.Pay(int) at Shop.cs:12", if it has called from code of the program's own.
static void print_own_place(struct out *out, const struct thread_stack *stack)
{
	const struct stack_frame *frame = stack_own_frame(stack);
	if (!frame)
		return;
	out_text(out, STYLE_PLAIN, " in ");
	frame_print_place(out, frame);
}

// False if none repeats.
static bool print_repeats(struct out *out, const struct stack_frames *frames, const char *heading)
{
	struct frame_tally tally = {0};
	vec_each (frame, frames)
		frame_tally_add(&tally, frame);
	frame_tally_sort(&tally);
	bool repeats = tally.len && tally.items[0].count >= RECURSION_MIN;
	if (repeats) {
		out_line(out, STYLE_PLAIN, ". %s", heading);
		frame_tally_print(out, &tally, RECURSION_MIN, 2);
	}
	frame_tally_deinit(&tally);
	return repeats;
}

// A runtime that makes an exception of it has unwound the stack, and has kept only some frames.
static void print_overflow(struct out *out, const struct thread_stack *stack)
{
	struct stack_frames thrown = {0};
	if (stack->facts.exception)
		frames_of_exception(stack->facts.exception, &thrown);
	out_text(out, STYLE_ERROR, "overflowed its stack");
	if (!print_repeats(out, &stack->frames, "These frames repeat:") &&
	    !print_repeats(
		    out, &thrown,
		    "Among the innermost frames, which the runtime has kept, these repeat:")) {
		print_own_place(out, stack);
		out_line(out, STYLE_PLAIN, ".");
	}
	vec_deinit(&thrown);
}

static void print_crash(struct out *out, const struct stacks *stacks,
			const struct thread_stack *stack)
{
	const struct thread_facts *facts = &stack->facts;
	enum crash_cause cause = crash_cause_of(stack);
	out_text(out, STYLE_ERROR, "Crash: ");
	thread_print_id(out, STYLE_PLAIN, stack);
	out_text(out, STYLE_PLAIN, " ");
	if (cause == CRASH_STACK_OVERFLOW) {
		print_overflow(out, stack);
		return;
	}
	if (cause == CRASH_FAIL_FAST) {
		out_text(out, STYLE_ERROR, "ended the process on purpose");
		print_own_place(out, stack);
		out_text(out, STYLE_PLAIN, *facts->fatal_message ? ": " : ".");
		print_message(out, facts->fatal_message, 0);
	} else if (facts->wait.kind) {
		char name[SIGNAL_NAME_SIZE];
		out_printf(out, STYLE_ERROR, "was sent %s while it waited",
			   fault_signal_name(&stacks->fault, name));
		print_own_place(out, stack);
		out_line(out, STYLE_PLAIN, ".");
	} else {
		fault_print(out, cause == CRASH_EXCEPTION ? &(struct fault){0} : &stacks->fault);
		if (cause == CRASH_SIGNAL)
			print_own_place(out, stack);
		out_line(out, STYLE_PLAIN, ".");
	}
	if (facts->exception)
		exception_print(out, facts->exception,
				cause == CRASH_EXCEPTION ? "" : "In flight: ", 2);
}

// Whether it waits, through however many others, for a thread of this deadlock.
static bool waits_behind(const struct stacks *stacks, const struct thread_stack *stack,
			 const struct thread_stack *first)
{
	for (size_t steps = 0; stack && stack != first && steps < stacks->len; steps++)
		stack = hang_blocker(stacks, stack);
	return stack == first;
}

static void print_waiter_place(struct out *out, const struct thread_stack *stack)
{
	if (!stack_own_frame(stack))
		return;
	out_printf(out, STYLE_PLAIN, "  %d waits", stack->tid);
	print_own_place(out, stack);
	out_newline(out);
}

static void print_deadlock(struct out *out, const struct stacks *stacks,
			   const struct thread_stack *first)
{
	const struct thread_stack *stack = first;
	out_text(out, STYLE_ERROR, "Deadlock: ");
	thread_print_id(out, STYLE_PLAIN, first);
	do {
		out_text(out, STYLE_PLAIN, stack == first ? " " : ", which ");
		print_wait(out, stacks, &stack->facts.wait, 1,
			   stack->facts.wait.owner_tid != first->tid);
	} while ((stack = hang_blocker(stacks, stack)) != first);
	out_line(out, STYLE_PLAIN, ".");
	do {
		print_waiter_place(out, stack);
	} while ((stack = hang_blocker(stacks, stack)) != first);
	size_t behind = 0;
	vec_each (other, stacks)
		behind += !other->is_deadlocked && waits_behind(stacks, other, first);
	if (behind)
		out_line(out, STYLE_PLAIN, "  %zu more thread%s stuck behind these.", behind,
			 behind == 1 ? " is" : "s are");
}

static void print_starvation(struct out *out, const struct stacks *stacks, struct pool_state pool)
{
	out_text(out, STYLE_ERROR, "The thread pool is starved: ");
	if (pool.blocked_on_tasks == pool.workers)
		out_line(out, STYLE_PLAIN, "all its %zu workers are blocked on tasks.",
			 pool.workers);
	else
		out_line(out, STYLE_PLAIN,
			 "none of its %zu workers is free, and %zu are blocked on tasks.",
			 pool.workers, pool.blocked_on_tasks);
	struct frame_tally tally = {0};
	vec_each (stack, stacks)
		if (stack->facts.role == ROLE_POOL_WORKER && stack->facts.wait.kind &&
		    stack_own_frame(stack))
			frame_tally_add(&tally, stack_own_frame(stack));
	frame_tally_sort(&tally);
	frame_tally_print(out, &tally, 1, 2);
	frame_tally_deinit(&tally);
}

// Follows the owners to one that waits for no other, and says what that one is doing.
static void print_chain(struct out *out, const struct stacks *stacks,
			const struct thread_stack *stack, size_t count)
{
	const struct thread_stack *first = stack, *owner;
	wait_print(out, stacks, &stack->facts.wait, count);
	for (int links = 0;
	     links < CHAIN_MAX && (owner = stacks_find(stacks, stack->facts.wait.owner_tid)) &&
	     owner != first;
	     links++) {
		stack = owner;
		out_text(out, STYLE_PLAIN, ", which ");
		if (stack->facts.wait.kind)
			wait_print(out, stacks, &stack->facts.wait, 1);
		else
			out_text(out, STYLE_PLAIN, "is");
	}
	if (stack != first && !stack->facts.wait.kind && !stack_own_frame(stack))
		out_printf(out, STYLE_PLAIN, " %s", stack->state ? stack->state : "in other code");
	if (!stack->facts.wait.owner_tid && !stack->facts.wait.owner_has_exited)
		print_own_place(out, stack);
	out_line(out, STYLE_PLAIN, ".");
}

struct held_lock {
	const struct thread_stack *waiter; // the first
	size_t waiters;
	struct frame_tally places;
};

static int compare_held_locks(const void *a, const void *b)
{
	const struct held_lock *x = a, *y = b;
	return x->waiters != y->waiters ? COMPARE(y->waiters, x->waiters)
					: COMPARE(x->waiter->tid, y->waiter->tid);
}

static void print_held_lock(struct out *out, const struct stacks *stacks, struct held_lock *lock)
{
	out_text(out, STYLE_WARNING, "Blocked: ");
	if (lock->waiters == 1)
		thread_print_id(out, STYLE_PLAIN, lock->waiter);
	else
		out_printf(out, STYLE_PLAIN, "%zu threads", lock->waiters);
	out_text(out, STYLE_PLAIN, " ");
	print_chain(out, stacks, lock->waiter, lock->waiters);
	frame_tally_sort(&lock->places);
	if (lock->waiters == 1)
		print_waiter_place(out, lock->waiter);
	else
		frame_tally_print(out, &lock->places, 1, 2);
}

static bool waits_for_held_lock(const struct stacks *stacks, const struct thread_stack *stack)
{
	const struct thread_wait *wait = &stack->facts.wait;
	const struct thread_stack *owner = stacks_find(stacks, wait->owner_tid);
	return wait->kind != WAIT_JOIN && (wait->owner_tid || wait->owner_has_exited) &&
	       !(owner && owner->is_deadlocked);
}

static bool print_held_locks(struct out *out, const struct stacks *stacks)
{
	VEC(struct held_lock) locks = {0};
	vec_each (stack, stacks) {
		const struct thread_wait *wait = &stack->facts.wait;
		if (!waits_for_held_lock(stacks, stack))
			continue;
		size_t i = 0;
		while (i < locks.len &&
		       (locks.items[i].waiter->facts.wait.object != wait->object ||
			locks.items[i].waiter->facts.wait.owner_tid != wait->owner_tid))
			i++;
		if (i == locks.len)
			vec_push(&locks, (struct held_lock){.waiter = stack});
		locks.items[i].waiters++;
		if (stack_own_frame(stack))
			frame_tally_add(&locks.items[i].places, stack_own_frame(stack));
	}
	vec_sort(&locks, compare_held_locks);
	vec_each (lock, &locks) {
		if (lock < locks.items + HELD_LOCKS_MAX)
			print_held_lock(out, stacks, lock);
		frame_tally_deinit(&lock->places);
	}
	if (locks.len > HELD_LOCKS_MAX)
		out_line(out, STYLE_PLAIN, "Threads wait for %zu more locks.",
			 locks.len - HELD_LOCKS_MAX);
	bool any = locks.len;
	vec_deinit(&locks);
	return any;
}

// With nothing else amiss, a program that hangs does so where its main thread waits.
static bool print_main_wait(struct out *out, const struct stacks *stacks)
{
	vec_each (stack, stacks) {
		if (stacks->len == 1 || stack->facts.role != ROLE_MAIN ||
		    !stack->facts.managed_id || !stack->facts.wait.kind)
			continue;
		out_text(out, STYLE_PLAIN, "No deadlock was found. The main thread ");
		print_chain(out, stacks, stack, 1);
		return true;
	}
	return false;
}

bool findings_print(struct out *out, const struct stacks *stacks)
{
	const struct thread_stack *crashed = stacks_find(stacks, stacks->crashed_tid);
	if (crashed)
		print_crash(out, stacks, crashed);
	struct wait_cycles cycles = {0};
	hang_find_cycles(stacks, true, &cycles);
	vec_each (first, &cycles)
		print_deadlock(out, stacks, *first);
	struct pool_state pool = hang_pool_state(stacks);
	if (pool.is_starved)
		print_starvation(out, stacks, pool);
	bool any = print_held_locks(out, stacks) || crashed || cycles.len || pool.is_starved;
	vec_deinit(&cycles);
	return any || print_main_wait(out, stacks);
}

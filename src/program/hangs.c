#include "program/hangs.h"

enum {
	// One blocked worker starves nothing, since the pool starts more at once.
	STARVED_WORKERS_MIN = 2,
	// A starved pool adds workers, and the newest may be on its way to block.
	BLOCKED_PER_RUNNING_MIN = 4,
};

struct thread_stack *hang_blocker(const struct stacks *stacks, const struct thread_stack *stack)
{
	const struct thread_wait *wait = &stack->facts.wait;
	return wait->timeout == TIMEOUT_NONE ? stacks_find(stacks, wait->owner_tid) : NULL;
}

static bool is_deadlock(const struct stacks *stacks, const struct thread_stack *first)
{
	const struct thread_stack *stack = first;
	while (stack->is_deadlocked && (stack = hang_blocker(stacks, stack)) != first)
		;
	return stack->is_deadlocked;
}

static struct thread_stack *lowest_of_cycle(const struct stacks *stacks, struct thread_stack *first)
{
	struct thread_stack *lowest = first;
	for (struct thread_stack *s = first; (s = hang_blocker(stacks, s)) != first;)
		if (s->tid < lowest->tid)
			lowest = s;
	return lowest;
}

void hang_find_cycles(const struct stacks *stacks, bool only_deadlocks, struct wait_cycles *out)
{
	struct map walks = {0}; // by thread: where the walk began that first came to it
	vec_each (start, stacks) {
		struct thread_stack *stack = start;
		union map_value *walk = NULL;
		for (bool is_new; stack; stack = hang_blocker(stacks, stack)) {
			walk = map_insert(&walks, (uintptr_t)stack, &is_new);
			if (!is_new)
				break;
			walk->pointer = start;
		}
		if (stack && walk->pointer == start &&
		    (!only_deadlocks || is_deadlock(stacks, stack)))
			vec_push(out, lowest_of_cycle(stacks, stack));
	}
	map_deinit(&walks);
}

struct pool_state hang_pool_state(const struct stacks *stacks)
{
	struct pool_state pool = {0};
	bool has_idle = false;
	uint64_t minimum = 0;
	vec_each (stack, stacks) {
		enum wait_kind kind = stack->facts.wait.kind;
		if (stack->facts.role != ROLE_POOL_WORKER)
			continue;
		has_idle |= kind == WAIT_IDLE;
		minimum = MAX(minimum, stack->facts.pool_minimum);
		pool.workers++;
		pool.blocked += kind != WAIT_NONE && kind != WAIT_IDLE && kind != WAIT_GC;
		pool.blocked_on_tasks += kind == WAIT_TASK;
	}
	pool.is_starved = !has_idle && pool.workers >= minimum &&
			  pool.blocked_on_tasks >= STARVED_WORKERS_MIN &&
			  pool.blocked >= (pool.workers - pool.blocked) * BLOCKED_PER_RUNNING_MIN;
	return pool;
}

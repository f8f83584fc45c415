// Stacks in JSON.
#include "base/clock.h"
#include "output/stacks.h"
#include "output/variables.h"
#include "program/hangs.h"

// Rounded up, so that 0 means no pause at all.
static int64_t whole_microseconds(uint64_t ns)
{
	return (int64_t)((ns + NS_PER_US - 1) / NS_PER_US);
}

static void put_frame(struct json *json, const struct stack_frame *frame, bool with_variables)
{
	json_begin_object(json, NULL);
	json_put_address(json, "address", frame->address);
	json_put_address(json, "sp", frame->sp);
	json_put_int_if(json, "frame_size", frame->size || frame->inlined, (int64_t)frame->size);
	json_put_string(json, "kind", code_kind_name(frame->kind));
	json_put_string(json, "via", frame_via_name(frame->via));
	json_put_address_or_null(json, "lmf", frame->transition);
	json_put_string(json, "name", frame->name);
	json_put_int_if(json, "offset", !frame->inlined && (frame->name || frame->module),
			(int64_t)frame->offset);
	json_put_string(json, "module", frame->module);
	json_put_string(json, "file", frame->file);
	json_put_int_if(json, "line", frame->line != 0, frame->line);
	json_put_bool(json, "inlined", frame->inlined);
	json_put_string(json, "found_by", frame_origin_name(frame->origin));
	if (with_variables)
		variables_put(json, frame->variables);
	json_end(json);
}

static void put_exception(struct json *json, const char *key, const struct exception *exception)
{
	if (!exception) {
		json_put_null(json, key);
		return;
	}
	json_begin_object(json, key);
	json_put_string(json, "type", exception->type);
	json_put_string(json, "message", exception->message);
	json_begin_array(json, "frames");
	for (size_t i = 0; i < exception->frame_count; i++) {
		const struct thrown_frame *frame = &exception->frames[i];
		json_begin_object(json, NULL);
		json_put_string(json, "name", frame->name);
		json_put_string(json, "module", frame->module);
		json_put_string(json, "file", frame->file);
		json_put_int_if(json, "line", frame->line != 0, frame->line);
		json_end(json);
	}
	json_end(json);
	put_exception(json, "inner", exception->inner);
	json_begin_array(json, "further_inner");
	for (const struct exception *e = exception->inner; e && e->next; e = e->next)
		put_exception(json, NULL, e->next);
	json_end(json);
	json_put_bool(json, "complete", !exception->lacks_inner);
	json_end(json);
}

static void put_wait(struct json *json, const struct thread_wait *wait)
{
	if (!wait->kind) {
		json_put_null(json, "waits_for");
		return;
	}
	json_begin_object(json, "waits_for");
	json_put_string(json, "kind", wait_kind_name(wait->kind));
	json_put_address_or_null(json, "object", wait->object);
	json_put_string(json, "type", wait->type);
	json_put_int_if(json, "owner_tid", wait->owner_tid, wait->owner_tid);
	json_put_bool(json, "owner_exited", wait->owner_has_exited);
	if (wait->timeout)
		json_put_bool(json, "timed", wait->timeout == TIMEOUT_SET);
	else
		json_put_null(json, "timed");
	json_end(json);
}

static void put_facts(struct json *json, const struct thread_facts *facts)
{
	json_put_int_if(json, "managed_id", facts->managed_id, (int64_t)facts->managed_id);
	json_put_string(json, "managed_name", facts->managed_name);
	json_put_string(json, "role", thread_role_name(facts->role));
	put_wait(json, &facts->wait);
	put_exception(json, "exception", facts->exception);
	json_put_string(json, "fatal_message", facts->fatal_message);
}

void stacks_put_threads(struct json *json, const struct stacks *stacks, pid_t pid)
{
	vec_each (stack, stacks) {
		json_begin_object(json, NULL);
		if (pid)
			json_put_int(json, "pid", pid);
		json_put_int(json, "tid", stack->tid);
		json_put_string(json, "name", stack->name);
		put_facts(json, &stack->facts);
		json_put_string(json, "state", stack->state);
		json_put_string(json, "syscall", stack->syscall);
		json_put_bool(json, "complete", stack->complete);
		json_put_string(json, "stop_reason", stack->stop_reason);
		json_put_int(json, "pause_us", whole_microseconds(stack->pause_ns));
		json_begin_array(json, "frames");
		vec_each (frame, &stack->frames)
			put_frame(json, frame, stacks->with_variables);
		json_end(json);
		json_end(json);
	}
}

void stacks_summarise(struct stacks_summary *summary, const struct stacks *stacks)
{
	summary->longest_pause_ns = MAX(summary->longest_pause_ns, stacks->longest_pause_ns);
	summary->is_starved |= hang_pool_state(stacks).is_starved;
	if (!summary->crashed_tid) {
		summary->crashed_tid = stacks->crashed_tid;
		summary->fault = stacks->fault;
		summary->cause = crash_cause_of(stacks_find(stacks, stacks->crashed_tid));
	}
	struct wait_cycles cycles = {0};
	hang_find_cycles(stacks, true, &cycles);
	vec_each (first, &cycles) {
		const struct thread_stack *stack = *first;
		do {
			vec_push(&summary->deadlocks, stack->tid);
		} while ((stack = hang_blocker(stacks, stack)) != *first);
		vec_push(&summary->deadlocks, 0);
	}
	vec_deinit(&cycles);
}

static void put_deadlocks(struct json *json, const struct stacks_summary *summary)
{
	json_begin_array(json, "deadlocks");
	vec_each (tid, &summary->deadlocks) {
		if (tid == summary->deadlocks.items || !tid[-1])
			json_begin_array(json, NULL);
		if (*tid)
			json_put_int(json, NULL, *tid);
		else
			json_end(json);
	}
	json_end(json);
}

void stacks_put_summary(struct json *json, const struct stacks_summary *summary)
{
	put_deadlocks(json, summary);
	json_put_bool(json, "pool_starved", summary->is_starved);
	json_put_int(json, "longest_pause_us", whole_microseconds(summary->longest_pause_ns));
	if (!summary->crashed_tid) {
		json_put_null(json, "crash");
		return;
	}
	char name[SIGNAL_NAME_SIZE];
	json_begin_object(json, "crash");
	json_put_int(json, "tid", summary->crashed_tid);
	json_put_string(json, "cause", crash_cause_name(summary->cause));
	if (summary->fault.signal > 0) {
		json_put_int(json, "signal", summary->fault.signal);
		json_put_string(json, "signal_name", fault_signal_name(&summary->fault, name));
	} else {
		json_put_null(json, "signal");
		json_put_null(json, "signal_name");
	}
	if (fault_is_of_windows(&summary->fault)) {
		json_put_address(json, "windows_code", (uint32_t)summary->fault.signal);
		json_put_string(json, "windows_name", fault_signal_name(&summary->fault, name));
	} else {
		json_put_null(json, "windows_code");
		json_put_null(json, "windows_name");
	}
	if (summary->fault.has_address)
		json_put_address(json, "fault_address", summary->fault.address);
	else
		json_put_null(json, "fault_address");
	json_end(json);
}

void stacks_summary_deinit(struct stacks_summary *summary)
{
	vec_deinit(&summary->deadlocks);
}

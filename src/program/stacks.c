#include "program/stacks.h"

#include <fnmatch.h>

#include "program/categories.h"
#include "program/frame_variables.h"
#include "program/source.h"

const char *frame_origin_name(enum frame_origin origin)
{
	static const char *const names[ORIGIN_COUNT] = {
		[ORIGIN_REGISTERS] = "registers",
		[ORIGIN_UNWIND_DATA] = "unwind-data",
		[ORIGIN_SIGNAL] = "signal",
		[ORIGIN_TRANSITION] = "transition",
		[ORIGIN_FRAME_POINTER] = "frame-pointer",
		[ORIGIN_STACK_TOP] = "stack-top",
		[ORIGIN_EPILOGUE] = "epilogue",
		[ORIGIN_LINK_REGISTER] = "link-register",
	};
	return names[origin];
}

const char *frame_via_name(enum frame_via via)
{
	return via == VIA_ICALL ? "icall" : via == VIA_PINVOKE ? "pinvoke" : NULL;
}

static bool has_name(const char *name, const char *glob)
{
	return name && (strcmp(name, glob) == 0 || fnmatch(glob, name, 0) == 0);
}

// A source gives the thread that is asked for, and at least those that it waits for.
static void set_others_aside(struct stacks *stacks, pid_t tid)
{
	size_t kept = 0;
	vec_each (stack, stacks) {
		if (tid ? stack->tid == tid
			: has_name(stack->facts.managed_name, stacks->only_name) ||
				    has_name(stack->name, stacks->only_name))
			stacks->items[kept++] = *stack;
		else
			vec_push(&stacks->awaited, *stack);
	}
	stacks->len = kept;
}

static void finish_exceptions(struct program *program, struct exception *exception)
{
	for (; exception; exception = exception->next) {
		if (exception->message && program->withheld.data)
			exception->message = WITHHELD_STRING;
		for (size_t i = 0; i < exception->frame_count; i++) {
			struct thrown_frame *frame = &exception->frames[i];
			frame->is_own = program_is_own_code(
				program,
				(struct code_label){frame->name, frame->module, KIND_JIT, NULL});
		}
		finish_exceptions(program, exception->inner);
	}
}

static bool is_system_library(const char *module)
{
	// On Windows a program may bring the C library with it.
	return fnmatch("@(ld-*|*vdso*|lib@(c|m|dl|rt|pthread|gcc_s|stdc++|c++|c++abi|unwind)[-.]*|"
		       "@(ucrtbase|vcruntime|msvc[pr])*.dll)",
		       module, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

// Native code that has no names and that no managed code called is taken for a runtime's launcher.
static bool is_own_frame(struct program *program, const struct stack_frame *frame)
{
	if (frame->kind != KIND_NATIVE)
		return program_is_own_code(program, label_of_frame(frame));
	if (!frame->module || frame->is_system || is_system_library(frame->module))
		return false;
	vec_each (runtime, &program->info.runtimes) {
		const struct runtime_stack_ops *ops = (*runtime)->ops->stack;
		if (ops && ops->libraries &&
		    ((!frame->name && !frame->via) ||
		     fnmatch(ops->libraries, frame->module, FNM_EXTMATCH) == 0))
			return false;
	}
	return true;
}

static void finish_thread(struct program *program, struct thread_stack *stack, bool with_values)
{
	vec_each (frame, &stack->frames) {
		frame->variables = with_values ? frame->variables : NULL;
		if (!frame->method) // a wild jump may have led into a string
			frame->name = withheld_text(program, frame->name);
		frame->is_own = is_own_frame(program, frame);
	}
	finish_exceptions(program, stack->facts.exception);
	if (stack->facts.fatal_message && program->withheld.data)
		stack->facts.fatal_message = WITHHELD_STRING;
}

struct error *program_stacks(struct program *program, pid_t only_tid, struct stacks *out)
{
	TRY(program->source->stacks(program, only_tid, out));
	bool with_values =
		out->with_variables && !program->withheld.data && !program->withheld.is_done;
	vec_each (stack, out)
		finish_thread(program, stack, with_values);
	if (out->with_variables && !with_values)
		stacks_list_variables(program, out,
				      "Values are data, which a file keeps only with --with-data.");
	if (only_tid || out->only_name)
		set_others_aside(out, only_tid);
	if (out->only_name && out->len == 0)
		return error_hint(error_new(ERR_NO_MATCH, "%s has no thread named '%s'",
					    program->info.title, out->only_name),
				  "Leave out --thread to see them all.");
	if (only_tid && out->len == 0)
		return error_hint(error_new(ERR_NO_MATCH, "%s has no thread %d",
					    program->info.title, only_tid),
				  "Leave out --thread to see them all.");
	vec_each (stack, out)
		program->info.diagnostics->partial |= !stack->complete;
	return NULL;
}

struct thread_stack *stacks_find(const struct stacks *stacks, pid_t tid)
{
	if (!tid)
		return NULL;
	vec_each (stack, stacks)
		if (stack->tid == tid)
			return stack;
	vec_each (stack, &stacks->awaited)
		if (stack->tid == tid)
			return stack;
	return NULL;
}

const struct stack_frame *stack_own_frame(const struct thread_stack *stack)
{
	vec_each (frame, &stack->frames)
		if (frame->is_own)
			return frame;
	return NULL;
}

static const char *library_call_of(const struct thread_stack *stack)
{
	enum wait_kind kind = stack->facts.wait.kind;
	if (kind && kind != WAIT_IO && kind != WAIT_OTHER) // the wait says more
		return NULL;
	const struct stack_frame *frame = stack_own_frame(stack);
	while (frame && frame > stack->frames.items) {
		frame--;
		if (frame->kind != KIND_WRAPPER && frame->kind != KIND_STUB)
			return frame->kind == KIND_RUNTIME ? NULL : frame->name;
	}
	return NULL;
}

// An exception that came through none of them keeps the frames that it has.
static void keep_own_thrown_frames(struct exception *exception)
{
	for (; exception; exception = exception->next) {
		size_t kept = 0;
		for (size_t i = 0; i < exception->frame_count; i++)
			if (exception->frames[i].is_own)
				exception->frames[kept++] = exception->frames[i];
		exception->frame_count = kept ? kept : exception->frame_count;
		keep_own_thrown_frames(exception->inner);
	}
}

void stacks_keep_own_frames(struct stacks *stacks)
{
	stacks->has_only_own_frames = true;
	vec_each (stack, stacks) {
		size_t kept = 0;
		stack->library_call = library_call_of(stack);
		vec_each (frame, &stack->frames)
			if (frame->is_own)
				stack->frames.items[kept++] = *frame;
		stack->frames.len = kept;
		keep_own_thrown_frames(stack->facts.exception);
	}
}

void stacks_deinit(struct stacks *stacks)
{
	vec_each (stack, stacks)
		vec_deinit(&stack->frames);
	vec_each (stack, &stacks->awaited)
		vec_deinit(&stack->frames);
	vec_deinit(&stacks->awaited);
	vec_deinit(stacks);
	arena_deinit(&stacks->texts);
	*stacks = (struct stacks){0};
}

enum crash_cause crash_cause_of(const struct thread_stack *crashed)
{
	if (!crashed)
		return CRASH_SIGNAL;
	if (crashed->facts.overflowed_stack)
		return CRASH_STACK_OVERFLOW;
	if (crashed->facts.fatal_message)
		return CRASH_FAIL_FAST;
	return crashed->facts.is_unhandled ? CRASH_EXCEPTION : CRASH_SIGNAL;
}

const char *crash_cause_name(enum crash_cause cause)
{
	static const char *const names[] = {
		[CRASH_SIGNAL] = "signal",
		[CRASH_EXCEPTION] = "exception",
		[CRASH_FAIL_FAST] = "fail-fast",
		[CRASH_STACK_OVERFLOW] = "stack-overflow",
	};
	return names[cause];
}

uint64_t frame_place(const struct stack_frame *frame)
{
	uint64_t name = frame->name ? hash_bytes(frame->name, strlen(frame->name)) : 0;
	return name ^ hash_number(frame->name && frame->line ? frame->line : frame->address);
}

void frame_tally_add(struct frame_tally *tally, const struct stack_frame *frame)
{
	bool is_new;
	union map_value *index = map_insert(&tally->by_place, frame_place(frame), &is_new);
	if (is_new) {
		index->number = tally->len;
		vec_push(tally, (struct frame_count){frame, 0, index->number});
	}
	tally->items[index->number].count++;
}

static int compare_counts(const void *a, const void *b)
{
	const struct frame_count *x = a, *y = b;
	return x->count != y->count ? COMPARE(y->count, x->count) : COMPARE(x->order, y->order);
}

void frame_tally_sort(struct frame_tally *tally)
{
	vec_sort(tally, compare_counts);
}

void frame_tally_deinit(struct frame_tally *tally)
{
	vec_deinit(tally);
	map_deinit(&tally->by_place);
}

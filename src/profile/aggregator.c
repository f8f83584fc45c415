#include "profile/aggregator.h"

#include <fcntl.h>

#include "base/clock.h"
#include "native/unwind.h"
#include "program/categories.h"
#include "program/process/live.h"
#include "target/procfs.h"

// Past these, new threads are counted as one, and a new stack keeps only its innermost frame.
enum { THREADS_MAX = 10000, STACKS_MAX = 1000000 };

// `method` is the code that the sample is to be counted in; it may be NULL.
static struct sample_frame sample_frame_of(const struct stack_frame *frame,
					   const struct program_method *method)
{
	return (struct sample_frame){
		.address = frame->address,
		.method = method ? method->id : SAMPLE_NO_METHOD,
		.offset = method ? (uint32_t)(frame->address - method->code.address) : 0,
		.kind = frame->kind,
		.name = frame->name,
		.module = frame->module,
		.inlined = frame->inlined,
	};
}

// What is known of a thread besides its samples.
struct thread_watch {
	uint64_t read_ns;
	long sleeps; // the kernel's count when it was last read; 0 before that
	long pauses; // since then
};

static void count_wakeups(struct aggregator *aggregator, struct sample_thread *thread,
			  struct thread_watch *watch)
{
	enum { SLEEPS_PER_PAUSE = 2 }; // the stop, and the wait that it goes back to
	struct strbuf status = {0};
	if (!procfs_read(AT_FDCWD, &status, "/proc/%d/task/%d/status",
			 aggregator->live->base.info.pid, thread->tid)) {
		long sleeps = procfs_number(strbuf_text(&status), "voluntary_ctxt_switches");
		long own = sleeps - watch->sleeps - SLEEPS_PER_PAUSE * watch->pauses;
		thread->wakeups += watch->sleeps && own > 0 ? (uint64_t)own : 0;
		watch->sleeps = sleeps;
		watch->pauses = 0;
	}
	strbuf_deinit(&status);
}

static uint32_t thread_index(struct aggregator *aggregator, const struct unwound_stack *unwound)
{
	struct samples *samples = &aggregator->live->base.samples;
	pid_t tid = unwound->tid;
	if (samples->threads.len >= THREADS_MAX && !map_find(&aggregator->threads, (uint64_t)tid))
		return samples_add_thread(samples, (struct sample_thread){.name = "other threads"});
	union map_value *slot = map_insert(&aggregator->threads, (uint64_t)tid, NULL);
	if (!slot->pointer)
		slot->pointer = arena_new(&aggregator->arena, struct thread_watch);
	struct thread_watch *watch = slot->pointer;
	watch->pauses += unwound->paused;
	if (unwound->time_ns <= watch->read_ns + NS_PER_SECOND)
		return samples_add_thread(samples, (struct sample_thread){.tid = tid});

	watch->read_ns = unwound->time_ns;
	struct strbuf name = {0};
	procfs_read(AT_FDCWD, &name, "/proc/%d/task/%d/comm", aggregator->live->base.info.pid, tid);
	strbuf_truncate(&name, name.len ? name.len - 1 : 0); // its newline
	uint32_t index =
		samples_add_thread(samples, (struct sample_thread){.tid = tid, .name = name.data});
	strbuf_deinit(&name);
	if (samples->wall)
		count_wakeups(aggregator, &samples->threads.items[index], watch);
	return index;
}

// Unwind data has an entry for each function, even where there are no symbols.
static uint64_t function_in_module(struct live_program *live, uint64_t pc)
{
	struct cfi_program entry;
	pc = target_original_address(live->env.target, pc);
	const struct module *module = target_module_at(live->env.target, pc);
	return module && native_cfi_at(live->env.native, pc, &entry) ? entry.start - module->bias
								     : 0;
}

static struct sample_frame describe(struct live_program *live, struct stack_frame *frame,
				    bool called_by_managed, uint64_t time_ns)
{
	live_name_frame(live, frame);
	if (called_by_managed)
		live_name_runtime_entry(live, frame);
	if (frame->kind != KIND_NATIVE && frame->kind != KIND_RUNTIME)
		return sample_frame_of(frame,
				       frame->kind == KIND_INTERPRETED ? NULL : frame->method);
	uint64_t pc = frame->address - frame->after_call;
	struct program_method *function = program_function_at(&live->base, pc);
	if (function) // its library may be unloaded
		live_method_then(live, function, time_ns);
	struct sample_frame described = sample_frame_of(frame, function);
	if (!frame->name)
		described.function = function_in_module(live, pc);
	return described;
}

static uint32_t frame_index(struct aggregator *aggregator, const struct unwound_stack *unwound,
			    struct stack_frame *frame)
{
	struct live_program *live = aggregator->live;
	bool called_by_managed =
		!frame->method && frame != vec_last(unwound->frames) && frame[1].method;
	const uint64_t key[] = {frame->address,
				frame->kind == KIND_INTERPRETED ? (uintptr_t)frame->expansion->name
				: frame->method			? frame->method->id
								: UINT64_MAX,
				(uint64_t)frame->kind << 2 | (uint64_t)called_by_managed << 1 |
					frame->after_call};
	// A stub's address may pass to another method's stub, so stubs are named every time.
	bool is_lasting =
		frame->method || frame->kind == KIND_NATIVE || frame->kind == KIND_RUNTIME;
	const struct bytemap_entry *known = bytemap_find(&aggregator->frames, key, sizeof(key));
	if (known)
		return (uint32_t)known->value.number;
	uint32_t index = samples_add_frame(
		&live->base.samples, describe(live, frame, called_by_managed, unwound->time_ns));
	if (is_lasting)
		bytemap_insert(&aggregator->frames, key, sizeof(key), NULL)->value.number = index;
	return index;
}

// False if other code may have been there at the time.
static bool confirm(struct live_program *live, struct stack_frame *frame, uint64_t time_ns)
{
	if (!frame->method)
		return true;
	frame->method = live_method_then(live, frame->method, time_ns);
	return frame->method;
}

// A real signal returns through the C library, and may be any. Only the frame that a runtime has
// forged for a fault leads straight into that runtime.
static enum certainty has_faulted(const struct stack_frame *caller)
{
	// A stub may be entered without a call, as at a safepoint.
	if (caller[-1].method && caller[-1].kind == KIND_STUB)
		return ANSWER_NO;
	if (caller->origin != ORIGIN_SIGNAL)
		return ANSWER_UNKNOWN;
	return caller[-1].kind == KIND_RUNTIME ? ANSWER_YES : ANSWER_NO;
}

// Learns of the code that may be shown: the innermost from its second sample on, and that which is
// to blame.
static void learn_code(struct aggregator *aggregator, const struct stack_frames *frames)
{
	struct program *program = &aggregator->live->base;
	struct call_sites *sites = &aggregator->call_sites;
	const uint32_t *stack = aggregator->stack.items;
	uint32_t leaf = program->samples.frames.items[stack[0]].method;
	if (samples_in(&program->samples, leaf))
		call_sites_learn(sites, program, leaf);
	bool has_culprit = false;
	for (size_t i = 1; i < aggregator->stack.len; i++) {
		const struct stack_frame *frame = &frames->items[i];
		call_sites_describe(sites, program, &stack[i - 1], has_faulted(frame));
		if (has_culprit || !frame->method || frame->kind == KIND_INTERPRETED ||
		    !program_is_own_code(program, label_of_frame(frame)))
			continue;
		has_culprit = true;
		call_sites_learn(sites, program, frame->method->id);
	}
}

void aggregator_add(struct aggregator *aggregator, const struct unwound_stack *unwound)
{
	struct samples *samples = &aggregator->live->base.samples;
	aggregator->stack.len = 0;
	vec_each (frame, unwound->frames) {
		if (confirm(aggregator->live, frame, unwound->time_ns)) {
			vec_push(&aggregator->stack, frame_index(aggregator, unwound, frame));
			continue;
		}
		struct sample_frame unknown = {.address = frame->address,
					       .method = SAMPLE_NO_METHOD,
					       .kind = KIND_UNKNOWN};
		vec_push(&aggregator->stack, samples_add_frame(samples, unknown));
		// It may have been stepped by the wrong rules, unless they led to the thread's
		// start.
		if (!unwound->complete)
			break;
	}
	if (!aggregator->stack.len)
		return;
	learn_code(aggregator, unwound->frames);
	bool has_room = samples->stacks.len < STACKS_MAX;
	if (!has_room)
		diagnostics_partial(aggregator->live->base.info.diagnostics,
				    "after %d different stacks, only innermost frames were counted",
				    STACKS_MAX);
	samples_add_stack(samples, (struct sample_stack){
					   .thread = thread_index(aggregator, unwound),
					   .depth = has_room ? (uint32_t)aggregator->stack.len : 1,
					   .frames = aggregator->stack.items,
					   .complete = unwound->complete && has_room,
					   .waiting = unwound->waiting,
					   .in_kernel = unwound->in_kernel,
					   .count = unwound->count,
				   });
}

void aggregator_finish(struct aggregator *aggregator)
{
	// A runtime's library is native code like any other until the runtime has started.
	struct live_program *live = aggregator->live;
	vec_each (frame, &aggregator->live->base.samples.frames) {
		const struct module *module = target_module_at(live->env.target, frame->address);
		if (frame->kind == KIND_NATIVE && module)
			frame->kind = live_kind_of_module(live, module);
	}
	vec_each (thread, &live->base.samples.threads) {
		const union map_value *watch =
			map_find(&aggregator->threads, (uint64_t)thread->tid);
		if (watch && live->base.samples.wall)
			count_wakeups(aggregator, thread, watch->pointer);
	}
	live_add_inlined_frames(live);
}

void aggregator_deinit(struct aggregator *aggregator)
{
	bytemap_deinit(&aggregator->frames);
	map_deinit(&aggregator->threads);
	arena_deinit(&aggregator->arena);
	call_sites_deinit(&aggregator->call_sites);
	vec_deinit(&aggregator->stack);
}

static uint32_t add_frame(struct samples *samples, const struct stack_frame *frame)
{
	return samples_add_frame(samples, sample_frame_of(frame, frame->method));
}

void samples_of_stacks(const struct stacks *stacks, struct samples *out)
{
	VEC(uint32_t) frames = {0};
	out->wall = true;
	vec_each (thread, stacks) {
		frames.len = 0;
		vec_each (frame, &thread->frames)
			vec_push(&frames, add_frame(out, frame));
		if (!frames.len)
			continue;
		struct sample_thread named = {.tid = thread->tid, .name = thread->name};
		samples_add_stack(out, (struct sample_stack){
					       .thread = samples_add_thread(out, named),
					       .depth = (uint32_t)frames.len,
					       .frames = frames.items,
					       .complete = thread->complete,
					       .count = 1,
				       });
	}
	vec_deinit(&frames);
}

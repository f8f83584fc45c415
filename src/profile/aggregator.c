#include "profile/aggregator.h"

#include <fcntl.h>

#include "base/clock.h"
#include "listing/listing.h"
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

static uint32_t thread_index(struct aggregator *aggregator, pid_t tid, uint64_t time_ns)
{
	struct samples *samples = &aggregator->live->base.samples;
	if (samples->threads.len >= THREADS_MAX &&
	    !map_find(&aggregator->thread_named, (uint64_t)tid))
		return samples_add_thread(samples, (struct sample_thread){0, "other threads"});
	struct strbuf name = {0};
	union map_value *named = map_insert(&aggregator->thread_named, (uint64_t)tid, NULL);
	if (time_ns > named->number + NS_PER_SECOND) {
		named->number = time_ns;
		procfs_read(AT_FDCWD, &name, "/proc/%d/task/%d/comm",
			    aggregator->live->base.info.pid, tid);
		strbuf_truncate(&name, name.len ? name.len - 1 : 0); // its newline
	}
	uint32_t index = samples_add_thread(samples, (struct sample_thread){tid, name.data});
	strbuf_deinit(&name);
	return index;
}

static struct sample_frame describe(struct live_program *live, struct stack_frame *frame,
				    uint64_t time_ns)
{
	live_name_frame(live, frame);
	struct program_method *method = frame->method;
	if (frame->kind == KIND_NATIVE || frame->kind == KIND_RUNTIME) {
		method = program_function_at(&live->base, frame->address - frame->after_call);
		if (method && !frame->after_call)
			live_method_then(live, method, time_ns);
	}
	return sample_frame_of(frame, method);
}

static uint32_t frame_index(struct aggregator *aggregator, struct stack_frame *frame,
			    uint64_t time_ns)
{
	struct samples *samples = &aggregator->live->base.samples;
	// A stub's address may pass to another method's stub, so stubs are named every time.
	if (!frame->method && frame->kind != KIND_NATIVE && frame->kind != KIND_RUNTIME)
		return samples_add_frame(samples, describe(aggregator->live, frame, time_ns));
	const uint64_t key[] = {frame->address, frame->method ? frame->method->id : UINT64_MAX,
				(uint64_t)frame->kind << 1 | frame->after_call};
	bool is_new;
	struct bytemap_entry *known =
		bytemap_insert(&aggregator->frames, key, sizeof(key), &is_new);
	if (is_new)
		known->value.number =
			samples_add_frame(samples, describe(aggregator->live, frame, time_ns));
	return (uint32_t)known->value.number;
}

// False if other code may have been there at the time.
static bool confirm(struct live_program *live, struct stack_frame *frame, uint64_t time_ns)
{
	if (!frame->method)
		return true;
	frame->method = live_method_then(live, frame->method, time_ns);
	return frame->method;
}

// Builds a method's listing at its second sample, so that the program caches the names that the
// code refers to. They could not be read after the target's exit.
static void learn_references(struct program *program, uint32_t leaf)
{
	uint32_t id = program->samples.frames.items[leaf].method;
	if (id == SAMPLE_NO_METHOD || samples_in(&program->samples, id) != 1)
		return;
	struct listing listing = {0};
	error_destroy(listing_build(&listing, program, program_method_by_id(program, id),
				    &(struct listing_options){0}));
	listing_deinit(&listing);
}

void aggregator_add(struct aggregator *aggregator, const struct unwound_stack *unwound)
{
	struct samples *samples = &aggregator->live->base.samples;
	aggregator->stack.len = 0;
	vec_each (frame, unwound->frames) {
		if (confirm(aggregator->live, frame, unwound->time_ns)) {
			vec_push(&aggregator->stack,
				 frame_index(aggregator, frame, unwound->time_ns));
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
	learn_references(&aggregator->live->base, aggregator->stack.items[0]);
	bool has_room = samples->stacks.len < STACKS_MAX;
	if (!has_room)
		diagnostics_partial(aggregator->live->base.info.diagnostics,
				    "after %d different stacks, only innermost frames were counted",
				    STACKS_MAX);
	samples_add_stack(
		samples, (struct sample_stack){
				 .thread = thread_index(aggregator, unwound->tid, unwound->time_ns),
				 .depth = has_room ? (uint32_t)aggregator->stack.len : 1,
				 .frames = aggregator->stack.items,
				 .complete = unwound->complete && has_room,
				 .waiting = unwound->waiting,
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
	live_add_inlined_frames(live);
}

void aggregator_deinit(struct aggregator *aggregator)
{
	bytemap_deinit(&aggregator->frames);
	map_deinit(&aggregator->thread_named);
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
		struct sample_thread named = {thread->tid, thread->name ? thread->name : ""};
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

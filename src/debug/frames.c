#include "debug/frames.h"

#include "program/unwind/unwinder.h"
#include "runtime/debug.h"
#include "target/threads.h"

enum { FRAME_SIZE_USUAL = 1 << 10 };

static struct odd_frame odd_frame_of(const struct stack_frame *frame,
				     const struct frame_state *caller)
{
	struct odd_frame odd = {.pc = frame->address,
				.sp = frame->sp,
				.function = frame->method ? frame->method->code.address : 0,
				.caller = caller->registers};
	if (frame->kind == KIND_INTERPRETED) {
		odd.name = frame->expansion->name;
		odd.file = frame->expansion->file;
		odd.line = frame->expansion->line;
	}
	// gdb takes each caller's pc for a return address, and looks up the byte before it.
	odd.caller.value[REGISTER_PC] += !caller->after_call;
	return odd;
}

static bool was_hijacked(struct target *target, const struct stack_frame *caller)
{
	uint64_t address = 0;
	unsigned size = arch_call_push(target_arch(target));
	return size && caller->after_call &&
	       target_read(target, caller->sp - size, &address, size) && address != caller->address;
}

static bool is_odd(struct target *target, const struct stack_frame *frame)
{
	// No rules that are made from code alone say how to step a stub, or where an interpreter
	// was called from.
	if (frame->kind == KIND_INTERPRETED || frame[1].kind == KIND_INTERPRETED ||
	    (frame->method && frame->kind == KIND_STUB))
		return true;
	switch (frame[1].origin) {
	case ORIGIN_UNWIND_DATA:
		return !frame[1].after_call || (frame->method && was_hijacked(target, &frame[1]));
	case ORIGIN_SIGNAL: // gdb knows the kernel's frames
		return frame->kind == KIND_RUNTIME;
	default:
		return true;
	}
}

static pid_t inner_tid_of(struct target *target, pid_t tid)
{
	if (target_inner_pid(target) == target_pid(target))
		return tid;
	struct threads threads = {0};
	vec_push(&threads, (struct thread){.tid = tid});
	target_identify_threads(target, &threads);
	pid_t inner = threads.items[0].capture.inner_tid;
	threads_deinit(&threads);
	return inner ? inner : tid;
}

// A runtime mends a return address only in a copy.
static struct stack_copy copy_stack(struct target *target, uint64_t sp, size_t limit)
{
	const struct mapping *mapping = target_mapping_at(target, sp);
	size_t size = mapping ? MIN(mapping->end - sp, limit) : 0;
	uint8_t *data = xmalloc(size + 1);
	return (struct stack_copy){sp, data, target_read_some(target, sp, data, size)};
}

void frames_walk_thread(struct symbols *symbols, pid_t tid, const struct registers *registers,
			struct odd_frames *out)
{
	struct live_program *live = symbols->live;
	struct target *target = live_target(live);
	struct capture capture = {
		.arch = target_arch(target),
		.tid = tid,
		.inner_tid = inner_tid_of(target, tid),
		.registers = *registers,
		.stacks = {copy_stack(target, registers->value[REGISTER_SP], STACK_COPY_USUAL)},
		.still = target};
	struct anchors *anchors = xcalloc(live->runtimes.len + 1, sizeof(*anchors));
	for (size_t i = 0; i < live->runtimes.len; i++) {
		struct runtime *rt = live->runtimes.items[i]->rt;
		if (rt->ops->stack && rt->ops->stack->read_anchors)
			rt->ops->stack->read_anchors(rt, &capture, &anchors[i]);
	}
	struct stack_frames frames = {0};
	struct frame_states states = {0};
	struct arena expansions = {0};
	struct unwinder unwinder = {
		live, &capture, anchors, &frames, .expansions = &expansions, .states = &states};
	unwinder_run(&unwinder);
	bool was_moved = false; // gdb has been given this frame's pc plus one
	for (size_t i = 0; i < frames.len; i++) {
		const struct stack_frame *frame = &frames.items[i];
		if (frame->method)
			symbols_add_method(symbols, frame->method, false);
		else if (frame->kind == KIND_STUB || frame->kind == KIND_UNKNOWN)
			symbols_add_stub(symbols, frame->address - frame->after_call);
		if (i + 1 == frames.len || (!was_moved && !is_odd(target, frame)))
			continue;
		vec_push(out, odd_frame_of(frame, &states.items[i + 1]));
		vec_last(out)->pc += was_moved;
		was_moved = !frame[1].after_call;
	}
	arena_deinit(&expansions);
	vec_deinit(&states);
	vec_deinit(&frames);
	free(anchors);
	free(capture.stacks[0].data);
}

bool frames_lack_rules(struct symbols *symbols, uint64_t pc, bool after_call)
{
	struct program_method *method =
		program_method_at(live_program(symbols->live), pc - after_call);
	if (!method)
		return !module_is_native(target_module_at(live_target(symbols->live), pc));
	const struct runtime_ops *ops = method->runtime->ops;
	if (runtime_debug_of(ops)->informs_debuggers)
		return false;
	return !ops->stack || method->code.kind == KIND_STUB ||
	       !symbols_can_unwind(symbols, method);
}

// The unwinder goes as far as its copy of the stack, so that is kept small.
bool frames_step(struct live_program *live, const struct registers *registers,
		 struct odd_frame *ret)
{
	struct target *target = live_target(live);
	struct stack_frames frames = {0};
	struct frame_states states = {0};
	for (size_t size = FRAME_SIZE_USUAL; frames.len < 2 && size <= STACK_COPY_USUAL;
	     size *= 16) {
		struct capture capture = {
			.arch = target_arch(target),
			.registers = *registers,
			.stacks = {copy_stack(target, registers->value[REGISTER_SP], size)}};
		states.len = 0;
		unwinder_run(
			&(struct unwinder){live, &capture, .frames = &frames, .states = &states});
		free(capture.stacks[0].data);
	}
	bool found = frames.len >= 2;
	if (found)
		*ret = odd_frame_of(&frames.items[0], &states.items[1]);
	vec_deinit(&states);
	vec_deinit(&frames);
	return found;
}

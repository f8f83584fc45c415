// Steps a frame by simulating its code up to a return: for libraries with neither unwind data nor
// frame pointers, such as musl.
#include "arch/stack_effect.h"
#include "arch/windows.h"
#include "program/unwind/unwinder.h"

enum { INSTRUCTIONS_MAX = 2048, FRAME_SIZE_MAX = 1 << 20 };

// A place on a way through the code, and the stack as it would be there.
struct path {
	uint64_t pc;
	struct stack_machine machine;
};

struct search {
	struct target *target;
	uint64_t frame_sp;
	VEC(struct path) open;
	VEC(uint64_t) seen_targets;
	size_t instructions;
};

static void open_branch(struct search *search, uint64_t pc, const struct path *path)
{
	vec_each (target, &search->seen_targets)
		if (*target == pc)
			return;
	vec_push(&search->seen_targets, pc);
	vec_push(&search->open, (struct path){pc, path->machine});
}

// The ABI aligns the stack pointer at each call. That exposes a path that ran on past a call that
// never returns, and so took the next function's return.
static bool may_return_with(const struct search *search, uint64_t sp)
{
	const struct arch *arch = target_arch(search->target);
	return (sp + arch_call_push(arch)) % arch->frames->stack_alignment == 0 &&
	       sp - search->frame_sp < FRAME_SIZE_MAX;
}

static bool runs_to_return(struct search *search, struct path *path)
{
	struct stack_effect effect;
	while (search->instructions++ < INSTRUCTIONS_MAX &&
	       target_stack_effect(search->target, path->pc, &effect) && effect.flow != FLOW_TRAP) {
		stack_machine_run(&path->machine, &effect);
		struct held sp = held_in(&path->machine.held, REGISTER_SP);
		if (sp.kind != HELD_NUMBER)
			return false;
		if (effect.flow == FLOW_RETURN)
			return may_return_with(search, (uint64_t)sp.value);
		if (effect.has_target && effect.flow != FLOW_CALL)
			open_branch(search, effect.target, path);
		if (effect.flow == FLOW_JUMP)
			return false;
		path->pc += effect.length;
	}
	return false;
}

bool unwind_by_epilogue(struct unwinder *unwinder, const struct frame_state *frame,
			struct frame_state *caller)
{
	struct capture *capture = unwinder->capture;
	struct search search = {.target = unwinder->live->env.target, .frame_sp = frame_sp(frame)};
	if (target_is_windows(search.target) && capture->arch->windows->callees_pop_arguments)
		return false;
	struct path path = {.pc = frame_pc(frame)};
	stack_machine_init_at_frame(&path.machine, capture->arch, frame, REGISTERS_OF_FRAME,
				    capture_view(capture));
	// Such code may use the frame pointer for anything, so its value is only passed on.
	held_set(&path.machine.held, REGISTER_FP, (struct held){HELD_CALLERS, REGISTER_FP});
	bool found = runs_to_return(&search, &path);
	while (!found && search.open.len) {
		path = search.open.items[--search.open.len];
		found = runs_to_return(&search, &path);
	}
	vec_deinit(&search.open);
	vec_deinit(&search.seen_targets);
	if (!found)
		return false;

	caller->registers = path.machine.held.registers;
	if (held_in(&path.machine.held, REGISTER_FP).kind == HELD_CALLERS) {
		registers_set(&caller->registers, REGISTER_FP, frame->registers.value[REGISTER_FP]);
		if (!registers_have(&frame->registers, REGISTER_FP))
			registers_forget(&caller->registers, REGISTER_FP);
	}
	return frame_return(capture, caller, caller) == STEP_DONE &&
	       unwind_is_plausible(unwinder, caller);
}

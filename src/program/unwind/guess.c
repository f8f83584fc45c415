// What the code itself tells about a frame, where unwind data or registers are lacking.

#include "arch/stack_effect.h"
#include "program/unwind/unwinder.h"

enum { PROLOGUE_MAX = 64, DERIVED_FUNCTION_MAX = 64 << 10 };

// A core may not say which mappings were executable, and a list of mappings may be out of date.
bool unwind_is_code(struct live_program *live, uint64_t address)
{
	return target_is_executable(live->env.target, address) ||
	       program_method_at(&live->base, address);
}

bool unwind_follows_call(struct live_program *live, uint64_t address)
{
	uint8_t code[CALL_LENGTH_MAX] = {0};
	// Code may start right at the start of its mapping.
	for (size_t skip = 0; skip < CALL_LENGTH_MAX; skip++)
		if (target_read(live->env.target, address - CALL_LENGTH_MAX + skip, code + skip,
				CALL_LENGTH_MAX - skip))
			break;
	return target_arch(live->env.target)->frames->ends_with_call(code);
}

bool unwind_is_plausible(struct unwinder *unwinder, struct frame_state *caller)
{
	caller->registers.valid &= REGISTERS_OF_FRAME;
	return unwind_is_code(unwinder->live, frame_lookup_pc(caller)) &&
	       unwind_follows_call(unwinder->live, frame_pc(caller));
}

static bool pushes_fp(const struct stack_effect *effect)
{
	for (const struct stack_op *op = effect->ops; op < effect->ops + effect->op_count; op++)
		if (op->kind == STACK_STORE && op->from == REGISTER_FP)
			return stack_effect_writes(effect, REGISTER_SP);
	return false;
}

static bool copies_sp_to_fp(const struct stack_effect *effect)
{
	const struct stack_op *op = effect->ops;
	return effect->op_count == 1 && op->kind == STACK_SET && op->to == REGISTER_FP &&
	       op->from == REGISTER_SP && op->offset == 0;
}

// What the first instructions of a function show. Both addresses are 0 if they show neither.
struct prologue {
	uint64_t setup_end; // the frame pointer has been pushed and set from here on
	uint64_t lost_from; // an unknown instruction has moved the stack pointer from here on
};

static struct prologue read_prologue(struct live_program *live, struct code_range code)
{
	struct stack_effect effect;
	bool pushed = false;
	for (uint64_t at = 0; at < MIN(code.size, PROLOGUE_MAX); at += effect.length) {
		bool is_known = target_stack_effect(live->env.target, code.start + at, &effect);
		uint64_t next = code.start + at + effect.length;
		if (!effect.length)
			break;
		if (!is_known && stack_effect_writes(&effect, REGISTER_SP))
			return (struct prologue){.lost_from = next};
		if (pushed && copies_sp_to_fp(&effect))
			return (struct prologue){.setup_end = next};
		pushed |= pushes_fp(&effect);
	}
	return (struct prologue){0};
}

// An interpreter that a JIT has generated, as Java's, pushes return addresses that follow no call.
// They are believed where they lead from known code to known code, and the chain of frames goes on.
static bool links_generated_code(struct unwinder *unwinder, const struct frame_state *frame,
				 const struct frame_state *caller, uint64_t saved_fp)
{
	struct program *program = &unwinder->live->base;
	unsigned word = unwinder->capture->arch->word_size;
	uint64_t next;
	return frame->after_call && saved_fp >= frame_sp(caller) && saved_fp % word == 0 &&
	       program_method_at(program, frame_lookup_pc(frame)) &&
	       program_method_at(program, frame_lookup_pc(caller)) &&
	       capture_word(unwinder->capture, saved_fp + word, &next) &&
	       unwind_is_code(unwinder->live, next);
}

static bool by_frame_pointer(struct unwinder *unwinder, const struct frame_state *frame,
			     struct frame_state *caller)
{
	struct capture *capture = unwinder->capture;
	unsigned word = capture->arch->word_size;
	uint64_t fp = frame->registers.value[REGISTER_FP], saved;
	if (!registers_have(&frame->registers, REGISTER_FP) || fp < frame_sp(frame) ||
	    fp % word != 0 || !capture_word(capture, fp, &saved) ||
	    frame_return_through(capture, frame, fp + word, caller) != STEP_DONE)
		return false;
	registers_set(&caller->registers, REGISTER_FP, saved);
	return unwind_is_plausible(unwinder, caller) ||
	       links_generated_code(unwinder, frame, caller, saved);
}

// Steps an interrupted function that has not yet set up its frame, or has taken it down.
static enum step step_frameless(struct unwinder *unwinder, struct code_range code,
				const struct frame_state *frame, struct frame_state *caller)
{
	struct capture *capture = unwinder->capture;
	struct stack_effect effect = {0};
	if (unwind_is_code(unwinder->live, frame_pc(frame)))
		target_stack_effect(unwinder->live->env.target, frame_pc(frame), &effect);
	if (!effect.length || effect.flow == FLOW_RETURN)
		return frame_return(capture, frame, caller);
	// The stack pointer is at the frame record.
	if (copies_sp_to_fp(&effect))
		return frame_return_through(capture, frame,
					    frame_sp(frame) + capture->arch->word_size, caller);
	struct prologue prologue = read_prologue(unwinder->live, code);
	uint64_t frame_start = MAX(prologue.setup_end, prologue.lost_from);
	if (frame_start && frame_pc(frame) >= frame_start)
		return STEP_NO_DATA;
	return frame_return(capture, frame, caller);
}

bool unwind_guess_caller(struct unwinder *unwinder, struct code_range code,
			 const struct frame_state *frame, struct frame_state *caller,
			 enum frame_origin *origin)
{
	*origin = ORIGIN_STACK_TOP;
	if (!frame->after_call && step_frameless(unwinder, code, frame, caller) == STEP_DONE &&
	    unwind_is_plausible(unwinder, caller))
		return true;
	*origin = ORIGIN_EPILOGUE;
	// Generated code need not keep the ABI, and a frame pointer is quicker to follow.
	if (!program_method_at(&unwinder->live->base, frame_lookup_pc(frame)) &&
	    target_module_at(unwinder->live->env.target, frame_lookup_pc(frame)) &&
	    !read_prologue(unwinder->live, code).setup_end &&
	    unwind_by_epilogue(unwinder, frame, caller))
		return true;
	*origin = ORIGIN_FRAME_POINTER;
	return by_frame_pointer(unwinder, frame, caller);
}

// How far the instruction lowers the stack pointer: 0 for those of an epilogue, -1 if not fixed.
static int64_t stack_growth(const struct arch *arch, const struct stack_effect *effect)
{
	if (!stack_effect_writes(effect, REGISTER_SP) || effect->flow != FLOW_NEXT)
		return 0;
	// The frame pointer needs some value, so that a stack pointer which is set from it has one.
	struct stack_machine machine;
	stack_machine_init_at_entry(&machine, arch);
	held_set(&machine.held, REGISTER_FP, (struct held){HELD_NUMBER, 0});
	stack_machine_run(&machine, effect);
	struct held sp = held_in(&machine.held, REGISTER_SP);
	if (sp.kind == HELD_STACK)
		return MAX(-sp.value, 0);
	return sp.kind == HELD_NUMBER && effect->ops[0].from == REGISTER_FP ? 0 : -1;
}

// The whole function is read: any growth outside its prologue, such as alloca(), rules it out.
bool unwind_derive_frame_pointer(struct live_program *live, struct code_range code,
				 struct frame_state *frame)
{
	struct target *target = live->env.target;
	uint64_t setup_end = read_prologue(live, code).setup_end, depth = 0;
	if (!frame->after_call || !setup_end || code.size > DERIVED_FUNCTION_MAX)
		return false;
	bool in_prologue = true;
	struct stack_effect effect;
	for (uint64_t at = setup_end; at - code.start < code.size; at += effect.length) {
		if (!target_stack_effect(target, at, &effect))
			return false;
		int64_t growth = stack_growth(target_arch(target), &effect);
		if (growth < 0 || (growth > 0 && !in_prologue))
			return false;
		depth += (uint64_t)growth;
		in_prologue &= effect.flow == FLOW_NEXT;
	}
	registers_set(&frame->registers, REGISTER_FP, frame_sp(frame) + depth);
	return true;
}

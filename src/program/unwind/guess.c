// What the code itself tells about a frame, where unwind data or registers are lacking.

#include "arch/stack_effect.h"
#include "native/unwind.h"
#include "program/unwind/unwinder.h"

enum { PROLOGUE_MAX = 64, DERIVED_FUNCTION_MAX = 64 << 10, FRAME_SIZE_MAX = 1 << 20 };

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
	caller->registers.value[REGISTER_PC] &= ~unwinder->capture->arch->frames->signature_bits;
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
	       unwind_is_code(unwinder->live,
			      next & ~unwinder->capture->arch->frames->signature_bits);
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

// Runs a function's first instructions, up to `end`, a branch, or its setting of the frame pointer.
static struct held_registers run_prologue(struct target *target, struct code_range code,
					  uint64_t end)
{
	struct stack_machine machine;
	struct stack_effect effect;
	stack_machine_init_at_entry(&machine, target_arch(target));
	for (uint64_t at = code.start;
	     at < end && at - code.start < MIN(code.size, PROLOGUE_MAX) &&
	     held_in(&machine.held, REGISTER_FP).kind == HELD_CALLERS &&
	     target_stack_effect(target, at, &effect) && effect.flow == FLOW_NEXT;
	     at += effect.length)
		stack_machine_run(&machine, &effect);
	return machine.held;
}

// Where calls push nothing, a frame record may lie anywhere in its frame. The function's prologue
// tells where, or else the unwind data of its caller, whose own record is known.
static void find_callers_sp(struct unwinder *unwinder, struct code_range code,
			    const struct frame_state *frame, struct frame_state *caller)
{
	const struct arch *arch = unwinder->capture->arch;
	struct held_registers held = run_prologue(unwinder->live->env.target, code, UINT64_MAX);
	struct held record = held_in(&held, REGISTER_FP);
	struct cfi_program program;
	struct cfi_row row;
	const struct cfi_rule *saved = &row.rules[register_to_dwarf(arch, REGISTER_FP)];
	uint64_t sp = 0;
	if (record.kind == HELD_STACK)
		sp = frame->registers.value[REGISTER_FP] - (uint64_t)record.value;
	else if (native_cfi_at(unwinder->live->env.native, frame_lookup_pc(caller), &program) &&
		 cfi_row_at(&program, frame_lookup_pc(caller), &row, NULL) &&
		 row.cfa.kind == CFI_REGISTER && saved->kind == CFI_SAVED_AT_OFFSET &&
		 register_from_dwarf(arch, row.cfa.number) == REGISTER_SP)
		sp = caller->registers.value[REGISTER_FP] - (uint64_t)saved->offset -
		     (uint64_t)row.cfa.offset;
	if (sp >= frame_sp(caller) && sp - frame_sp(caller) < FRAME_SIZE_MAX)
		registers_set(&caller->registers, REGISTER_SP, sp);
}

// An interrupted function that has set no frame pointer, and whose link register is still its own.
static bool by_link_register(struct unwinder *unwinder, struct code_range code,
			     const struct frame_state *frame, struct frame_state *caller)
{
	struct held_registers held =
		run_prologue(unwinder->live->env.target, code, frame_pc(frame));
	struct held sp = held_in(&held, REGISTER_SP);
	if (held_in(&held, REGISTER_FP).kind != HELD_CALLERS || sp.kind != HELD_STACK ||
	    frame_return(unwinder->capture, frame, caller) != STEP_DONE)
		return false;
	caller->registers.value[REGISTER_SP] -= (uint64_t)sp.value;
	// After a call of its own, the link register leads back into it.
	return unwind_is_plausible(unwinder, caller) &&
	       frame_lookup_pc(caller) - code.start >= code.size;
}

// Only the code can tell whether the return address is in the link register or in the frame.
static bool guess_with_link_register(struct unwinder *unwinder, struct code_range code,
				     const struct frame_state *frame, struct frame_state *caller,
				     enum frame_origin *origin)
{
	struct held_registers held = run_prologue(unwinder->live->env.target, code, UINT64_MAX);
	bool is_in_body = frame->after_call && held_in(&held, REGISTER_FP).kind == HELD_STACK;
	*origin = ORIGIN_EPILOGUE;
	if (!is_in_body && unwind_by_epilogue(unwinder, frame, caller))
		return true;
	*origin = ORIGIN_LINK_REGISTER;
	if (!frame->after_call && by_link_register(unwinder, code, frame, caller))
		return true;
	*origin = ORIGIN_FRAME_POINTER;
	if (!by_frame_pointer(unwinder, frame, caller))
		return false;
	find_callers_sp(unwinder, code, frame, caller);
	return true;
}

bool unwind_guess_caller(struct unwinder *unwinder, struct code_range code,
			 const struct frame_state *frame, struct frame_state *caller,
			 enum frame_origin *origin)
{
	if (unwinder->capture->arch->frames->has_link_register)
		return guess_with_link_register(unwinder, code, frame, caller, origin);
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

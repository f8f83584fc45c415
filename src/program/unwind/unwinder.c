#include "program/unwind/unwinder.h"

#include "arch/stack_effect.h"
#include "native/unwind.h"

enum {
	STACK_SWITCHES_MAX = 64, // a damaged stack could lead round in a circle through them
	ENTRY_CODE_SIZE = 64,
};

static const struct runtime_stack_ops *stack_ops_of(const struct runtime *rt)
{
	return rt ? rt->ops->stack : NULL;
}

static void read_transitions(struct unwinder *unwinder)
{
	struct transitions records = {0};
	for (size_t i = 0; unwinder->anchors && i < unwinder->live->runtimes.len; i++) {
		struct runtime *rt = unwinder->live->runtimes.items[i]->rt;
		if (!stack_ops_of(rt) || !stack_ops_of(rt)->read_transitions)
			continue;
		records.len = 0;
		stack_ops_of(rt)->read_transitions(rt, unwinder->capture, &unwinder->anchors[i],
						   &records);
		vec_each (record, &records)
			vec_push(&unwinder->transitions,
				 (struct unwinder_transition){*record, false});
	}
	vec_deinit(&records);
}

static bool leads_back(const struct transition *record)
{
	return registers_have(&record->frame.registers, REGISTER_SP);
}

// Marks the records that a frame from `sp` up to `end` accounts for, and gives the one it holds.
static uint64_t pass_transitions(struct unwinder *unwinder, uint64_t sp, uint64_t end)
{
	uint64_t held = 0;
	vec_each (transition, &unwinder->transitions) {
		const struct transition *record = &transition->record;
		transition->passed |=
			leads_back(record) && frame_sp(&record->frame) - sp < end - sp;
		if (!held && record->address - sp < end - sp)
			held = record->address;
	}
	return held;
}

// The newest record that lies beyond the frame, on its stack or on another.
static struct unwinder_transition *next_transition(struct unwinder *unwinder,
						   const struct frame_state *frame)
{
	struct target *target = unwinder->live->env.target;
	struct unwinder_transition *next = NULL;
	vec_each (transition, &unwinder->transitions) {
		uint64_t sp = frame_sp(&transition->record.frame);
		if (transition->passed)
			next = NULL;
		else if (!next && leads_back(&transition->record) &&
			 (sp > frame_sp(frame) ||
			  target_mapping_at(target, sp) !=
				  target_mapping_at(target, frame_sp(frame))))
			next = transition;
	}
	return next;
}

// A record has the sp of the prologue's end, which is inside a frame that has grown since.
static const struct transition *transition_to(struct unwinder *unwinder,
					      const struct stack_frame *frame)
{
	vec_each (transition, &unwinder->transitions)
		if (leads_back(&transition->record) &&
		    frame_sp(&transition->record.frame) - frame->sp < MAX(frame->size, 1))
			return &transition->record;
	return NULL;
}

static struct code_range range_of(struct unwinder *unwinder, const struct stack_frame *frame,
				  uint64_t pc)
{
	struct cfi_program entry;
	struct native_symbol symbol;
	if (frame->method)
		return (struct code_range){frame->method->code.address, frame->method->code.size};
	if (native_cfi_at(unwinder->live->env.native, pc, &entry))
		return (struct code_range){entry.start, entry.size};
	if (native_symbol_at(unwinder->live->env.native, pc, &symbol))
		return (struct code_range){symbol.address, symbol.size};
	return (struct code_range){0};
}

static struct program_method *method_at_capture(struct unwinder *unwinder, uint64_t pc)
{
	struct program_method *method = program_method_at(&unwinder->live->base, pc);
	for (size_t i = 0; unwinder->anchors && i < unwinder->live->runtimes.len; i++) {
		struct runtime *rt = unwinder->live->runtimes.items[i]->rt;
		if (!stack_ops_of(rt) || !stack_ops_of(rt)->may_have_changed ||
		    (method && live_runtime_of(method) != rt) ||
		    !stack_ops_of(rt)->may_have_changed(rt, pc, method ? &method->code : NULL,
							&unwinder->anchors[i]))
			continue;
		unwinder->was_overtaken = true;
		return NULL;
	}
	return method;
}

static struct stack_frame classify(struct unwinder *unwinder, const struct frame_state *state)
{
	uint64_t pc = frame_lookup_pc(state);
	struct stack_frame frame = {.address = frame_pc(state),
				    .sp = frame_sp(state),
				    .after_call = state->after_call,
				    .method = method_at_capture(unwinder, pc)};
	struct target *target = unwinder->live->env.target;
	const struct module *module =
		frame.method ? NULL : target_module_at(target, target_original_address(target, pc));
	if (frame.method)
		frame.kind = frame.method->code.kind;
	else if (module_is_native(module))
		frame.kind = live_kind_of_module(unwinder->live, module);
	return frame;
}

static enum step step_by_data(struct unwinder *unwinder, struct stack_frame *frame,
			      const struct frame_state *state, struct frame_state *caller)
{
	enum step step = STEP_NO_DATA;
	struct runtime *owner = frame->method ? live_runtime_of(frame->method) : NULL;
	if (stack_ops_of(owner))
		step = stack_ops_of(owner)->step(owner, &frame->method->code, unwinder->capture,
						 state, caller);
	bool may_be_stub = !owner && frame->kind != KIND_NATIVE;
	for (size_t i = 0; step == STEP_NO_DATA && may_be_stub && i < unwinder->live->runtimes.len;
	     i++) {
		struct runtime *rt = unwinder->live->runtimes.items[i]->rt;
		if (stack_ops_of(rt) && stack_ops_of(rt)->step_stub)
			step = stack_ops_of(rt)->step_stub(rt, unwinder->capture, state, caller);
		if (step != STEP_NO_DATA && frame->kind == KIND_UNKNOWN)
			frame->kind = KIND_STUB;
	}
	if (step == STEP_NO_DATA)
		step = native_step(unwinder->live->env.native, unwinder->capture, state, caller);
	return step;
}

// A thread that was read without a pause has no frame pointer until some frame is found to have
// saved it.
static bool find_frame_pointer(struct unwinder *unwinder, const struct stack_frame *frame,
			       struct frame_state *state)
{
	if (registers_have(&state->registers, REGISTER_FP))
		return false;
	const struct transition *record = transition_to(unwinder, frame);
	if (!record || !registers_have(&record->frame.registers, REGISTER_FP))
		return unwind_derive_frame_pointer(
			unwinder->live, range_of(unwinder, frame, frame_lookup_pc(state)), state);
	registers_set(&state->registers, REGISTER_FP, record->frame.registers.value[REGISTER_FP]);
	return true;
}

// NULL if unwind data has given a caller that can be believed; otherwise what is wrong.
static const char *check_caller(struct unwinder *unwinder, const struct stack_frame *frame,
				struct frame_state *caller)
{
	if (!caller->after_call) {
		signal_context_fault(unwinder->capture, frame->sp, &unwinder->fault);
		return NULL; // the fault may be a jump to anywhere
	}
	if (!unwind_is_code(unwinder->live, frame_lookup_pc(caller)))
		return "its return address is not in any code: the stack may be damaged";
	bool same_stack = target_mapping_at(unwinder->live->env.target, frame_sp(caller)) ==
			  target_mapping_at(unwinder->live->env.target, frame->sp);
	// vfork() and longjmp() keep their return address in a register for a while.
	if (same_stack && frame_sp(caller) < frame->sp + frame->after_call)
		return "its caller's frame would lie below it: the stack may be damaged";
	const struct runtime_stack_ops *ops =
		frame->method ? stack_ops_of(live_runtime_of(frame->method)) : NULL;
	if ((ops && ops->checks_callers) || unwind_follows_call(unwinder->live, frame_pc(caller)))
		return NULL;
	if (frame->method && program_method_at(&unwinder->live->base, frame_pc(caller)))
		return "its return address follows no call";
	// A signal handler returns to a trampoline, and runtimes forge frames for a faulting place.
	caller->after_call = false;
	return NULL;
}

// A frame on another stack is wanted from its sp on, and not just from the word that was missed.
static void note_missed_memory(struct unwinder *unwinder, const struct stack_frame *frame)
{
	uint64_t word;
	capture_word(unwinder->capture, frame->sp, &word);
	if (!unwinder->lacked_memory)
		unwinder->lacked_memory = unwinder->capture->missed;
}

static const char *describe_failure(struct unwinder *unwinder, const struct stack_frame *frame,
				    enum step step)
{
	struct runtime *rt = frame->method ? live_runtime_of(frame->method) : NULL;
	if (step == STEP_BAD_DATA && stack_ops_of(rt) && stack_ops_of(rt)->explain_failure &&
	    stack_ops_of(rt)->explain_failure(rt))
		return stack_ops_of(rt)->explain_failure(rt);
	switch (step) {
	case STEP_NO_REGISTER:
		unwinder->lacked_registers = true;
		return "it needs a register whose value is not known";
	case STEP_NO_MEMORY:
		note_missed_memory(unwinder, frame);
		return "the rest of the stack cannot be read";
	case STEP_BAD_DATA:
		return "its unwind data cannot be read";
	default:
		return "its code has no unwind data, and no frame pointer leads out of it";
	}
}

// A program's entry point often has no unwind data to say that it is the first function.
static bool is_at_entry_point(struct target *target, uint64_t pc)
{
	const struct module *module = target_module_at(target, pc);
	if (!module || !module->entry || pc - module->entry >= ENTRY_CODE_SIZE)
		return false;
	// Small functions of the C library's startup files follow it closely.
	struct stack_effect effect;
	for (uint64_t at = module->entry; at < pc && target_stack_effect(target, at, &effect);
	     at += effect.length)
		if (effect.flow == FLOW_RETURN)
			return false;
	return true;
}

// glibc has no unwind data around the system call that starts a thread. The parent has a return
// address there, and the new thread nothing.
static bool is_new_thread(struct unwinder *unwinder, const struct stack_frame *frame)
{
	static const char *const names[] = {"clone", "__clone", "clone3", "__clone3"};
	struct native_symbol symbol;
	if (frame->after_call ||
	    !native_symbol_at(unwinder->live->env.native, frame->address, &symbol))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (strcmp(symbol.name, names[i]) == 0)
			return true;
	return false;
}

// A guess must not leap over a frame that a runtime's record vouches for.
static bool recover(struct unwinder *unwinder, const struct stack_frame *frame, bool may_guess,
		    struct frame_state *state, enum frame_origin *origin)
{
	struct unwinder_transition *next = next_transition(unwinder, state);
	struct frame_state guess;
	if (may_guess)
		unwinder->capture->missed = 0;
	unwinder->lacked_registers |= !registers_have(&state->registers, REGISTER_FP);
	if (may_guess &&
	    unwind_guess_caller(unwinder, range_of(unwinder, frame, frame_lookup_pc(state)), state,
				&guess, origin) &&
	    (!next || frame_sp(&guess) < frame_sp(&next->record.frame))) {
		*state = guess;
		return true;
	}
	if (may_guess)
		note_missed_memory(unwinder, frame);
	if (!next)
		return false;
	next->passed = true;
	*state = next->record.frame;
	*origin = ORIGIN_TRANSITION;
	return true;
}

static bool mend_forged_caller(struct unwinder *unwinder, const struct stack_frame *frame,
			       struct frame_state *caller)
{
	static const struct anchors none;
	for (size_t i = 0; frame->kind == KIND_RUNTIME && i < unwinder->live->runtimes.len; i++) {
		struct runtime *rt = unwinder->live->runtimes.items[i]->rt;
		if (stack_ops_of(rt) && stack_ops_of(rt)->mend_forged_caller &&
		    stack_ops_of(rt)->mend_forged_caller(rt, unwinder->capture,
							 unwinder->anchors ? &unwinder->anchors[i]
									   : &none,
							 caller, &unwinder->fault))
			return true;
	}
	return false;
}

// Steps once more with no registers but the frame's own, which leaves those that it has pushed.
static void forget_set_aside(struct unwinder *unwinder, struct stack_frame *frame,
			     struct frame_state state, struct frame_state *caller)
{
	struct program_method *method =
		program_method_at(&unwinder->live->base, frame_lookup_pc(caller));
	struct runtime *rt = method ? live_runtime_of(method) : NULL;
	struct frame_state pushed;
	state.registers.valid &= REGISTERS_OF_FRAME;
	if (stack_ops_of(rt) && stack_ops_of(rt)->sets_registers_aside &&
	    stack_ops_of(rt)->sets_registers_aside(rt) &&
	    step_by_data(unwinder, frame, &state, &pushed) == STEP_DONE)
		caller->registers.valid &= pushed.registers.valid;
}

// Moves `state` on to the frame's caller. False at the end of the walk.
static bool advance(struct unwinder *unwinder, struct stack_frame *frame, struct frame_state *state,
		    enum frame_origin *origin)
{
	struct frame_state caller;
	enum step step = step_by_data(unwinder, frame, state, &caller);
	if (step == STEP_NO_REGISTER && find_frame_pointer(unwinder, frame, state))
		step = step_by_data(unwinder, frame, state, &caller);
	if (step == STEP_OUTERMOST ||
	    (step == STEP_NO_DATA &&
	     is_at_entry_point(unwinder->live->env.target, frame->address))) {
		unwinder->complete = true;
		return false;
	}
	if (step == STEP_DONE && mend_forged_caller(unwinder, frame, &caller)) {
		*state = caller;
		*origin = ORIGIN_SIGNAL;
		return true;
	}
	if (step == STEP_DONE && unwinder->states && frame->kind == KIND_RUNTIME &&
	    frame->after_call)
		forget_set_aside(unwinder, frame, *state, &caller);
	bool is_signal_frame = step == STEP_DONE && !caller.after_call;
	const char *problem = step == STEP_DONE ? check_caller(unwinder, frame, &caller)
						: describe_failure(unwinder, frame, step);
	if (!problem) {
		*state = caller;
		*origin = is_signal_frame ? ORIGIN_SIGNAL : ORIGIN_UNWIND_DATA;
	} else if (!recover(unwinder, frame, step == STEP_NO_DATA, state, origin)) {
		unwinder->complete = step == STEP_NO_DATA && is_new_thread(unwinder, frame);
		unwinder->stop_reason = unwinder->complete ? NULL : problem;
		unwinder->ended_for_memory = step == STEP_NO_MEMORY;
		return false;
	}
	if (!is_signal_frame && *origin != ORIGIN_TRANSITION && frame_sp(state) > frame->sp) {
		frame->size = frame_sp(state) - frame->sp;
		frame->transition = pass_transitions(unwinder, frame->sp, frame_sp(state));
	}
	return true;
}

static bool is_native(const struct stack_frame *frame)
{
	return frame->kind == KIND_NATIVE || frame->kind == KIND_RUNTIME;
}

static enum frame_via via_from(struct unwinder *unwinder, size_t index)
{
	const struct stack_frame *frames = unwinder->frames->items, *frame = &frames[index];
	struct runtime *rt = live_runtime_of(frame->method);
	size_t callee = index;
	while (callee > 0 && frames[callee - 1].kind == KIND_STUB)
		callee--;
	if (!stack_ops_of(rt) || !stack_ops_of(rt)->via || !frame->after_call || callee == 0 ||
	    frames[callee - 1].method)
		return VIA_NONE;
	struct call_out call = {
		.method = &frame->method->code,
		.callee_pc = frame->origin == ORIGIN_TRANSITION ? 0 : frames[callee - 1].address,
		.transition = transition_to(unwinder, frame),
	};
	return stack_ops_of(rt)->via(rt, &call);
}

static void assign_vias(struct unwinder *unwinder)
{
	enum frame_via via = VIA_NONE;
	for (size_t i = unwinder->frames->len; i-- > 0;) {
		struct stack_frame *frame = &unwinder->frames->items[i];
		if (is_native(frame))
			frame->via = via;
		else if (frame->method && frame->kind != KIND_STUB)
			via = via_from(unwinder, i);
	}
}

// Only now are the frame's registers and its copy of the stack at hand.
static const struct source_frame *expand(struct unwinder *unwinder,
					 const struct program_method *method,
					 const struct frame_state *state)
{
	struct runtime *rt = live_runtime_of(method);
	const struct runtime_stack_ops *ops = stack_ops_of(rt);
	return ops && ops->expand_frame ? ops->expand_frame(rt, &method->code, unwinder->capture,
							    state, unwinder->expansions)
					: NULL;
}

void unwinder_run(struct unwinder *unwinder)
{
	unwinder->frames->len = 0;
	read_transitions(unwinder);
	struct frame_state state = {unwinder->capture->registers, false};
	enum frame_origin origin = ORIGIN_REGISTERS;
	unsigned switches = 0;
	for (bool more = true; more;) {
		struct stack_frame frame = classify(unwinder, &state);
		frame.origin = origin;
		if (unwinder->expansions && frame.method)
			frame.expansion = expand(unwinder, frame.method, &state);
		if (frame.expansion && frame.expansion->is_interpreted)
			frame.kind = KIND_INTERPRETED;
		if (unwinder->states)
			vec_push(unwinder->states, state);
		more = advance(unwinder, &frame, &state, &origin);
		vec_push(unwinder->frames, frame);
		switches += frame_sp(&state) <= frame.sp;
		if (more &&
		    (unwinder->frames->len == FRAMES_MAX || switches > STACK_SWITCHES_MAX)) {
			unwinder->stop_reason = "the stack is too deep, or leads round in a circle";
			more = false;
		}
	}
	if (unwinder->anchors)
		assign_vias(unwinder);
	vec_deinit(&unwinder->transitions);
}

bool live_unwind(struct live_program *live, struct capture *capture, struct stack_frames *out)
{
	struct unwinder unwinder = {
		.live = live, .capture = capture, .frames = out, .expansions = &live->expansions};
	arena_reset(&live->expansions);
	unwinder_run(&unwinder);
	return unwinder.complete;
}

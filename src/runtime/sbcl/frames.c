// Lisp frames are a chain: each has its caller's frame pointer and then its return address, where
// its own frame pointer points. But it is the caller that makes a frame, so around a call the frame
// pointer is not that of the function which runs (enum frame_phase).
#include "arch/stack_effect.h"
#include "base/clock.h"
#include "base/sorted.h"
#include "runtime/sbcl/cpu.h"

enum { ANCHOR_NEXT_SERIAL, ANCHOR_COLLECTIONS };

static enum frame_phase phase_at(struct sbcl *sbcl, struct component *component, uint64_t offset)
{
	if (!component->phases && sbcl_component_bytes(sbcl, component))
		sbcl->cpu->find_phases(sbcl, component);
	if (!component->phases)
		return PHASE_UNKNOWN;
	size_t after = BISECT(i, component->phase_count, component->phases[i].offset <= offset);
	return after ? component->phases[after - 1].phase : PHASE_UNKNOWN;
}

// Moves the frame pointer on to the one that its frame holds.
static enum step pop_frame_pointer(struct capture *capture, struct frame_state *frame)
{
	uint64_t saved;
	if (!registers_have(&frame->registers, REGISTER_FP))
		return STEP_NO_REGISTER;
	if (!capture_word(capture, frame->registers.value[REGISTER_FP], &saved))
		return STEP_NO_MEMORY;
	registers_set(&frame->registers, REGISTER_FP, saved);
	return STEP_DONE;
}

// Lisp code keeps no other register for its caller.
static enum step leave_frame(struct capture *capture, const struct frame_state *frame,
			     struct frame_state *caller)
{
	struct frame_state left = *frame;
	left.registers.valid &= REGISTERS_OF_FRAME;
	enum step step = pop_frame_pointer(capture, &left);
	return step != STEP_DONE
		       ? step
		       : frame_return_through(capture, &left,
					      frame->registers.value[REGISTER_FP] + LISP_WORD,
					      caller);
}

// For code that has no frame yet. Its caller has made one for it, if it was called as Lisp is.
static enum step leave_entry(struct sbcl *sbcl, struct capture *capture,
			     const struct frame_state *frame, struct frame_state *caller)
{
	struct frame_state left;
	enum step step = frame_return(capture, frame, &left);
	uint64_t call = frame_lookup_pc(&left);
	struct component *component = step == STEP_DONE ? sbcl_component_at(sbcl, call) : NULL;
	if (!component || frame->after_call)
		return STEP_NO_DATA;
	*caller = left;
	return phase_at(sbcl, component, call - component->address) == PHASE_CALLING
		       ? pop_frame_pointer(capture, caller)
		       : STEP_DONE;
}

static enum step step(struct runtime *rt, const struct method *method, struct capture *capture,
		      const struct frame_state *frame, struct frame_state *caller)
{
	struct sbcl *sbcl = sbcl_of(rt);
	const struct lisp_function *function;
	struct component *component = sbcl_component_of(sbcl, method, &function);
	struct frame_state own = *frame;
	enum step done;
	if (frame->after_call && !component->is_routines)
		return leave_frame(capture, frame, caller);
	switch (phase_at(sbcl, component,
			 frame_lookup_pc(frame) - method->address + function->start)) {
	case PHASE_BODY:
		return leave_frame(capture, frame, caller);
	case PHASE_ENTRY:
		done = pop_frame_pointer(capture, &own);
		return done != STEP_DONE ? done : frame_return(capture, &own, caller);
	case PHASE_CALLING:
		done = frame->after_call ? STEP_DONE : pop_frame_pointer(capture, &own);
		return done != STEP_DONE ? done : leave_frame(capture, &own, caller);
	case PHASE_RETURNED:
		return frame_return(capture, frame, caller);
	default:
		return leave_entry(sbcl, capture, frame, caller);
	}
}

// These are written in assembly, and have a frame like Lisp's but no unwind data that is right.
static bool enters_lisp(struct sbcl *sbcl, const struct frame_state *frame)
{
	struct native_symbol symbol;
	return frame->after_call &&
	       target_module_at(sbcl->target, frame_pc(frame)) == sbcl->base.module &&
	       native_symbol_at(sbcl->base.env->native, frame_lookup_pc(frame), &symbol) &&
	       (strncmp(symbol.name, "call_into_lisp", strlen("call_into_lisp")) == 0 ||
		strcmp(symbol.name, "funcall_alien_callback") == 0);
}

// The code through which C calls Lisp is made at run time, and runs straight on to its return.
static enum step leave_callback(struct sbcl *sbcl, struct capture *capture,
				const struct frame_state *frame, struct frame_state *caller)
{
	struct stack_machine machine;
	struct stack_effect effect = {0};
	if (!registers_have(&frame->registers, REGISTER_FP))
		return STEP_NO_REGISTER;
	stack_machine_init_at_frame(&machine, capture->arch, frame, REGISTERS_OF_FRAME,
				    capture_view(capture));
	for (uint64_t pc = frame_pc(frame); effect.flow != FLOW_RETURN; pc += effect.length) {
		if (pc - frame_pc(frame) > CALLBACK_SIZE_MAX ||
		    !target_stack_effect(sbcl->target, pc, &effect) || effect.flow == FLOW_JUMP)
			return STEP_NO_DATA;
		stack_machine_run(&machine, &effect);
	}
	caller->registers = machine.held.registers;
	return held_in(&machine.held, REGISTER_SP).kind == HELD_NUMBER
		       ? frame_return(capture, caller, caller)
		       : STEP_NO_DATA;
}

static enum step step_stub(struct runtime *rt, struct capture *capture,
			   const struct frame_state *frame, struct frame_state *caller)
{
	struct sbcl *sbcl = sbcl_of(rt);
	if (sbcl_is_static(sbcl, frame_pc(frame)) &&
	    leave_entry(sbcl, capture, frame, caller) == STEP_NO_DATA)
		return leave_callback(sbcl, capture, frame, caller);
	if (!enters_lisp(sbcl, frame))
		return module_is_native(target_module_at(sbcl->target, frame_pc(frame)))
			       ? STEP_NO_DATA
			       : leave_entry(sbcl, capture, frame, caller);
	// The first thread leaves the system's stack for good when it enters Lisp.
	const struct mapping *stack =
		registers_have(&frame->registers, REGISTER_FP)
			? target_mapping_at(sbcl->target, frame->registers.value[REGISTER_FP])
			: NULL;
	if (stack && stack != target_mapping_at(sbcl->target, frame_sp(frame)))
		return STEP_OUTERMOST;
	return leave_frame(capture, frame, caller);
}

static void prepare(struct runtime *rt)
{
	uint64_t symbol = sbcl_find_symbol(sbcl_of(rt), "SB-C", "*CODE-SERIALNO*");
	sbcl_of(rt)->serial_counter =
		symbol ? untagged(symbol) + (uint64_t)SYMBOL_VALUE * LISP_WORD : 0;
}

static void read_anchors(struct runtime *rt, struct capture *capture, struct anchors *ret)
{
	struct sbcl *sbcl = sbcl_of(rt);
	(void)capture;
	ret->words[ANCHOR_NEXT_SERIAL] = target_u64(sbcl->target, sbcl->serial_counter) / 2;
	ret->words[ANCHOR_COLLECTIONS] = sbcl_collections(sbcl);
}

// Whether a collection is under way, which hides some code until it ends.
static bool give_collector_time(struct sbcl *sbcl)
{
	if (sbcl_epoch(sbcl))
		return false;
	nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
	return true;
}

// Code stays where it is while a thread is in it, but the thread may have left it since.
static bool may_have_changed(struct runtime *rt, uint64_t pc, const struct method *method,
			     const struct anchors *anchors)
{
	struct sbcl *sbcl = sbcl_of(rt);
	uint64_t next_serial = anchors->words[ANCHOR_NEXT_SERIAL];
	if (!target_is_running(sbcl->target))
		return false;
	if (!method)
		return sbcl_is_in_heap(sbcl, pc) &&
		       (sbcl_collections(sbcl) > anchors->words[ANCHOR_COLLECTIONS] ||
			give_collector_time(sbcl));
	const struct lisp_function *function;
	const struct component *component = sbcl_component_of(sbcl, method, &function);
	// Older code can have come here only by a later collection.
	return !component->is_base &&
	       ((next_serial && component->serial >= next_serial) ||
		(component->may_move &&
		 component->seen_after > anchors->words[ANCHOR_COLLECTIONS]));
}

static const struct source_frame *expand_frame(struct runtime *rt, const struct method *method,
					       struct capture *capture,
					       const struct frame_state *frame,
					       struct arena *storage)
{
	(void)capture;
	const struct lisp_function *own;
	const struct component *component = sbcl_component_of(sbcl_of(rt), method, &own);
	const struct lisp_function *function = component_function_at(
		component, frame_lookup_pc(frame) - method->address + own->start);
	struct source_frame *call = arena_new(storage, struct source_frame);
	// The error traps of a local function lie in the method of the outermost.
	call->name = function && strcmp(function->name, own->name) != 0 ? function->name : NULL;
	call->file = component->file ? component->file->path : NULL;
	return call;
}

const struct runtime_stack_ops sbcl_stack_ops = {
	.step = step,
	.step_stub = step_stub,
	.prepare = prepare,
	.read_anchors = read_anchors,
	.may_have_changed = may_have_changed,
	.expand_frame = expand_frame,
	.describe_thread = sbcl_describe_thread,
};

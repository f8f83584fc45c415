#include "target/capture.h"

#include "arch/stack_effect.h"
#include "arch/windows.h"

bool capture_read(struct capture *capture, uint64_t address, void *out, size_t len)
{
	for (size_t i = 0; i < CAPTURE_STACKS_MAX; i++) {
		const struct stack_copy *stack = &capture->stacks[i];
		uint64_t offset = address - stack->address;
		if (offset < stack->len && len <= stack->len - offset) {
			memcpy(out, stack->data + offset, len);
			return true;
		}
	}
	if (capture->still && target_read(capture->still, address, out, len))
		return true;
	capture->missed = address;
	return false;
}

void capture_narrow_registers(struct capture *capture)
{
	const struct arch_frames *frames = capture->arch->frames;
	if (capture->arch->word_size == sizeof(uint64_t))
		return;
	struct registers narrow = {0};
	for (unsigned column = 0; column < frames->dwarf_count; column++) {
		unsigned number = frames->from_dwarf[column];
		if (registers_have(&capture->registers, number))
			registers_set(&narrow, number, (uint32_t)capture->registers.value[number]);
	}
	capture->registers = narrow;
}

static size_t read_stack(void *capture, uint64_t address, void *out, size_t len)
{
	return capture_read(capture, address, out, len) ? len : 0;
}

static size_t read_code(void *target, uint64_t address, void *out, size_t len)
{
	return target_read_some(target, address, out, len);
}

struct memory_view capture_view(struct capture *capture)
{
	return (struct memory_view){read_stack, capture};
}

// Only a dump is of Windows, and its threads stand still.
static uint64_t callee_saved(const struct capture *capture)
{
	return capture->still && target_is_windows(capture->still)
		       ? capture->arch->windows->callee_saved
		       : capture->arch->frames->callee_saved;
}

static enum step return_to(const struct capture *capture, const struct frame_state *frame,
			   uint64_t pc, uint64_t sp, struct frame_state *caller)
{
	if (caller != frame)
		caller->registers = frame->registers;
	caller->after_call = true;
	caller->registers.valid &= callee_saved(capture);
	registers_set(&caller->registers, REGISTER_PC, pc);
	registers_set(&caller->registers, REGISTER_SP, sp);
	return STEP_DONE;
}

enum step frame_return_through(struct capture *capture, const struct frame_state *frame,
			       uint64_t slot, struct frame_state *caller)
{
	uint64_t pc;
	if (!capture_word(capture, slot, &pc))
		return STEP_NO_MEMORY;
	return return_to(capture, frame, pc, slot + capture->arch->word_size, caller);
}

enum step frame_return(struct capture *capture, const struct frame_state *frame,
		       struct frame_state *caller)
{
	if (!capture->arch->frames->has_link_register)
		return frame_return_through(capture, frame, frame_sp(frame), caller);
	if (!registers_have(&frame->registers, REGISTER_LINK))
		return STEP_NO_REGISTER;
	return return_to(capture, frame, frame->registers.value[REGISTER_LINK], frame_sp(frame),
			 caller);
}

enum step frame_step_runtime_function(struct target *target, uint64_t base,
				      struct runtime_function function, struct capture *capture,
				      const struct frame_state *frame, struct frame_state *caller)
{
	*caller = *frame;
	enum step step = capture->arch->frames->leave_runtime_function(
		(struct memory_view){read_code, target}, capture_view(capture), base, function,
		caller);
	if (step != STEP_INTERRUPTED)
		return step == STEP_DONE ? frame_return(capture, caller, caller) : step;
	caller->registers.valid &= callee_saved(capture) | REGISTERS_OF_FRAME;
	caller->after_call = false;
	return STEP_DONE;
}

bool target_stack_effect(struct target *target, uint64_t address, struct stack_effect *ret)
{
	uint8_t code[INSN_LENGTH_MAX];
	size_t len = target_read_some(target, address, code, sizeof(code));
	if (len)
		return target_arch(target)->frames->stack_effect((struct bytes){code, len}, address,
								 ret);
	*ret = (struct stack_effect){0};
	return false;
}

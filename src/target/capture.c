#include "target/capture.h"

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

enum step frame_return_through(struct capture *capture, const struct frame_state *frame,
			       uint64_t slot, struct frame_state *caller)
{
	uint64_t pc;
	if (!capture_u64(capture, slot, &pc))
		return STEP_NO_MEMORY;
	*caller = (struct frame_state){frame->registers, true};
	caller->registers.valid &= CPU_CALLEE_SAVED;
	registers_set(&caller->registers, CPU_RIP, pc);
	registers_set(&caller->registers, CPU_RSP, slot + sizeof(pc));
	return STEP_DONE;
}

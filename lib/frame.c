#include "frame.h"

#include "dwarf_constants.h"
#include "failure.h"

enum {
	SLOT_SIZE = 8,
	DEPTH_MAX = 1 << 30,
};

int jg_frame_init(struct jg_frame *frame, uint32_t code_size)
{
	frame->code_size = code_size;
	const struct jg_frame_state entry = {
		.base = JG_SP, .base_depth = JG_CALL_PUSH, .stack_depth = JG_CALL_PUSH};
	jg_put(&frame->states, &entry, sizeof(entry));
	return frame->states.failed ? jg_fail_memory() : 0;
}

void jg_frame_deinit(struct jg_frame *frame)
{
	jg_buffer_deinit(&frame->states);
	jg_buffer_deinit(&frame->instructions);
}

const struct jg_frame_state *jg_frame_at(const struct jg_frame *frame, uint32_t offset)
{
	const struct jg_frame_state *states = (const void *)frame->states.data;
	size_t low = 0, high = frame->states.size / sizeof(*states);
	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		if (states[middle].offset <= offset)
			low = middle;
		else
			high = middle;
	}
	return &states[low];
}

// Only the first copy of a register that calls preserve holds the caller's value.
static const char *save(struct jg_frame_state *state, uint32_t reg, int64_t depth)
{
	if (reg == state->base)
		return "stores the register that the frame is found by";
	if (!(JG_CALLEE_SAVED >> reg & 1) || state->saved_depth[reg])
		return NULL;
	if (depth <= JG_CALL_PUSH || depth > DEPTH_MAX)
		return "saves a register outside the frame";
	if (depth % SLOT_SIZE)
		return "saves a register in a slot that is not aligned to 8 bytes";
	for (uint32_t other = 0; other < JG_SAVED_COUNT; other++)
		if (state->saved_depth[other] == depth)
			return "saves a register in another's slot";
	state->saved_depth[reg] = (uint32_t)depth;
	return NULL;
}

static void restore(struct jg_frame_state *state, uint32_t reg)
{
	state->saved_depth[reg] = 0;
	if (reg == state->base)
		state->base = JG_SP;
}

static void pop(struct jg_frame_state *state, uint32_t reg)
{
	// However RSP moved under a frame pointer, it is back at that pointer's slot now.
	if (reg == state->base)
		state->stack_depth = state->saved_depth[reg];
	if (state->saved_depth[reg] == state->stack_depth)
		restore(state, reg);
	state->stack_depth -= SLOT_SIZE;
}

// Returns what is wrong with the step, or NULL.
static const char *apply(const struct jg_frame *frame, struct jitglass_step step,
			 struct jg_frame_state *state)
{
	switch (step.action) {
	case JITGLASS_ALLOCATED:
	case JITGLASS_RELEASED:
		state->stack_depth +=
			step.action == JITGLASS_ALLOCATED ? step.amount : -(int64_t)step.amount;
		return step.amount < 0 ? "has a negative amount" : NULL;
	case JITGLASS_SAME_AS:
		if (step.amount < 0 || (uint32_t)step.amount >= step.offset)
			return "does not refer to an earlier offset";
		*state = *jg_frame_at(frame, (uint32_t)step.amount);
		return NULL;
	case JITGLASS_SIGNED:
		state->is_signed = !state->is_signed;
		return JG_CAN_SIGN ? NULL : "has an unknown action";
	}
	if (step.reg >= JG_SAVED_COUNT || step.reg == JG_SP)
		return "needs a general register other than " JG_SP_NAME;
	switch (step.action) {
	case JITGLASS_PUSHED:
		state->stack_depth += SLOT_SIZE;
		return save(state, step.reg, state->stack_depth);
	case JITGLASS_POPPED:
		pop(state, step.reg);
		return NULL;
	case JITGLASS_SAVED:
		return save(state, step.reg, state->stack_depth - step.amount);
	case JITGLASS_RESTORED:
		restore(state, step.reg);
		return NULL;
	case JITGLASS_SET_FRAME_POINTER:
		if (!state->saved_depth[step.reg] || step.reg >= JG_RETURN_COLUMN)
			return "needs one of " JG_CALLEE_SAVED_NAMES ", saved by an earlier step";
		state->base = step.reg;
		state->base_depth = state->stack_depth - step.amount;
		return NULL;
	default:
		return "has an unknown action";
	}
}

static void put_advance(struct jg_buffer *out, uint32_t distance)
{
	if (distance > UINT16_MAX) {
		jg_put_u8(out, DW_CFA_advance_loc4);
		jg_put_u32(out, distance);
	} else if (distance >= DW_CFA_advance_loc) {
		jg_put_u8(out, DW_CFA_advance_loc2);
		jg_put_u16(out, distance);
	} else if (distance > 0) {
		jg_put_u8(out, DW_CFA_advance_loc | distance);
	}
}

static void put_change(struct jg_buffer *out, const struct jg_frame_state *from,
		       const struct jg_frame_state *to)
{
	put_advance(out, to->offset - from->offset);
	if (to->is_signed != from->is_signed)
		jg_put_u8(out, DW_CFA_AARCH64_negate_ra_state);
	if (to->base != from->base || to->base_depth != from->base_depth) {
		JG_PUT_BYTES(out, DW_CFA_def_cfa, jg_dwarf_register(to->base));
		jg_put_uleb(out, (uint64_t)to->base_depth);
	}
	for (uint32_t reg = 0; reg < JG_SAVED_COUNT; reg++) {
		uint32_t depth = to->saved_depth[reg];
		if (depth == from->saved_depth[reg])
			continue;
		if (jg_dwarf_register(reg) < DW_CFA_advance_loc)
			jg_put_u8(out, (depth ? DW_CFA_offset : DW_CFA_restore) |
					       jg_dwarf_register(reg));
		else
			JG_PUT_BYTES(out, depth ? DW_CFA_offset_extended : DW_CFA_restore_extended,
				     jg_dwarf_register(reg));
		if (depth)
			jg_put_uleb(out, depth / SLOT_SIZE);
	}
}

int jg_frame_step(struct jg_frame *frame, struct jitglass_step step)
{
	const struct jg_frame_state *last = jg_frame_at(frame, UINT32_MAX);
	struct jg_frame_state next = *last;
	const char *fault = step.offset < last->offset ? "comes after a step with a higher offset"
						       : apply(frame, step, &next);
	next.offset = step.offset;
	if (next.base == JG_SP)
		next.base_depth = next.stack_depth;
	if (!fault && next.base_depth < JG_CALL_PUSH)
		fault = "leaves " JG_SP_NAME " or the frame pointer above the return address";
	if (!fault && next.base_depth > DEPTH_MAX)
		fault = "makes the frame larger than 1 GiB";
	if (fault)
		return jg_fail(EINVAL, "the step at offset %u %s", step.offset, fault);
	if (step.offset < frame->code_size) // no instruction follows the last
		put_change(&frame->instructions, last, &next);
	jg_put(&frame->states, &next, sizeof(next));
	return frame->states.failed || frame->instructions.failed ? jg_fail_memory() : 0;
}

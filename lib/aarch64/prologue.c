#include "../prologue.h"

#include "../failure.h"

#ifdef __aarch64__

enum { LENGTH = 4, STEPS_MAX = 3, EPILOGUE_LENGTH_MAX = 16 };

#define BTI_C 0xd503245fu
#define PACIASP 0xd503233fu
#define AUTIASP 0xd50323bfu
#define MOV_SP_FP 0x910003bfu
#define RET 0xd65f03c0u
#define RETAA 0xd65f0bffu

// What one instruction does to the frame.
struct effect {
	uint32_t count;
	struct jitglass_step steps[STEPS_MAX];
};

static uint32_t word_at(const struct jitglass_function *function, uint32_t offset)
{
	uint32_t word;
	memcpy(&word, (const uint8_t *)function->code + offset, sizeof(word));
	return word;
}

static void add(struct effect *effect, uint32_t action, uint32_t reg, int32_t amount)
{
	effect->steps[effect->count++] = (struct jitglass_step){0, action, reg, amount};
}

static int32_t signed_field(uint32_t word, unsigned first, unsigned bits)
{
	return (int32_t)(word << (32 - first - bits)) >> (32 - bits);
}

// Of an add or a sub.
static int32_t immediate_of(uint32_t word)
{
	return (int32_t)((word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0));
}

// A store or a load of one or two X or D registers on the stack. A store may lower the stack
// pointer first, and a load may raise it afterwards.
static bool read_access(uint32_t word, bool loads, struct effect *ret)
{
	uint32_t first = word >> 26 & 1 ? JITGLASS_V0 : JITGLASS_X0;
	uint32_t form = (word & 0xffc00000) ^ (uint32_t)loads << 22;
	uint32_t moving = loads ? 0x00800000 : 0x01800000;
	bool is_pair = (form & 0xfe400000) == (first ? 0x6c000000 : 0xa8000000);
	bool moves = is_pair ? (form & 0x01800000) == moving
			     : (form & ~0x04000000u) == 0xf8000000 &&
				       (word & 0x00200c00) == (loads ? 0x400 : 0xc00);
	bool stays =
		is_pair ? (form & 0x01800000) == 0x01000000 : (form & ~0x04000000u) == 0xf9000000;
	int32_t offset = is_pair ? 8 * signed_field(word, 15, 7)
			 : moves ? signed_field(word, 12, 9)
				 : (int32_t)(8 * (word >> 10 & 0xfff));
	if ((word >> 5 & 31) != JITGLASS_SP || (!moves && !stays))
		return false;
	if (moves && !loads)
		add(ret, JITGLASS_ALLOCATED, 0, -offset);
	for (uint32_t i = 0; i <= is_pair; i++) {
		uint32_t reg = first + (word >> 10 * i & 31);
		if (reg != JITGLASS_SP) // here it is the zero register
			add(ret, loads ? JITGLASS_RESTORED : JITGLASS_SAVED, reg,
			    (moves ? 0 : offset) + 8 * (int32_t)i);
	}
	if (moves && loads)
		add(ret, JITGLASS_RELEASED, 0, offset);
	return true;
}

static bool read_building(uint32_t word, bool has_frame_pointer, struct effect *ret)
{
	*ret = (struct effect){0};
	if (word == PACIASP)
		add(ret, JITGLASS_SIGNED, 0, 0);
	else if ((word & 0xff8003ff) == 0xd10003ff) // sub sp, sp, #N
		add(ret, JITGLASS_ALLOCATED, 0, immediate_of(word));
	else if ((word & 0xff8003ff) == 0x910003fd && has_frame_pointer) // add x29, sp, #N
		add(ret, JITGLASS_SET_FRAME_POINTER, JITGLASS_FP, immediate_of(word));
	else
		return word == BTI_C || read_access(word, false, ret);
	return true;
}

static bool read_undoing(uint32_t word, const struct jg_frame_state *body, struct effect *ret)
{
	*ret = (struct effect){0};
	if (word == AUTIASP)
		add(ret, JITGLASS_SIGNED, 0, 0);
	else if ((word & 0xff8003ff) == 0x910003ff) // add sp, sp, #N
		add(ret, JITGLASS_RELEASED, 0, immediate_of(word));
	else if (word == MOV_SP_FP && body->base == JITGLASS_FP)
		add(ret, JITGLASS_RELEASED, 0, (int32_t)(body->stack_depth - body->base_depth));
	else
		return read_access(word, true, ret);
	return true;
}

static int take_steps(struct jg_frame *frame, struct effect effect, uint32_t end)
{
	int status = 0;
	for (uint32_t i = 0; i < effect.count && !status; i++) {
		effect.steps[i].offset = end;
		status = jg_frame_step(frame, effect.steps[i]);
	}
	return status;
}

// The epilogue is the longest run before the return that releases no more than the frame has.
static int follow_epilogue(const struct jitglass_function *function, uint32_t prologue_end,
			   uint32_t ret, struct jg_frame *frame)
{
	const struct jg_frame_state body = *jg_frame_at(frame, prologue_end);
	uint32_t start = ret, first = jg_frame_at(frame, UINT32_MAX)->offset;
	int64_t released = 0;
	struct effect effect;
	while (start > first && ret - start < EPILOGUE_LENGTH_MAX * LENGTH &&
	       read_undoing(word_at(function, start - LENGTH), &body, &effect)) {
		const struct jitglass_step *last =
			&effect.steps[effect.count ? effect.count - 1 : 0];
		int32_t amount = last->action == JITGLASS_RELEASED ? last->amount : 0;
		if (amount < 0 || released + amount > body.stack_depth)
			break;
		released += amount;
		start -= LENGTH;
	}
	int status = 0;
	for (uint32_t at = start; at < ret && !status; at += LENGTH) {
		read_undoing(word_at(function, at), &body, &effect);
		status = take_steps(frame, effect, at + LENGTH);
	}
	struct jitglass_step again = {ret + LENGTH, JITGLASS_SAME_AS, 0, (int32_t)prologue_end};
	return status ? status : jg_frame_step(frame, again);
}

int jg_prologue_follow(const struct jitglass_function *function, struct jg_frame *frame,
		       uint32_t *ret_end)
{
	bool has_frame_pointer = function->frame == JITGLASS_FRAME_FP;
	uint32_t end = 0;
	int status = 0;
	for (struct effect effect;
	     !status && end + LENGTH <= function->code_size &&
	     read_building(word_at(function, end), has_frame_pointer, &effect);) {
		end += LENGTH;
		status = take_steps(frame, effect, end);
	}
	const struct jg_frame_state *body = jg_frame_at(frame, end);
	if (!status && has_frame_pointer && body->base != JITGLASS_FP)
		return jg_fail(EINVAL, "JITGLASS_FRAME_FP needs code that starts by saving x29 and "
				       "setting it from sp");
	if (!status && !body->stack_depth)
		return jg_fail(EINVAL, "JITGLASS_FRAME_SP needs code that starts by lowering sp");
	for (uint32_t at = end; !status && at + LENGTH <= function->code_size; at += LENGTH)
		if (word_at(function, at) == RET || word_at(function, at) == RETAA)
			status = follow_epilogue(function, end, at, frame);
	*ret_end = end;
	return status;
}

#endif

#include "../prologue.h"

#include "../failure.h"

#ifdef __x86_64__

enum {
	PROLOGUE_STEPS_MAX = 20,
	REX_B = 0x41,
	OP_PUSH = 0x50,
	OP_POP = 0x58,
	OP_RET = 0xc3,
	OP_LEAVE = 0xc9,
	MODRM_ADD_RSP = 0xc4,
};

struct prologue {
	const uint8_t *code;
	uint32_t code_size;
	uint32_t end; // of what was read so far
	uint32_t count;
	struct jitglass_step steps[PROLOGUE_STEPS_MAX];
	uint32_t starts[PROLOGUE_STEPS_MAX]; // of each step's instruction
};

// Whether the next instruction begins with `bytes` and has `operand_size` more.
static bool comes_next(const struct prologue *prologue, const char *bytes, uint32_t operand_size)
{
	size_t size = strlen(bytes);
	return size + operand_size <= prologue->code_size - prologue->end &&
	       memcmp(prologue->code + prologue->end, bytes, size) == 0;
}

static bool take(struct prologue *prologue, uint32_t size, uint32_t action, uint32_t reg,
		 int32_t amount)
{
	if (prologue->count == PROLOGUE_STEPS_MAX)
		return false;
	prologue->starts[prologue->count] = prologue->end;
	prologue->end += size;
	prologue->steps[prologue->count++] =
		(struct jitglass_step){prologue->end, action, reg, amount};
	return true;
}

static bool take_push(struct prologue *prologue)
{
	uint32_t size = comes_next(prologue, "\x41", 1) ? 2 : 1;
	if (size > prologue->code_size - prologue->end)
		return false;
	uint8_t opcode = prologue->code[prologue->end + size - 1];
	return (opcode & ~7) == OP_PUSH &&
	       take(prologue, size, JITGLASS_PUSHED, (opcode & 7u) + (size == 2 ? 8 : 0), 0);
}

static void take_sub_rsp(struct prologue *prologue)
{
	if (comes_next(prologue, "\x48\x83\xec", 1)) {
		take(prologue, 4, JITGLASS_ALLOCATED, 0, (int8_t)prologue->code[prologue->end + 3]);
	} else if (comes_next(prologue, "\x48\x81\xec", 4)) {
		int32_t amount;
		memcpy(&amount, prologue->code + prologue->end + 3, sizeof(amount));
		take(prologue, 7, JITGLASS_ALLOCATED, 0, amount);
	}
}

static int read_prologue(struct prologue *prologue, bool has_frame_pointer)
{
	if (comes_next(prologue, "\xf3\x0f\x1e\xfa", 0)) // endbr64
		prologue->end += 4;
	if (has_frame_pointer) {
		// mov has two encodings.
		if (!comes_next(prologue, "\x55\x48\x89\xe5", 0) &&
		    !comes_next(prologue, "\x55\x48\x8b\xec", 0))
			return jg_fail(EINVAL, "JITGLASS_FRAME_RBP needs code that starts with "
					       "`push rbp; mov rbp, rsp`");
		take_push(prologue);
		take(prologue, 3, JITGLASS_SET_FRAME_POINTER, JITGLASS_RBP, 0);
	}
	while (take_push(prologue))
		continue;
	take_sub_rsp(prologue);
	if (prologue->count == 0)
		return jg_fail(EINVAL, "JITGLASS_FRAME_RSP needs code that starts with a push or "
				       "`sub rsp, N`");
	return 0;
}

// The size of the instruction that ends at `end` if it undoes step `index`, and else 0.
static uint32_t undoing_size(const struct prologue *prologue, uint32_t index, uint32_t end)
{
	const struct jitglass_step *step = &prologue->steps[index];
	uint32_t size = step->offset - prologue->starts[index];
	if (end - prologue->end < size)
		return 0;
	const uint8_t *done = prologue->code + prologue->starts[index];
	const uint8_t *undone = prologue->code + end - size;
	if (step->action == JITGLASS_ALLOCATED && memcmp(undone, done, 2) == 0 &&
	    undone[2] == MODRM_ADD_RSP && memcmp(undone + 3, done + 3, size - 3) == 0)
		return size;
	if (end == prologue->end)
		return 0;
	// A slot that only aligns the stack may be popped into any register.
	uint8_t last = prologue->code[end - 1];
	if (step->action != JITGLASS_PUSHED || ((last & ~7) != OP_POP && last != OP_LEAVE))
		return 0;
	return size == 1 || undone[0] == REX_B ? size : 0;
}

// Describes the epilogue that ends with the byte 0xc3 at `ret`, if there is one. No decoder is
// needed: where such bytes are the inside of another instruction, no thread ever stands on them.
static int follow_epilogue(const struct prologue *prologue, uint32_t undone_count, uint32_t ret,
			   struct jg_frame *frame)
{
	uint32_t ends[PROLOGUE_STEPS_MAX];
	uint32_t at = ret;
	for (uint32_t i = 0; i < undone_count; i++) {
		ends[i] = at;
		uint32_t size = undoing_size(prologue, i, at);
		if (size == 0)
			return 0;
		at -= size;
	}
	if (at < jg_frame_at(frame, UINT32_MAX)->offset)
		return 0;
	struct jitglass_step step = {.action = JITGLASS_SAME_AS};
	int status = 0;
	for (uint32_t i = undone_count; i-- > 0 && !status;) {
		step.offset = ends[i];
		step.amount = (int32_t)prologue->starts[i];
		status = jg_frame_step(frame, step);
	}
	step.offset = ret + 1;
	step.amount = (int32_t)prologue->end;
	return status ? status : jg_frame_step(frame, step);
}

int jg_prologue_follow(const struct jitglass_function *function, struct jg_frame *frame,
		       uint32_t *ret_end)
{
	struct prologue prologue = {.code = function->code, .code_size = function->code_size};
	bool has_frame_pointer = function->frame == JITGLASS_FRAME_RBP;
	int status = read_prologue(&prologue, has_frame_pointer);
	for (uint32_t i = 0; i < prologue.count && !status; i++)
		status = jg_frame_step(frame, prologue.steps[i]);

	// A frame pointer finds the frame until it is popped itself.
	uint32_t undone_count = has_frame_pointer ? 1 : prologue.count;
	for (uint32_t at = prologue.end; at < prologue.code_size && !status; at++) {
		const uint8_t *ret = memchr(prologue.code + at, OP_RET, prologue.code_size - at);
		if (!ret)
			break;
		at = (uint32_t)(ret - prologue.code);
		status = follow_epilogue(&prologue, undone_count, at, frame);
	}
	*ret_end = prologue.end;
	return status;
}

#endif

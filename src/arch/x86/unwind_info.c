// Windows x64 unwind data: an UNWIND_INFO lists what a function's prologue did, so that it can be
// undone. .NET's code has it on Linux too (inc/win64unwind.h; unwinder/amd64/unwinder.cpp).
#include "arch/x86/cache.h"
#include "arch/x86/frames.h"

enum unwind_op {
	UNWIND_PUSH,
	UNWIND_ALLOCATE_LARGE,
	UNWIND_ALLOCATE_SMALL,
	UNWIND_SET_FRAME,
	UNWIND_SAVE,
	UNWIND_SAVE_FAR,
	UNWIND_EPILOGUE, // from version 2 on: where one is
	UNWIND_SAVE_XMM = 8,
	UNWIND_SAVE_XMM_FAR,
	UNWIND_MACHINE_FRAME,
	UNWIND_SET_FRAME_LARGE, // only on Unix
};

enum {
	WORD_SIZE = 8,
	NEWEST_VERSION = 2,
	MACHINE_FRAME_SP = 3 * WORD_SIZE, // after the pc, the code segment and the flags
	FLAG_CHAINED = 4,
	HEADER_SIZE = 4,
	INFO_SIZE_MAX = HEADER_SIZE + 256 * 2 + sizeof(struct runtime_function),
	CHAIN_MAX = 32,
	EPILOGUE_MAX = 20, // instructions
	REX_W = 0x48,
};

struct unwinder {
	struct memory_view code, stack;
	struct registers *registers;
	uint64_t sp;
	enum step outcome;
};

static void restore(struct unwinder *u, unsigned number, uint64_t address)
{
	uint64_t value;
	if (u->stack.read(u->stack.source, address, &value, sizeof(value)) == sizeof(value))
		registers_set(u->registers, x86_frame_registers[number], value);
	else
		registers_forget(u->registers, x86_frame_registers[number]);
}

static void pop(struct unwinder *u, unsigned number)
{
	restore(u, number, u->sp);
	u->sp += WORD_SIZE;
}

static void set_sp_from(struct unwinder *u, unsigned number, uint64_t offset)
{
	if (registers_have(u->registers, x86_frame_registers[number]))
		u->sp = u->registers->value[x86_frame_registers[number]] + offset;
	else
		u->outcome = STEP_NO_REGISTER;
}

// What follows a code in the next slots, in bytes.
static uint64_t read_operand(struct reader *codes, unsigned op, unsigned info)
{
	switch (op) {
	case UNWIND_ALLOCATE_SMALL:
		return (info + 1) * WORD_SIZE;
	case UNWIND_ALLOCATE_LARGE:
		return info ? reader_u32(codes) : reader_u16(codes) * WORD_SIZE;
	case UNWIND_SAVE:
	case UNWIND_SAVE_XMM:
		return reader_u16(codes) * WORD_SIZE;
	case UNWIND_SAVE_FAR:
	case UNWIND_SAVE_XMM_FAR:
		return reader_u32(codes);
	case UNWIND_SET_FRAME_LARGE:
		return (uint64_t)reader_u32(codes) * 16;
	default:
		codes->failed |= op != UNWIND_PUSH && op != UNWIND_SET_FRAME &&
				 op != UNWIND_EPILOGUE && op != UNWIND_MACHINE_FRAME;
		return 0;
	}
}

// The CPU, or Windows in its manner, has saved where an exception interrupted a function.
static void leave_machine_frame(struct unwinder *u, bool has_error_code)
{
	uint64_t start = u->sp + (has_error_code ? WORD_SIZE : 0), pc;
	bool is_read = u->stack.read(u->stack.source, start, &pc, sizeof(pc)) == sizeof(pc) &&
		       u->stack.read(u->stack.source, start + MACHINE_FRAME_SP, &u->sp,
				     sizeof(u->sp)) == sizeof(u->sp);
	if (is_read)
		registers_set(u->registers, REGISTER_PC, pc);
	u->outcome = is_read ? STEP_INTERRUPTED : STEP_NO_MEMORY;
}

// Saved registers count from the stack pointer of the prologue's end. A function that allocates
// more has that in its frame register, once it has set that.
static uint64_t find_save_area(const struct unwinder *u, struct reader codes, uint8_t frame,
			       uint64_t reached)
{
	unsigned number = x86_frame_registers[frame & 0xf];
	if (!(frame & 0xf) || !registers_have(u->registers, number))
		return u->sp;
	while (reader_left(&codes)) {
		uint8_t end = reader_u8(&codes), code = reader_u8(&codes);
		read_operand(&codes, code & 0xf, code >> 4);
		if ((code & 0xf) == UNWIND_SET_FRAME_LARGE ||
		    ((code & 0xf) == UNWIND_SET_FRAME && end > reached))
			return u->sp;
	}
	return u->registers->value[number] - (frame & 0xf0);
}

// The codes list the prologue backwards, each with the offset at which its instruction ends.
static void undo_prologue(struct unwinder *u, struct reader codes, uint8_t frame, uint64_t reached)
{
	unsigned frame_register = frame & 0xf;
	uint64_t save_area = find_save_area(u, codes, frame, reached);
	while (reader_left(&codes) && u->outcome == STEP_DONE) {
		uint8_t end = reader_u8(&codes), code = reader_u8(&codes);
		unsigned op = code & 0xf, info = code >> 4;
		uint64_t operand = read_operand(&codes, op, info);
		if (codes.failed)
			u->outcome = STEP_BAD_DATA;
		else if (end > reached)
			continue;
		else if (op == UNWIND_PUSH)
			pop(u, info);
		else if (op == UNWIND_ALLOCATE_SMALL || op == UNWIND_ALLOCATE_LARGE)
			u->sp += operand;
		else if (op == UNWIND_SET_FRAME)
			set_sp_from(u, frame_register, -(uint64_t)(frame & 0xf0));
		else if (op == UNWIND_SET_FRAME_LARGE)
			set_sp_from(u, frame_register, -operand);
		else if (op == UNWIND_SAVE || op == UNWIND_SAVE_FAR)
			restore(u, info, save_area + operand);
		else if (op == UNWIND_MACHINE_FRAME)
			leave_machine_frame(u, info);
	}
}

// A part that was split off its function chains to the data of that, all of whose prologue has run.
static void apply_unwind_data(struct unwinder *u, uint64_t base, struct runtime_function function)
{
	uint64_t reached = u->registers->value[REGISTER_PC] - base - function.begin;
	for (int links = 0; links < CHAIN_MAX; links++, reached = UINT64_MAX) {
		uint8_t data[INFO_SIZE_MAX];
		uint8_t count = 0;
		u->code.read(u->code.source, base + function.unwind + 2, &count, 1);
		size_t slots = count;
		size_t size = HEADER_SIZE + (slots + 1) * 2 + sizeof(function);
		struct reader r = reader_of(
			data, u->code.read(u->code.source, base + function.unwind, data, size));
		uint8_t version_and_flags = reader_u8(&r);
		reader_take(&r, 2); // the size of the prologue, and the count of slots
		uint8_t frame = reader_u8(&r);
		struct reader codes = reader_sub(&r, slots * 2);
		if (r.failed || (version_and_flags & 7) - 1U >= NEWEST_VERSION)
			break;
		undo_prologue(u, codes, frame, reached);
		if (!(version_and_flags >> 3 & FLAG_CHAINED) || u->outcome != STEP_DONE)
			return;
		reader_take(&r, slots % 2 * 2 + 2 * sizeof(uint32_t));
		function.unwind = reader_u32(&r);
	}
	u->outcome = STEP_BAD_DATA;
}

// Inside a function a compiler jumps only to labels, or through a register with no REX.W prefix.
static bool is_tail_jump(const struct x86_insn *insn, uint64_t start, uint64_t end)
{
	uint64_t destination;
	if (insn_branch_target(&insn->common, &destination))
		return destination <= start || destination >= end;
	return insn->operands[0].kind == INSN_MEMORY || (insn->bytes[0] & 0xf8) == REX_W;
}

static bool may_be_in_epilogue(const struct x86_insn *insn)
{
	const struct insn_operand *first = &insn->operands[0], *second = &insn->operands[1];
	if (insn->mnemonic == ZYDIS_MNEMONIC_POP)
		return first->kind == INSN_REGISTER && x86_gpr_of(first->reg) != X86_NO_GPR;
	return insn->mnemonic == ZYDIS_MNEMONIC_ADD && first->reg == ZYDIS_REGISTER_RSP &&
	       second->kind == INSN_IMMEDIATE;
}

// The data describes no epilogue, so the rest of one is simulated: pops and additions to rsp, then
// a return or a tail call. Up to its first change of rsp the data still holds.
static bool finish_epilogue(const struct unwinder *u, uint64_t start, uint64_t end,
			    struct frame_state *frame)
{
	struct stack_machine machine;
	uint64_t pc = frame_pc(frame);
	for (int count = 0; count < EPILOGUE_MAX; count++) {
		uint8_t code[INSN_LENGTH_MAX];
		size_t len = u->code.read(u->code.source, pc, code, sizeof(code));
		struct x86_insn insn;
		if (!len || !x86_decode_often(code, len, pc, &insn))
			return false;
		pc += insn.length;
		if (!may_be_in_epilogue(&insn)) {
			if (count == 0)
				return insn.flow == FLOW_RETURN ||
				       (insn.flow == FLOW_JUMP && is_tail_jump(&insn, start, end));
			if ((insn.flow != FLOW_RETURN && insn.flow != FLOW_JUMP) ||
			    !registers_have(&machine.held.registers, REGISTER_SP))
				return false;
			frame->registers = machine.held.registers;
			return true;
		}
		if (count == 0)
			stack_machine_init_at_frame(&machine, &arch_x86_64, frame, UINT64_MAX,
						    u->stack);
		struct stack_effect effect;
		x86_stack_effect(&insn, &effect);
		stack_machine_run(&machine, &effect);
	}
	return false;
}

enum step x86_leave_runtime_function(struct memory_view code, struct memory_view stack,
				     uint64_t base, struct runtime_function function,
				     struct frame_state *frame)
{
	struct unwinder u = {code, stack, &frame->registers, frame_sp(frame), STEP_DONE};
	if (!frame->after_call &&
	    finish_epilogue(&u, base + function.begin, base + function.end, frame))
		return STEP_DONE;
	apply_unwind_data(&u, base, function);
	registers_set(&frame->registers, REGISTER_SP, u.sp);
	return u.outcome;
}

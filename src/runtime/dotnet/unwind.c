#include "runtime/dotnet/unwind.h"

#include "runtime/instruction.h"

enum unwind_op {
	UNWIND_PUSH,
	UNWIND_ALLOCATE_LARGE,
	UNWIND_ALLOCATE_SMALL,
	UNWIND_SET_FRAME,
	UNWIND_SAVE,
	UNWIND_SAVE_FAR,
	UNWIND_SAVE_XMM = 8,
	UNWIND_SAVE_XMM_FAR,
	UNWIND_SET_FRAME_LARGE = 11, // only on Unix
};

enum {
	FORMAT_VERSION = 1,
	FLAG_CHAINED = 4,
	HEADER_SIZE = 4,
	INFO_SIZE_MAX = HEADER_SIZE + 256 * 2 + sizeof(struct dotnet_function),
	CHAIN_MAX = 8,
	EPILOGUE_MAX = 20, // instructions
	REX_W = 0x48,
};

enum cpu_register dotnet_register(unsigned number)
{
	static const enum cpu_register in_order[X86_GPR_COUNT] = {
		CPU_RAX, CPU_RCX, CPU_RDX, CPU_RBX, CPU_RSP, CPU_RBP, CPU_RSI, CPU_RDI,
		CPU_R8,	 CPU_R9,  CPU_R10, CPU_R11, CPU_R12, CPU_R13, CPU_R14, CPU_R15,
	};
	return in_order[number];
}

struct unwinder {
	struct target *target;
	struct capture *capture;
	struct frame_state state;
	uint64_t sp;
	enum step outcome;
};

static void restore(struct unwinder *u, unsigned number, uint64_t address)
{
	uint64_t value;
	if (capture_u64(u->capture, address, &value))
		registers_set(&u->state.registers, dotnet_register(number), value);
	else
		registers_forget(&u->state.registers, dotnet_register(number));
}

static void pop(struct unwinder *u, unsigned number)
{
	restore(u, number, u->sp);
	u->sp += WORD_SIZE;
}

static void set_sp_from(struct unwinder *u, unsigned number, uint64_t offset)
{
	if (registers_have(&u->state.registers, dotnet_register(number)))
		u->sp = u->state.registers.value[dotnet_register(number)] + offset;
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
		codes->failed |= op != UNWIND_PUSH && op != UNWIND_SET_FRAME;
		return 0;
	}
}

// The codes list the prologue backwards, each with the offset at which its instruction ends.
static void undo_prologue(struct unwinder *u, struct reader codes, uint8_t frame, uint64_t reached)
{
	unsigned frame_register = frame & 0xf;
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
			restore(u, info, u->sp + operand);
	}
}

// A part that was split off its function chains to the data of that, all of whose prologue has run.
static void apply_unwind_data(struct unwinder *u, uint64_t base, struct dotnet_function function)
{
	uint64_t reached = frame_pc(&u->state) - base - function.begin;
	for (int links = 0; links < CHAIN_MAX; links++, reached = UINT64_MAX) {
		uint8_t data[INFO_SIZE_MAX];
		size_t slots = target_u8(u->target, base + function.unwind + 2);
		size_t size = HEADER_SIZE + (slots + 1) * 2 + sizeof(function);
		struct reader r = reader_of(
			data, target_read_some(u->target, base + function.unwind, data, size));
		uint8_t version_and_flags = reader_u8(&r);
		reader_take(&r, 2); // the size of the prologue, and the count of slots
		uint8_t frame = reader_u8(&r);
		struct reader codes = reader_sub(&r, slots * 2);
		if (r.failed || (version_and_flags & 7) != FORMAT_VERSION)
			break;
		undo_prologue(u, codes, frame, reached);
		if (!(version_and_flags >> 3 & FLAG_CHAINED))
			return;
		reader_take(&r, slots % 2 * 2 + 2 * sizeof(uint32_t));
		function.unwind = reader_u32(&r);
	}
	u->outcome = STEP_BAD_DATA;
}

// Inside a function the JIT jumps only to labels, or through a register with no REX.W prefix.
static bool is_tail_jump(const struct x86_insn *insn, uint64_t start, uint64_t end)
{
	uint64_t destination;
	if (x86_branch_target(insn, &destination))
		return destination <= start || destination >= end;
	return insn->operands[0].kind == X86_MEMORY || (insn->bytes[0] & 0xf8) == REX_W;
}

// The data describes no epilogue, so the rest of one is acted out: pops and additions to rsp, then
// a return or a tail call. Up to its first change of rsp the data still holds.
static bool finish_epilogue(struct unwinder *u, uint64_t start, uint64_t end)
{
	struct unwinder trial = *u;
	uint64_t pc = frame_pc(&u->state);
	for (int count = 0; count < EPILOGUE_MAX; count++) {
		struct x86_insn insn;
		if (!instruction_at(u->target, pc, &insn))
			return false;
		pc += insn.length;
		const struct x86_operand *first = &insn.operands[0], *second = &insn.operands[1];
		if (insn.mnemonic == ZYDIS_MNEMONIC_POP && first->kind == X86_REGISTER &&
		    x86_gpr_of(first->reg) != X86_NO_GPR) {
			pop(&trial, (unsigned)x86_gpr_of(first->reg));
		} else if (insn.mnemonic == ZYDIS_MNEMONIC_ADD &&
			   first->reg == ZYDIS_REGISTER_RSP && second->kind == X86_IMMEDIATE) {
			trial.sp += (uint64_t)second->value;
		} else if (insn.flow == X86_FLOW_RETURN ||
			   (insn.flow == X86_FLOW_JUMP &&
			    (count > 0 || is_tail_jump(&insn, start, end)))) {
			*u = trial;
			return true;
		} else {
			return false;
		}
	}
	return false;
}

enum step dotnet_unwind(struct target *target, uint64_t base, struct dotnet_function function,
			struct capture *capture, const struct frame_state *frame,
			struct frame_state *caller)
{
	struct unwinder u = {target, capture, *frame, frame_sp(frame), STEP_DONE};
	if (frame->after_call || !finish_epilogue(&u, base + function.begin, base + function.end))
		apply_unwind_data(&u, base, function);
	if (u.outcome != STEP_DONE)
		return u.outcome;
	return frame_return_through(capture, &u.state, u.sp, caller);
}

// What the x86-64 code itself tells about a frame, where unwind data or registers are lacking.

#include "program/unwind/unwinder.h"
#include "runtime/instruction.h"

enum {
	CALL_LENGTH_MAX = 7, // without prefixes
	PROLOGUE_MAX = 64,
	DERIVED_FUNCTION_MAX = 64 << 10,
	OPCODE_CALL = 0xe8,
	OPCODE_GROUP_5 = 0xff,
	OPCODE_RET = 0xc3,
};

// A core may not say which mappings were executable, and a list of mappings may be out of date.
bool unwind_is_code(struct live_program *live, uint64_t address)
{
	return target_is_executable(live->env.target, address) ||
	       program_method_at(&live->base, address);
}

// Of `call r/m64`, from its ModRM byte and the byte after that. 0 if it is another instruction.
static size_t indirect_call_length(uint8_t modrm, uint8_t sib)
{
	unsigned mode = modrm >> 6, base = modrm & 7;
	if ((modrm >> 3 & 7) != 2)
		return 0;
	if (mode == 3)
		return 2;
	size_t length = base == 4 ? 3 : 2;
	if (mode == 2 || (mode == 0 && (base == 4 ? sib & 7 : base) == 5))
		return length + 4;
	return length + mode;
}

bool unwind_follows_call(struct live_program *live, uint64_t address)
{
	uint8_t code[CALL_LENGTH_MAX + 1] = {0};
	const uint8_t *end = code + CALL_LENGTH_MAX;
	// Code may start right at the start of its mapping.
	for (size_t skip = 0; skip < CALL_LENGTH_MAX; skip++)
		if (target_read(live->env.target, address - CALL_LENGTH_MAX + skip, code + skip,
				CALL_LENGTH_MAX - skip))
			break;
	if (end[-5] == OPCODE_CALL)
		return true;
	for (size_t length = 2; length <= CALL_LENGTH_MAX; length++) {
		const uint8_t *call = end - length;
		if (call[0] == OPCODE_GROUP_5 && indirect_call_length(call[1], call[2]) == length)
			return true;
	}
	return false;
}

static bool is_move(const struct x86_insn *insn, ZydisRegister to, ZydisRegister from)
{
	return insn->mnemonic == ZYDIS_MNEMONIC_MOV && insn->operands[0].reg == to &&
	       insn->operands[1].reg == from;
}

static bool pushes_rbp(const struct x86_insn *insn)
{
	return insn->mnemonic == ZYDIS_MNEMONIC_PUSH && insn->operands[0].reg == ZYDIS_REGISTER_RBP;
}

// An unknown instruction will do, where only the place of certain others matters.
static bool any_instruction_at(struct live_program *live, uint64_t address, struct x86_insn *ret)
{
	ret->undecoded = X86_DECODED;
	return instruction_at(live->env.target, address, ret) || x86_is_unknown(ret);
}

// The address after `push rbp; mov rbp, rsp` near the start of the code, or 0.
static uint64_t frame_setup_end(struct live_program *live, struct code_range code)
{
	struct x86_insn insn;
	bool pushed = false;
	for (uint64_t at = 0;
	     at < MIN(code.size, PROLOGUE_MAX) && any_instruction_at(live, code.start + at, &insn);
	     at += insn.length) {
		if (pushed && is_move(&insn, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_RSP))
			return insn.address + insn.length;
		pushed |= pushes_rbp(&insn);
	}
	return 0;
}

bool unwind_returns_through(struct unwinder *unwinder, const struct frame_state *frame,
			    uint64_t slot, struct frame_state *caller)
{
	if (frame_return_through(unwinder->capture, frame, slot, caller) != STEP_DONE)
		return false;
	caller->registers.valid &= 1 << CPU_RIP | 1 << CPU_RSP | 1 << CPU_RBP;
	return unwind_is_code(unwinder->live, frame_lookup_pc(caller)) &&
	       unwind_follows_call(unwinder->live, frame_pc(caller));
}

// An interpreter that a JIT has generated, as Java's, pushes return addresses that follow no call.
// They are believed where they lead from known code to known code, and the chain of frames goes on.
static bool links_generated_code(struct unwinder *unwinder, const struct frame_state *frame,
				 const struct frame_state *caller, uint64_t saved_rbp)
{
	struct program *program = &unwinder->live->base;
	uint64_t next;
	return frame->after_call && saved_rbp >= frame_sp(caller) && saved_rbp % 8 == 0 &&
	       program_method_at(program, frame_lookup_pc(frame)) &&
	       program_method_at(program, frame_lookup_pc(caller)) &&
	       capture_u64(unwinder->capture, saved_rbp + 8, &next) &&
	       unwind_is_code(unwinder->live, next);
}

static bool by_frame_pointer(struct unwinder *unwinder, const struct frame_state *frame,
			     struct frame_state *caller)
{
	uint64_t rbp = frame->registers.value[CPU_RBP], saved;
	if (!registers_have(&frame->registers, CPU_RBP) || rbp < frame_sp(frame) || rbp % 8 != 0 ||
	    !capture_u64(unwinder->capture, rbp, &saved))
		return false;
	*caller = (struct frame_state){0};
	if (!unwind_returns_through(unwinder, frame, rbp + 8, caller) &&
	    !links_generated_code(unwinder, frame, caller, saved))
		return false;
	registers_set(&caller->registers, CPU_RBP, saved);
	return true;
}

// Where the return address is if an interrupted function has no frame at this point; else 0.
static uint64_t frameless_return_slot(struct unwinder *unwinder, struct code_range code,
				      const struct frame_state *frame)
{
	struct x86_insn insn;
	if (!unwind_is_code(unwinder->live, frame_pc(frame)) ||
	    !any_instruction_at(unwinder->live, frame_pc(frame), &insn) ||
	    insn.bytes[0] == OPCODE_RET)
		return frame_sp(frame);
	if (is_move(&insn, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_RSP))
		return frame_sp(frame) + 8;
	uint64_t setup_end = frame_setup_end(unwinder->live, code);
	return setup_end && frame_pc(frame) >= setup_end ? 0 : frame_sp(frame);
}

bool unwind_guess_caller(struct unwinder *unwinder, struct code_range code,
			 const struct frame_state *frame, struct frame_state *caller,
			 enum frame_origin *origin)
{
	uint64_t slot = frame->after_call ? 0 : frameless_return_slot(unwinder, code, frame);
	*origin = ORIGIN_STACK_TOP;
	if (slot && unwind_returns_through(unwinder, frame, slot, caller))
		return true;
	*origin = ORIGIN_EPILOGUE;
	// Generated code need not keep the ABI, and a frame pointer is quicker to follow.
	if (!program_method_at(&unwinder->live->base, frame_lookup_pc(frame)) &&
	    target_module_at(unwinder->live->env.target, frame_lookup_pc(frame)) &&
	    !frame_setup_end(unwinder->live, code) && unwind_by_epilogue(unwinder, frame, caller))
		return true;
	*origin = ORIGIN_FRAME_POINTER;
	return by_frame_pointer(unwinder, frame, caller);
}

// How far the instruction lowers rsp: 0 for calls and for those of an epilogue, -1 if not fixed.
static int64_t stack_growth(const struct x86_insn *insn)
{
	const struct x86_operand *source = &insn->operands[1];
	if (!x86_writes(insn, X86_RSP) || insn->flow != X86_FLOW_NEXT ||
	    insn->mnemonic == ZYDIS_MNEMONIC_POP || insn->mnemonic == ZYDIS_MNEMONIC_LEAVE ||
	    is_move(insn, ZYDIS_REGISTER_RSP, ZYDIS_REGISTER_RBP) ||
	    (insn->mnemonic == ZYDIS_MNEMONIC_LEA && source->base == ZYDIS_REGISTER_RBP))
		return 0;
	if (insn->mnemonic == ZYDIS_MNEMONIC_PUSH)
		return 8;
	if (source->kind == X86_IMMEDIATE && insn->mnemonic == ZYDIS_MNEMONIC_SUB)
		return MAX(source->value, 0);
	if (source->kind == X86_IMMEDIATE && insn->mnemonic == ZYDIS_MNEMONIC_ADD)
		return MAX(-source->value, 0);
	return -1;
}

// The whole function is read: any growth outside its prologue, such as alloca(), rules it out.
bool unwind_derive_frame_pointer(struct live_program *live, struct code_range code,
				 struct frame_state *frame)
{
	uint64_t setup_end = frame_setup_end(live, code), depth = 0;
	if (!frame->after_call || !setup_end || code.size > DERIVED_FUNCTION_MAX)
		return false;
	bool in_prologue = true;
	struct x86_insn insn;
	for (uint64_t at = setup_end; at - code.start < code.size; at += insn.length) {
		if (!instruction_at(live->env.target, at, &insn))
			return false;
		int64_t growth = stack_growth(&insn);
		if (growth < 0 || (growth > 0 && !in_prologue))
			return false;
		depth += (uint64_t)growth;
		in_prologue &= insn.flow == X86_FLOW_NEXT;
	}
	registers_set(&frame->registers, CPU_RBP, frame_sp(frame) + depth);
	return true;
}

// Finds a frame's size by following its code to a `ret`: for libraries with neither unwind data nor
// frame pointers, such as musl.
#include "program/unwind/unwinder.h"
#include "runtime/instruction.h"

enum { INSTRUCTIONS_MAX = 2048, FRAME_SIZE_MAX = 1 << 20, STACK_ALIGNMENT = 16 };

// A place on a way through the code, and the stack as it would be there.
struct path {
	uint64_t pc, sp;
	uint64_t rbp_slot; // where rbp was popped from, or 0
	bool rbp_changed;
};

struct search {
	struct target *target;
	uint64_t frame_sp;
	VEC(struct path) open;
	VEC(uint64_t) seen_targets;
	size_t instructions;
};

// False if the instruction moves rsp by an amount that is not in the code.
static bool apply(const struct x86_insn *insn, struct path *path)
{
	const struct x86_operand *source = &insn->operands[1];
	if (x86_writes(insn, X86_RBP)) {
		path->rbp_changed = true;
		path->rbp_slot = insn->mnemonic == ZYDIS_MNEMONIC_POP ? path->sp : 0;
	}
	if (!x86_writes(insn, X86_RSP) || insn->flow != X86_FLOW_NEXT)
		return true;
	if (insn->mnemonic == ZYDIS_MNEMONIC_PUSH)
		path->sp -= 8;
	else if (insn->mnemonic == ZYDIS_MNEMONIC_POP &&
		 insn->operands[0].reg != ZYDIS_REGISTER_RSP)
		path->sp += 8;
	else if (insn->mnemonic == ZYDIS_MNEMONIC_ADD && source->kind == X86_IMMEDIATE)
		path->sp += (uint64_t)source->value;
	else if (insn->mnemonic == ZYDIS_MNEMONIC_SUB && source->kind == X86_IMMEDIATE)
		path->sp -= (uint64_t)source->value;
	else
		return false;
	return true;
}

static void open_branch(struct search *search, const struct x86_insn *insn, struct path path)
{
	if (!x86_branch_target(insn, &path.pc))
		return;
	vec_each (target, &search->seen_targets)
		if (*target == path.pc)
			return;
	vec_push(&search->seen_targets, path.pc);
	vec_push(&search->open, path);
}

// The ABI aligns rsp at each call. That exposes a path that ran on past a call that never returns,
// and so took the next function's `ret`.
static bool is_return_slot(const struct search *search, uint64_t sp)
{
	return sp % STACK_ALIGNMENT == 8 && sp - search->frame_sp < FRAME_SIZE_MAX;
}

static bool runs_to_return(struct search *search, struct path *path)
{
	struct x86_insn insn;
	while (search->instructions++ < INSTRUCTIONS_MAX &&
	       instruction_at(search->target, path->pc, &insn) && apply(&insn, path)) {
		if (insn.flow == X86_FLOW_RETURN)
			return is_return_slot(search, path->sp);
		if (insn.flow == X86_FLOW_JUMP || insn.flow == X86_FLOW_CONDITIONAL)
			open_branch(search, &insn, *path);
		if (insn.flow == X86_FLOW_JUMP || insn.flow == X86_FLOW_TRAP)
			return false;
		path->pc += insn.length;
	}
	return false;
}

bool unwind_by_epilogue(struct unwinder *unwinder, const struct frame_state *frame,
			struct frame_state *caller)
{
	struct search search = {.target = unwinder->live->env.target, .frame_sp = frame_sp(frame)};
	struct path path = {.pc = frame_pc(frame), .sp = frame_sp(frame)};
	bool found = runs_to_return(&search, &path);
	while (!found && search.open.len) {
		path = search.open.items[--search.open.len];
		found = runs_to_return(&search, &path);
	}
	vec_deinit(&search.open);
	vec_deinit(&search.seen_targets);
	if (!found || !unwind_returns_through(unwinder, frame, path.sp, caller))
		return false;

	uint64_t rbp;
	if (path.rbp_slot >= frame_sp(frame) && capture_u64(unwinder->capture, path.rbp_slot, &rbp))
		registers_set(&caller->registers, CPU_RBP, rbp);
	else if (path.rbp_changed && !path.rbp_slot)
		caller->registers.valid &= ~(1u << CPU_RBP);
	return true;
}

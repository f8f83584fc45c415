// Finds a frame's caller by running its code ahead, on a copy of the registers, until it returns,
// jumps away or comes to a safepoint. Both ways of each branch are tried, so no flags are needed.
#include "runtime/hotspot/aarch64/cpu.h"

enum {
	WORD = 8,
	BRANCHES_MAX = 256,
	// A method's frame is whole a few instructions from anywhere, but a stub may be unrolled.
	METHOD_STEPS_MAX = 256,
	STUB_STEPS_MAX = 8192,
	ARGUMENT_BYTES_MAX = 260 * WORD,
	THROWING_PC_REGISTER = 3,
};

struct path {
	uint64_t pc;
	struct stack_machine machine;
};

struct run {
	const struct caller_search *search;
	struct frame_state *caller;
	VEC(struct path) open;
	VEC(uint64_t) seen_targets;
	size_t steps_left;
};

static unsigned caller_sp_register(const struct jvm *jvm)
{
	return jvm->major >= 20 ? CALLER_SP_REGISTER : OLD_CALLER_SP_REGISTER;
}

static bool decode_at(struct jvm *jvm, uint64_t address, struct insn *ret)
{
	uint8_t code[A64_LENGTH];
	if (!target_read(jvm->target, address, code, sizeof(code)))
		return false;
	a64_decode(code, sizeof(code), address, ret);
	return true;
}

// The interpreter stores the caller's sp in its frame just after it has set the frame pointer.
static bool completes_link(const struct jvm *jvm, const struct insn *insn)
{
	return a64_is(insn, "stp") && insn->operands[0].base == A64_X + A64_SP &&
	       insn->operands[1].kind == INSN_IMMEDIATE &&
	       insn->operands[2].reg == A64_X + caller_sp_register(jvm);
}

static bool offer(const struct run *run, const struct path *path, unsigned pc_register,
		  struct held sp)
{
	struct held pc = held_in(&path->machine.held, pc_register);
	struct held fp = held_in(&path->machine.held, REGISTER_FP);
	struct registers *registers = &run->caller->registers;
	registers->valid = 0;
	registers_set(registers, REGISTER_PC, (uint64_t)pc.value & ~aarch64_frames.signature_bits);
	registers_set(registers, REGISTER_SP, (uint64_t)sp.value);
	if (fp.kind)
		registers_set(registers, REGISTER_FP, (uint64_t)fp.value);
	return pc.kind && sp.kind && run->search->accept(run->search, run->caller);
}

static void load_record(struct path *path, uint8_t base, int64_t offset)
{
	stack_machine_run(
		&path->machine,
		&(struct stack_effect){.op_count = 2,
				       .ops = {{STACK_LOAD, REGISTER_LINK, base, offset + WORD},
					       {STACK_LOAD, REGISTER_FP, base, offset}}});
}

static bool offer_whole_frame(const struct run *run, struct path *path)
{
	int64_t size = (int64_t)run->search->blob->frame_size;
	struct held sp = held_in(&path->machine.held, REGISTER_SP);
	load_record(path, REGISTER_SP, size - 2 * WORD);
	sp.value = (int64_t)((uint64_t)sp.value + (uint64_t)size);
	return offer(run, path, REGISTER_LINK, sp);
}

static struct held given_sp(const struct run *run, const struct path *path)
{
	return held_in(&path->machine.held, A64_FRAME_X(caller_sp_register(run->search->jvm)));
}

// A jump leads to a handler with the throwing pc in x3, or else it leaves all as a call does.
static bool offer_jump(const struct run *run, const struct path *path, bool is_direct)
{
	const struct caller_search *search = run->search;
	struct held sp = held_in(&path->machine.held, REGISTER_SP), given = given_sp(run, path);
	if (!is_direct && search->throws)
		return offer(run, path, A64_FRAME_X(THROWING_PC_REGISTER), sp);
	bool is_given = search->is_given_caller_sp && given.kind &&
			(uint64_t)given.value - (uint64_t)sp.value < ARGUMENT_BYTES_MAX;
	return offer(run, path, REGISTER_LINK, is_given ? given : sp);
}

// False if the target was tried before.
static bool is_new_target(struct run *run, uint64_t target)
{
	vec_each (seen, &run->seen_targets)
		if (*seen == target)
			return false;
	vec_push(&run->seen_targets, target);
	return run->seen_targets.len <= BRANCHES_MAX;
}

// The interpreter aligns the stack pointer, which the machine does not follow by itself.
static void execute(struct path *path, const struct insn *insn)
{
	struct stack_effect effect;
	int from = a64_gpr_of(insn->operands[1].reg);
	bool aligns =
		a64_is(insn, "and") && insn->operands[0].reg == A64_X + A64_SP && from != NO_GPR;
	struct held unaligned =
		aligns ? held_in(&path->machine.held, a64_frame_registers[from]) : (struct held){0};
	aarch64_frames.stack_effect((struct bytes){insn->bytes, insn->length}, insn->address,
				    &effect);
	stack_machine_run(&path->machine, &effect);
	unaligned.value &= insn->operands[2].value;
	if (aligns)
		held_set(&path->machine.held, REGISTER_SP, unaligned);
}

// True once a caller is accepted.
static bool follow(struct run *run, struct path *path)
{
	const struct caller_search *search = run->search;
	bool is_compiled = search->blob->kind == BLOB_COMPILED;
	struct insn insn;
	for (; run->steps_left && decode_at(search->jvm, path->pc, &insn); run->steps_left--) {
		if (path->pc == search->frame_complete)
			return offer_whole_frame(run, path);
		if (search->blob->kind == BLOB_INTERPRETER && completes_link(search->jvm, &insn)) {
			load_record(path, REGISTER_FP, 0);
			return offer(run, path, REGISTER_LINK, given_sp(run, path));
		}
		path->pc += A64_LENGTH;
		uint64_t target = 0;
		bool is_inside = insn_branch_target(&insn, &target) && target >= search->start &&
				 target < search->end;
		if (insn.flow == FLOW_RETURN)
			return offer(run, path, REGISTER_LINK,
				     held_in(&path->machine.held, REGISTER_SP));
		if (insn.flow == FLOW_CALL && is_compiled &&
		    blob_has_safepoint(search->jvm, search->blob, path->pc))
			return offer_whole_frame(run, path);
		// Within a method, a jump through a register is a switch, unless it is a far one.
		if (insn.flow == FLOW_JUMP && !is_inside)
			return (target || !is_compiled ||
				insn.operands[0].reg == A64_X + SCRATCH_REGISTER) &&
			       offer_jump(run, path, target);
		if (insn.flow == FLOW_TRAP ||
		    (insn.flow == FLOW_JUMP && !is_new_target(run, target)))
			return false;
		if (insn.flow == FLOW_JUMP) {
			path->pc = target;
		} else if (insn.flow == FLOW_CONDITIONAL && is_inside &&
			   is_new_target(run, target)) {
			vec_push(&run->open, *path);
			vec_last(&run->open)->pc = target;
		}
		execute(path, &insn);
	}
	return false;
}

bool jvm_a64_find_caller(const struct caller_search *search, struct frame_state *caller)
{
	struct run run = {.search = search,
			  .caller = caller,
			  .steps_left = search->blob->kind == BLOB_COMPILED ? METHOD_STEPS_MAX
									    : STUB_STEPS_MAX};
	struct path path = {.pc = frame_pc(search->frame)};
	stack_machine_init_at_frame(&path.machine, &arch_aarch64, search->frame, UINT64_MAX,
				    capture_view(search->capture));
	bool is_found = follow(&run, &path);
	while (!is_found && run.open.len) {
		path = vec_pop(&run.open);
		is_found = follow(&run, &path);
	}
	vec_deinit(&run.open);
	vec_deinit(&run.seen_targets);
	return is_found;
}

// The frame is linked until the frame record is popped. The code after that ends with a jump.
bool jvm_a64_has_linked_frame(struct jvm *jvm, const struct routine *codelet, bool enters_method,
			      uint64_t pc)
{
	bool was_linked = !enters_method, is_linked = was_linked;
	struct insn insn;
	for (uint64_t at = codelet->entry; at < pc && decode_at(jvm, at, &insn); at += A64_LENGTH) {
		if (enters_method && completes_link(jvm, &insn))
			was_linked = is_linked = true;
		else if (insn.operation == OPERATION_POP && insn.operands[0].reg == A64_X + A64_FP)
			is_linked = false;
		else if (insn.flow == FLOW_RETURN ||
			 (insn.flow == FLOW_JUMP && insn.operands[0].kind != INSN_TARGET))
			is_linked = was_linked;
	}
	return is_linked;
}

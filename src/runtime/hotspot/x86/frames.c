// Finds a frame's caller by running its code ahead, on a copy of the registers, until it returns,
// jumps away or comes to a safepoint. Both ways of each branch are tried, so no flags are needed.
//
// The machine of arch/stack_effect.h is not enough here. The interpreter and the adapters pop the
// return address into a register, move the stack pointer by way of others, and push it again.
#include "arch/x86/frames.h"

#include "arch/x86/conventions.h"
#include "arch/x86/idioms.h"
#include "runtime/hotspot/x86/cpu.h"

enum {
	WORD = 8,
	STORES_MAX = 48,
	BRANCHES_MAX = 256,
	// A method's frame is whole a few instructions from anywhere, but a stub may be unrolled.
	METHOD_STEPS_MAX = 256,
	STUB_STEPS_MAX = 8192,
	ARGUMENT_BYTES_MAX = 260 * WORD,
};

struct value {
	uint64_t number;
	bool is_known;
};

struct path {
	uint64_t pc;
	struct value registers[X86_GPR_COUNT];
	size_t store_count;
	struct store {
		uint64_t address;
		struct value value;
	} stores[STORES_MAX];
};

struct run {
	const struct caller_search *search;
	struct frame_state *caller;
	VEC(struct path) open;
	VEC(uint64_t) seen_targets;
	size_t steps_left;
};

static const struct value unknown;

static struct value plus(struct value value, int64_t offset)
{
	return (struct value){value.number + (uint64_t)offset, value.is_known};
}

static bool decode_at(struct jvm *jvm, uint64_t address, struct insn *ret)
{
	uint8_t code[INSN_LENGTH_MAX];
	size_t len = target_read_some(jvm->target, address, code, sizeof(code));
	return len && (jvm->cpu->arch->isa->decode(&jvm->decode_cache, code, len, address, ret) ||
		       x86_is_unknown(x86_of(ret)));
}

static struct value load(const struct run *run, const struct path *path, struct value address)
{
	for (size_t i = 0; address.is_known && i < path->store_count; i++)
		if (path->stores[i].address == address.number)
			return path->stores[i].value;
	struct value value = unknown;
	value.is_known = address.is_known && address.number >= frame_sp(run->search->frame) &&
			 capture_u64(run->search->capture, address.number, &value.number);
	return value;
}

// False if there is no room to remember it. What has been popped makes room.
static bool store(struct path *path, struct value address, struct value value)
{
	size_t kept = 0;
	if (!address.is_known)
		return true;
	for (size_t i = 0; i < path->store_count; i++)
		if (path->stores[i].address != address.number &&
		    path->stores[i].address >= path->registers[X86_RSP].number)
			path->stores[kept++] = path->stores[i];
	path->store_count = kept + (kept < STORES_MAX);
	if (kept < STORES_MAX)
		path->stores[kept] = (struct store){address.number, value};
	return kept < STORES_MAX;
}

static struct value register_value(const struct path *path, unsigned reg)
{
	enum x86_gpr gpr = x86_gpr_of(reg);
	return gpr != X86_NO_GPR && x86_register_size(reg) == WORD ? path->registers[gpr] : unknown;
}

static struct value address_of(const struct path *path, const struct insn_operand *memory)
{
	struct value base = plus(register_value(path, memory->base), memory->value);
	struct value index = register_value(path, memory->index);
	if (memory->segment || (memory->index && !index.is_known))
		return unknown;
	return plus(base, (int64_t)(index.number * memory->scale));
}

// The heap may have changed since the capture, and has no bearing on frames.
static struct value stack_address_of(const struct path *path, const struct insn_operand *memory)
{
	enum x86_gpr base = x86_gpr_of(memory->base);
	return memory->size == WORD && (base == X86_RSP || base == X86_RBP)
		       ? address_of(path, memory)
		       : unknown;
}

static struct value value_of(const struct run *run, const struct path *path,
			     const struct insn_operand *operand)
{
	if (operand->kind == INSN_IMMEDIATE)
		return (struct value){(uint64_t)operand->value, true};
	if (operand->kind == INSN_MEMORY)
		return load(run, path, stack_address_of(path, operand));
	return operand->kind == INSN_REGISTER ? register_value(path, operand->reg) : unknown;
}

static struct value pop(const struct run *run, struct path *path)
{
	struct value top = path->registers[X86_RSP];
	path->registers[X86_RSP] = plus(top, WORD);
	return load(run, path, top);
}

static struct value result_of(const struct run *run, const struct path *path,
			      const struct insn *insn)
{
	struct value left = value_of(run, path, &insn->operands[0]);
	struct value right = value_of(run, path, &insn->operands[1]);
	bool are_known = left.is_known && right.is_known;
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		return right;
	case ZYDIS_MNEMONIC_LEA:
		return address_of(path, &insn->operands[1]);
	case ZYDIS_MNEMONIC_ADD:
		return (struct value){left.number + right.number, are_known};
	case ZYDIS_MNEMONIC_SUB:
		return (struct value){left.number - right.number, are_known};
	case ZYDIS_MNEMONIC_AND:
		return (struct value){left.number & right.number, are_known};
	default:
		return unknown;
	}
}

static void forget(struct path *path, gpr_set lost)
{
	for (int gpr = 0; gpr < X86_GPR_COUNT; gpr++)
		path->registers[gpr].is_known &= !gpr_set_has(lost, gpr);
}

// False if the path cannot be followed further.
static bool execute(const struct run *run, struct path *path, const struct insn *insn)
{
	const struct insn_operand *first = &insn->operands[0];
	struct value result, *sp = &path->registers[X86_RSP];
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		result = value_of(run, path, first);
		*sp = plus(*sp, -WORD);
		return store(path, *sp, result);
	case ZYDIS_MNEMONIC_LEAVE:
		*sp = path->registers[X86_RBP];
		path->registers[X86_RBP] = pop(run, path);
		return true;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		result = pop(run, path);
		break;
	default:
		result = result_of(run, path, insn);
		// An address that is stored to does not depend on what the instruction writes.
		if (first->kind != INSN_MEMORY || !first->is_written)
			forget(path, insn->writes);
	}
	if (first->kind == INSN_MEMORY && first->is_written)
		return store(path, stack_address_of(path, first), result);
	if (first->kind == INSN_REGISTER && first->size == WORD &&
	    x86_gpr_of(first->reg) != X86_NO_GPR &&
	    gpr_set_has(insn->writes, x86_gpr_of(first->reg)))
		path->registers[x86_gpr_of(first->reg)] = result;
	return true;
}

static bool offer(const struct run *run, struct value pc, struct value sp, struct value fp)
{
	struct registers *registers = &run->caller->registers;
	registers->valid = 0;
	registers_set(registers, REGISTER_PC, pc.number);
	registers_set(registers, REGISTER_SP, sp.number);
	if (fp.is_known)
		registers_set(registers, REGISTER_FP, fp.number);
	return pc.is_known && sp.is_known && run->search->accept(run->search, run->caller);
}

static bool offer_record(const struct run *run, const struct path *path, struct value record,
			 struct value sp)
{
	return offer(run, load(run, path, plus(record, WORD)), sp, load(run, path, record));
}

static bool offer_whole_frame(const struct run *run, const struct path *path)
{
	struct value end = plus(path->registers[X86_RSP], run->search->blob->frame_size);
	return offer_record(run, path, plus(end, -2 * WORD), end);
}

// A jump is the interpreter's return, or leads to a handler with the throwing pc in rdx, or else it
// leaves the stack as a call does.
static bool offer_jump(const struct run *run, const struct path *path, const struct insn *insn)
{
	const struct caller_search *search = run->search;
	const struct value *registers = path->registers;
	struct value sp = registers[X86_RSP], fp = registers[X86_RBP], given = registers[X86_R13];
	bool is_direct = insn->operands[0].kind == INSN_TARGET;
	bool is_interpreter = search->blob->kind == BLOB_INTERPRETER;
	if (!is_direct && is_interpreter &&
	    offer(run, value_of(run, path, &insn->operands[0]), sp, fp))
		return true;
	if (!is_direct && search->throws)
		return offer(run, registers[X86_RDX], sp, fp);
	bool is_given = search->is_given_caller_sp && (!is_direct || is_interpreter) &&
			given.is_known && given.number - sp.number - WORD < ARGUMENT_BYTES_MAX;
	return offer(run, load(run, path, sp), is_given ? given : plus(sp, WORD), fp);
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

static bool sets_frame_pointer(const struct insn *insn)
{
	return idiom_is(x86_of(insn), ZYDIS_MNEMONIC_MOV, INSN_REGISTER, INSN_REGISTER) &&
	       insn->operands[0].reg == ZYDIS_REGISTER_RBP &&
	       insn->operands[1].reg == ZYDIS_REGISTER_RSP;
}

// True once a caller is accepted.
static bool follow(struct run *run, struct path *path)
{
	const struct caller_search *search = run->search;
	struct value *registers = path->registers;
	struct insn insn;
	for (; run->steps_left && decode_at(search->jvm, path->pc, &insn); run->steps_left--) {
		if (path->pc == search->frame_complete)
			return offer_whole_frame(run, path);
		if (search->blob->kind == BLOB_INTERPRETER && sets_frame_pointer(&insn))
			return offer_record(run, path, registers[X86_RSP], registers[X86_R13]);
		path->pc += insn.length;
		uint64_t target = 0;
		bool is_inside = insn_branch_target(&insn, &target) && target >= search->start &&
				 target < search->end;
		switch (insn.flow) {
		case FLOW_RETURN:
			return offer(run, load(run, path, registers[X86_RSP]),
				     plus(registers[X86_RSP], WORD), registers[X86_RBP]);
		case FLOW_CALL:
			if (search->blob->kind == BLOB_COMPILED &&
			    blob_has_safepoint(search->jvm, search->blob, path->pc))
				return offer_whole_frame(run, path);
			forget(path, ~(convention_sysv.preserved | 1 << X86_RSP));
			break;
		case FLOW_JUMP:
			// Within a method, one through a register is a switch.
			if (!is_inside)
				return (target || search->blob->kind != BLOB_COMPILED) &&
				       offer_jump(run, path, &insn);
			if (!is_new_target(run, target))
				return false;
			path->pc = target;
			break;
		case FLOW_CONDITIONAL:
			if (is_inside && is_new_target(run, target)) {
				vec_push(&run->open, *path);
				vec_last(&run->open)->pc = target;
			}
			break;
		case FLOW_TRAP:
			return false;
		case FLOW_NEXT:
			if (!execute(run, path, &insn))
				return false;
		}
	}
	return false;
}

bool jvm_x86_find_caller(const struct caller_search *search, struct frame_state *caller)
{
	struct run run = {.search = search,
			  .caller = caller,
			  .steps_left = search->blob->kind == BLOB_COMPILED ? METHOD_STEPS_MAX
									    : STUB_STEPS_MAX};
	struct path path = {.pc = frame_pc(search->frame)};
	const struct registers *registers = &search->frame->registers;
	for (int gpr = 0; gpr < X86_GPR_COUNT; gpr++)
		path.registers[gpr] =
			(struct value){registers->value[x86_frame_registers[gpr]],
				       registers_have(registers, x86_frame_registers[gpr])};
	bool is_found = follow(&run, &path);
	while (!is_found && run.open.len) {
		path = vec_pop(&run.open);
		is_found = follow(&run, &path);
	}
	vec_deinit(&run.open);
	vec_deinit(&run.seen_targets);
	return is_found;
}

// The frame is linked from `mov rbp, rsp` to `leave`. The code after that ends with a jump.
bool jvm_x86_has_linked_frame(struct jvm *jvm, const struct routine *codelet, bool enters_method,
			      uint64_t pc)
{
	bool was_linked = !enters_method, is_linked = was_linked;
	struct insn insn;
	for (uint64_t at = codelet->entry; at < pc && decode_at(jvm, at, &insn);
	     at += insn.length) {
		if (sets_frame_pointer(&insn))
			was_linked = is_linked = true;
		else if (insn.mnemonic == ZYDIS_MNEMONIC_LEAVE)
			is_linked = false;
		else if (insn.flow == FLOW_RETURN ||
			 (insn.flow == FLOW_JUMP && insn.operands[0].kind != INSN_TARGET))
			is_linked = was_linked;
	}
	return is_linked;
}

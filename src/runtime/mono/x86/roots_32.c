// What the code of Mono's own C functions gives away on 32-bit x86. Arguments come from the stack,
// and position-independent code reaches its variables from the address of the GOT, which it works
// out from that of one of its instructions.
#include <sys/mman.h>

#include "arch/stack_effect.h"
#include "arch/x86/frames.h"
#include "runtime/mono/x86/cpu.h"
#include "target/code.h"

enum { WORD = 4, REGISTERS = 8 };

struct held_value {
	enum { NOTHING, FIRST_ARGUMENT, SECOND_ARGUMENT, ADDRESS } kind;
	uint32_t address;
};

struct walk {
	struct target *target;
	const struct module *module;
	mono_use_fn *visit;
	void *arg;
	struct stack_machine stack;
	struct held_value registers[REGISTERS];
	uint64_t pushed_pc; // by the instruction before, or 0
};

static bool show(const struct walk *walk, enum mono_use_kind kind, unsigned size, uint64_t value)
{
	return walk->visit(walk->arg, (struct mono_use){kind, size, value});
}

static struct held_value held_by(const struct walk *walk, unsigned reg)
{
	enum x86_gpr gpr = x86_gpr_of(reg);
	return gpr == X86_NO_GPR ? (struct held_value){0} : walk->registers[gpr];
}

static struct held_value address_value(const struct walk *walk, uint64_t address)
{
	bool is_own =
		(uint32_t)address - walk->module->start < walk->module->end - walk->module->start;
	return (struct held_value){is_own ? ADDRESS : NOTHING, (uint32_t)address};
}

static struct held_value place_of(const struct walk *walk, const struct insn_operand *memory)
{
	struct held_value base = held_by(walk, memory->base);
	if (memory->segment || memory->index || (memory->base && base.kind != ADDRESS))
		return (struct held_value){0};
	return address_value(walk, base.address + (uint64_t)memory->value);
}

// Of a register or an immediate, or of memory that is an argument or a slot of the GOT.
static struct held_value value_of(const struct walk *walk, const struct insn_operand *operand)
{
	if (operand->kind != INSN_MEMORY)
		return operand->reg ? held_by(walk, operand->reg)
				    : address_value(walk, (uint64_t)operand->value);
	enum x86_gpr gpr = x86_gpr_of(operand->base);
	struct held base = gpr == X86_NO_GPR ? (struct held){0}
					     : held_in(&walk->stack.held, x86_frame_registers[gpr]);
	int64_t depth =
		base.kind == HELD_STACK && !operand->index ? base.value + operand->value : 0;
	if (depth == WORD || depth == WORD + WORD)
		return (struct held_value){depth == WORD ? FIRST_ARGUMENT : SECOND_ARGUMENT, 0};
	struct held_value slot = place_of(walk, operand);
	const struct mapping *mapping =
		slot.kind ? target_mapping_at(walk->target, slot.address) : NULL;
	return mapping && !(mapping->prot & PROT_WRITE)
		       ? address_value(walk, target_word(walk->target, slot.address))
		       : (struct held_value){0};
}

static struct held_value result_of(const struct walk *walk, const struct insn *insn)
{
	const struct insn_operand *to = &insn->operands[0], *from = to + 1;
	struct held_value before = held_by(walk, to->reg);
	switch (insn->operation) {
	case OPERATION_MOVE:
		return value_of(walk, from);
	case OPERATION_TAKE_ADDRESS: // compilers pad with one that changes nothing
		return !from->value && !from->index ? held_by(walk, from->base)
						    : place_of(walk, from);
	case OPERATION_ADD:
		return before.kind == ADDRESS && from->kind == INSN_IMMEDIATE
			       ? address_value(walk, before.address + (uint64_t)from->value)
			       : (struct held_value){0};
	case OPERATION_POP: // what follows an epilogue is reached from before it
		return walk->pushed_pc ? address_value(walk, walk->pushed_pc) : before;
	default:
		return (struct held_value){0};
	}
}

static bool show_offset(const struct walk *walk, unsigned base, int64_t offset)
{
	return show(walk, MONO_USES_OFFSET, 0, (uint64_t)offset) ||
	       (held_by(walk, base).kind == FIRST_ARGUMENT &&
		show(walk, MONO_USES_FIELD, 0, (uint64_t)offset));
}

static bool show_uses(const struct walk *walk, const struct insn *insn)
{
	const struct insn_operand *to = &insn->operands[0], *from = to + 1;
	struct held_value taken =
		insn->operation == OPERATION_PUSH ? value_of(walk, to) : result_of(walk, insn);
	if (insn->operation == OPERATION_ADD && from->kind == INSN_IMMEDIATE)
		return to->reg != ZYDIS_REGISTER_ESP && !taken.kind &&
		       show_offset(walk, to->reg, from->value);
	bool is_new = insn->operation != OPERATION_POP &&
		      insn->operands[insn->operand_count > 1].kind != INSN_REGISTER &&
		      (from->kind != INSN_MEMORY || from->value);
	if (taken.kind == ADDRESS && is_new)
		return show(walk, MONO_TAKES_ADDRESS, 0, taken.address) ||
		       show(walk, MONO_USES_NUMBER, 0, taken.address);
	int index = insn_find_operand(insn, INSN_MEMORY);
	const struct insn_operand *memory = &insn->operands[MAX(index, 0)];
	if (index < 0 || memory->segment || memory->base == ZYDIS_REGISTER_ESP)
		return false;
	struct held_value place = place_of(walk, memory);
	if (!place.kind)
		return show_offset(walk, memory->base, memory->value);
	if (!memory->is_written)
		return memory->size && show(walk, MONO_LOADS_VARIABLE, memory->size, place.address);
	return held_by(walk, from->reg).kind == SECOND_ARGUMENT &&
	       show(walk, MONO_STORES_ARGUMENT, memory->size, place.address);
}

// The register into which such a function as __x86.get_pc_thunk.bx copies its return address.
static enum x86_gpr register_of_thunk(struct target *target, uint64_t address)
{
	struct insn run[2];
	const struct insn_operand *from = &run[0].operands[1];
	return target_decode_run(target, address, run, 2) == 2 && run[1].flow == FLOW_RETURN &&
			       run[0].operation == OPERATION_MOVE &&
			       from->base == ZYDIS_REGISTER_ESP && !from->value
		       ? x86_gpr_of(run[0].operands[0].reg)
		       : X86_NO_GPR;
}

static bool follow_branch(struct walk *walk, const struct insn *insn)
{
	uint64_t callee = 0, next = insn->address + insn->length;
	insn_branch_target(insn, &callee);
	enum x86_gpr gpr = register_of_thunk(walk->target, callee);
	if (gpr != X86_NO_GPR)
		walk->registers[gpr] = address_value(walk, next);
	if (gpr != X86_NO_GPR || callee == next)
		return false;
	if (insn->flow == FLOW_CALL)
		walk->registers[X86_RAX] = walk->registers[X86_RCX] = walk->registers[X86_RDX] =
			(struct held_value){0};
	return callee && show(walk, MONO_CALLS, 0, callee);
}

bool mono_x86_32_find_use(struct target *target, struct bytes code, uint64_t address,
			  mono_use_fn *visit, void *arg)
{
	struct walk walk = {target, target_module_at(target, address), .visit = visit, .arg = arg};
	stack_machine_init_at_entry(&walk.stack, target_arch(target));
	struct x86_insn decoded;
	const struct insn *insn = &decoded.common;
	for (size_t at = 0;
	     walk.module && at < code.len &&
	     x86_decode_mode(X86_MODE_32, code.data + at, code.len - at, address + at, &decoded);
	     at += insn->length) {
		if (insn_calls_or_jumps(insn) ? follow_branch(&walk, insn) : show_uses(&walk, insn))
			return true;
		struct held_value result = result_of(&walk, insn);
		for (enum x86_gpr gpr = X86_RAX; gpr < (int)REGISTERS; gpr++)
			if (gpr_set_has(insn->writes, gpr))
				walk.registers[gpr] = gpr == x86_gpr_of(insn->operands[0].reg)
							      ? result
							      : (struct held_value){0};
		struct stack_effect effect;
		x86_32_decode_stack_effect((struct bytes){insn->bytes, insn->length}, insn->address,
					   &effect);
		stack_machine_run(&walk.stack, &effect);
		walk.pushed_pc = insn->flow != effect.flow ? insn->address + insn->length : 0;
	}
	return false;
}

// The result is stored or pushed as the argument, perhaps after the stack is aligned.
bool mono_x86_32_passes_result_on(struct target *target, uint64_t return_address)
{
	struct insn run[3];
	size_t count = target_decode_run(target, return_address, run, ARRAY_LEN(run));
	if (count < 2 || run[count - 1].flow != FLOW_CALL)
		return false;
	const struct insn *store = &run[count - 2];
	const struct insn_operand *to = &store->operands[0];
	return store->operation == OPERATION_PUSH ? to->reg == ZYDIS_REGISTER_EAX
						  : to->base == ZYDIS_REGISTER_ESP && !to->value &&
							    to[1].reg == ZYDIS_REGISTER_EAX;
}

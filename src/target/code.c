#include "target/code.h"

#include "base/alloc.h"

enum { VENEER_LENGTH_MAX = 6, SHORT_JUMP_MAX = 128 };

static size_t read_code(void *target, uint64_t address, void *out, size_t len)
{
	return target_read_some(target, address, out, len);
}

struct memory_view target_code_view(struct target *target)
{
	return (struct memory_view){read_code, target};
}

size_t target_decode_run(struct target *target, uint64_t address, struct insn *out, size_t max)
{
	uint8_t code[CODE_RUN_MAX * INSN_LENGTH_MAX];
	max = MIN(max, CODE_RUN_MAX);
	size_t len = target_read_some(target, address, code, max * INSN_LENGTH_MAX);
	return isa_decode_run(target_arch(target)->isa, (struct bytes){code, len}, address, out,
			      max);
}

bool target_value_in_run(struct target *target, const struct insn *run, size_t count, int gpr,
			 uint64_t *ret)
{
	size_t index = count ? count - 1 : 0;
	while (index && !gpr_set_has(run[index - 1].writes, gpr))
		index--;
	if (!index)
		return false;
	const struct insn *insn = &run[index - 1];
	const struct insn_operand *from = &insn->operands[1];
	uint64_t slot;
	if (insn->operation == OPERATION_TAKE_ADDRESS)
		return insn_memory_address(insn, ret);
	*ret = from->kind == INSN_IMMEDIATE ? (uint64_t)from->value : 0;
	return insn->operation == OPERATION_MOVE &&
	       (from->kind == INSN_IMMEDIATE ||
		(from->size <= sizeof(*ret) && insn_memory_address(insn, &slot) &&
		 target_read(target, slot, ret, from->size)));
}

bool target_veneer_at(struct target *target, uint64_t address, uint64_t *destination)
{
	const struct arch *arch = target_arch(target);
	struct insn run[VENEER_LENGTH_MAX];
	size_t count = arch->frames->has_link_register && target_is_executable(target, address)
			       ? target_decode_run(target, address, run, ARRAY_LEN(run))
			       : 0;
	if (!count || run[count - 1].flow != FLOW_JUMP)
		return false;
	int gpr = arch->isa->whole_gpr_of(run[count - 1].operands[0].reg);
	for (size_t i = 0; i + 1 < count; i++)
		if (gpr == NO_GPR || run[i].writes != (gpr_set)1 << gpr)
			return false;
	return target_value_in_run(target, run, count, gpr, destination) && *destination;
}

size_t target_measure_code(struct target *target, uint64_t start, size_t max)
{
	uint8_t code[TARGET_PAGE_SIZE];
	size_t len = target_read_some(target, start, code, MIN(max, sizeof(code))), at = 0;
	struct insn insn;
	for (uint64_t furthest = 0, to;
	     at < len &&
	     target_arch(target)->isa->decode(NULL, code + at, len - at, start + at, &insn);) {
		at += insn.length;
		// A long jump may be a tail call to a neighbour, and so may a function's only one.
		if (insn.flow != FLOW_CALL && insn_branch_target(&insn, &to) && to - start < len &&
		    (insn.flow == FLOW_CONDITIONAL ||
		     (furthest && to - start < at + SHORT_JUMP_MAX)))
			furthest = MAX(furthest, to - start);
		if (at > furthest &&
		    (insn.flow == FLOW_RETURN || insn.flow == FLOW_JUMP || insn.flow == FLOW_TRAP))
			break;
	}
	return at;
}

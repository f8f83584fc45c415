// What the code of Mono's own C functions gives away on AArch64. Compilers reach a variable from
// its page, often by way of the start of a group of variables, or through the GOT. So an address
// counts only where it is used.
#include <sys/mman.h>

#include "runtime/mono/aarch64/cpu.h"
#include "target/code.h"

enum { ARGUMENTS_SHOWN = 2 };

struct walk {
	struct target *target;
	const struct module *module;
	mono_use_fn *visit;
	void *arg;
	gpr_set first, second; // the registers that hold each of the first two arguments
	gpr_set known;	       // and those that hold an address
	uint64_t addresses[A64_GPR_COUNT];
	bool takes_bits; // the next instruction takes some from the upper half of a register
};

static bool show(const struct walk *walk, enum mono_use_kind kind, unsigned size, uint64_t value)
{
	return walk->visit(walk->arg, (struct mono_use){kind, size, value});
}

static bool address_in(const struct walk *walk, unsigned reg, int64_t offset, uint64_t *ret)
{
	int gpr = a64_gpr_of(reg);
	if (!gpr_set_has(walk->known, gpr))
		return false;
	*ret = walk->addresses[gpr] + (uint64_t)offset;
	return true;
}

static bool show_offset(const struct walk *walk, unsigned base, int64_t offset)
{
	return show(walk, MONO_USES_OFFSET, 0, (uint64_t)offset) ||
	       (gpr_set_has(walk->first, a64_gpr_of(base)) &&
		show(walk, MONO_USES_FIELD, 0, (uint64_t)offset));
}

// Sets *result if it loads the address of one of Mono's variables from the GOT.
static bool show_access(const struct walk *walk, const struct insn *insn,
			const struct insn_operand *memory, uint64_t *result)
{
	uint64_t address;
	if (!address_in(walk, memory->base, memory->value, &address))
		return show_offset(walk, memory->base, memory->value) ||
		       // A field of bits may be loaded together with the 32 bits before it.
		       (memory->size == 8 && walk->takes_bits &&
			show(walk, MONO_USES_OFFSET, 0, (uint64_t)memory->value + 4));
	const struct mapping *mapping = target_mapping_at(walk->target, address);
	if (mapping && !(mapping->prot & PROT_WRITE)) {
		address = memory->size == sizeof(address) ? target_u64(walk->target, address) : 0;
		*result = address - walk->module->start < walk->module->end - walk->module->start
				  ? address
				  : 0;
		return *result && show(walk, MONO_TAKES_ADDRESS, 0, address);
	}
	if (memory->index)
		return false;
	if (!memory->is_written)
		return show(walk, MONO_LOADS_VARIABLE, memory->size / (insn->operand_count - 1U),
			    address);
	return gpr_set_has(walk->second, a64_gpr_of(insn->operands[1].reg)) &&
	       show(walk, MONO_STORES_ARGUMENT, memory->size, address);
}

static bool show_exit(const struct walk *walk, const struct insn *insn)
{
	uint64_t callee;
	for (int gpr = 0; gpr < (insn->flow == FLOW_RETURN ? 1 : ARGUMENTS_SHOWN); gpr++)
		if (gpr_set_has(walk->known, gpr) &&
		    show(walk, MONO_TAKES_ADDRESS, 0, walk->addresses[gpr]))
			return true;
	return insn_branch_target(insn, &callee) && show(walk, MONO_CALLS, 0, callee);
}

// *result is the address that it leaves in its first operand, or 0.
static bool show_uses(const struct walk *walk, const struct insn *insn, uint64_t *result)
{
	const struct insn_operand *from = &insn->operands[1], *amount = from + 1;
	int memory = insn_find_operand(insn, INSN_MEMORY);
	*result = 0;
	if (!insn_falls_through(insn))
		return show_exit(walk, insn);
	if (a64_is(insn, "adrp")) {
		*result = (uint64_t)from->value;
	} else if (insn->operation == OPERATION_ADD && amount->kind == INSN_IMMEDIATE) {
		return address_in(walk, from->reg, amount->value, result)
			       ? show(walk, MONO_USES_NUMBER, 0, *result)
			       : show_offset(walk, from->reg, amount->value);
	} else if (memory >= 0 && insn->operands[memory].size) {
		return show_access(walk, insn, &insn->operands[memory], result);
	} else if (insn->operation == OPERATION_MOVE) {
		address_in(walk, from->reg, 0, result);
	}
	return false;
}

static gpr_set follow(gpr_set holders, const struct insn *insn)
{
	bool copies = insn->operation == OPERATION_MOVE &&
		      gpr_set_has(holders, a64_gpr_of(insn->operands[1].reg));
	return copies ? holders | insn->writes : holders & ~insn->writes;
}

bool mono_a64_find_use(struct target *target, struct bytes code, uint64_t address,
		       mono_use_fn *visit, void *arg)
{
	struct walk walk = {target,	target_module_at(target, address), visit, arg, .first = 1,
			    .second = 2};
	struct insn insn;
	for (size_t at = 0; walk.module && at + A64_LENGTH <= code.len; at += A64_LENGTH) {
		uint64_t result;
		a64_decode(code.data + at, code.len - at, address + at, &insn);
		walk.takes_bits =
			at + 2 * A64_LENGTH <= code.len &&
			(a64_word(code.data + at + A64_LENGTH) & 0xffe00000) == 0xd3600000;
		if (show_uses(&walk, &insn, &result))
			return true;
		walk.first = follow(walk.first, &insn);
		walk.second = follow(walk.second, &insn);
		walk.known &= insn.flow == FLOW_CALL ? convention_aapcs64.preserved : ~insn.writes;
		int gpr = a64_gpr_of(insn.operands[0].reg);
		if (result && gpr != NO_GPR) {
			walk.known |= (gpr_set)1 << gpr;
			walk.addresses[gpr] = result;
		}
	}
	return false;
}

// The result is in the register of the first argument already.
bool mono_a64_passes_result_on(struct target *target, uint64_t return_address)
{
	struct insn insn;
	return target_decode_run(target, return_address, &insn, 1) && insn.flow == FLOW_CALL;
}

// What the code of Mono's own C functions gives away on x86-64.
#include "arch/x86/insn.h"
#include "runtime/mono/x86/cpu.h"

enum { USES_PER_INSTRUCTION_MAX = 7 };

// The registers that hold each of the first two arguments.
struct holders {
	gpr_set first, second;
};

static bool holds(gpr_set holders, ZydisRegister reg)
{
	return gpr_set_has(holders, x86_gpr_of(reg));
}

static void follow_arguments(const struct x86_insn *insn, struct holders *holders)
{
	ZydisRegister from = insn->operands[1].reg;
	bool copies_first = insn->mnemonic == ZYDIS_MNEMONIC_MOV && holds(holders->first, from);
	holders->first =
		copies_first ? holders->first | insn->writes : holders->first & ~insn->writes;
	holders->second = holds(holders->second, from) ? holders->second | insn->writes
						       : holders->second & ~insn->writes;
}

// The result is their number.
static size_t list_uses(const struct x86_insn *insn, struct holders holders,
			struct mono_use uses[USES_PER_INSTRUCTION_MAX])
{
	const struct insn_operand *from = &insn->operands[1];
	uint64_t address = (uint64_t)from->value;
	bool has_address = insn_memory_address(&insn->common, &address);
	size_t count = 0;
	uint64_t callee;
	if ((insn->mnemonic == ZYDIS_MNEMONIC_CALL || insn->mnemonic == ZYDIS_MNEMONIC_JMP) &&
	    insn_branch_target(&insn->common, &callee))
		uses[count++] = (struct mono_use){MONO_CALLS, .value = callee};
	if (has_address && from->kind == INSN_MEMORY)
		uses[count++] = (struct mono_use){insn->mnemonic == ZYDIS_MNEMONIC_LEA
							  ? MONO_TAKES_ADDRESS
							  : MONO_LOADS_VARIABLE,
						  from->size, address};
	if (has_address && insn->mnemonic == ZYDIS_MNEMONIC_MOV && holds(holders.second, from->reg))
		uses[count++] = (struct mono_use){MONO_STORES_ARGUMENT, from->size, address};
	if (address)
		uses[count++] = (struct mono_use){MONO_USES_NUMBER, .value = address};
	if (from->kind == INSN_MEMORY && holds(holders.first, from->base))
		uses[count++] = (struct mono_use){MONO_USES_FIELD, .value = (uint64_t)from->value};
	for (const struct insn_operand *operand = insn->operands; operand <= from; operand++)
		if (operand->kind == INSN_MEMORY)
			uses[count++] = (struct mono_use){MONO_USES_OFFSET,
							  .value = (uint64_t)operand->value};
	return count;
}

bool mono_x86_find_use(struct target *target, struct bytes code, uint64_t address,
		       mono_use_fn *visit, void *arg)
{
	(void)target;
	struct holders holders = {1U << X86_RDI, 1U << X86_RSI};
	struct x86_insn insn;
	for (size_t at = 0;
	     at < code.len && x86_decode(code.data + at, code.len - at, address + at, &insn);
	     at += insn.length) {
		struct mono_use uses[USES_PER_INSTRUCTION_MAX];
		size_t count = list_uses(&insn, holders, uses);
		for (size_t i = 0; i < count; i++)
			if (visit(arg, uses[i]))
				return true;
		follow_arguments(&insn, &holders);
	}
	return false;
}

bool mono_x86_passes_result_on(struct target *target, uint64_t return_address)
{
	// mov edi, eax; then a call, direct or through the GOT
	uint8_t code[3];
	return target_read(target, return_address, code, sizeof(code)) && code[0] == 0x89 &&
	       code[1] == 0xc7 && (code[2] == 0xe8 || code[2] == 0xff);
}

// The instructions that HotSpot's compilers write on x86-64 for the JVM's own work.
#include "arch/x86/idioms.h"
#include "runtime/hotspot/x86/cpu.h"

enum {
	JUMP_SIZE = 5,
	CARD_SHIFT = 9,
	BARRIER_REACH = 8,	  // instructions, from one part of a barrier to the next
	COLLECTOR_DATA_END = 128, // in a thread, which starts with what its collector keeps for it
};

// `test [rax], eax`, of a page that the JVM makes unreadable.
unsigned jvm_x86_poll_length(struct bytes code)
{
	struct x86_insn insn;
	return code.len && x86_decode(code.data, code.len, 0, &insn) &&
			       idiom_is(&insn, ZYDIS_MNEMONIC_TEST, INSN_MEMORY, INSN_REGISTER)
		       ? insn.length
		       : 0;
}

// The JVM writes a jump over the first instruction of code that is no longer entered, and C1 over
// a `mov` whose constant is not known yet.
unsigned jvm_x86_leftover_after(const struct nmethod *so_far, struct bytes rest)
{
	const struct insn *insn = &vec_last(&so_far->insns)->insn;
	static const uint8_t zeros[5], ones[2] = {0xff, 0xff};
	if (insn->flow != FLOW_JUMP || insn->length != JUMP_SIZE || rest.len < sizeof(zeros))
		return 0;
	if (insn->address != so_far->verified_entry)
		return memcmp(rest.data, zeros, sizeof(zeros)) == 0 ? sizeof(zeros) : 0;
	return memcmp(rest.data, zeros, sizeof(ones)) == 0 ||
			       (rest.data[0] >= 0xf0 && rest.data[1] == ones[1])
		       ? sizeof(ones)
		       : 0;
}

unsigned jvm_x86_relocated_constant(const struct insn *insn, uint64_t *ret)
{
	int index = insn_find_operand(insn, INSN_IMMEDIATE);
	if (index < 0)
		return 0;
	unsigned size = insn->is_absolute64 ? sizeof(uint64_t) : sizeof(uint32_t);
	*ret = insn_truncate(insn->operands[index].value, size);
	return size;
}

// It is the first argument of Java's convention.
bool jvm_x86_trap_request(const struct nmethod *nmethod, size_t call, uint32_t *ret)
{
	while (call-- && nmethod->insns.items[call].insn.flow == FLOW_NEXT) {
		const struct x86_insn *insn = x86_of(&nmethod->insns.items[call].insn);
		if (!x86_writes(insn, X86_RSI))
			continue;
		*ret = (uint32_t)insn->operands[1].value;
		return idiom_is(insn, ZYDIS_MNEMONIC_MOV, INSN_REGISTER, INSN_IMMEDIATE);
	}
	return false;
}

static const struct insn_operand *thread_field(const struct insn *insn)
{
	int index = insn_find_operand(insn, INSN_MEMORY);
	const struct insn_operand *memory = index < 0 ? NULL : &insn->operands[index];
	return memory && memory->base == ZYDIS_REGISTER_R15 && !memory->index ? memory : NULL;
}

static const char *remark_on_thread_field(struct jvm *jvm, const struct nmethod_insn *insn,
					  const struct insn_operand *field)
{
	const char *name = jvm_name_thread_field(jvm, field);
	if (name || (uint64_t)field->value >= COLLECTOR_DATA_END)
		return name;
	if (insn_is_relocated(insn, RELOCATION_ENTRY_GUARD) ||
	    (insn->insn.mnemonic == ZYDIS_MNEMONIC_CMP && field->size == sizeof(uint32_t) &&
	     insn->insn.operands[1].kind == INSN_IMMEDIATE))
		return "entry barrier: has the collector seen this method's constants?";
	if (jvm->flags.collector == COLLECTOR_G1 && field->size == 1)
		return "G1 pre-write barrier: is the collector marking?";
	if (jvm->flags.collector == COLLECTOR_SHENANDOAH && field->size == 1)
		return "Shenandoah barrier: is the collector at work?";
	if (jvm->flags.collector == COLLECTOR_Z && insn->insn.mnemonic == ZYDIS_MNEMONIC_TEST)
		return "ZGC load barrier: is the reference out of date?";
	return NULL;
}

static bool is_shift_by(const struct insn *insn, int64_t count)
{
	return idiom_is_with(x86_of(insn), ZYDIS_MNEMONIC_SHR, INSN_REGISTER, count) &&
	       insn->operands[0].size == sizeof(uint64_t);
}

// C2 may load the table's address once, before a loop, and then marks a card with a store.
static bool goes_on_to_card(struct jvm *jvm, const struct nmethod *nmethod, size_t index)
{
	unsigned card = nmethod->insns.items[index].insn.operands[0].reg;
	uint64_t table = jvm_card_table(jvm);
	for (size_t i = index - MIN(index, 2); i < MIN(index + BARRIER_REACH, nmethod->insns.len);
	     i++) {
		const struct insn *insn = &nmethod->insns.items[i].insn;
		const struct insn_operand *first = &insn->operands[0];
		if ((insn->operands[1].kind == INSN_IMMEDIATE &&
		     (uint64_t)insn->operands[1].value == table) ||
		    (i > index && first->kind == INSN_MEMORY && first->size == 1 &&
		     first->scale <= 1 && !first->value && first->index &&
		     (first->index == card || first->base == card)))
			return true;
	}
	return false;
}

static bool follows_exclusive_or(const struct nmethod *nmethod, size_t index)
{
	unsigned reg = nmethod->insns.items[index].insn.operands[0].reg;
	for (size_t i = index; i-- > index - MIN(index, BARRIER_REACH);) {
		const struct insn *insn = &nmethod->insns.items[i].insn;
		if (x86_writes(x86_of(insn), x86_gpr_of(reg)))
			return insn->mnemonic == ZYDIS_MNEMONIC_XOR;
	}
	return false;
}

static bool branches_soon(const struct nmethod *nmethod, size_t index)
{
	for (size_t i = index + 1; i < MIN(index + BARRIER_REACH / 2, nmethod->insns.len); i++)
		if (nmethod->insns.items[i].insn.flow == FLOW_CONDITIONAL)
			return true;
	return false;
}

const char *jvm_x86_remark(struct jvm *jvm, const struct nmethod *nmethod, size_t index)
{
	const struct nmethod_insn *here = &nmethod->insns.items[index];
	const struct insn *insn = &here->insn;
	const struct insn_operand *field = thread_field(insn), *first = &insn->operands[0];
	bool is_g1 = jvm->flags.collector == COLLECTOR_G1;
	if (index + 1 < nmethod->insns.len && field && insn->mnemonic == ZYDIS_MNEMONIC_MOV &&
	    (insn_is_relocated(here + 1, RELOCATION_POLL) ||
	     insn_is_relocated(here + 1, RELOCATION_RETURN_POLL)))
		return "the thread's polling page";
	if (field)
		return remark_on_thread_field(jvm, here, field);
	if (insn_is_relocated(here, RELOCATION_BARRIER))
		return insn->mnemonic == ZYDIS_MNEMONIC_SHR ? "ZGC load barrier" : "ZGC barrier";
	if (insn_is_relocated(here, RELOCATION_AFTER_CALL))
		return "lets the JVM find this method quickly";
	if (idiom_is(x86_of(insn), ZYDIS_MNEMONIC_MOV, INSN_MEMORY, INSN_REGISTER) &&
	    first->base == ZYDIS_REGISTER_RSP && first->value <= -TARGET_PAGE_SIZE)
		return "check for stack overflow";
	if (is_g1 && jvm_has(jvm, region_shift) &&
	    is_shift_by(insn, jvm_u32(jvm, 0, region_shift)) &&
	    follows_exclusive_or(nmethod, index) && branches_soon(nmethod, index))
		return "G1 post-write barrier: does the reference cross regions?";
	if (is_shift_by(insn, CARD_SHIFT) && jvm_card_table(jvm) &&
	    goes_on_to_card(jvm, nmethod, index))
		return is_g1 ? "G1 post-write barrier: the card of the field"
			     : "write barrier: the card of the field";
	return NULL;
}

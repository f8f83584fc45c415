// The idioms of Mono's JIT, as mono/mini/method-to-ir.c and mini-amd64.c make them in Mono 6,
// and mini-x86.c for 32-bit code.
#include "runtime/mono/x86/cpu.h"

#include "arch/x86/idioms.h"
#include "arch/x86/shorthand.h"

enum { CARD_SHIFT = 9 };

static const struct mono_offsets *offsets_at(struct idiom_site site)
{
	return idiom_here(site)->mode == X86_MODE_32 ? &mono_offsets_32 : &mono_offsets_64;
}

static bool pushes_number(const struct x86_insn *insn)
{
	return insn->mode == X86_MODE_32 &&
	       idiom_is(insn, M(PUSH), INSN_IMMEDIATE, INSN_NO_OPERAND);
}

// In 32-bit code the distance from the check is pushed, with padding if it turned out short.
static struct idiom_site after_pushed_distance(struct idiom_site site)
{
	do
		site = idiom_move(site, 1);
	while (site.step->insn.mnemonic == M(NOP));
	return site.step->insn.flow == FLOW_JUMP ? idiom_follow(site) : site;
}

// Failed checks go to the method's end, which passes a type token and the offset of the check.
static bool throws_corlib_exception(struct idiom_site site)
{
	const struct x86_insn *offset = idiom_here(site), *next = idiom_insn(site, 1);
	if (pushes_number(offset)) {
		struct idiom_site token = after_pushed_distance(site);
		return pushes_number(idiom_here(token)) && idiom_insn(token, 1)->flow == FLOW_CALL;
	}
	return idiom_is(offset, M(MOV), INSN_REGISTER, INSN_IMMEDIATE) &&
	       offset->operands[0].reg == ZYDIS_REGISTER_ESI &&
	       (next->flow == FLOW_JUMP || (next->operands[0].reg == ZYDIS_REGISTER_EDI &&
					    idiom_insn(site, 2)->flow == FLOW_CALL));
}

static bool is_bounds_check(struct idiom_site site)
{
	const struct insn_operand *length = &site.step->insn.operands[0];
	struct idiom_site branch = idiom_move(site, 1);
	return site.step->insn.mnemonic == M(CMP) && length->size == 4 &&
	       (idiom_is_field(length, offsets_at(site)->array_length) ||
		idiom_is_field(length, offsets_at(site)->string_length)) &&
	       branch.step->insn.mnemonic == M(JBE) &&
	       throws_corlib_exception(idiom_follow(branch));
}

static bool is_null_check(struct idiom_site site)
{
	const struct x86_insn *insn = idiom_here(site);
	return idiom_is_with(insn, M(CMP), INSN_MEMORY, 0) &&
	       idiom_is_field(&insn->operands[0], 0) && idiom_ignores_flags(site);
}

// Tests the flag that asks all threads to stop, and skips a call if it is clear.
static bool is_poll(struct idiom_site site)
{
	const struct x86_insn *insn = idiom_here(site), *load = idiom_insn(site, -1);
	return idiom_is_with(insn, M(TEST), INSN_MEMORY, 1) && insn->operands[0].size == 4 &&
	       idiom_is_field(&insn->operands[0], 0) && load->mnemonic == M(MOV) &&
	       load->operands[0].kind == INSN_REGISTER &&
	       x86_gpr_of(load->operands[0].reg) == x86_gpr_of(insn->operands[0].base) &&
	       load->operands[1].kind == INSN_IMMEDIATE && idiom_insn(site, 1)->mnemonic == M(JZ);
}

// shr, and, add, then a store of 1: the address becomes the address of its card.
static bool finds_card(struct idiom_site site)
{
	return idiom_is_with(idiom_here(site), M(SHR), INSN_REGISTER, CARD_SHIFT) &&
	       idiom_insn(site, 1)->mnemonic == M(AND) && idiom_insn(site, 2)->mnemonic == M(ADD) &&
	       idiom_is_with(idiom_insn(site, 3), M(MOV), INSN_MEMORY, 1);
}

// lea a, [record]; mov b, [head]; mov [record], b; mov [head], a
static bool links_transition_record(struct idiom_site site)
{
	const struct x86_insn *link = idiom_here(site), *record = idiom_insn(site, -3),
			      *previous = idiom_insn(site, -2), *save = idiom_insn(site, -1);
	return idiom_is(link, M(MOV), INSN_MEMORY, INSN_REGISTER) &&
	       idiom_is_field(&link->operands[0], 0) && record->mnemonic == M(LEA) &&
	       record->operands[0].reg == link->operands[1].reg &&
	       idiom_is(previous, M(MOV), INSN_REGISTER, INSN_MEMORY) &&
	       previous->operands[1].base == link->operands[0].base &&
	       idiom_is(save, M(MOV), INSN_MEMORY, INSN_REGISTER) &&
	       save->operands[0].value == record->operands[1].value;
}

static const char *meaning_of(struct idiom_site site)
{
	const char *meaning = idiom_helper_called(site, mono_idiom_helpers);
	if (meaning)
		return meaning;
	if (is_bounds_check(site) || is_bounds_check(idiom_move(site, -1)))
		return "bounds check";
	if (is_null_check(site))
		return "null check: the read faults on null, which raises NullReferenceException";
	if (is_poll(site) || is_poll(idiom_move(site, -1)))
		return "GC poll";
	if (finds_card(site))
		return "write barrier: finds the card for the address that was written";
	if (finds_card(idiom_move(site, -3)))
		return "write barrier: marks the card, for the GC";
	if (links_transition_record(site))
		return "transition to native code: records this as the last managed frame (LMF)";
	return "";
}

static void explain(struct idiom_site site, struct strbuf *out)
{
	strbuf_add(out, meaning_of(site));
}

// How many loads ago the register's value came from thread-local storage; 0 if it did not.
static unsigned loads_from_thread(struct idiom_site site, ZydisRegister reg)
{
	enum { LOADS_MAX = 3 };
	for (unsigned loads = 1; loads <= LOADS_MAX; loads++) {
		site = idiom_writer(site, reg);
		if (idiom_is(idiom_here(site), ZYDIS_MNEMONIC_MOV, INSN_REGISTER, INSN_REGISTER))
			site = idiom_writer(site, idiom_here(site)->operands[1].reg);
		const struct x86_insn *insn = idiom_here(site);
		if (insn->flow == FLOW_CALL && site.step->name &&
		    strstr(site.step->name, "mono_tls_get_thread"))
			return loads;
		if (!idiom_is(insn, ZYDIS_MNEMONIC_MOV, INSN_REGISTER, INSN_MEMORY))
			return 0;
		if (insn->operands[1].segment ==
		    (insn->mode == X86_MODE_32 ? ZYDIS_REGISTER_GS : ZYDIS_REGISTER_FS))
			return loads;
		reg = insn->operands[1].base;
	}
	return 0;
}

static bool was_loaded_from(struct idiom_site site, ZydisRegister reg, int64_t offset)
{
	return idiom_is_field(&idiom_writer(site, reg).step->insn.operands[1], offset);
}

// A test for an interface compares its id with the vtable's highest, then reads its bit.
static bool compares_interface_id(struct idiom_site site)
{
	const struct x86_insn *insn = idiom_here(site);
	return idiom_is(insn, ZYDIS_MNEMONIC_CMP, INSN_REGISTER, INSN_IMMEDIATE) &&
	       was_loaded_from(site, insn->operands[0].reg,
			       offsets_at(site)->vtable_last_interface) &&
	       idiom_insn(site, 1)->mnemonic == ZYDIS_MNEMONIC_JB;
}

static bool reads_interface_bits(struct idiom_site site)
{
	const struct insn_operand *from = &site.step->insn.operands[1];
	return from->kind == INSN_MEMORY && from->size == 1 &&
	       was_loaded_from(site, from->base, offsets_at(site)->vtable_interface_bits) &&
	       idiom_insn(site, 1)->mnemonic == ZYDIS_MNEMONIC_AND;
}

// A throw passes its distance from the check, which ids of another width change.
static bool passes_throw_distance(struct idiom_site site)
{
	const struct x86_insn *insn = idiom_here(site);
	if (!idiom_is(insn, ZYDIS_MNEMONIC_MOV, INSN_REGISTER, INSN_IMMEDIATE) ||
	    insn->operands[0].reg != ZYDIS_REGISTER_ESI)
		return false;
	struct idiom_site next = idiom_move(site, 1);
	if (next.step->insn.flow == FLOW_JUMP)
		next = idiom_follow(next);
	const char *callee = idiom_move(next, 1).step->name;
	return callee && strstr(callee, "throw_corlib_exception");
}

// A thread static is found by its thread, that thread's list of blocks, a block, and an offset.
static const struct insn_operand *find_id(struct idiom_site site)
{
	enum { TO_BLOCKS = 2, TO_BLOCK = 3 };
	const struct x86_insn *insn = idiom_here(site);
	const struct insn_operand *to = &insn->operands[0], *from = &insn->operands[1];
	if (pushes_number(insn))
		return throws_corlib_exception(site) ? to : NULL;
	int memory = insn_find_operand(&insn->common, INSN_MEMORY);
	if (memory >= 0 && loads_from_thread(site, insn->operands[memory].base) >= TO_BLOCKS)
		return &insn->operands[memory];
	bool is_id = (idiom_is(insn, ZYDIS_MNEMONIC_ADD, INSN_REGISTER, INSN_IMMEDIATE) &&
		      loads_from_thread(site, to->reg) == TO_BLOCK) ||
		     compares_interface_id(site) || reads_interface_bits(site) ||
		     (from->kind == INSN_IMMEDIATE && reads_interface_bits(idiom_move(site, -1))) ||
		     passes_throw_distance(site);
	return is_id ? from : NULL;
}

static bool loads_type_at(const struct mono_offsets *at, const int64_t *offsets, size_t count)
{
	return offsets[1] == VTABLE_CLASS &&
	       (count == 2 || (count == 4 && offsets[2] == at->class_parents));
}

static bool loads_type(const int64_t *offsets, size_t count)
{
	return loads_type_at(&mono_offsets_64, offsets, count);
}

static bool loads_type_32(const int64_t *offsets, size_t count)
{
	return loads_type_at(&mono_offsets_32, offsets, count);
}

const struct runtime_idioms mono_x86_idioms = {
	.marks = (const char *const[]){"*** ASM for ", "<BB>:", "(code length ", "Mono ", NULL},
	.explain = explain,
	.find_id = find_id,
	.delegate_entry = DELEGATE_ENTRY_WORDS * sizeof(uint64_t),
	.interface_register = X86_R10,
	.interface_prefix = "method ",
	.loads_type = loads_type,
	.gives_arguments_slots = true,
};

const struct runtime_idioms mono_x86_32_idioms = {
	.explain = explain,
	.find_id = find_id,
	.delegate_entry = DELEGATE_ENTRY_WORDS * sizeof(uint32_t),
	.interface_register = X86_RDX,
	.interface_prefix = "method ",
	.loads_type = loads_type_32,
};

// The idioms of Mono's JIT, as mono/mini/method-to-ir.c and mini-arm64.c make them in Mono 6.
#include "arch/aarch64/idioms.h"

#include "runtime/mono/aarch64/cpu.h"

enum { CARD_SHIFT = 9 };

// A check notes its own place in x17, and goes to the method's end, which passes that to a helper.
static bool is_bounds_check(struct idiom_site site)
{
	const struct insn *length = &a64_writer(site, site.step->insn.operands[0].reg).step->insn;
	return a64_is(&site.step->insn, "cmp") && length->operands[1].size == 4 &&
	       (a64_is_field(&length->operands[1], mono_offsets_64.array_length) ||
		a64_is_field(&length->operands[1], mono_offsets_64.string_length)) &&
	       a64_is(a64_near(site, 1), "adr") && a64_is(a64_near(site, 2), "b.ls");
}

// It loads a byte into the link register, and makes no use of it.
static bool is_null_check(struct idiom_site site)
{
	const struct insn *insn = &site.step->insn;
	return insn->operation == OPERATION_MOVE && a64_gpr_of(insn->operands[0].reg) == A64_LR &&
	       a64_is_field(&insn->operands[1], 0) && insn->operands[1].size == 1 &&
	       (a64_near(site, 1)->flow == FLOW_CALL ||
		!gpr_set_has(a64_near(site, 1)->reads, A64_LR));
}

static bool marks_card(struct idiom_site site)
{
	const struct insn *insn = &site.step->insn;
	bool shifts = a64_is(insn, "lsr") && insn->operands[2].kind == INSN_IMMEDIATE &&
		      insn->operands[2].value == CARD_SHIFT;
	for (int distance = 1; shifts && distance <= 12; distance++)
		if (a64_is(a64_near(site, distance), "strb"))
			return true;
	return false;
}

static void explain(struct idiom_site site, struct strbuf *out)
{
	const char *meaning = idiom_helper_called(site, mono_idiom_helpers);
	if (meaning)
		strbuf_add(out, meaning);
	else if (is_bounds_check(site))
		strbuf_add(out, "bounds check");
	else if (is_null_check(site))
		strbuf_add(
			out,
			"null check: the read faults on null, which raises NullReferenceException");
	else if (marks_card(site))
		strbuf_add(out, "write barrier: finds the card of the place that was stored to");
}

static bool loads_type(const int64_t *offsets, size_t count)
{
	return offsets[1] == VTABLE_CLASS &&
	       (count == 2 || (count == 4 && offsets[2] == mono_offsets_64.class_parents));
}

const struct runtime_idioms mono_a64_idioms = {
	.marks = (const char *const[]){"*** ASM for ", "<BB>:", "(code length ", "Mono ", NULL},
	.explain = explain,
	.delegate_entry = DELEGATE_ENTRY_WORDS * sizeof(uint64_t),
	.interface_register = CONTEXT_REGISTER,
	.interface_prefix = "method ",
	.loads_type = loads_type,
	.gives_arguments_slots = true,
};

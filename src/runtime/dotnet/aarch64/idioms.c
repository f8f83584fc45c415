// RyuJIT's idioms on AArch64.
#include "runtime/dotnet/idioms.h"

#include "arch/aarch64/idioms.h"
#include "base/text.h"

enum { DISPATCH_CELL = 11 }; // the register that has it

// The step that loaded the register from [another + an offset], or one that matches nothing.
static struct idiom_site load_of(struct idiom_site site, unsigned reg)
{
	struct idiom_site writer = a64_writer(site, reg);
	return a64_is(&writer.step->insn, "ldr") ? writer
						 : idiom_move(site, (int)(site.end - site.first));
}

// The object's method table, a chunk of it, a slot of that.
static bool is_virtual_call(struct idiom_site slot)
{
	struct idiom_site chunk = load_of(slot, slot.step->insn.operands[1].base);
	const struct insn_operand *from = &chunk.step->insn.operands[1];
	return from->base && from->value >= VTABLE_CHUNKS_OFFSET &&
	       a64_is_field(&load_of(chunk, from->base).step->insn.operands[1], 0);
}

static const char *meaning_of(struct idiom_site site)
{
	const struct insn *insn = &site.step->insn;
	const char *meaning = dotnet_idiom_of_helper(site);
	if (meaning)
		return meaning;
	if (text_starts_with(a64_name(insn), "ldr") &&
	    insn->operands[0].reg == A64_OTHER_REGISTER && a64_is_field(&insn->operands[1], 0))
		return DOTNET_NULL_CHECK;
	if (!insn_calls_or_jumps(insn) || !insn->operands[0].reg)
		return "";
	struct idiom_site slot = load_of(site, insn->operands[0].reg);
	// Precompiled code has the cells of all its imports in that register.
	if (slot.step->insn.operands[1].base == A64_X + DISPATCH_CELL &&
	    a64_is(&a64_writer(slot, A64_X + DISPATCH_CELL).step->insn, "movk"))
		return DOTNET_INTERFACE_CALL;
	return is_virtual_call(slot) ? DOTNET_VIRTUAL_CALL : "";
}

static void explain(struct idiom_site site, struct strbuf *out)
{
	strbuf_add(out, meaning_of(site));
}

const struct runtime_idioms dotnet_a64_idioms = {
	.marks = dotnet_idiom_marks,
	.explain = explain,
	.counter_helper = "patchpoint",
	.delegate_entry = DELEGATE_ENTRY,
};

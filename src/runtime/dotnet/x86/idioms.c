// RyuJIT's idioms on x86-64.
#include "runtime/dotnet/x86/cpu.h"

#include "arch/x86/idioms.h"
#include "arch/x86/shorthand.h"
#include "runtime/dotnet/idioms.h"

enum { TRANSITION_LENGTH_MAX = 6 };

// The JIT reads through a reference only so that null faults: cmp byte ptr [rdi], dil.
static bool is_null_check(struct idiom_site site)
{
	const struct x86_insn *insn = idiom_here(site);
	return idiom_is(insn, M(CMP), INSN_MEMORY, INSN_REGISTER) &&
	       idiom_is_field(&insn->operands[0], 0) &&
	       x86_gpr_of(insn->operands[0].base) == x86_gpr_of(insn->operands[1].reg) &&
	       idiom_ignores_flags(site);
}

// Around a call to native code, the thread's GC mode goes to 0 and back to 1. `direction` is where
// the other store must be.
static bool is_mode_switch(struct idiom_site site, int64_t mode, int direction)
{
	const struct insn_operand *flag = &site.step->insn.operands[0];
	if (!idiom_is_with(idiom_here(site), M(MOV), INSN_MEMORY, mode) || flag->size != 1 ||
	    (!idiom_is_field(flag, 4) && !idiom_is_field(flag, 12)))
		return false;
	for (int i = 1; i <= 2 * TRANSITION_LENGTH_MAX; i++) {
		struct idiom_site other = idiom_move(site, i * direction);
		if (!idiom_is_with(idiom_here(other), M(MOV), INSN_MEMORY, !mode) ||
		    !idiom_is_field(&other.step->insn.operands[0], flag->value))
			continue;
		struct idiom_site back = mode ? site : other;
		return dotnet_check_made_by(idiom_move(back, 2)) == dotnet_idiom_poll;
	}
	return false;
}

static bool loads_into(const struct x86_insn *insn, ZydisRegister reg)
{
	return idiom_is(insn, M(MOV), INSN_REGISTER, INSN_MEMORY) && insn->operands[0].reg == reg;
}

// The object's method table, a chunk of it, a slot of that.
static bool is_virtual_call(struct idiom_site site)
{
	const struct x86_insn *call = idiom_here(site);
	const struct x86_insn *chunk = idiom_insn(site, -1), *table = idiom_insn(site, -2);
	return (call->flow == FLOW_CALL || call->flow == FLOW_JUMP) && call->operands[0].base &&
	       loads_into(chunk, call->operands[0].base) &&
	       chunk->operands[1].value >= VTABLE_CHUNKS_OFFSET &&
	       loads_into(table, chunk->operands[1].base) && idiom_is_field(&table->operands[1], 0);
}

static const char *meaning_of(struct idiom_site site)
{
	const struct x86_insn *insn = idiom_here(site);
	const char *meaning = dotnet_idiom_of_helper(site);
	if (meaning)
		return meaning;
	if (is_null_check(site))
		return DOTNET_NULL_CHECK;
	if (is_mode_switch(site, 0, 1))
		return "transition to native code: the GC may run from here on";
	if (is_mode_switch(site, 1, -1))
		return "transition back from native code";
	if (is_virtual_call(site))
		return DOTNET_VIRTUAL_CALL;
	if (insn->flow == FLOW_CALL && insn->operands[0].base == ZYDIS_REGISTER_R11 &&
	    idiom_is_field(&insn->operands[0], 0))
		return DOTNET_INTERFACE_CALL;
	return "";
}

static void explain(struct idiom_site site, struct strbuf *out)
{
	strbuf_add(out, meaning_of(site));
}

enum {
	THREAD_ARRAYS_END = 24, // the last offset of an array, or its length, in a thread's data
};

static bool calls(struct idiom_site site, const char *part)
{
	return site.step->insn.flow == FLOW_CALL && site.step->name &&
	       strcasestr(site.step->name, part);
}

static bool holds_thread_data(struct idiom_site site, ZydisRegister reg)
{
	struct idiom_site writer = idiom_writer(site, reg);
	if (idiom_is(idiom_here(writer), ZYDIS_MNEMONIC_MOV, INSN_REGISTER, INSN_REGISTER))
		writer = idiom_writer(writer, writer.step->insn.operands[1].reg);
	return calls(writer, "__tls_get_addr");
}

// .NET 8 finds a type's statics by its module and a number, which generic types get as they load.
static bool passes_id(struct idiom_site site)
{
	ZydisRegister reg = site.step->insn.operands[0].reg;
	struct idiom_site next = idiom_move(site, 1);
	if (reg == ZYDIS_REGISTER_EDI || reg == ZYDIS_REGISTER_ECX)
		return calls(next, "ThreadStatic");
	if (next.step->insn.flow == FLOW_NEXT)
		next = idiom_move(next, 1);
	return (reg == ZYDIS_REGISTER_ESI || reg == ZYDIS_REGISTER_EDX) &&
	       (calls(next, "HELP_GETSHARED_") || calls(next, "HELP_CLASSINIT_SHARED_"));
}

// A type's thread statics have an index in an array of the thread's, or from .NET 9 on may lie at
// an offset in the thread's own data. A helper takes either; optimised code uses them inline.
static const struct insn_operand *find_id(struct idiom_site site)
{
	const struct x86_insn *insn = idiom_here(site);
	const struct insn_operand *to = &insn->operands[0], *from = &insn->operands[1];
	if (idiom_is(insn, ZYDIS_MNEMONIC_MOV, INSN_REGISTER, INSN_IMMEDIATE))
		return passes_id(site) ? from : NULL;
	if (idiom_is(insn, ZYDIS_MNEMONIC_ADD, INSN_REGISTER, INSN_IMMEDIATE))
		return holds_thread_data(site, to->reg) ? from : NULL;
	int index = insn_find_operand(&insn->common, INSN_MEMORY);
	if (index < 0)
		return NULL;
	const struct insn_operand *memory = &insn->operands[index];
	if (holds_thread_data(site, memory->base)) {
		bool checks_index =
			idiom_is(insn, ZYDIS_MNEMONIC_CMP, INSN_MEMORY, INSN_IMMEDIATE) &&
			memory->value <= THREAD_ARRAYS_END;
		return checks_index ? from : memory->value > THREAD_ARRAYS_END ? memory : NULL;
	}
	struct idiom_site load = idiom_writer(site, memory->base);
	const struct insn_operand *array = &load.step->insn.operands[1];
	return array->kind == INSN_MEMORY && array->value <= THREAD_ARRAYS_END &&
			       holds_thread_data(load, array->base)
		       ? memory
		       : NULL;
}

const struct runtime_idioms dotnet_x86_idioms = {
	.marks = dotnet_idiom_marks,
	.explain = explain,
	.find_id = find_id,
	.counter_helper = "patchpoint",
	.delegate_entry = DELEGATE_ENTRY,
};

// Mono's managed calling convention on System V (get_call_info in mini/mini-amd64.c, 6.8 and 6.12).
// A struct of up to two words is passed in integer registers, whatever its fields are, and only one
// of one word is returned so. The generic context has a register of its own.
#include "arch/x86/frames.h"
#include "cil/relation.h"
#include "cil/value_layout.h"
#include "runtime/mono/x86/cpu.h"

enum { INTEGER_REGISTERS = 6, FLOAT_REGISTERS = 8, WORD = 8 };

struct call {
	const struct cil_signature *signature;
	bool is_shared;
	struct argument_registers *registers;
	struct numbered_places *arrivals;
	unsigned floats;
	int64_t stack; // taken so far; negative once that is not known
};

static void add_arrival(struct call *call, uint32_t number, const struct value_layout *layout)
{
	size_t integers = strlen(call->registers->roles);
	unsigned words = value_layout_words(layout);
	bool is_float = !layout->is_struct && layout->float_bytes;
	struct storage parts[2] = {{.kind = STORED_IN_REGISTER}, {.kind = STORED_IN_REGISTER}};
	if (is_float && call->floats < FLOAT_REGISTERS) {
		parts[0].reg = (uint16_t)(X86_DWARF_XMM0 + call->floats++);
		arrivals_add(call->arrivals, number, parts, 1);
	} else if (!is_float && words <= 2 && integers + words <= INTEGER_REGISTERS) {
		for (unsigned word = 0; word < words; word++) {
			parts[word].reg = x86_dwarf_of_argument(integers + word);
			parts[word].size = words == 1 ? 0 : word ? layout->size - WORD : WORD;
		}
		arrivals_add(call->arrivals, number, parts, words);
	} else if (call->stack >= 0) {
		parts[0] = (struct storage){STORED_AT_CFA, .offset = call->stack};
		arrivals_add(call->arrivals, number, parts, 1);
		bool may_shrink = layout->may_be_reordered && words > 2 &&
				  layout->size_without_padding + WORD <= layout->size;
		call->stack =
			may_shrink ? -1 : call->stack + (layout->size + WORD - 1) / WORD * WORD;
	}
}

static bool add_parameter(struct call *call, uint32_t index)
{
	struct value_layout layout =
		cil_value_layout(call->signature->params->items[index], call->is_shared);
	unsigned words = layout.has_vector ? 0 : value_layout_words(&layout);
	bool is_float = !layout.is_struct && layout.float_bytes;
	if (!words)
		return false;
	add_arrival(call, index + !!(call->signature->convention & CONVENTION_HAS_THIS), &layout);
	return argument_registers_assign(call->registers, index + 1,
					 words > 2 || is_float ? 0 : words, INTEGER_REGISTERS);
}

void mono_x86_lay_out_arguments(const struct cil_method *method, bool is_shared,
				struct argument_registers *out, struct numbered_places *arrivals)
{
	const struct cil_signature *signature = method->signature;
	const struct cil_types *params = signature->params;
	struct call call = {signature, is_shared, out, arrivals, 0, 0};
	bool has_this = signature->convention & CONVENTION_HAS_THIS;
	if (has_this) {
		arrivals_add(arrivals, 0,
			     &(struct storage){STORED_IN_REGISTER, .reg = x86_dwarf_of_argument(0)},
			     1);
		argument_registers_add(out, ARGUMENT_THIS);
	}
	struct value_layout result = cil_value_layout(signature->result, is_shared);
	if (signature->result->element != ELEMENT_VOID &&
	    (!value_layout_words(&result) || result.has_vector))
		return;
	uint32_t next = 0;
	if (value_layout_words(&result) > 1) {
		// A first parameter that is an object could be a delegate's `this`, so it stays
		// first.
		const struct cil_type *first = !has_this && params->len ? params->items[0] : NULL;
		if (first && !cil_value_layout(first, is_shared).is_known)
			return;
		if (first && (cil_is_param(first) || cil_is_reference(method, first)))
			add_parameter(&call, next++);
		argument_registers_add(out, ARGUMENT_RETURN_BUFFER);
	}
	for (; next < params->len; next++)
		if (!add_parameter(&call, next))
			return;
	argument_registers_add(out, ARGUMENT_END);
}

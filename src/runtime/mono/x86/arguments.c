// Mono's managed calling convention on System V (get_call_info in mini/mini-amd64.c, 6.8 and 6.12).
// A struct of up to two words is passed in integer registers, whatever its fields are, and only one
// of one word is returned so. The generic context has a register of its own.
#include "cil/relation.h"
#include "cil/value_layout.h"
#include "runtime/mono/x86/cpu.h"

enum { INTEGER_REGISTERS = 6 };

static bool add_parameter(const struct cil_signature *signature, uint32_t index, bool is_shared,
			  struct argument_registers *out)
{
	struct value_layout layout = cil_value_layout(signature->params->items[index], is_shared);
	unsigned words = layout.has_vector ? 0 : value_layout_words(&layout);
	bool is_float = !layout.is_struct && layout.float_bytes;
	return words && argument_registers_assign(out, index + 1, words > 2 || is_float ? 0 : words,
						  INTEGER_REGISTERS);
}

void mono_x86_lay_out_arguments(const struct cil_method *method, bool is_shared,
				struct argument_registers *out)
{
	const struct cil_signature *signature = method->signature;
	const struct cil_types *params = signature->params;
	bool has_this = signature->convention & CONVENTION_HAS_THIS;
	if (has_this)
		argument_registers_add(out, ARGUMENT_THIS);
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
			add_parameter(signature, next++, is_shared, out);
		argument_registers_add(out, ARGUMENT_RETURN_BUFFER);
	}
	for (; next < params->len; next++)
		if (!add_parameter(signature, next, is_shared, out))
			return;
	argument_registers_add(out, ARGUMENT_END);
}

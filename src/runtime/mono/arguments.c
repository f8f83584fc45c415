// Mono's managed calling convention on System V (get_call_info in mini/mini-amd64.c, 6.8 and 6.12).
// A struct of up to two words is passed in integer registers, whatever its fields are, and only one
// of one word is returned so. The generic context has a register of its own.
#include "cil/relation.h"
#include "cil/value_layout.h"
#include "runtime/mono/il.h"
#include "runtime/mono/methods.h"
#include "runtime/mono/records.h"
#include "runtime/mono/types.h"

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

// In what the JIT compiled, a generic parameter that is left stands for the references that share
// the code.
static void lay_out(const struct cil_method *method, bool is_shared, struct argument_registers *out)
{
	const struct cil_signature *signature = method->signature;
	const struct cil_types *params = signature->params;
	if (method->flaw || signature->convention & (CONVENTION_MASK | CONVENTION_EXPLICIT_THIS))
		return;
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

void mono_read_argument_registers(struct runtime *rt, const struct method *method,
				  struct argument_registers *out)
{
	struct mono *mono = mono_of(rt);
	struct mono_code code;
	// Other wrappers may be called by native code, or have arguments of their own.
	if ((method->kind != KIND_JIT && method->kind != KIND_PRECOMPILED) ||
	    !mono_code_of(mono, method, &code))
		return;
	struct cil_code il = {0};
	struct error *err =
		code.method ? mono_open_context(mono) : rt->ops->il->read(rt, method, &il);
	struct cil_item exact = {0};
	if (!err && code.method)
		exact = mono_cil_method(mono, code.method, NULL, NULL);
	if (exact.kind == ITEM_METHOD)
		lay_out(exact.method, true, out);
	else if (!err && il.method)
		lay_out(il.method, false, out);
	error_destroy(err);
	cil_code_deinit(&il);
}

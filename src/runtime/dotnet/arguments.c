// CoreCLR's managed calling convention on System V (docs/design/coreclr/botr/clr-abi.md, and
// ClassifyEightBytes in vm/methodtable.cpp): this, the return buffer, the generic context, and then
// the parameters.
#include "cil/relation.h"
#include "cil/value_layout.h"
#include "runtime/dotnet/code.h"
#include "runtime/dotnet/context.h"
#include "runtime/dotnet/il.h"

enum { INTEGER_REGISTERS = 6, FLOAT_REGISTERS = 8 };

// With no register, a value is passed in memory.
struct register_need {
	bool is_known;
	unsigned integers, floats;
};

static struct register_need need_of(const struct cil_type *type)
{
	struct value_layout layout = cil_value_layout(type, false);
	unsigned words = value_layout_words(&layout);
	if (words > 2 || (words == 2 && layout.has_vector))
		return (struct register_need){.is_known = true};
	// Which fields share a word matters only where they are of both kinds.
	bool depends_on_order =
		words == 2 && layout.integer_bytes && layout.float_bytes && layout.scalar_count > 2;
	struct register_need need = {
		.is_known = words && !layout.has_vector &&
			    !(layout.may_be_reordered && depends_on_order),
	};
	for (unsigned word = 0; word < words; word++) {
		if (layout.integer_bytes >> 8 * word & 0xff)
			need.integers++;
		else if (layout.float_bytes >> 8 * word & 0xff)
			need.floats++;
		else
			need.is_known = false;
	}
	return need;
}

// System.__Canon stands for every reference type in shared code.
static bool is_shared(const struct cil_types *arguments)
{
	for (uint32_t i = 0; arguments && i < arguments->len; i++) {
		const struct cil_type *type = arguments->items[i];
		if (type->class &&
		    (cil_class_is(type->class, "__Canon") || is_shared(type->arguments)))
			return true;
	}
	return false;
}

// An instance method of a class finds its type's arguments through `this`.
static bool takes_generic_context(const struct cil_method *method, bool has_this)
{
	const struct cil_type *owner = method->owner;
	return is_shared(method->arguments) ||
	       (owner && is_shared(owner->arguments) &&
		(!has_this || cil_is_value_type(owner) || cil_is_interface(owner)));
}

static void lay_out(const struct cil_method *method, struct argument_registers *out)
{
	const struct cil_signature *signature = method->signature;
	if (method->flaw || (method->owner && (method->owner->flaw || method->owner->open)) ||
	    (method->arguments ? method->arguments->flaw != NULL : signature->generic_count) ||
	    method->impl_flags & IMPL_ASYNC ||
	    signature->convention & (CONVENTION_MASK | CONVENTION_EXPLICIT_THIS))
		return;
	bool has_this = signature->convention & CONVENTION_HAS_THIS;
	if (has_this)
		argument_registers_add(out, ARGUMENT_THIS);
	struct register_need result = need_of(signature->result);
	if (signature->result->element != ELEMENT_VOID && !result.is_known)
		return;
	if (result.is_known && !result.integers && !result.floats)
		argument_registers_add(out, ARGUMENT_RETURN_BUFFER);
	if (takes_generic_context(method, has_this))
		argument_registers_add(out, ARGUMENT_GENERIC_CONTEXT);
	unsigned floats = 0;
	for (uint32_t i = 0; i < signature->params->len; i++) {
		struct register_need need = need_of(signature->params->items[i]);
		if (!need.is_known)
			return;
		// A struct goes in registers whole, or not at all.
		if (floats + need.floats > FLOAT_REGISTERS ||
		    strlen(out->roles) + need.integers > INTEGER_REGISTERS)
			continue;
		floats += need.floats;
		if (!argument_registers_assign(out, i + 1, need.integers, INTEGER_REGISTERS))
			return;
	}
	argument_registers_add(out, ARGUMENT_END);
}

void dotnet_read_arguments(struct runtime *rt, const struct method *method,
			   struct argument_registers *out)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_code code;
	if (!dotnet_find_code(dn, method, &code))
		return;
	const struct cil_method *exact =
		code.desc.address ? dotnet_cil_method(dn, code.desc.address, 0) : NULL;
	if (exact) {
		lay_out(exact, out);
		return;
	}
	// A DynamicMethod, or precompiled code that has not run, is known by its IL.
	struct cil_code il = {0};
	struct error *err = rt->ops->il->read(rt, method, &il);
	if (!err && il.method)
		lay_out(il.method, out);
	error_destroy(err);
	cil_code_deinit(&il);
}

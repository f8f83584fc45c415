// CoreCLR's managed calling convention on System V (docs/design/coreclr/botr/clr-abi.md, and
// ClassifyEightBytes in vm/methodtable.cpp): this, the return buffer, the generic context, and then
// the parameters.
#include "cil/value_layout.h"
#include "runtime/dotnet/x86/cpu.h"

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

void dotnet_x86_lay_out_arguments(const struct cil_method *method, bool takes_generic_context,
				  struct argument_registers *out)
{
	const struct cil_signature *signature = method->signature;
	if (signature->convention & CONVENTION_HAS_THIS)
		argument_registers_add(out, ARGUMENT_THIS);
	struct register_need result = need_of(signature->result);
	if (signature->result->element != ELEMENT_VOID && !result.is_known)
		return;
	if (result.is_known && !result.integers && !result.floats)
		argument_registers_add(out, ARGUMENT_RETURN_BUFFER);
	if (takes_generic_context)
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

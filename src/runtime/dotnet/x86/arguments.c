// CoreCLR's managed calling convention on System V (docs/design/coreclr/botr/clr-abi.md, and
// ClassifyEightBytes in vm/methodtable.cpp): this, the return buffer, the generic context, and then
// the parameters.
#include "arch/x86/frames.h"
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
	if (words > 2 || (words && layout.has_vector))
		return (struct register_need){.is_known = true};
	// Which fields share a word matters only where they are of both kinds.
	bool depends_on_order =
		words == 2 && layout.integer_bytes && layout.float_bytes && layout.scalar_count > 2;
	struct register_need need = {
		.is_known = words && !(layout.may_be_reordered && depends_on_order),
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

// What the arguments so far have taken, besides the integer registers.
struct taken {
	unsigned floats;
	int64_t stack; // negative once that is not known
};

static struct storage integer_register(size_t index)
{
	return (struct storage){STORED_IN_REGISTER, .reg = x86_dwarf_of_argument(index)};
}

static void arrive_in_registers(const struct cil_type *type, uint32_t number, size_t integers,
				unsigned floats, struct numbered_places *out)
{
	struct value_layout layout = cil_value_layout(type, false);
	unsigned words = value_layout_words(&layout);
	struct storage parts[2];
	for (unsigned word = 0; word < words; word++) {
		parts[word] =
			layout.integer_bytes >> 8 * word & 0xff
				? integer_register(integers++)
				: (struct storage){STORED_IN_REGISTER,
						   .reg = (uint16_t)(X86_DWARF_XMM0 + floats++)};
		parts[word].size = words == 1 ? 0 : word ? layout.size - WORD_SIZE : WORD_SIZE;
	}
	if (words == 1 || !layout.may_be_reordered || !layout.integer_bytes || !layout.float_bytes)
		arrivals_add(out, number, parts, words);
}

static void arrive_on_stack(const struct cil_type *type, uint32_t number, struct taken *taken,
			    struct numbered_places *out)
{
	struct value_layout layout = cil_value_layout(type, false);
	if (taken->stack < 0 || layout.has_vector || layout.alignment > WORD_SIZE) {
		taken->stack = -1;
		return;
	}
	arrivals_add(out, number, &(struct storage){STORED_AT_CFA, .offset = taken->stack}, 1);
	uint32_t words = (layout.size + WORD_SIZE - 1) / WORD_SIZE;
	bool may_shrink = layout.may_be_reordered &&
			  (layout.size_without_padding + WORD_SIZE - 1) / WORD_SIZE < words;
	taken->stack = may_shrink ? -1 : taken->stack + (int64_t)words * WORD_SIZE;
}

void dotnet_x86_lay_out_arguments(const struct cil_method *method, bool takes_generic_context,
				  struct argument_registers *out, struct numbered_places *arrivals)
{
	const struct cil_signature *signature = method->signature;
	bool has_this = signature->convention & CONVENTION_HAS_THIS;
	if (has_this) {
		struct storage first = integer_register(0);
		arrivals_add(arrivals, 0, &first, 1);
		argument_registers_add(out, ARGUMENT_THIS);
	}
	struct register_need result = need_of(signature->result);
	if (signature->result->element != ELEMENT_VOID && !result.is_known)
		return;
	if (result.is_known && !result.integers && !result.floats)
		argument_registers_add(out, ARGUMENT_RETURN_BUFFER);
	if (takes_generic_context)
		argument_registers_add(out, ARGUMENT_GENERIC_CONTEXT);
	struct taken taken = {0};
	for (uint32_t i = 0; i < signature->params->len; i++) {
		const struct cil_type *type = signature->params->items[i];
		struct register_need need = need_of(type);
		if (!need.is_known)
			return;
		// A struct goes in registers whole, or not at all.
		if (!(need.floats + need.integers) ||
		    taken.floats + need.floats > FLOAT_REGISTERS ||
		    strlen(out->roles) + need.integers > INTEGER_REGISTERS) {
			arrive_on_stack(type, has_this + i, &taken, arrivals);
			continue;
		}
		if (arrivals)
			arrive_in_registers(type, has_this + i, strlen(out->roles), taken.floats,
					    arrivals);
		taken.floats += need.floats;
		if (!argument_registers_assign(out, i + 1, need.integers, INTEGER_REGISTERS))
			return;
	}
	argument_registers_add(out, ARGUMENT_END);
}

#include "runtime/cil_arguments.h"

#include "cil/value_layout.h"

enum { WORD = 8, FLOATS_MAX = 4 };

struct need {
	bool is_known, is_by_reference;
	unsigned integers, floats;
};

static struct need need_of(const struct value_layout *layout)
{
	unsigned words = layout->has_vector ? 0 : value_layout_words(layout);
	uint32_t mapped = MIN(layout->size, LAYOUT_BYTES_MAPPED), count = layout->scalar_count;
	bool may_be_floats =
		count <= FLOATS_MAX && layout->float_bytes == (1U << mapped) - 1 &&
		(layout->size == count * sizeof(float) || layout->size == count * WORD);
	// The layout does not tell the kinds of fields beyond its first bytes.
	if (!words || (may_be_floats && words > 2))
		return (struct need){0};
	if (may_be_floats)
		return (struct need){true, .floats = count};
	return (struct need){true, words > 2, words > 2 ? 1 : words, 0};
}

static void arrive(struct numbered_places *arrivals, uint32_t number, unsigned first,
		   struct need need, uint32_t size)
{
	unsigned count = need.integers + need.floats;
	uint32_t first_size = need.floats ? size / count : WORD;
	struct storage parts[] = {
		{STORED_IN_REGISTER, (uint16_t)first, .size = count == 1 ? 0 : first_size,
		 .hop_count = need.is_by_reference},
		{STORED_IN_REGISTER, (uint16_t)(first + 1), .size = size - first_size},
	};
	if (count <= ARRAY_LEN(parts))
		arrivals_add(arrivals, number, parts, count);
}

void cil_lay_out_in_banks(struct argument_banks banks, const struct cil_method *method,
			  bool is_shared, bool takes_generic_context,
			  struct argument_registers *out, struct numbered_places *arrivals)
{
	const struct cil_signature *signature = method->signature;
	bool has_this = signature->convention & CONVENTION_HAS_THIS;
	if (has_this) {
		arrive(arrivals, 0, banks.first_integer, (struct need){.integers = 1}, WORD);
		argument_registers_add(out, ARGUMENT_THIS);
	}
	if (takes_generic_context)
		argument_registers_add(out, ARGUMENT_GENERIC_CONTEXT);
	// Once one value does not fit, no later one of its kind has a register.
	unsigned integers = (unsigned)strlen(out->roles), floats = 0;
	for (uint32_t i = 0; i < signature->params->len; i++) {
		struct value_layout layout =
			cil_value_layout(signature->params->items[i], is_shared);
		struct need need = need_of(&layout);
		if (!need.is_known)
			return;
		unsigned first =
			need.floats ? banks.first_float + floats : banks.first_integer + integers;
		integers += need.integers;
		floats += need.floats;
		if ((need.floats ? floats : integers) > banks.count)
			continue;
		arrive(arrivals, has_this + i, first, need, layout.size);
		if (!argument_registers_assign(out, i + 1, need.integers, banks.count))
			return;
	}
	argument_registers_add(out, ARGUMENT_END);
}

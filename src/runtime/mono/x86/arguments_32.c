// Mono's managed calling convention on 32-bit x86 (get_call_info in mini/mini-x86.c). All arguments
// are on the stack, each in whole words, and every struct is returned through a buffer. The generic
// context has a register of its own.
#include "cil/relation.h"
#include "cil/value_layout.h"
#include "runtime/mono/x86/cpu.h"

enum { WORD = 4 };

struct call {
	const struct cil_signature *signature;
	bool is_shared;
	struct argument_registers *roles;
	struct numbered_places *arrivals;
	uint32_t words; // taken so far
};

// Only the first few have a letter.
static void add_words(struct call *call, int role, uint32_t count)
{
	for (uint32_t i = 0; i < count && call->words + i < ARGUMENT_REGISTERS_MAX; i++)
		argument_registers_add(call->roles,
				       (enum argument_role)(i ? ARGUMENT_CONTINUED : role));
	call->words += count;
}

static void add_argument(struct call *call, uint32_t number, int role, uint32_t words)
{
	arrivals_add(call->arrivals, number,
		     &(struct storage){STORED_AT_CFA, .offset = (int64_t)call->words * WORD}, 1);
	add_words(call, role, words);
}

static uint32_t words_of(uint32_t size)
{
	return (size + WORD - 1) / WORD;
}

// False if the place of the next is not known.
static bool add_parameter(struct call *call, uint32_t index)
{
	struct value_layout layout =
		cil_value_layout_32(call->signature->params->items[index], call->is_shared);
	bool is_certain = layout.is_known && !layout.has_vector &&
			  (!layout.may_be_reordered ||
			   words_of(layout.size) == words_of(layout.size_without_padding));
	add_argument(call, index + !!(call->signature->convention & CONVENTION_HAS_THIS),
		     '1' + (int)index, is_certain ? words_of(layout.size) : 1);
	return is_certain;
}

void mono_x86_32_lay_out_arguments(const struct cil_method *method, bool is_shared,
				   struct argument_registers *out, struct numbered_places *arrivals)
{
	const struct cil_signature *signature = method->signature;
	const struct cil_types *params = signature->params;
	struct call call = {signature, is_shared, out, arrivals, 0};
	bool has_this = signature->convention & CONVENTION_HAS_THIS;
	if (has_this)
		add_argument(&call, 0, ARGUMENT_THIS, 1);
	struct value_layout result = cil_value_layout_32(signature->result, is_shared);
	if (signature->result->element != ELEMENT_VOID && !result.is_known)
		return;
	uint32_t next = 0;
	if (result.is_struct) {
		// A first parameter that is an object could be a delegate's `this`, so it stays
		// first.
		const struct cil_type *first = !has_this && params->len ? params->items[0] : NULL;
		if (first && !cil_value_layout_32(first, is_shared).is_known)
			return;
		if (first && (cil_is_param(first) || cil_is_reference(method, first)))
			add_parameter(&call, next++);
		add_words(&call, ARGUMENT_RETURN_BUFFER, 1);
	}
	for (; next < params->len; next++)
		if (!add_parameter(&call, next))
			return;
	if (call.words <= ARGUMENT_REGISTERS_MAX)
		argument_registers_add(out, ARGUMENT_END);
}

// Replaces what differs between two runs of one program with names and placeholders.
#include "listing/constants.h"
#include "listing/passes.h"

enum { ADDRESS_DIGITS_MIN = 8 };

void name_without_addresses(const char *name, struct strbuf *out)
{
	strbuf_truncate(out, 0);
	while (*name) {
		bool is_number = name[0] == '0' && name[1] == 'x';
		size_t digits = is_number ? strspn(name + 2, "0123456789abcdefABCDEF") : 0;
		if (digits >= ADDRESS_DIGITS_MIN) {
			strbuf_add(out, "0x?");
			name += 2 + digits;
		} else {
			strbuf_add_char(out, *name++);
		}
	}
}

static const char *placeholder(struct listing *listing, const struct row_constant *constant,
			       const char *name)
{
	if (constant && constant->text)
		return arena_printf(&listing->texts, "<%s>", constant->text);
	if (name && name[0] == '"')
		return arena_printf(&listing->texts, "<%s>", name);
	name_without_addresses(name ? name : "address", &listing->scratch);
	return arena_printf(&listing->texts, "<%s>", strbuf_text(&listing->scratch));
}

void operand_hide_address(struct listing *listing, struct listing_row *row, uint8_t index,
			  const char *name)
{
	struct insn_operand *operand = &row->insn.operands[index];
	const struct row_constant *constant =
		row->constant && row->constant->operand == index ? row->constant : NULL;
	bool is_hidden = operand->kind == INSN_TARGET;
	if (operand->kind == INSN_IMMEDIATE)
		is_hidden = constant ? constant->found.kind != CONSTANT_NUMBER
				     : name || looks_like_address((uint64_t)operand->value);
	if (operand->kind == INSN_MEMORY)
		is_hidden =
			operand->is_relative || row->uses_slot ||
			(!operand->base && !operand->segment && operand->value >= LOWEST_ADDRESS) ||
			(constant && constant->found.kind == CONSTANT_SEED);
	if (is_hidden)
		operand->text = placeholder(listing, constant, name);
}

static void hide_ids(struct listing *listing, const struct runtime_idioms *idioms)
{
	struct code_step *steps = listing_steps(listing);
	struct idiom_site site = {.first = steps, .end = steps + listing->rows.len};
	for (site.step = steps; site.step < site.end; site.step++) {
		const struct insn_operand *id = idioms->find_id(site);
		if (!id)
			continue;
		struct listing_row *row = &listing->rows.items[site.step - steps];
		row->id_operand = (uint8_t)(id - site.step->insn.operands + 1);
		row->insn.operands[row->id_operand - 1].text = "<id>";
	}
	free(steps);
}

void listing_hide_run_values(struct listing *listing)
{
	const struct runtime_idioms *idioms = listing->idioms;
	if (idioms && idioms->find_id)
		hide_ids(listing, idioms);
	vec_each (row, &listing->rows) {
		uint64_t address;
		if (row->insn.completed_after &&
		    row[row->insn.completed_after].insn.operands[1].text)
			row->insn.operands[1].text = "<part>";
		if (!insn_memory_address(&row->insn, &address))
			continue;
		int32_t data = listing_row_at(listing, address - listing->method->code.address);
		if (data != NO_ROW && listing->rows.items[data].is_pooled)
			row->insn.operands[insn_find_operand(&row->insn, INSN_MEMORY)].text =
				placeholder(listing, row->constant, NULL);
	}
}

// Most instructions differ from many others only in an address, which is in their bytes and again
// in their text. With that taken out, they are a few templates, which halves their packed size.
// page/code_data.js puts it back.
#include "output/report/code.h"

#include <inttypes.h>
#include <stdio.h>

// In the text, these stand for the value, its distance from the next instruction, and the label.
#define TEXT_VALUE "\001"
#define TEXT_DISTANCE "\002"
#define TEXT_LABEL "\003"

enum { SMALL_NUMBER_MAX = 0xffff };

// A run of an instruction's bytes that holds a number, lowest byte first.
struct hole {
	char letter; // that stands for it; 0 if there is none
	size_t start, size;
};

static struct hole find_hole(const struct insn *insn, char letter, uint64_t number, size_t size)
{
	uint8_t bytes[sizeof(number)];
	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)(number >> 8 * i);
	const uint8_t *found = memmem(insn->bytes, insn->length, bytes, size);
	return found ? (struct hole){letter, (size_t)(found - insn->bytes), size}
		     : (struct hole){0};
}

static bool find_large_number(const struct insn *insn, uint64_t *ret)
{
	for (size_t i = 0; i < insn->operand_count; i++) {
		*ret = (uint64_t)insn->operands[i].value;
		if (insn->operands[i].kind == INSN_IMMEDIATE &&
		    insn->operands[i].value > SMALL_NUMBER_MAX)
			return true;
	}
	return false;
}

// False, and nothing is added, unless `text` has `part`.
static bool add_replaced(struct strbuf *out, const char *text, const char *part, const char *sign)
{
	const char *found = strstr(text, part);
	if (!found)
		return false;
	strbuf_add_bytes(out, text, (size_t)(found - text));
	strbuf_add(out, sign);
	strbuf_add(out, found + strlen(part));
	return true;
}

static bool add_without_number(struct strbuf *out, const char *text, uint64_t number,
			       const char *sign)
{
	char digits[2 * sizeof(number) + 1];
	snprintf(digits, sizeof(digits), "%" PRIx64, number);
	return number > SMALL_NUMBER_MAX && add_replaced(out, text, digits, sign);
}

uint64_t report_format_template(const struct listing *listing, const struct listing_row *row,
				struct strbuf *out)
{
	const struct insn *insn = &row->insn;
	const struct listing_row *target =
		row->target_row == NO_ROW ? NULL : &listing->rows.items[row->target_row];
	uint64_t value = target ? target->insn.address : 0;
	bool is_place =
		target || insn_branch_target(insn, &value) || insn_memory_address(insn, &value);
	if (!is_place && !find_large_number(insn, &value))
		value = 0;
	uint64_t distance = value - insn->address - insn->length;
	struct hole hole = {0};
	if (value)
		hole = is_place ? find_hole(insn, 'r', distance, 4)
				: find_hole(insn, 'q', value, 8);
	if (target && !hole.letter)
		hole = find_hole(insn, 's', distance, 1);

	strbuf_truncate(out, 0);
	for (size_t i = 0; i < insn->length; i++) {
		if (hole.letter && i == hole.start)
			strbuf_add_char(out, hole.letter);
		else if (i - hole.start >= hole.size)
			strbuf_add_hex(out, insn->bytes[i], 2);
	}
	strbuf_add_char(out, insn->flow == FLOW_NEXT ? ' ' : '>');
	bool is_replaced =
		target ? target->label && add_replaced(out, row->text, target->label, TEXT_LABEL)
		       : hole.letter &&
				 (add_without_number(out, row->text, value, TEXT_VALUE) ||
				  add_without_number(out, row->text,
						     (int64_t)distance < 0 ? -distance : distance,
						     TEXT_DISTANCE));
	if (!is_replaced)
		strbuf_add(out, row->text);
	return hole.letter && !target ? value : 0;
}

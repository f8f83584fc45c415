#include "output/export/dwarf/entries.h"

#include "output/export/labels.h"

// An entry starts with its abbreviation's code, which is known only at its end. So that its values
// need not move, each code takes two bytes. There are far fewer forms of entry than these can
// count.
enum { CODE_SIZE = 2, FIRST_CODE = 0x80 };

uint32_t die_begin(struct dwarf_entries *entries, unsigned tag, bool has_children)
{
	entries->start = entries->info->size;
	jg_put_repeated(entries->info, 0, CODE_SIZE);
	entries->form.size = 0;
	jg_put_uleb(&entries->form, tag);
	jg_put_u8(&entries->form, has_children);
	return (uint32_t)entries->start;
}

void die_end(struct dwarf_entries *entries)
{
	JG_PUT_BYTES(&entries->form, 0, 0);
	if (entries->form.failed)
		alloc_fail();
	bool is_new;
	union map_value *code =
		&bytemap_insert(&entries->codes, entries->form.data, entries->form.size, &is_new)
			 ->value;
	if (is_new) {
		code->number = FIRST_CODE + entries->codes.len - 1;
		jg_put_uleb(entries->abbreviations, code->number);
		jg_put(entries->abbreviations, entries->form.data, entries->form.size);
	}
	const uint8_t bytes[CODE_SIZE] = {(uint8_t)(code->number | 0x80),
					  (uint8_t)(code->number >> 7)};
	jg_patch(entries->info, entries->start, bytes, CODE_SIZE);
}

void die_end_children(struct dwarf_entries *entries)
{
	jg_put_u8(entries->info, 0);
}

void dwarf_entries_finish(struct dwarf_entries *entries)
{
	jg_put_u8(entries->abbreviations, 0);
	bytemap_deinit(&entries->codes);
	jg_buffer_deinit(&entries->form);
	strbuf_deinit(&entries->scratch);
}

// Returns the section, in which the value comes next.
static struct jg_buffer *add(struct dwarf_entries *entries, unsigned attribute, unsigned form)
{
	jg_put_uleb(&entries->form, attribute);
	jg_put_uleb(&entries->form, form);
	return entries->info;
}

void die_text(struct dwarf_entries *entries, unsigned attribute, const char *text)
{
	jg_put_string(add(entries, attribute, DW_FORM_string),
		      label_of_text(text, &entries->scratch));
}

void die_number(struct dwarf_entries *entries, unsigned attribute, uint64_t value)
{
	jg_put_uleb(add(entries, attribute, DW_FORM_udata), value);
}

void die_signed(struct dwarf_entries *entries, unsigned attribute, int64_t value)
{
	jg_put_sleb(add(entries, attribute, DW_FORM_sdata), value);
}

void die_flag(struct dwarf_entries *entries, unsigned attribute)
{
	add(entries, attribute, DW_FORM_flag_present);
}

void die_address(struct dwarf_entries *entries, unsigned attribute, uint64_t address)
{
	jg_put_address(add(entries, attribute, DW_FORM_addr), address, entries->is_32_bit);
}

void die_offset(struct dwarf_entries *entries, unsigned attribute, size_t offset)
{
	jg_put_u32(add(entries, attribute, DW_FORM_sec_offset), offset);
}

void die_expression(struct dwarf_entries *entries, unsigned attribute, struct jg_buffer ops)
{
	jg_put_uleb(add(entries, attribute, DW_FORM_exprloc), ops.size);
	jg_put(entries->info, ops.data, ops.size);
}

size_t die_reference(struct dwarf_entries *entries, unsigned attribute, uint32_t offset)
{
	size_t at = entries->info->size;
	jg_put_u32(add(entries, attribute, DW_FORM_ref4), offset);
	return at;
}

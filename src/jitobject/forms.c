#include "jitobject/forms.h"

// Sizes that are not a number of bytes.
enum { AS_ULEB = 32, AS_SLEB, AS_ADDRESS, AS_OFFSET };

struct form_layout {
	enum form_class class;
	uint8_t size; // of the number, which for a block is its length
};

static const struct form_layout LAYOUTS[] = {
	[DW_FORM_addr] = {FORM_ADDRESS, AS_ADDRESS},
	[DW_FORM_addrx] = {FORM_ADDRESS_INDEX, AS_ULEB},
	[DW_FORM_addrx1] = {FORM_ADDRESS_INDEX, 1},
	[DW_FORM_addrx2] = {FORM_ADDRESS_INDEX, 2},
	[DW_FORM_addrx3] = {FORM_ADDRESS_INDEX, 3},
	[DW_FORM_addrx4] = {FORM_ADDRESS_INDEX, 4},
	[DW_FORM_block] = {FORM_BLOCK, AS_ULEB},
	[DW_FORM_block1] = {FORM_BLOCK, 1},
	[DW_FORM_block2] = {FORM_BLOCK, 2},
	[DW_FORM_block4] = {FORM_BLOCK, 4},
	[DW_FORM_exprloc] = {FORM_BLOCK, AS_ULEB},
	[DW_FORM_data16] = {FORM_BLOCK, 0},
	[DW_FORM_data1] = {FORM_CONSTANT, 1},
	[DW_FORM_data2] = {FORM_CONSTANT, 2},
	[DW_FORM_data4] = {FORM_CONSTANT, 4},
	[DW_FORM_data8] = {FORM_CONSTANT, 8},
	[DW_FORM_sdata] = {FORM_CONSTANT, AS_SLEB},
	[DW_FORM_udata] = {FORM_CONSTANT, AS_ULEB},
	[DW_FORM_implicit_const] = {FORM_CONSTANT, 0},
	[DW_FORM_flag] = {FORM_CONSTANT, 1},
	[DW_FORM_flag_present] = {FORM_CONSTANT, 0},
	[DW_FORM_string] = {FORM_TEXT, 0},
	[DW_FORM_strp] = {FORM_STRING_OFFSET, AS_OFFSET},
	[DW_FORM_line_strp] = {FORM_LINE_STRING_OFFSET, AS_OFFSET},
	[DW_FORM_strx] = {FORM_STRING_INDEX, AS_ULEB},
	[DW_FORM_strx1] = {FORM_STRING_INDEX, 1},
	[DW_FORM_strx2] = {FORM_STRING_INDEX, 2},
	[DW_FORM_strx3] = {FORM_STRING_INDEX, 3},
	[DW_FORM_strx4] = {FORM_STRING_INDEX, 4},
	[DW_FORM_ref1] = {FORM_UNIT_REFERENCE, 1},
	[DW_FORM_ref2] = {FORM_UNIT_REFERENCE, 2},
	[DW_FORM_ref4] = {FORM_UNIT_REFERENCE, 4},
	[DW_FORM_ref8] = {FORM_UNIT_REFERENCE, 8},
	[DW_FORM_ref_udata] = {FORM_UNIT_REFERENCE, AS_ULEB},
	[DW_FORM_ref_addr] = {FORM_SECTION_REFERENCE, AS_OFFSET},
	[DW_FORM_sec_offset] = {FORM_SECTION_OFFSET, AS_OFFSET},
	[DW_FORM_loclistx] = {FORM_LIST_INDEX, AS_ULEB},
	[DW_FORM_rnglistx] = {FORM_LIST_INDEX, AS_ULEB},
	[DW_FORM_ref_sig8] = {FORM_ELSEWHERE, 8},
	[DW_FORM_ref_sup4] = {FORM_ELSEWHERE, 4},
	[DW_FORM_ref_sup8] = {FORM_ELSEWHERE, 8},
	[DW_FORM_strp_sup] = {FORM_ELSEWHERE, AS_OFFSET},
};

struct reader form_read_contribution(struct reader *section, uint8_t *offset_size)
{
	uint64_t length = reader_u32(section);
	*offset_size = length == UINT32_MAX ? 8 : 4;
	if (length == UINT32_MAX)
		length = reader_u64(section);
	return reader_sub(section, length);
}

static struct form_layout layout_of(uint64_t form, struct form_context context)
{
	if (form == DW_FORM_ref_addr && context.version == 2)
		return (struct form_layout){FORM_SECTION_REFERENCE, AS_ADDRESS};
	if (form == DW_FORM_GNU_addr_index || form == DW_FORM_GNU_str_index)
		return (struct form_layout){FORM_ELSEWHERE, AS_ULEB};
	if (form == DW_FORM_GNU_ref_alt || form == DW_FORM_GNU_strp_alt)
		return (struct form_layout){FORM_ELSEWHERE, AS_OFFSET};
	return form < ARRAY_LEN(LAYOUTS) ? LAYOUTS[form] : (struct form_layout){0};
}

static uint64_t read_number(struct reader *r, struct form_context context, uint8_t size)
{
	switch (size) {
	case AS_ULEB:
		return reader_uleb(r);
	case AS_SLEB:
		return (uint64_t)reader_sleb(r);
	case AS_ADDRESS:
		return reader_uint(r, context.address_size);
	case AS_OFFSET:
		return reader_uint(r, context.offset_size);
	default:
		return reader_uint(r, size);
	}
}

bool form_read(struct reader *r, struct form_context context, uint64_t form, int64_t implicit,
	       struct form_value *ret)
{
	if (form == DW_FORM_indirect)
		form = reader_uleb(r);
	struct form_layout layout = layout_of(form, context);
	*ret = (struct form_value){layout.class, read_number(r, context, layout.size), {0}};
	if (form == DW_FORM_flag_present)
		ret->number = 1;
	else if (form == DW_FORM_implicit_const)
		ret->number = (uint64_t)implicit;
	else if (form == DW_FORM_data16)
		ret->number = 16;

	if (layout.class == FORM_TEXT) {
		ret->block.data = (const uint8_t *)reader_string(r);
	} else if (layout.class == FORM_BLOCK) {
		struct reader block = reader_sub(r, ret->number);
		ret->block = (struct bytes){block.data, block.len};
	}
	return layout.class != FORM_ABSENT;
}

bool form_is_offset(struct form_value value, struct form_context context)
{
	return value.class == FORM_SECTION_OFFSET ||
	       (value.class == FORM_CONSTANT && context.version < 4);
}

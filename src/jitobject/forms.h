// The encodings that DWARF's sections share: lengths, and the forms of values. See DWARF 5,
// sections 7.4 and 7.5.6. Private to this folder.
#pragma once

#include <dwarf.h>

#include "jitobject/object.h"

// What a value's size depends on.
struct form_context {
	uint16_t version;
	uint8_t address_size, offset_size;
};

enum form_class {
	FORM_ABSENT,
	FORM_ADDRESS,
	FORM_ADDRESS_INDEX,
	FORM_CONSTANT, // flags too
	FORM_BLOCK,
	FORM_TEXT, // in `block`, followed by a NUL
	FORM_STRING_OFFSET,
	FORM_LINE_STRING_OFFSET,
	FORM_STRING_INDEX,
	FORM_UNIT_REFERENCE,
	FORM_SECTION_REFERENCE,
	FORM_SECTION_OFFSET,
	FORM_LIST_INDEX,
	FORM_ELSEWHERE, // in a type unit or another file
};

struct form_value {
	enum form_class class;
	uint64_t number;
	struct bytes block;
};

// Reads a length, and gives the bytes that it covers; that reader has failed if they are not there.
struct reader form_read_contribution(struct reader *section, uint8_t *offset_size);
// False for a form that DWARF does not define. `implicit` is DW_FORM_implicit_const's value.
bool form_read(struct reader *r, struct form_context context, uint64_t form, int64_t implicit,
	       struct form_value *ret);
// Whether the value is an offset into another section, which before version 4 was a constant.
bool form_is_offset(struct form_value value, struct form_context context);

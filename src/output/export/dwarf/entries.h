// This writes the entries (DIEs) of .debug_info, and makes up their abbreviations as it goes.
//
//	die_begin(entries, DW_TAG_subprogram, true);
//	die_text(entries, DW_AT_name, name);
//	die_end(entries);
//	... its children ...
//	die_end_children(entries);
#pragma once

#include <dwarf.h>

#include "base/map.h"
#include "base/strbuf.h"
#include "lib/buffer.h"

// Zero but for the two sections, which it borrows.
struct dwarf_entries {
	bool is_32_bit;
	struct jg_buffer *info, *abbreviations;
	struct bytemap codes;  // by the bytes of an abbreviation
	struct jg_buffer form; // the abbreviation of the open entry
	size_t start;	       // of the open entry
	struct strbuf scratch;
};

// Returns the entry's offset, by which others refer to it.
uint32_t die_begin(struct dwarf_entries *entries, unsigned tag, bool has_children);
void die_end(struct dwarf_entries *entries);
void die_end_children(struct dwarf_entries *entries);
// Ends the table of abbreviations.
void dwarf_entries_finish(struct dwarf_entries *entries);

// The text is escaped for a terminal.
void die_text(struct dwarf_entries *entries, unsigned attribute, const char *text);
void die_number(struct dwarf_entries *entries, unsigned attribute, uint64_t value);
void die_signed(struct dwarf_entries *entries, unsigned attribute, int64_t value);
void die_flag(struct dwarf_entries *entries, unsigned attribute);
void die_address(struct dwarf_entries *entries, unsigned attribute, uint64_t address);
// An offset into another section.
void die_offset(struct dwarf_entries *entries, unsigned attribute, size_t offset);
void die_expression(struct dwarf_entries *entries, unsigned attribute, struct jg_buffer ops);
// Returns where the offset stands, so that it can be patched.
size_t die_reference(struct dwarf_entries *entries, unsigned attribute, uint32_t offset);

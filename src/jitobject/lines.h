// A line table of .debug_line, versions 2 to 5, run to its rows (DWARF 5, 6.2). Tables live
// in the object's arena.
#pragma once

#include "base/source_file.h"
#include "jitobject/object.h"
#include "jitobject/ranges.h"

struct line_row {
	uint64_t address;
	uint32_t line, file;
	uint32_t order; // in the program
	bool is_statement, ends_prologue;
	bool ends_sequence; // no line holds from here on
	bool goes_back;	    // the row before it in its sequence has a greater address
	bool is_unended;    // its sequence has no DW_LNE_end_sequence
};

struct line_table {
	uint16_t version;
	bool marks_prologues, has_statements;
	struct source_file *files; // by index, with whole paths; no path where it names none
	size_t file_count;
	// By address, as gdb keeps them: a row holds up to the next one.
	struct line_row *rows;
	size_t row_count;
};

// Reads as much as it can. `folder` is the unit's, and may be NULL.
struct line_table *line_table_read(struct object *object, uint64_t offset, const char *folder);
// NULL if `index` names no file.
const struct source_file *line_table_file(const struct line_table *table, uint64_t index);
// The index of the first row at or after `address`.
size_t line_table_seek(const struct line_table *table, uint64_t address);

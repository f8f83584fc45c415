// The DWARF of a symbol file is one compilation unit of version 4, in the language C.
#pragma once

#include "lib/debug_line.h"
#include "output/export/dwarf/types.h"
#include "output/export/symbol_file.h"

// As jg_foreign_dwarf.write. `methods` has that of each member, or NULL.
void dwarf_write_unit(struct program *program, const struct jg_member *members,
		      struct program_method *const *methods, size_t count,
		      const struct symbol_options *options, struct jg_buffer parts[JG_DWARF_PARTS]);

// The rest is for this folder.

struct dwarf_unit {
	struct program *program;
	const struct symbol_options *options;
	struct jg_buffer *parts;
	struct dwarf_entries entries;
	struct dwarf_types types;
	struct jg_line_writer lines;
	struct bytemap paths;	// escaped
	struct bytemap origins; // the entries of inlined methods, by name
	struct strbuf scratch;
};

// The file's number in the table of lines.
// Appends two addresses. Two zeros end a list.
void dwarf_put_range(const struct dwarf_unit *unit, struct jg_buffer *out, uint64_t first,
		     uint64_t second);
uint32_t dwarf_file_number(struct dwarf_unit *unit, const struct source_file *file);
// Writes an entry for each inlined method that has none yet. It comes before the function's own.
void dwarf_write_origins(struct dwarf_unit *unit, const struct method_info *info);
// Writes the children of a function's entry: its variables, blocks and inlined calls.
void dwarf_write_scopes(struct dwarf_unit *unit, const struct method *code,
			const struct method_info *info);

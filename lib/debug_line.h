// Writes .debug_line: one table, with a sequence for each function.
#pragma once

#include "buffer.h"
#include "function.h"

// Zero is empty.
struct jg_line_writer {
	struct jg_buffer files, program;
	void *file_tree; // for tsearch()
	uint32_t file_count;
	bool is_32_bit;
	const struct jg_line_file *last_file;
};

// The number by which DWARF refers to the file. `name` must outlive the writer.
uint32_t jg_line_writer_file(struct jg_line_writer *writer, const char *name);
void jg_line_writer_add(struct jg_line_writer *writer, const struct jg_function *function);
// Writes the section, and releases the writer.
void jg_line_writer_finish(struct jg_line_writer *writer, struct jg_buffer *section);

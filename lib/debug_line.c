#include "debug_line.h"

#include <search.h>
#include <stdlib.h>

#include "dwarf_constants.h"

// A special opcode advances both line and address in one byte (DWARF 4, section 6.2.5.1).
enum { LINE_BASE = -3, LINE_RANGE = 10, OPCODE_BASE = 13 };

struct jg_line_file {
	const char *name;
	uint32_t number;
};

static int compare_files(const void *a, const void *b)
{
	return strcmp(((const struct jg_line_file *)a)->name,
		      ((const struct jg_line_file *)b)->name);
}

static const struct jg_line_file *find_or_add_file(struct jg_line_writer *writer, const char *name)
{
	struct jg_line_file key = {name, writer->file_count + 1};
	struct jg_line_file **found = tfind(&key, &writer->file_tree, compare_files);
	if (found)
		return *found;
	struct jg_line_file *file = malloc(sizeof(*file));
	if (file)
		*file = key;
	if (!file || !tsearch(file, &writer->file_tree, compare_files)) {
		free(file);
		writer->files.failed = true;
		return NULL;
	}
	writer->file_count++;
	jg_put_string(&writer->files, name);
	JG_PUT_BYTES(&writer->files, 0, 0, 0); // no directory, time or size
	return file;
}

uint32_t jg_line_writer_file(struct jg_line_writer *writer, const char *name)
{
	if (!writer->last_file || strcmp(writer->last_file->name, name) != 0)
		writer->last_file = find_or_add_file(writer, name);
	return writer->last_file ? writer->last_file->number : 0;
}

static void put_row(struct jg_buffer *program, uint32_t distance, int64_t line_change)
{
	if (line_change < LINE_BASE || line_change >= LINE_BASE + LINE_RANGE) {
		jg_put_u8(program, DW_LNS_advance_line);
		jg_put_sleb(program, line_change);
		line_change = 0;
	}
	uint64_t opcode = (uint64_t)(line_change - LINE_BASE) + OPCODE_BASE;
	if (opcode + (uint64_t)distance * LINE_RANGE <= UINT8_MAX) {
		opcode += distance * LINE_RANGE;
	} else {
		jg_put_u8(program, DW_LNS_advance_pc);
		jg_put_uleb(program, distance);
	}
	jg_put_u8(program, opcode);
}

void jg_line_writer_add(struct jg_line_writer *writer, const struct jg_function *function)
{
	if (function->line_count == 0)
		return;
	struct jg_buffer *program = &writer->program;
	JG_PUT_BYTES(program, 0, writer->is_32_bit ? 1 + 4 : 1 + 8, DW_LNE_set_address);
	jg_put_address(program, function->address, writer->is_32_bit);
	struct jitglass_line previous = {.line = 1};
	for (uint32_t i = 0; i < function->line_count; i++) {
		struct jitglass_line line = function->lines[i];
		if (line.file != previous.file) {
			jg_put_u8(program, DW_LNS_set_file);
			jg_put_uleb(program, jg_line_writer_file(writer, line.file));
		}
		if (line.offset == function->prologue_size)
			jg_put_u8(program, DW_LNS_set_prologue_end);
		put_row(program, line.offset - previous.offset, (int64_t)line.line - previous.line);
		previous = line;
	}
	jg_put_u8(program, DW_LNS_advance_pc);
	jg_put_uleb(program, function->size - previous.offset);
	JG_PUT_BYTES(program, 0, 1, DW_LNE_end_sequence);
}

void jg_line_writer_finish(struct jg_line_writer *writer, struct jg_buffer *section)
{
	size_t unit = jg_begin_length(section);
	jg_put_u16(section, DWARF_VERSION);
	size_t header = jg_begin_length(section);
	// Instructions are counted in bytes and hold one operation; every row is a statement.
	JG_PUT_BYTES(section, 1, 1, 1, (uint8_t)LINE_BASE, LINE_RANGE, OPCODE_BASE);
	JG_PUT_BYTES(section, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1); // operands of each opcode
	jg_put_u8(section, 0);					   // no directories
	jg_put(section, writer->files.data, writer->files.size);
	jg_put_u8(section, 0);
	jg_end_length(section, header);
	jg_put(section, writer->program.data, writer->program.size);
	jg_end_length(section, unit);

	section->failed |= writer->files.failed || writer->program.failed;
	jg_buffer_deinit(&writer->files);
	jg_buffer_deinit(&writer->program);
	tdestroy(writer->file_tree, free);
}

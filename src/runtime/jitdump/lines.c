// Which rows of a line record can be believed.
#include "base/text.h"
#include "runtime/jitdump/dump.h"

enum {
	// Erlang gives the line of a function's head in a row at its prologue, just before the
	// code.
	LEADING_ROW_DISTANCE_MAX = 256,
	RECORD_PADDING_MAX = 7,
};

static bool is_path(const char *text)
{
	uint32_t character = 0;
	for (size_t left = strlen(text), len; left; left -= len, text += len)
		if ((len = utf8_decode(text, left, &character)) == 0 || character < ' ')
			return false;
	return character != 0;
}

// Moves on to the next bytes that spell an address from `first` to `last`.
static bool seek_row(struct reader *r, uint64_t first, uint64_t last)
{
	for (; reader_left(r) >= sizeof(uint64_t); r->pos++) {
		struct reader ahead = *r;
		uint64_t address = reader_u64(&ahead);
		if (address >= first && address <= last)
			return true;
	}
	return false;
}

// In place of a script's name Node.js 20 writes as many bytes of freed memory, which may hold NULs.
// The rows are then found by their addresses, and believed only if all of them are.
static bool recover_rows(struct jitdump_lines lines, uint64_t bias, uint64_t code_size,
			 struct jitdump_rows *out)
{
	uint64_t start = lines.address + bias;
	struct jitdump_row row = {.address = start};
	while (lines.left) {
		size_t after_name = lines.rows.pos;
		if (!seek_row(&lines.rows, row.address, start + code_size))
			return false;
		if (lines.rows.pos != after_name && !out->len)
			return false;
		if (lines.rows.pos != after_name)
			vec_last(out)->file = NULL;
		if (!jitdump_next_row(&lines, &row))
			return false;
		vec_push(out, (struct jitdump_row){row.address - bias, row.line, row.file});
	}
	if (out->len && reader_left(&lines.rows) > RECORD_PADDING_MAX)
		vec_last(out)->file = NULL;
	return true;
}

static bool is_leading_row(struct jitdump_lines rest, uint64_t bias, uint64_t address)
{
	struct jitdump_row next;
	return rest.address - address <= LEADING_ROW_DISTANCE_MAX &&
	       jitdump_next_row(&rest, &next) && next.address - bias >= rest.address;
}

void jitdump_read_rows(const struct jitdump *dump, struct jitdump_lines lines, uint64_t code_size,
		       struct jitdump_rows *out)
{
	uint64_t bias = jitdump_bias(dump);
	struct jitdump_lines rest = lines;
	for (struct jitdump_row row; jitdump_next_row(&rest, &row);) {
		row.address -= bias;
		bool is_first = rest.left + 1 == lines.left;
		if (row.address - lines.address <= code_size ||
		    (is_first && is_leading_row(rest, bias, row.address)))
			vec_push(out, row);
		else if (!out->outside++)
			out->first_outside = row.address + bias;
	}
	out->is_cut_off = rest.rows.failed;
	struct jitdump_rows recovered = {.outside = out->outside,
					 .first_outside = out->first_outside,
					 .has_nul_in_name = true};
	if (out->outside && recover_rows(lines, bias, code_size, &recovered)) {
		vec_deinit(out);
		*out = recovered;
		return;
	}
	vec_deinit(&recovered);
	// Rows are left that were not read, so the last one that was would cover their code too.
	out->is_cut_off |= out->outside && reader_left(&rest.rows) > RECORD_PADDING_MAX;
}

static int compare_positions(const void *left, const void *right)
{
	const struct code_position *a = left;
	const struct code_position *b = right;
	return COMPARE(a->offset, b->offset);
}

static void add_positions(const struct jitdump_rows *rows, uint64_t start, uint64_t size,
			  struct code_positions *out)
{
	const char *source = NULL;
	struct code_position position = {.il_offset = IL_UNMAPPED};
	vec_each (row, rows) {
		if (row->address == start + size || !row->line)
			continue;
		if (!row->file || !source || strcmp(row->file, source) != 0)
			position.file =
				row->file && is_path(row->file)
					? source_file_copy(&out->texts,
							   &(struct source_file){.path = row->file})
					: NULL;
		source = row->file;
		position.offset =
			row->address - start < size ? (uint32_t)(row->address - start) : 0;
		position.line = row->line;
		if (out->len && vec_last(out)->offset == position.offset)
			out->len--;
		vec_push(out, position);
	}
	vec_sort(out, compare_positions);
}

void jitdump_describe(struct runtime *rt, const struct method *method,
		      const struct method_query *query, struct method_info *out)
{
	code_map_describe(rt, method, query, out);
	if (!query_wants_lines(query))
		return;
	struct jitdump *dump = (struct jitdump *)rt;
	const struct dumped_code *code = code_map_entry_of(rt, method);
	// Rows that were written after their load are still waiting.
	const union map_value *late = map_find(&dump->waiting_lines, code->loaded_at);
	uint64_t offset = code->lines || !late ? code->lines : late->number;
	struct jitdump_record record;
	struct jitdump_lines lines;
	if (!offset || jitdump_record_at(dump, offset, &record) != JITDUMP_WHOLE ||
	    !jitdump_read_lines(record.body, &lines))
		return;
	struct jitdump_rows rows = {0};
	jitdump_read_rows(dump, lines, method->size, &rows);
	if (!rows.is_cut_off)
		add_positions(&rows, lines.address, method->size, &out->positions);
	vec_deinit(&rows);
}

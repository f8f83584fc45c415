// The source lines and the IL that a body was compiled from, and which rows came from which.
#include "listing/il_spans.h"
#include "output/inlining.h"
#include "output/report/code.h"

struct source_place {
	const struct source_file *file;
	uint32_t line;
};

struct source_places {
	VEC_OF(struct source_place);
};

static int by_place(const void *left, const void *right)
{
	const struct source_place *a = left;
	const struct source_place *b = right;
	int order = source_file_compare(a->file, b->file);
	return order ? order : COMPARE(a->line, b->line);
}

static void list_places(const struct code_positions *positions, struct source_places *out)
{
	struct source_places used = {0};
	vec_each (position, positions)
		if (position->file && position->line)
			vec_push(&used, (struct source_place){position->file, position->line});
	vec_sort(&used, by_place);
	vec_each (place, &used) {
		uint32_t first = place->line;
		if (out->len && source_file_compare(vec_last(out)->file, place->file) == 0 &&
		    place->line - vec_last(out)->line <= SOURCE_GAP_MAX)
			first = vec_last(out)->line + 1;
		for (uint64_t line = first; first && line <= place->line; line++)
			vec_push(out, (struct source_place){place->file, (uint32_t)line});
	}
	vec_deinit(&used);
}

static int64_t index_of_place(const struct source_places *places, const struct code_position *at)
{
	if (!at || !at->file || !at->line)
		return -1;
	struct source_place key = {at->file, at->line};
	const struct source_place *found =
		bsearch(&key, places->items, places->len, sizeof(key), by_place);
	return found ? found - places->items : -1;
}

static void add_source(struct origin_tables *tables, struct program *program,
		       struct program_method *method, const struct source_places *places)
{
	struct source_lines *lines = places->len && report_is_own(program, method)
					     ? &tables->own_lines
					     : &tables->library_lines;
	vec_each (place, places) {
		bool is_new_file = place == places->items ||
				   source_file_compare(place[-1].file, place->file) != 0;
		table_add_text(&tables->source, "file", is_new_file ? place->file->path : NULL);
		table_add_number(&tables->source, "step",
				 place->line - (is_new_file ? 0 : place[-1].line));
		table_add_text(&tables->source, "text",
			       source_line(lines, program, place->file, place->line));
	}
}

static void add_il(struct table *table, const struct il_text *il)
{
	vec_each (row, &il->rows) {
		table_add_number(table, "step",
				 (int64_t)row->offset -
					 (row == il->rows.items ? 0 : row[-1].offset));
		table_add_text(table, "opcode", row->opcode);
		table_add_text(table, "operand", row->operand);
	}
}

static const char *describe_inlining(struct styled_text *text, const struct listing *listing,
				     uint32_t before, const struct code_position *position)
{
	if (!position || position->inlinee == before)
		return NULL;
	inlining_print_change(styled_begin(text), "", &listing->info, before, position);
	return styled_end(text);
}

// One record for each run of rows that have the same position.
static void add_positions(struct origin_tables *tables, const struct listing *listing,
			  const struct il_spans *spans, const struct source_places *places)
{
	const struct listing_row *rows = listing->rows.items;
	struct table *table = &tables->positions;
	int64_t il_end = 0, line = 0;
	uint32_t inlinee = 0;
	for (size_t first = 0, end = 0; first < listing->rows.len; first = end) {
		const struct code_position *position = rows[first].position;
		while (end < listing->rows.len && rows[end].position == position)
			end++;
		struct il_span span = {.first_row = (size_t)il_end, .end_row = (size_t)il_end};
		if (position)
			il_span_at(spans, position->il_offset, &span);
		int64_t place = index_of_place(places, position) + 1;
		table_add_number(table, "rows", (int64_t)(end - first));
		table_add_number(table, "ilSkip", (int64_t)span.first_row - il_end);
		table_add_number(table, "ilCount", (int64_t)(span.end_row - span.first_row));
		table_add_number(table, "lineStep", place - line);
		table_add_text(table, "inlined",
			       describe_inlining(&tables->inlined, listing, inlinee, position));
		il_end = (int64_t)span.end_row;
		line = place;
		inlinee = position ? position->inlinee : inlinee;
	}
}

void report_add_origins(struct origin_tables *tables, struct program *program,
			const struct listing *listing)
{
	struct il_text il = {0};
	struct il_spans spans;
	struct source_places places = {0};
	error_destroy(program_method_il(program, listing->method, &il));
	il_spans_init(&spans, &il, listing);
	list_places(&listing->info.positions, &places);
	add_positions(tables, listing, &spans, &places);
	add_il(&tables->il, &il);
	add_source(tables, program, listing->method, &places);
	vec_deinit(&places);
	il_spans_deinit(&spans);
	il_text_deinit(&il);
}

// One method's source, IL and machine code, as data for the page.
#include "listing/il_spans.h"
#include "output/report/report.h"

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

static void put_source(struct json *json, struct program *program,
		       const struct source_places *places, struct source_lines *source)
{
	json_begin_array(json, "source");
	vec_each (place, places) {
		bool is_new_file = place == places->items ||
				   source_file_compare(place[-1].file, place->file) != 0;
		json_begin_array(json, NULL);
		json_put_int(json, NULL, place->line);
		json_put_string(json, NULL, source_line(source, program, place->file, place->line));
		if (is_new_file)
			json_put_string(json, NULL, place->file->path);
		json_end(json);
	}
	json_end(json);
}

static void put_il(struct json *json, const struct il_text *il)
{
	json_begin_array(json, "il");
	vec_each (row, &il->rows) {
		json_begin_array(json, NULL);
		json_put_int(json, NULL, row->offset);
		json_put_string(json, NULL, row->opcode);
		if (row->operand)
			json_put_string(json, NULL, row->operand);
		json_end(json);
	}
	json_end(json);
}

static void put_extras(struct json *json, const struct listing_row *row,
		       const struct il_spans *spans, const struct source_places *places)
{
	const char *const texts[][2] = {
		{"label", row->label},
		{"name", row->refers_to},
		{"region", row->region},
		{"note", row->note},
	};
	const struct {
		const char *key;
		int64_t value; // left out if negative
	} numbers[] = {
		{"to", row->target_row},
		{"callee", row->callee ? (int64_t)row->callee->id : -1},
		{"samples", row->samples ? (int64_t)row->samples : -1},
		{"line", index_of_place(places, row->position)},
	};
	json_begin_object(json, NULL);
	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		if (texts[i][1])
			json_put_string(json, texts[i][0], texts[i][1]);
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		if (numbers[i].value >= 0)
			json_put_int(json, numbers[i].key, numbers[i].value);
	struct il_span span;
	if (row->position && il_span_at(spans, row->position->il_offset, &span)) {
		json_begin_array(json, "il");
		json_put_int(json, NULL, (int64_t)span.first_row);
		json_put_int(json, NULL, (int64_t)span.end_row);
		json_end(json);
	}
	json_end(json);
}

static void put_blocks(struct json *json, const struct flow *flow)
{
	json_begin_array(json, "blocks");
	for (size_t i = 0; flow->len > 1 && i < flow->len; i++) {
		json_begin_array(json, NULL);
		json_put_int(json, NULL, flow->items[i].first_row);
		json_put_int(json, NULL, flow->items[i].end_row);
		json_put_int(json, NULL, flow->items[i].next);
		json_put_int(json, NULL, flow->items[i].target);
		json_end(json);
	}
	json_end(json);
}

void report_put_code(struct json *json, struct program *program, const struct listing *listing,
		     const struct flow *flow, struct source_lines *source)
{
	struct il_text il = {0};
	struct il_spans spans;
	struct source_places places = {0};
	error_destroy(program_method_il(program, listing->method, &il));
	il_spans_init(&spans, &il, listing);
	list_places(&listing->info.positions, &places);
	json_begin_object(json, NULL);
	json_begin_array(json, "rows");
	vec_each (row, &listing->rows) {
		json_begin_array(json, NULL);
		json_put_bytes(json, NULL, row->insn.bytes, row->insn.length);
		json_put_string(json, NULL, row->text);
		put_extras(json, row, &spans, &places);
		json_end(json);
	}
	json_end(json);
	put_il(json, &il);
	put_source(json, program, &places, source);
	put_blocks(json, flow);
	json_end(json);
	vec_deinit(&places);
	il_spans_deinit(&spans);
	il_text_deinit(&il);
}

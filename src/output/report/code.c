#include "output/report/code.h"

#include <inttypes.h>
#include <stdio.h>

#include "listing/flow.h"
#include "output/listing.h"

struct code_writer {
	const struct contents *contents;
	const struct report_blames *blames;
	struct listing_options options;
	struct listing running, other;
	struct flow flow;
	struct changes changes;
	struct strbuf text;
	// Those of the pack that is being filled.
	struct table bodies, rows, blocks, cases, diff;
	struct origin_tables origins;
	// Who calls whom, in all packs.
	struct table calls;
	struct map called; // by the body that is being added
};

// These three mostly come together again and again, so they are one text.
static const char *format_reference(struct strbuf *text, uint64_t value, uint32_t callee,
				    const char *name)
{
	strbuf_truncate(text, 0);
	if (!value && !callee && !name)
		return NULL;
	strbuf_printf(text, "%" PRIx64 " %" PRIu32 " %s", value, callee, name ? name : "");
	return text->data;
}

// Empty for the next of L1, L2 and so on.
static const char *format_label(struct strbuf *text, const struct listing_row *row, size_t *count)
{
	if (!row->label)
		return NULL;
	strbuf_truncate(text, 0);
	strbuf_printf(text, "L%zu", ++*count);
	return strcmp(row->label, text->data) == 0 ? "" : row->label;
}

static const char *format_variables(struct strbuf *text, const struct listing_row *row)
{
	strbuf_truncate(text, 0);
	for (size_t i = 0; i < row->variable_count; i++)
		strbuf_printf(text, "%s%s", i ? ", " : "", row->variables[i]);
	return text->len ? text->data : NULL;
}

// A call through a stub or a slot that was never used has only its callee's name.
static uint32_t find_callee(const struct contents *contents, const struct listing_row *row,
			    const char *name)
{
	uint32_t number = contents_number(contents, row->callee);
	return number ? number : contents_number_of_name(contents, name);
}

static void add_call(struct code_writer *writer, const struct listing *listing, uint32_t callee)
{
	bool is_new;
	map_insert(&writer->called, callee, &is_new);
	if (!is_new)
		return;
	table_add_number(&writer->calls, "caller",
			 contents_number(writer->contents, listing->method));
	table_add_number(&writer->calls, "callee", callee);
}

static void add_rows(struct code_writer *writer, const struct listing *listing)
{
	struct table *table = &writer->rows;
	VEC(const struct blame *) blames = {0}; // its own, and those of what is inlined into it
	vec_each (blame, writer->blames)
		if (blame->method == listing->method)
			vec_push(&blames, blame);
	size_t labels = 0;
	vec_each (row, &listing->rows) {
		const char *name = listing_shown_name(listing, row);
		uint32_t callee = find_callee(writer->contents, row, name);
		const char *callee_name =
			callee ? writer->contents->methods.items[callee - 1]->name : NULL;
		int64_t jump = row->target_row - (row - listing->rows.items);
		uint64_t caused = 0;
		vec_each (blame, &blames)
			caused += blame_samples_at(*blame, row->offset, row->insn.length);
		uint64_t value = report_format_template(listing, row, &writer->text);
		table_add_text(table, "template", writer->text.data);
		table_add_text(table, "label", format_label(&writer->text, row, &labels));
		table_add_number(table, "jump", row->target_row == NO_ROW ? 0 : jump + (jump >= 0));
		if (name && callee_name && strcmp(name, callee_name) == 0)
			name = NULL;
		table_add_text(table, "reference",
			       format_reference(&writer->text, value, callee, name));
		table_add_text(table, "variables", format_variables(&writer->text, row));
		table_add_text(table, "note", row->note);
		table_add_text(table, "region", row->region);
		table_add_number(table, "samples", (int64_t)row->samples);
		table_add_number(table, "caused", (int64_t)caused);
		if (callee && row->insn.flow != FLOW_NEXT)
			add_call(writer, listing, callee);
	}
	map_deinit(&writer->called);
	vec_deinit(&blames);
}

// Other blocks are given by their distance, which is mostly small.
static void add_blocks(struct code_writer *writer, const struct listing *listing)
{
	struct flow *flow = &writer->flow;
	struct table *table = &writer->blocks;
	flow_build(flow, listing);
	vec_each (block, flow) {
		int64_t index = block - flow->items;
		table_add_number(table, "skip", block->first_row - (index ? block[-1].end_row : 0));
		table_add_number(table, "rows", block->end_row - block->first_row);
		table_add_number(table, "next", block->next == NO_BLOCK ? 0 : block->next - index);
		table_add_number(table, "branches", block->target != NO_BLOCK);
		table_add_number(table, "cases", block->end_case - block->first_case);
		for (uint32_t i = block->first_case; i < block->end_case; i++)
			table_add_number(&writer->cases, "block", flow->cases.items[i] - index);
	}
}

// A body's record says how many records of each other table it has. `running` is the listing to
// compare it with, or NULL. False if its code cannot be read.
static bool add_body(struct code_writer *writer, struct program_method *method,
		     struct listing *listing, const struct listing *running)
{
	const struct {
		const char *name;
		const struct table *table;
	} parts[] = {
		{"rows", &writer->rows},
		{"blocks", &writer->blocks},
		{"cases", &writer->cases},
		{"diff", &writer->diff},
		{"il", &writer->origins.il},
		{"source", &writer->origins.source},
		{"positions", &writer->origins.positions},
	};
	size_t lengths[ARRAY_LEN(parts)];
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		lengths[i] = table_length(parts[i].table);
	struct program *program = writer->contents->program;
	struct error *err = listing_build(listing, program, method, &writer->options);
	if (!err) {
		add_rows(writer, listing);
		add_blocks(writer, listing);
		report_add_origins(&writer->origins, program, listing);
	}
	if (!err && running)
		report_add_diff(&writer->diff, &writer->changes,
				(const struct listing *[SIDES]){listing, running});
	table_add_number(&writer->bodies, "number", contents_number(writer->contents, method));
	table_add_text(&writer->bodies, "failure", err ? err->message : NULL);
	table_add_text(&writer->bodies, "variablesMissing",
		       err ? NULL : listing->info.variables.why_missing);
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		table_add_number(&writer->bodies, parts[i].name,
				 (int64_t)(table_length(parts[i].table) - lengths[i]));
	bool is_read = !err;
	error_destroy(err);
	return is_read;
}

static void add_family(struct code_writer *writer, const struct family *family)
{
	struct program_method **methods = writer->contents->methods.items;
	bool is_read = add_body(writer, methods[family->running], &writer->running, NULL);
	for (size_t i = family->first; i < family->first + family->count; i++)
		if (i != family->running)
			add_body(writer, methods[i], &writer->other,
				 is_read ? &writer->running : NULL);
}

static void write_pack(struct code_writer *writer, size_t number, struct out *out)
{
	char name[32];
	snprintf(name, sizeof(name), "code-%zu", number);
	struct pack pack;
	pack_begin(&pack);
	pack_put_table(&pack, "bodies", &writer->bodies);
	pack_put_table(&pack, "rows", &writer->rows);
	pack_put_table(&pack, "blocks", &writer->blocks);
	pack_put_table(&pack, "cases", &writer->cases);
	pack_put_table(&pack, "positions", &writer->origins.positions);
	pack_put_table(&pack, "il", &writer->origins.il);
	pack_put_table(&pack, "source", &writer->origins.source);
	pack_put_table(&pack, "diff", &writer->diff);
	pack_finish(&pack, name, out);
}

void report_write_code(struct out *out, const struct contents *contents,
		       const struct report_blames *blames, const char *syntax)
{
	struct code_writer writer = {
		.contents = contents,
		.blames = blames,
		.options = {.syntax = syntax,
			    .with_lines = true,
			    .with_inlinees = true,
			    .with_variables = true},
		.changes = {.programs = {contents->program, contents->program}, .syntax = syntax},
		.origins.own_lines = {.keeps_indentation = true},
		.origins.library_lines = {.keeps_indentation = true, .is_optional = true},
	};
	vec_each (family, &contents->families) {
		diagnostics_progress(program_info(contents->program)->diagnostics, "methods",
				     family->first, contents->methods.len);
		if (!out->failure)
			add_family(&writer, family);
		if (family == vec_last(&contents->families) || family[1].pack != family->pack)
			write_pack(&writer, family->pack, out);
	}
	struct pack pack;
	pack_begin(&pack);
	pack_put_table(&pack, "calls", &writer.calls);
	pack_finish(&pack, "calls", out);

	listing_deinit(&writer.running);
	listing_deinit(&writer.other);
	flow_deinit(&writer.flow);
	changes_deinit(&writer.changes);
	strbuf_deinit(&writer.text);
	source_lines_deinit(&writer.origins.own_lines);
	source_lines_deinit(&writer.origins.library_lines);
	styled_deinit(&writer.origins.inlined);
}

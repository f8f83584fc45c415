#include "output/listing.h"

#include "base/text.h"
#include "listing/il_spans.h"
#include "output/inlining.h"
#include "output/variables.h"

// Longer instructions are rare, and push their own line to the right.
enum { BYTES_ALIGNED_MAX = 10, TEXT_WIDTH = 38, DIFFABLE_INDENT = 4, SHARE_WIDTH = 8 };
enum { PLACE_SIZE_MAX = 16 + 3 * INSN_LENGTH_MAX }; // of a row's offset and bytes

struct printer {
	struct out *out;
	struct program *program;
	const struct listing *listing;
	const struct listing_view *view;
	size_t offset_column, bytes_column, text_column;
	const struct code_position *line_shown;
	struct il_spans spans;
	struct map spans_seen;
	int32_t il_shown;
	uint32_t inlinee_shown;
};

static const char hex_digits[] = "0123456789abcdef";

static size_t format_decimal(uint32_t value, char *text)
{
	size_t len = value >= 10 ? format_decimal(value / 10, text) : 0;
	text[len] = (char)('0' + value % 10);
	return len + 1;
}

// Offsets are written as the syntax's own tools write them. Gives the length.
static size_t format_offset(const struct printer *printer, uint32_t offset, char *text)
{
	size_t len = 0;
	text[len++] = '+';
	if (printer->listing->syntax->has_decimal_offsets)
		return len + format_decimal(offset, text + len);
	if (offset >= 10) {
		text[len++] = '0';
		text[len++] = 'x';
	}
	for (int shift = (31 - __builtin_clz(offset | 1)) / 4 * 4; shift >= 0; shift -= 4)
		text[len++] = hex_digits[offset >> shift & 15];
	return len;
}

// The offset and the bytes, and the spaces up to the instruction.
static void print_place(const struct printer *printer, const struct listing_row *row)
{
	char text[PLACE_SIZE_MAX];
	memset(text, ' ', sizeof(text));
	format_offset(printer, row->offset, text);
	char *at = text + printer->bytes_column - printer->offset_column;
	for (size_t i = 0; i < row->insn.length; i++, at += 3) {
		at[0] = hex_digits[row->insn.bytes[i] >> 4];
		at[1] = hex_digits[row->insn.bytes[i] & 15];
	}
	out_own_text(printer->out, STYLE_DIM, text,
		     MAX((size_t)(at - text), printer->text_column - printer->offset_column));
}

static void lay_out(struct printer *printer)
{
	const struct listing *listing = printer->listing;
	size_t longest = 0;
	vec_each (row, &listing->rows)
		longest = MAX(longest, MIN(row->insn.length, BYTES_ALIGNED_MAX));
	uint32_t last = listing->rows.len ? vec_last(&listing->rows)->offset : 0;
	printer->offset_column = 2 + (listing->samples ? SHARE_WIDTH : 0);
	char text[PLACE_SIZE_MAX];
	printer->bytes_column = printer->offset_column + format_offset(printer, last, text) + 3;
	printer->text_column = listing->options.diffable ? DIFFABLE_INDENT
							 : printer->bytes_column + 3 * longest + 2;
}

static const char *comment_sign(const struct printer *printer)
{
	return printer->listing->syntax->comment_sign;
}

static void print_source(struct printer *printer, const struct code_position *position)
{
	const struct code_position *shown = printer->line_shown;
	if (shown && !position->line && listing_has_sparse_positions(printer->listing)) {
		printer->line_shown = NULL;
		out_line(printer->out, STYLE_DIM, "  %sline not recorded", comment_sign(printer));
	}
	if (!position->line || !position->file ||
	    (shown && shown->line == position->line &&
	     source_file_compare(shown->file, position->file) == 0))
		return;
	printer->line_shown = position;
	const char *text = source_line(printer->view->source, printer->program, position->file,
				       position->line);
	out_printf(printer->out, STYLE_DIM, "  %s%s:%u", comment_sign(printer),
		   source_file_name(position->file), position->line);
	if (text && *text)
		out_printf(printer->out, STYLE_SOURCE, "  %s", text);
	out_newline(printer->out);
}

static void print_il_rows(struct printer *printer, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		const struct il_row *row = &printer->view->il->rows.items[i];
		out_printf(printer->out, STYLE_DIM, "  %sIL_%04x", comment_sign(printer),
			   row->offset);
		out_line(printer->out, STYLE_LABEL, "  %s%s%s", row->opcode,
			 row->operand ? " " : "", row->operand ? row->operand : "");
	}
}

// IL stands once, above the first code that came from it; code elsewhere refers back to it.
static void print_il(struct printer *printer, int32_t il_offset)
{
	if (!printer->spans.starts.len || il_offset == printer->il_shown)
		return;
	struct il_span span;
	bool is_new = false;
	if (il_span_at(&printer->spans, il_offset, &span))
		map_insert(&printer->spans_seen, span.index, &is_new);
	printer->il_shown = il_offset;
	if (is_new)
		print_il_rows(printer, span.first_row, span.end_row);
	else if (il_offset >= 0)
		out_line(printer->out, STYLE_DIM, "  %sIL_%04x again", comment_sign(printer),
			 il_offset);
	else
		out_line(printer->out, STYLE_DIM, "  %s%s", comment_sign(printer),
			 il_offset == IL_PROLOGUE   ? "prologue"
			 : il_offset == IL_EPILOGUE ? "epilogue"
			 : printer->spans.is_sparse ? "IL not recorded"
						    : "no IL");
}

// Spans that compiled to no instruction would otherwise be missing from the listing.
static void print_positions(struct printer *printer, const struct code_position *after,
			    const struct code_position *current)
{
	const struct code_position *position =
		after ? after + 1 : printer->listing->info.positions.items;
	for (; position <= current; position++) {
		struct il_span span;
		bool is_unseen = il_span_at(&printer->spans, position->il_offset, &span) &&
				 !map_find(&printer->spans_seen, span.index);
		if (position != current && !is_unseen)
			continue;
		if (position == current) {
			inlining_print_change(printer->out, comment_sign(printer),
					      &printer->listing->info, printer->inlinee_shown,
					      current);
			printer->inlinee_shown = current->inlinee;
		}
		if (printer->view->source)
			print_source(printer, position);
		print_il(printer, position->il_offset);
	}
}

static void begin_il(struct printer *printer)
{
	const struct il_text *il = printer->view->il;
	printer->il_shown = INT32_MIN;
	if (!il)
		return;
	il_spans_init(&printer->spans, il, printer->listing);
	for (size_t i = 0; i < il->locals.len; i++)
		out_line(printer->out, STYLE_DIM, "  %slocal %zu: %s", comment_sign(printer), i,
			 il->locals.items[i]);
	if (printer->spans.starts.len)
		return;
	print_il_rows(printer, 0, il->rows.len);
	out_line(printer->out, STYLE_DIM, "  %sthe runtime keeps no map from this IL to the code",
		 comment_sign(printer));
}

static void end_il(struct printer *printer)
{
	const struct il_spans *spans = &printer->spans;
	size_t rest = spans->is_sparse && spans->starts.len ? *vec_last(&spans->starts) + 1 : 0;
	if (rest && rest < spans->il->rows.len && !printer->view->shown_rows) {
		out_line(printer->out, STYLE_HEADING,
			 "%sthe rest of the IL, whose code is not recorded", comment_sign(printer));
		print_il_rows(printer, rest, spans->il->rows.len);
	}
	il_spans_deinit(&printer->spans);
	map_deinit(&printer->spans_seen);
}

static void print_text(struct printer *printer, const struct listing_row *row)
{
	struct out *out = printer->out;
	if (!out->colour) {
		out_text(out, STYLE_PLAIN, row->text);
		return;
	}
	size_t len = strcspn(row->text, " ");
	enum style style = row->insn.flow != FLOW_NEXT				? STYLE_BRANCH
			   : row->insn.mnemonic && !listing_row_is_padding(row) ? STYLE_MNEMONIC
										: STYLE_DIM;
	out_printf(out, style, "%.*s", (int)len, row->text);
	out_text(out, row->target_row != NO_ROW ? STYLE_LABEL : STYLE_PLAIN, row->text + len);
}

static void print_comment(struct printer *printer, const char *text, bool *begun)
{
	if (!text)
		return;
	if (!*begun)
		out_pad_to(printer->out,
			   MAX(printer->text_column + TEXT_WIDTH, printer->out->column + 2));
	out_text(printer->out, STYLE_COMMENT, *begun ? "; " : comment_sign(printer));
	out_text(printer->out, STYLE_COMMENT, text);
	*begun = true;
}

// Whether the row needs no comment with its target's name: --diffable has put the name in the
// operand, or the row uses the address that the row before has loaded and named.
static bool is_named_already(const struct listing *listing, const struct listing_row *row)
{
	for (size_t i = 0; listing->options.diffable && i < row->insn.operand_count; i++)
		if (row->insn.operands[i].text)
			return true;
	// In `a.Next.Next`, the second load is of another object's field.
	if (row != listing->rows.items && row[-1].named &&
	    row[-1].insn.operation != OPERATION_TAKE_ADDRESS)
		return false;
	return row != listing->rows.items && row->refers_to && row[-1].refers_to &&
	       strcmp(row->refers_to, row[-1].refers_to) == 0 && !row->label &&
	       row->insn.flow == FLOW_NEXT && (row->insn.reads & row[-1].insn.writes);
}

const char *listing_shown_name(const struct listing *listing, const struct listing_row *row)
{
	return row->variables_name_field || is_named_already(listing, row) ? NULL : row->refers_to;
}

// Of the samples in this method.
static void print_share(struct printer *printer, const struct listing_row *row)
{
	enum { HOT_PERCENT = 5 };
	if (!row->samples)
		return;
	double percent = 100.0 * (double)row->samples / (double)printer->listing->samples;
	out_pad_to(printer->out, 2);
	out_printf(printer->out, percent >= HOT_PERCENT ? STYLE_ERROR : STYLE_PLAIN, "%5.1f%%",
		   percent);
}

static void print_variables(struct printer *printer, const struct listing_row *row, bool *begun)
{
	for (size_t i = 0; i < row->variable_count; i++) {
		if (i)
			out_printf(printer->out, STYLE_COMMENT, ", %s", row->variables[i]);
		else
			print_comment(printer, row->variables[i], begun);
	}
}

static void print_row(struct printer *printer, const struct listing_row *row)
{
	struct out *out = printer->out;
	bool diffable = printer->listing->options.diffable;
	if (!diffable) {
		if (printer->view->marked_address - row->insn.address < row->insn.length)
			out_text(out, STYLE_WARNING, ">");
		print_share(printer, row);
		out_pad_to(out, printer->offset_column);
		print_place(printer, row);
	} else {
		out_pad_to(out, printer->text_column);
	}
	print_text(printer, row);
	bool begun = false;
	print_comment(printer, listing_shown_name(printer->listing, row), &begun);
	print_variables(printer, row, &begun);
	print_comment(printer, row->note, &begun);
	print_comment(printer, row->explanation, &begun);
	out_newline(out);
}

void listing_print(struct out *out, struct program *program, const struct listing *listing,
		   const struct listing_view *view)
{
	struct printer printer = {.out = out, .program = program, .listing = listing, .view = view};
	lay_out(&printer);
	if (listing->convention)
		out_line(out, STYLE_DIM, "  %s%s", comment_sign(&printer), listing->convention);
	if (listing->options.with_variables && listing->info.variables.why_missing)
		out_line(out, STYLE_DIM, "  %s%s", comment_sign(&printer),
			 listing->info.variables.why_missing);
	begin_il(&printer);
	const struct code_position *previous = NULL;
	vec_each (row, &listing->rows) {
		size_t index = (size_t)(row - listing->rows.items);
		if (view->shown_rows && !view->shown_rows[index]) {
			if (!index || view->shown_rows[index - 1])
				out_line(out, STYLE_DIM, "  ...");
			continue;
		}
		// A pooled constant is shown in the instruction that reads it.
		if (listing->options.diffable && row->is_pooled)
			continue;
		if (row->region)
			out_line(out, STYLE_HEADING, "%s%s", comment_sign(&printer), row->region);
		if (row->label) {
			out_text(out, STYLE_LABEL, row->label);
			out_text(out, STYLE_LABEL, listing->syntax->label_end);
			out_newline(out);
		}
		if (row->position && row->position != previous)
			print_positions(&printer, previous, row->position);
		previous = row->position;
		// Alignment depends on where the code was put.
		if (!listing->options.diffable || !listing_row_is_padding(row))
			print_row(&printer, row);
	}
	end_il(&printer);
}

static void put_cases(struct json *json, const struct listing *listing,
		      const struct row_cases *cases)
{
	if (!cases || !cases->count) {
		json_put_string(json, "cases", NULL);
		return;
	}
	json_begin_array(json, "cases");
	for (uint32_t i = 0; i < cases->count; i++)
		json_put_address(json, NULL, listing->rows.items[cases->rows[i]].insn.address);
	json_end(json);
}

static void put_row(struct json *json, const struct listing *listing, const struct listing_row *row)
{
	static const struct code_position nowhere = {.il_offset = IL_UNMAPPED};
	const struct code_position *position = row->position ? row->position : &nowhere;
	json_begin_object(json, NULL);
	json_put_address(json, "address", row->insn.address);
	json_put_bytes(json, "bytes", row->insn.bytes, row->insn.length);
	json_put_string(json, "text", row->text);
	json_put_string(json, "refers_to", row->refers_to);
	put_cases(json, listing, row->cases);
	json_put_int_if(json, "il_offset", position->il_offset >= 0, position->il_offset);
	json_put_string(json, "file",
			position->line && position->file ? position->file->path : NULL);
	json_put_int_if(json, "line", position->line, position->line);
	inlining_put_key(json, &listing->info, position);
	json_put_int_if(json, "samples", listing->profiled, (int64_t)row->samples);
	if (row->label)
		json_put_string(json, "label", row->label);
	if (row->region)
		json_put_string(json, "region", row->region);
	if (row->note)
		json_put_string(json, "note", row->note);
	if (row->explanation)
		json_put_string(json, "explanation", row->explanation);
	if (listing->options.with_variables) {
		json_begin_array(json, "variables");
		for (size_t i = 0; i < row->variable_count; i++)
			json_put_string(json, NULL, row->variables[i]);
		json_end(json);
	}
	json_end(json);
}

void listing_put_keys(struct json *json, const struct listing *listing)
{
	if (listing->convention)
		json_put_string(json, "convention", listing->convention);
	if (listing->options.with_variables)
		variables_put_places(json, listing->arch, &listing->info.variables);
	json_begin_array(json, "instructions");
	vec_each (row, &listing->rows)
		put_row(json, listing, row);
	json_end(json);
}

// A translated listing, as text and as JSON.
#include "output/results.h"
#include "translate/paste.h"
#include "translate/render.h"
#include "translate/translate.h"

// Clozure CL's own layout, which serves the other syntaxes as well.
enum { INDENT = 4, COMMENT_COLUMN = 44, OFFSET_WIDTH = 8 };

struct printer {
	struct out *out;
	const struct translation *translation;
	bool bare;
	struct strbuf text;
};

// Hex is always bare, so that a line is one instruction's bytes.
static bool is_shown(const struct translation *translation, const struct entry *entry, bool bare)
{
	if (entry_is_code(entry) || entry->kind == ENTRY_ERROR)
		return true;
	if (entry->is_optional && !entry->is_referenced)
		return false;
	return translation->to != &notation_hex && (!bare || entry->kind == ENTRY_LABEL);
}

// Prints pasted text with a space for each tab.
static void print_pasted(struct printer *printer, enum style style)
{
	for (size_t i = 0; i < printer->text.len; i++)
		if (printer->text.data[i] == '\t')
			printer->text.data[i] = ' ';
	out_text(printer->out, style, strbuf_text(&printer->text));
	strbuf_truncate(&printer->text, 0);
}

// Each line of a diff starts with its mark.
static void print_margin(struct printer *printer, const struct entry *entry)
{
	static const char *const marks[] = {
		[CHANGE_NONE] = " ", [CHANGE_REMOVED] = "-", [CHANGE_ADDED] = "+"};
	if (printer->translation->outline.is_diff && (entry->change || entry->kind != ENTRY_BLANK))
		out_text(printer->out, STYLE_PLAIN, marks[entry->change]);
}

// CCL gives a prefix a line of its own.
static void print_code(struct printer *printer, const struct entry *entry)
{
	const char *rest = printer->text.data;
	size_t indent = printer->bare ? 0 : INDENT;
	while (indent && printer->translation->to->is_lisp && rest[strcspn(rest, " ") - 1] == ')' &&
	       strchr(rest, ' ')) {
		int len = (int)strcspn(rest, " ");
		out_pad_to(printer->out, indent);
		out_line(printer->out, STYLE_MNEMONIC, "%.*s", len, rest);
		print_margin(printer, entry);
		rest += len + 1;
	}
	if (indent)
		out_pad_to(printer->out, indent);
	out_text(printer->out, entry->is_branch ? STYLE_BRANCH : STYLE_PLAIN, rest);
	strbuf_truncate(&printer->text, 0);
}

static void print_comment(struct printer *printer, const struct entry *entry)
{
	struct strbuf *text = &printer->text;
	size_t offset_len = 0;
	if (!printer->bare) {
		render_offset(text, printer->translation, entry);
		offset_len = text->len;
		strbuf_add(text, offset_len ? " " : "");
		render_remark(text, printer->translation, entry);
	}
	bool has_remark = text->len > offset_len + (offset_len > 0);
	if (entry->explanation) {
		strbuf_add(text, has_remark ? "; " : "");
		strbuf_add(text, entry->explanation);
	} else if (!has_remark) {
		strbuf_truncate(text, offset_len);
	}
	if (!text->len)
		return;
	out_pad_to(printer->out, COMMENT_COLUMN);
	out_text(printer->out, STYLE_COMMENT, printer->translation->to->comment_mark);
	out_pad_to(printer->out,
		   printer->out->column +
			   (offset_len ? OFFSET_WIDTH - MIN(offset_len, OFFSET_WIDTH - 1) : 1));
	print_pasted(printer, STYLE_COMMENT);
}

static void print_entry(struct printer *printer, const struct entry *entry)
{
	const struct translation *translation = printer->translation;
	print_margin(printer, entry);
	if (entry_is_code(entry) && entry->label && translation->to != &notation_hex) {
		render_label(&printer->text, translation, entry);
		print_pasted(printer, STYLE_LABEL);
		out_newline(printer->out);
		print_margin(printer, entry);
	}
	if (entry->kind == ENTRY_ERROR) {
		strbuf_printf(
			&printer->text, "%s ??? %s", translation->to->comment_mark,
			paste_unquote(entry->input +
				      (entry->change ? translation->outline.diff_column + 1 : 0)));
		print_pasted(printer, STYLE_ERROR);
	} else {
		render_text(&printer->text, translation, entry);
		if (entry->kind == ENTRY_DIRECTIVE)
			out_pad_to(printer->out, INDENT);
		if (entry_is_code(entry))
			print_code(printer, entry);
		else
			print_pasted(printer,
				     entry->kind == ENTRY_LABEL ? STYLE_LABEL : STYLE_COMMENT);
		print_comment(printer, entry);
	}
	out_newline(printer->out);
}

void translation_print(struct out *out, const struct translation *translation, bool bare)
{
	struct printer printer = {out, translation, bare || translation->to == &notation_hex, {0}};
	size_t notes = printer.bare ? translation->conventions.len : 0;
	vec_each (entry, &translation->entries) {
		if (notes < translation->conventions.len &&
		    (!notes || translation->conventions.items[notes].first_line < entry->line))
			out_line(out, STYLE_DIM, "%s %s", translation->to->comment_mark,
				 translation->conventions.items[notes++].sentence);
		if (is_shown(translation, entry, bare) && !out->failure)
			print_entry(&printer, entry);
	}
	strbuf_deinit(&printer.text);
}

// Hands over the text, or null for none.
static void put_text(struct json *json, const char *key, struct strbuf *text)
{
	json_put_string(json, key, text->len ? text->data : NULL);
	strbuf_truncate(text, 0);
}

static void put_entry(struct json *json, const struct translation *translation,
		      const struct entry *entry, struct strbuf *text)
{
	static const char *const kinds[] = {
		[ENTRY_COMMENT] = "comment", [ENTRY_DIRECTIVE] = "directive",
		[ENTRY_LABEL] = "label",     [ENTRY_INSTRUCTION] = "instruction",
		[ENTRY_DATA] = "data",	     [ENTRY_ERROR] = "error"};
	static const char *const changes[] = {
		[CHANGE_REMOVED] = "removed", [CHANGE_ADDED] = "added"};
	bool is_error = entry->kind == ENTRY_ERROR;
	json_begin_object(json, NULL);
	json_put_int(json, "line", entry->line);
	json_put_string(json, "input", entry->input);
	json_put_string(json, "kind", kinds[entry->kind]);
	json_put_string(json, "change", changes[entry->change]);
	render_text(text, translation, entry);
	put_text(json, "text", text);
	if (entry_is_code(entry) && !entry->lacks_bytes)
		json_put_bytes(json, "bytes", entry->bytes, entry->length);
	else
		json_put_null(json, "bytes");
	if (entry->has_address)
		json_put_address(json, "address", entry->address);
	else
		json_put_null(json, "address");
	json_put_string(json, "label", entry->label);
	render_remark(text, translation, entry);
	put_text(json, "comment", text);
	json_put_string(json, "explanation", entry->explanation);
	json_put_string(json, "error", is_error ? entry->comment : NULL);
	json_put_int_if(json, "column", is_error, entry->column);
	json_end(json);
}

// Describes the first code in the paste; later parts may be for another platform.
static void put_platform(struct json *json, const struct translation *translation)
{
	const struct entry *first = translation->entries.items;
	while (first < vec_last(&translation->entries) && !entry_is_code(first))
		first++;
	const struct convention_note *note =
		translation->conventions.len ? translation->conventions.items : NULL;
	json_put_string(json, "arch", entry_mode(translation, first)->name);
	json_put_int(json, "bits", 8 * entry_mode(translation, first)->word_size);
	json_put_string(json, "abi", note && !note->is_guess ? note->convention->name : NULL);
	json_put_string(json, "convention", note ? note->sentence : NULL);
}

void translation_put_keys(struct json *json, const struct translation *translation, bool bare)
{
	struct strbuf text = {0};
	json_put_string(json, "from", translation->from->name);
	json_put_string(json, "to", translation->to->name);
	put_platform(json, translation);
	json_begin_array(json, "lines");
	vec_each (entry, &translation->entries)
		if (entry->kind != ENTRY_BLANK && is_shown(translation, entry, bare))
			put_entry(json, translation, entry, &text);
	json_end(json);
	strbuf_deinit(&text);
}

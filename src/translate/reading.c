#include "translate/reading.h"

#include "translate/signature.h"

enum { DATA_BYTES_PER_ENTRY = 8 };

static void enter_line(struct reading *r, const char *text)
{
	const struct part *part = r->part ? r->part : r->outline->parts.items;
	while (part < vec_last(&r->outline->parts) && part[1].first_line <= r->index)
		part++;
	if (part != r->part) {
		r->part = part;
		r->is_in_log = part->starts_in_log;
		r->statement.dialect = part->layout->dialect;
		r->statement.mode = part->platform.mode ? part->platform.mode : r->out->mode;
		r->column_context =
			(struct column_context){.text = r->text, .mode = r->statement.mode};
	}
	r->scanner.has_hex_numbers = part->bases[outline_change(r->outline, r->index)].is_hex;
	r->scanner.at = text;
	r->scanner.problem_at = NULL;
	r->statement.note = NULL;
	r->has_own_columns = false;
	if (!text || !*text || !part->layout->take_columns)
		return;
	struct scanner s = {.at = text};
	r->columns = (struct columns){0};
	r->has_own_columns = part->layout->take_columns(&s, &r->column_context, &r->columns);
	r->after_columns = scan_after_blanks(s.at);
}

// Source code, and a JIT's tables. Where the listing lacks its columns, only the end of a line
// tells.
static bool is_prose(const struct reading *r, const char *text)
{
	if (!r->part->layout->has_prose)
		return false;
	const char *code = strncasecmp(text, "int ", strlen("int ")) == 0
				   ? NULL
				   : find_instruction(r->text, text);
	bool ends_statement = strchr(";{}", text[strlen(text) - 1]);
	if (!r->part->has_columns)
		return ends_statement && !code;
	return !code || ends_statement || text_ends_with(text, ":") ||
	       (strpbrk(text, "=(") && !strchr(text, '%'));
}

static bool is_comment_line(struct reading *r, const char *text)
{
	const struct layout *layout = r->part->layout;
	if (line_matches(text, layout->listing_starts) ||
	    line_matches(text, layout->listing_ends)) {
		r->is_in_log = !line_matches(text, layout->listing_starts);
		return true;
	}
	if (r->is_in_log)
		return true;
	if (r->has_own_columns)
		return !r->columns.len &&
		       (!*r->after_columns || scan_is_comment(r->after_columns)) &&
		       !r->columns.label;
	return scan_is_comment(text) || is_prose(r, text);
}

bool reading_start_line(struct reading *r)
{
	const char *text = outline_line(r->outline, r->index);
	enter_line(r, text);
	if (!text)
		reading_add_comment(r, paste_unquote(r->outline->lines->items[r->index]));
	else if (!*text)
		reading_add(r, ENTRY_BLANK);
	else if (is_comment_line(r, text))
		reading_add_comment(r, text);
	else
		return true;
	return false;
}

static uint32_t column_of(const char *line, const char *at)
{
	uint32_t column = 1;
	for (; line < at; line++)
		column += (*line & 0xc0) != 0x80;
	return column;
}

struct entry *reading_add(struct reading *r, enum entry_kind kind)
{
	vec_push(&r->out->entries,
		 (struct entry){.input = paste_original(r->outline->lines, r->index),
				.line = (uint32_t)r->index + 1,
				.kind = (uint8_t)kind,
				.change = (uint8_t)outline_change(r->outline, r->index),
				.mode = (uint8_t)(r->statement.mode - r->text->modes)});
	return vec_last(&r->out->entries);
}

void reading_add_comment(struct reading *r, const char *text)
{
	const struct layout *layout = r->part->layout;
	struct entry *entry = reading_add(r, ENTRY_COMMENT);
	entry->comment = text;
	entry->is_heading = line_matches(text, layout->function_headings) ||
			    (layout->has_signature_comments && text_starts_with(text, "; ") &&
			     is_signature(text + 2));
	// What lies between two hunks of a diff is not known.
	entry->starts_section = entry->is_heading || outline_starts_hunk(r->outline, r->index);
}

void reading_add_problem(struct reading *r)
{
	struct entry *entry = reading_add(r, ENTRY_ERROR);
	entry_fail(r->out, entry, arena_strdup(&r->out->arena, r->scanner.problem));
	entry->column = column_of(r->outline->lines->items[r->index], r->scanner.problem_at);
	r->attempted++;
}

// A decoder has only a few reasons, so an entry need not hold a pointer.
static uint8_t number_reason(struct translation *out, const char *reason)
{
	if (!reason)
		return 0;
	size_t i = 0;
	while (i < out->undecoded_reasons.len &&
	       strcmp(out->undecoded_reasons.items[i], reason) != 0)
		i++;
	if (i == out->undecoded_reasons.len)
		vec_push(&out->undecoded_reasons, reason);
	return (uint8_t)(i + 1);
}

static struct entry *add_code(struct reading *r, const struct insn *insn)
{
	bool is_data = !insn->mnemonic && insn->flow != FLOW_TRAP;
	struct entry *entry = reading_add(r, is_data ? ENTRY_DATA : ENTRY_INSTRUCTION);
	entry->item_size = 1;
	entry->length = insn->length;
	if (is_data)
		entry->undecoded = number_reason(r->out, r->out->arch->isa->undecoded_note(insn));
	entry->is_branch = is_direct_branch(insn);
	memcpy(entry->bytes, insn->bytes, insn->length);
	return entry;
}

struct entry *reading_add_decoded(struct reading *r, const uint8_t *bytes, size_t len)
{
	struct insn insn;
	if (r->out->is_lisp)
		r->text->lisp->decode(bytes, len, 0, &insn);
	else
		r->statement.mode->decode(bytes, len, 0, &insn);
	struct entry *entry = add_code(r, &insn);
	entry->has_own_bytes = true;
	return entry;
}

void reading_add_bytes(struct reading *r, const uint8_t *bytes, size_t len, unsigned item_size)
{
	for (size_t done = 0; done < len; done += DATA_BYTES_PER_ENTRY) {
		struct entry *entry = reading_add(r, ENTRY_DATA);
		entry->item_size = (uint8_t)item_size;
		entry->length = (uint8_t)MIN(len - done, DATA_BYTES_PER_ENTRY);
		memcpy(entry->bytes, bytes + done, entry->length);
	}
}

static void add_data(struct reading *r)
{
	unsigned size = r->statement.item_size;
	struct entry *entry = NULL;
	vec_each (item, &r->statement.items) {
		if (!entry || entry->value_name || item->text || size > 1 ||
		    entry->length == DATA_BYTES_PER_ENTRY)
			entry = reading_add(r, ENTRY_DATA);
		entry->item_size = (uint8_t)size;
		entry->value_name = item->text;
		memcpy(entry->bytes + entry->length, &item->value, size);
		entry->length = (uint8_t)(entry->length + size);
	}
}

void reading_add_statement(struct reading *r)
{
	const struct statement *statement = &r->statement;
	if (statement->kind == STATEMENT_DATA)
		add_data(r);
	if (statement->kind != STATEMENT_INSTRUCTION)
		return;
	if (statement->before.len)
		reading_add_decoded(r, statement->before.data, statement->before.len);
	struct entry *entry = add_code(r, &statement->insn);
	entry->source = statement->source;
	entry->target = statement->target;
	entry->steps = (int16_t)statement->steps;
	entry->refers_to_entry = statement->refers_to_entry;
	for (unsigned i = 0; i < statement->insn.operand_count; i++) {
		const struct insn_operand *operand = &statement->insn.operands[i];
		if (operand->text)
			*(operand->kind == INSN_MEMORY ? &entry->memory_name : &entry->value_name) =
				operand->text;
	}
}

bool reading_check_bytes(struct reading *r, const struct insn *decoded, const char *text)
{
	if (!r->text->contradicts(decoded, &r->statement.insn, r->statement.dialect))
		return true;
	vec_last(&r->out->entries)->contradicts_text = true;
	r->statement.note = arena_printf(&r->out->arena, "by its bytes; the text was: %s",
					 scan_copy_from(&r->scanner, text));
	return false;
}

// Takes [12], [0x401126] or [#x401126] from the start of a comment, and drops a label's [@27].
static bool take_offset(struct reading *r, const char **comment, uint64_t *ret)
{
	struct scanner s = {.at = *comment};
	if (!scan_take(&s, '['))
		return false;
	bool is_aligned = scan_take(&s, '@');
	bool is_hex = (s.at[0] == '#' || s.at[0] == '0') && (s.at[1] | 0x20) == 'x';
	s.at += is_hex ? 2 : 0;
	if (!scan_digits(&s, scan_hex_length(s.at), is_hex ? 16 : 10, ret) || !scan_take(&s, ']'))
		return false;
	r->out->has_decimal_offsets |= !is_hex;
	*comment = scan_after_blanks(s.at);
	return !is_aligned;
}

void reading_end_line(struct reading *r, size_t first, const uint64_t *address)
{
	struct translation *out = r->out;
	const char *comment = comment_body(scan_after_blanks(r->scanner.at));
	const char *note = r->statement.note;
	uint64_t next = address ? *address : 0;
	// SBCL ends a line with the address of its operand, in just that form.
	bool has_address = (!r->has_own_columns && take_offset(r, &comment, &next)) || address;
	if (first == out->entries.len && *comment)
		reading_add_comment(r, comment);
	for (size_t i = first; i < out->entries.len; i++) {
		struct entry *entry = &out->entries.items[i];
		entry->has_address = has_address && entry_is_code(entry);
		entry->address = next;
		next += entry->length;
	}
	if (first == out->entries.len)
		return;
	struct entry *last = vec_last(&out->entries);
	if (note && *comment)
		last->comment = arena_printf(&out->arena, "%s; %s", note, comment);
	else if (note || *comment)
		last->comment = note ? note : comment;
}

// Reports prefixes that no instruction followed.
static void reading_finish(struct reading *r)
{
	if (!r->statement.prefixes)
		return;
	const struct paste_lines *lines = r->outline->lines;
	r->index = lines->len - 1;
	while (r->index && !*paste_unquote(lines->items[r->index]))
		r->index--;
	r->scanner.problem_at = NULL;
	scan_fail(&r->scanner, lines->items[r->index], "the listing ends after a prefix");
	reading_add_problem(r);
}

void read_listing(struct reading *r)
{
	r->text = r->out->arch->text;
	r->scanner.arena = &r->out->arena;
	if (r->out->from == &notation_hex)
		read_hex(r);
	else if (r->out->from->is_lisp)
		read_ccl(r);
	else
		read_columns(r);
	reading_finish(r);
	vec_deinit(&r->statement.items);
}

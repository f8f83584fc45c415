// Listings in an assembler's notation. A line is [address] [bytes] [label:] [instruction]
// [comment].
#include <fnmatch.h>
#include <inttypes.h>

#include "base/text.h"
#include "translate/reading.h"
#include "translate/signature.h"

enum { SOURCE_LOOKAHEAD = 40 };

// What earlier lines say about the next.
struct context {
	struct columns prefix; // that the line before had to itself
	bool names_method;     // SOS puts a method's name on the line after its heading
	bool is_in_dump;       // of gdb, where a line that starts with a number is source code
	bool is_in_symbol;     // of objdump
	bool has_source;       // objdump -S: a line without an address is source code
};

// False if there is no next line, or if it is of the other side of a diff.
static bool scan_line_ahead(const struct reading *r, size_t distance, struct scanner *ret)
{
	size_t index = r->index + distance;
	if (index >= r->outline->lines->len ||
	    outline_change(r->outline, index) != outline_change(r->outline, r->index))
		return false;
	*ret = (struct scanner){.at = outline_line(r->outline, index)};
	return ret->at;
}

// objdump goes on with the bytes of a long instruction on lines of their own.
static size_t take_more_bytes(const struct reading *r, struct columns *columns)
{
	size_t lines = 0;
	for (struct scanner s; scan_line_ahead(r, lines + 1, &s); lines++) {
		struct columns more = *columns;
		uint64_t address;
		if (!take_address_column(&s, true, &address) ||
		    address != columns->address + columns->len)
			break;
		take_byte_column(&s, r->text, &more);
		if (*s.at)
			break;
		*columns = more;
	}
	return lines;
}

static void put_prefix_first(const struct columns *prefix, struct columns *columns)
{
	columns->len = MIN(columns->len, COLUMN_BYTES_MAX - 1) + 1;
	memmove(columns->bytes + 1, columns->bytes, columns->len - 1);
	columns->bytes[0] = prefix->bytes[0];
	columns->address = prefix->address;
}

// Whether the line is a prefix alone, and the next has the rest of its instruction.
static bool starts_next_line(const struct reading *r, const struct columns *columns)
{
	struct scanner s;
	struct columns next;
	struct insn insn;
	if (!columns_hold_prefix(r->text, columns) || r->has_own_columns ||
	    strpbrk(r->scanner.at, ";#") || !scan_line_ahead(r, 1, &s))
		return false;
	take_common_columns(&s, &r->column_context, &next);
	put_prefix_first(columns, &next);
	return columns_hold_instruction(r->statement.mode, &next, &insn) && insn.mnemonic;
}

static struct columns take_columns(struct reading *r, struct context *context)
{
	struct columns columns = r->columns;
	struct scanner *s = &r->scanner;
	size_t digits = strspn(s->at, "0123456789");
	if (r->has_own_columns) {
		s->at = r->after_columns;
	} else if (r->numbering != NUMBERS_ARE_ADDRESSES && digits && s->at[digits] == ':') {
		columns = (struct columns){.label = s->at, .label_len = digits};
		s->at += digits + 1;
	} else {
		take_common_columns(s, &r->column_context, &columns);
	}
	if (context->prefix.len)
		put_prefix_first(&context->prefix, &columns);
	context->prefix.len = 0;
	return columns;
}

// Takes "name:", or the name that .NET's JIT gives to data, which has no colon.
static bool take_label(struct reading *r)
{
	struct scanner *s = &r->scanner;
	char word[SCAN_WORD_MAX];
	const char *end = scan_peek_word(s, "", word);
	const char *start = s->at;
	bool is_data = text_starts_with(word, "rwd") && scan_is_digit(word[3]);
	if (*start == '"' && strstr(start + 1, "\":"))
		end = strstr(++start, "\":");
	else if (end == start || scan_is_digit(*start) ||
		 (!is_data && (*end != ':' || (end[1] && !strchr(" ;#", end[1])))))
		return false;
	reading_add(r, ENTRY_LABEL)->label = arena_memdup(s->arena, start, (size_t)(end - start));
	s->at = end + strspn(end, "\":");
	return true;
}

static bool is_same_instruction(const struct insn *a, const struct insn *b)
{
	for (unsigned i = 0; i < INSN_OPERANDS_MAX; i++)
		if (a->operands[i].reg != b->operands[i].reg ||
		    a->operands[i].base != b->operands[i].base)
			return false;
	return a->mnemonic == b->mnemonic;
}

static void add_bytes(struct reading *r, const struct columns *columns, const char *text)
{
	bool is_data = columns->word_size || strncasecmp(text, "byte ", strlen("byte ")) == 0;
	size_t done = 0;
	r->statement.prefixes = 0;
	while (done < columns->len && !is_data) {
		const struct entry *entry =
			reading_add_decoded(r, columns->bytes + done, columns->len - done);
		is_data = r->text->precedes_data &&
			  r->text->precedes_data(entry->bytes, r->statement.dialect);
		done += entry->length;
	}
	reading_add_bytes(r, columns->bytes + done, columns->len - done,
			  MAX(columns->word_size, 1));
}

// The bytes say exactly what the instruction is; the text, which ends at the scanner, adds names.
static void add_names(struct reading *r, const struct columns *columns, const struct insn *insn,
		      const char *text)
{
	const struct insn *written = &r->statement.insn;
	struct entry *entry = vec_last(&r->out->entries);
	r->agreeing += is_same_instruction(insn, written);
	if (!r->part->layout->has_inexact_text && !reading_check_bytes(r, insn, text))
		return;
	entry->steps = (int16_t)r->statement.steps;
	for (unsigned i = 0; i < written->operand_count; i++) {
		const struct insn_operand *operand = &written->operands[i];
		if (operand->kind == INSN_TARGET && !operand->text && columns->is_address_short)
			entry->value_name =
				arena_printf(&r->out->arena, "0x%" PRIx64, r->statement.target);
		if (!operand->text || scan_is_digit(operand->text[0]))
			continue;
		if (operand->kind == INSN_TARGET)
			entry->value_name = operand->text;
		else if (!r->statement.note &&
			 !(operand->kind == INSN_IMMEDIATE && *operand->text == '<'))
			r->statement.note = operand->text;
	}
}

// In SBCL's text #x is no comment, but what 0x is elsewhere.
static const char *reformat_lisp_numbers(struct reading *r, const char *text)
{
	size_t len = strcspn(text, ";");
	if (r->statement.dialect != DIALECT_SBCL || !memchr(text, '#', len))
		return text;
	char *copy = arena_strdup(&r->out->arena, text);
	for (size_t i = 0; i < len; i++)
		if (copy[i] == '#' && (copy[i + 1] | 0x20) == 'x')
			copy[i] = '0';
	return copy;
}

static bool parse_text(struct reading *r, const struct columns *columns)
{
	struct scanner *s = &r->scanner;
	const char *text = scan_after_blanks(s->at);
	const char *copy = s->at = reformat_lisp_numbers(r, text);
	r->statement.has_hex_targets = columns->has_address && !r->part->layout->has_offset_labels;
	s->has_numbered_labels = !columns->has_address && !columns->len && !s->has_hex_numbers;
	bool parsed = r->text->parse(s, r->out->from->syntax, &r->statement);
	if (parsed && scan_peek(s) && !scan_is_comment(s->at))
		parsed = scan_fail_expected(s, "the end of the line");
	s->at = text + (s->at - copy);
	if (!parsed)
		s->problem_at = text + (s->problem_at - copy);
	return parsed;
}

// Gathers what tells the mode and the CPU.
static bool is_foreign(struct reading *r)
{
	const char *cpu = r->budget ? platform_of_instruction(r->out->arch,
							      outline_line(r->outline, r->index))
				    : NULL;
	if (cpu && !r->foreign)
		r->foreign_cpu = cpu;
	r->foreign += cpu != NULL;
	return cpu;
}

static void note_address(struct reading *r)
{
	r->short_addresses += r->statement.has_short_address;
	if (r->statement.warning && !r->warning) {
		r->warning = r->statement.warning;
		r->warning_line = (uint32_t)r->index + 1;
	}
}

// Text that was not parsed is kept where the bytes do not speak for themselves.
static void skip_text(struct reading *r, const char *text, bool is_kept)
{
	struct scanner *s = &r->scanner;
	s->at = text + strcspn(text, r->part->layout->has_inexact_text ? ";" : ";#");
	r->statement.note = is_kept && s->at > text ? scan_copy_from(s, text) : NULL;
}

static bool agrees_with_text(const struct reading *r, const struct columns *columns)
{
	struct insn insn;
	return columns_hold_instruction(r->statement.mode, columns, &insn) && insn.mnemonic &&
	       !r->text->contradicts(&insn, &r->statement.insn, r->statement.dialect);
}

// Most tools print a unit of code as a number, but SOS and SBCL print its bytes in their order. The
// text tells which, and a line whose text does not is like the one before.
static void settle_byte_order(struct reading *r, bool is_instruction, struct columns *columns)
{
	if (!columns->is_number || columns->len == 1)
		return;
	struct columns in_order = *columns;
	for (size_t i = 0; i < columns->len; i++)
		in_order.bytes[i] = columns->bytes[columns->len - 1 - i];
	if (r->statement.dialect == DIALECT_SBCL)
		r->has_bytes_in_order = true;
	else if (is_instruction && agrees_with_text(r, columns) != agrees_with_text(r, &in_order))
		r->has_bytes_in_order = agrees_with_text(r, &in_order);
	if (r->has_bytes_in_order)
		*columns = in_order;
}

static bool read_statement(struct reading *r, struct columns *columns)
{
	struct statement *statement = &r->statement;
	const char *text = scan_after_blanks(r->scanner.at);
	size_t first = r->out->entries.len;
	struct insn insn;
	bool parsed = parse_text(r, columns);
	if (!parsed && is_foreign(r))
		return false;
	bool is_instruction = parsed && statement->kind == STATEMENT_INSTRUCTION;
	settle_byte_order(r, is_instruction, columns);
	bool is_whole =
		!columns->word_size && columns_hold_instruction(statement->mode, columns, &insn);
	bool is_trusted = columns->len && r->has_own_columns && r->part->layout->has_inexact_text;
	// objdump shows (bad) and stray prefixes for bytes that are no instruction, and
	// Microsoft's debuggers show question marks.
	bool is_stray = columns->has_address && columns->len &&
			(parsed ? statement->kind == STATEMENT_PREFIXES
				: !*text || strstr(text, "(bad)") || text_starts_with(text, "??"));
	if (is_whole || is_trusted || is_stray || columns_hold_padding(statement->mode, columns)) {
		add_bytes(r, columns, text);
		const struct entry *last = vec_last(&r->out->entries);
		if (!parsed)
			skip_text(r, text, last->undecoded || columns->word_size);
		else if (is_instruction && is_whole && last->kind == ENTRY_INSTRUCTION)
			add_names(r, columns, &insn, text);
	} else if (!parsed) {
		return false;
	} else if (statement->kind == STATEMENT_DIRECTIVE) {
		reading_add(r, ENTRY_DIRECTIVE)->comment = text;
	} else {
		reading_add_statement(r);
		statement->note = statement->note ? statement->note : statement->doubt;
	}
	if (is_instruction)
		note_address(r);
	r->has_byte_column |= columns->len > 0;
	r->understood += is_trusted || (parsed && statement->kind != STATEMENT_DIRECTIVE);
	r->attempted += !parsed || statement->kind != STATEMENT_DIRECTIVE;
	reading_end_line(r, first, columns->has_address ? &columns->address : NULL);
	return true;
}

// Whether this line or one soon after it ends as those of C and its like do.
static bool is_source_ahead(const struct reading *r)
{
	for (size_t i = r->index; i < MIN(r->outline->lines->len, r->index + SOURCE_LOOKAHEAD);
	     i++) {
		const char *line = r->outline->lines->items[i];
		if (text_ends_with(line, ";") || text_ends_with(line, "{"))
			return true;
	}
	return false;
}

static void add_other_line(struct reading *r, struct context *context, const char *line,
			   bool has_address)
{
	bool is_source = context->is_in_dump && scan_is_digit(*line) &&
			 strchr(" ", line[strspn(line, "0123456789")]);
	if (context->is_in_symbol && !has_address) {
		context->has_source = context->has_source || is_source_ahead(r);
		is_source |= context->has_source;
	}
	context->is_in_symbol |= scan_hex_length(line) >= 8 && fnmatch("* <*>:", line, 0) == 0;
	context->is_in_dump |= fnmatch("Dump of assembler code *", line, FNM_CASEFOLD) == 0;
	bool is_heading = context->names_method || (!is_source && !context->is_in_symbol &&
						    !has_address && is_signature(line));
	if (is_heading || is_source || is_tool_noise(line))
		reading_add_comment(r, line);
	else
		reading_add_problem(r);
	struct entry *entry = vec_last(&r->out->entries);
	entry->is_heading |= is_heading;
	entry->starts_section |= is_heading;
	context->names_method = fnmatch("*JIT generated code", line, FNM_CASEFOLD) == 0;
}

static void read_line(struct reading *r, struct context *context)
{
	struct scanner *s = &r->scanner;
	const char *line = s->at;
	size_t first = r->out->entries.len;
	struct columns columns = take_columns(r, context);
	if (starts_next_line(r, &columns)) {
		context->prefix = columns;
		return;
	}
	size_t more_lines = columns.has_address && columns.len ? take_more_bytes(r, &columns) : 0;
	if (columns.label) {
		struct entry *label = reading_add(r, ENTRY_LABEL);
		label->label = arena_memdup(s->arena, columns.label, columns.label_len);
		label->is_optional = r->part->layout->has_offset_labels;
	}
	if (!columns.len && (columns.label || take_label(r)) &&
	    (!scan_peek(s) || scan_is_comment(s->at))) {
		reading_end_line(r, first, NULL);
	} else if (read_statement(r, &columns)) {
		r->column_context.had_address = columns.has_address;
		context->names_method = false;
		r->index += more_lines;
	} else {
		// A branch may still need the label.
		r->out->entries.len = first + (columns.label != NULL);
		add_other_line(r, context, line, columns.has_address);
	}
}

void read_columns(struct reading *r)
{
	struct context context = {0};
	for (; reading_goes_on(r); r->index++)
		if (reading_start_line(r))
			read_line(r, &context);
}

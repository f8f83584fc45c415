// Clozure CL's listings, in the layouts of all its versions, with the REPL's text around them.
#include "translate/reading.h"

enum { FORM_LINES_MAX = 64, FORM_LENGTH_MAX = 4096, PROMPT_LENGTH_MAX = 40 };

// "? ", "1 > " in a break loop, and "CL-USER> " in an editor. The result is what follows, or NULL.
static const char *after_prompt(const char *line)
{
	if (line[0] == '?' && (!line[1] || line[1] == ' ' || line[1] == '\t'))
		return line + 1;
	size_t len = strcspn(line, ">(;|");
	return line[len] == '>' && len < PROMPT_LENGTH_MAX ? line + len + 1 : NULL;
}

// NULL at the end of the listing.
static const char *line_ahead(const struct reading *r, size_t distance)
{
	return r->index + distance < r->outline->lines->len
		       ? outline_line(r->outline, r->index + distance)
		       : NULL;
}

static bool is_whole_object(const char *text)
{
	return scan_lisp_object(&(struct scanner){.at = text}, "");
}

// Saves going through all the lines before it again.
static bool may_close(const char *line)
{
	int depth = 0;
	for (; *line && depth >= 0 && !strchr("\"|\\", *line); line++)
		depth += (*line == '(') - (*line == ')');
	return depth < 0 || *line;
}

// Joins the lines of a form that `text` opens but does not close, which a mailer or the pretty
// printer broke. The result is the number of further lines, or 0 if they do not close it.
static size_t join_form(const struct reading *r, const char *text, struct strbuf *joined)
{
	if (is_whole_object(text))
		return 0;
	strbuf_truncate(joined, 0);
	strbuf_add(joined, text);
	for (size_t more = 1; more < FORM_LINES_MAX && joined->len < FORM_LENGTH_MAX; more++) {
		const char *next = line_ahead(r, more);
		if (!next)
			break;
		strbuf_add_char(joined, ' ');
		strbuf_add(joined, next);
		if (may_close(next) && is_whole_object(joined->data))
			return more;
	}
	return 0;
}

// What was typed, which may go on for several lines, and the value that came of it.
static void read_prompt(struct reading *r, const char *typed, struct strbuf *joined)
{
	size_t more = *scan_after_blanks(typed) == '(' ? join_form(r, typed, joined) : 0;
	bool prints_value = !strcasestr(typed, "disassemble") && *typed;
	const char *value = line_ahead(r, more + 1);
	more += prints_value && value && *value && !strchr("(;[", *value) && !after_prompt(value);
	reading_add_comment(r, r->scanner.at);
	while (more--)
		reading_add_comment(r, outline_line(r->outline, ++r->index));
}

// Takes the "[12]" of old versions, or the "+12: 48 c7 c6 28" of the verbose mode.
static bool take_leading_offset(struct scanner *s, uint64_t *ret)
{
	char open = scan_peek(s);
	if (open != '[' && open != '+')
		return false;
	struct scanner ahead = {.at = scan_after_blanks(s->at + 1)};
	if (!scan_digits(&ahead, strspn(ahead.at, "0123456789"), 10, ret) ||
	    !(open == '[' ? scan_take(&ahead, ']') : *ahead.at == ' ' || scan_take(&ahead, ':')))
		return false;
	s->at = ahead.at;
	return true;
}

// The result is their number. The verbose mode has only the first four on the form's line.
static size_t take_bytes(struct scanner *s, uint8_t bytes[INSN_LENGTH_MAX])
{
	size_t len = 0;
	for (; len < INSN_LENGTH_MAX && scan_peek(s) && scan_hex_length(s->at) == 2 &&
	       strchr(" ", s->at[2]);
	     s->at += 2)
		bytes[len++] = scan_hex_byte(s->at);
	return len;
}

// Where all of an instruction's bytes are shown, they are better than our own encoding.
static void use_bytes(struct reading *r, size_t first, const uint8_t *bytes, size_t len,
		      const char *form)
{
	struct insn insn;
	if (!len || r->out->entries.len != first + 1 ||
	    !r->statement.mode->decode(bytes, len, 0, &insn) || insn.length != len ||
	    insn.flow == FLOW_TRAP || vec_last(&r->out->entries)->kind != ENTRY_INSTRUCTION)
		return;
	struct entry *entry = vec_last(&r->out->entries);
	if (!reading_check_bytes(r, &insn, form)) {
		entry->memory_name = entry->value_name = NULL;
		entry->is_branch = is_direct_branch(&insn);
	}
	memcpy(entry->bytes, bytes, len);
	entry->length = insn.length;
	entry->has_own_bytes = true;
}

static bool read_label(struct reading *r)
{
	struct scanner *s = &r->scanner;
	const char *start = scan_after_blanks(s->at);
	if (!scan_lisp_object(s, ""))
		return false;
	bool has_bars = *start == '|' && s->at - start > 2;
	size_t len = (size_t)(s->at - start) - (has_bars ? 2 : s->at[-1] == ':');
	if (scan_peek(s) && !strchr(";([", *s->at))
		return scan_fail(s, start, "expected a form in parentheses, or a label");
	struct entry *entry = reading_add(r, ENTRY_LABEL);
	entry->label = arena_memdup(s->arena, start + has_bars, len);
	entry->is_bare_word = !has_bars && *start != '@' && !strpbrk(entry->label, "0123456789");
	return true;
}

// LAP's (:tra label) is a label at a return point.
static bool read_return_point(struct reading *r)
{
	struct scanner *s = &r->scanner;
	s->at += strlen("(:tra");
	const char *start = scan_after_blanks(s->at);
	if (!scan_lisp_object(s, ""))
		return false;
	reading_add(r, ENTRY_LABEL)->label = scan_copy_from(s, start);
	return scan_expect(s, ')');
}

static bool read_form(struct reading *r)
{
	struct scanner *s = &r->scanner;
	const char *start = s->at;
	if (strncasecmp(start, "(:tra ", strlen("(:tra ")) == 0)
		return read_return_point(r);
	if (!r->text->parse(s, r->out->from->syntax, &r->statement))
		return false;
	if (r->statement.kind == STATEMENT_DIRECTIVE)
		reading_add(r, ENTRY_DIRECTIVE)->comment = scan_copy_from(s, start);
	else
		reading_add_statement(r);
	r->understood++;
	return true;
}

static bool read_code(struct reading *r)
{
	struct scanner *s = &r->scanner;
	size_t first = r->out->entries.len;
	uint64_t offset;
	bool has_offset = take_leading_offset(s, &offset);
	uint8_t bytes[INSN_LENGTH_MAX];
	size_t len = take_bytes(s, bytes);
	bool parsed = !scan_peek(s) || *s->at == '(' || *s->at == ';' || read_label(r);
	has_offset = has_offset || take_leading_offset(s, &offset);
	const char *form = scan_after_blanks(s->at);
	while (parsed && scan_peek(s) == '(')
		parsed = read_form(r);
	if (parsed && scan_peek(s) && *s->at != ';')
		parsed = scan_fail_expected(s, "a comment or the end of the line");
	if (!parsed) {
		r->out->entries.len = first;
		return false;
	}
	use_bytes(r, first, bytes, len, form);
	r->out->has_decimal_offsets |= has_offset;
	r->attempted++;
	reading_end_line(r, first, has_offset ? &offset : NULL);
	return true;
}

// The problem that is reported is that of the first line alone.
static bool read_broken_form(struct reading *r, const char *line, struct strbuf *joined)
{
	const char *form = strchr(line, '(');
	size_t more = form ? join_form(r, form, joined) : 0;
	if (!more)
		return false;
	struct scanner failed = r->scanner;
	r->scanner.problem_at = NULL;
	r->scanner.at =
		arena_printf(failed.arena, "%.*s%s", (int)(form - line), line, joined->data);
	if (!read_code(r)) {
		r->scanner = failed;
		return false;
	}
	r->index += more;
	return true;
}

// A heading may start like a form: "(trampoline) unbox".
static void add_other_line(struct reading *r, const char *line)
{
	if (is_tool_noise(line))
		reading_add_comment(r, line);
	else
		reading_add_problem(r);
}

void read_ccl(struct reading *r)
{
	struct strbuf joined = {0};
	for (; reading_goes_on(r); r->index++) {
		if (!reading_start_line(r))
			continue;
		const char *line = r->scanner.at;
		if (after_prompt(line))
			read_prompt(r, after_prompt(line), &joined);
		else if (strcasecmp(line, "nil") == 0 ||
			 strncasecmp(line, "(disassemble ", strlen("(disassemble ")) == 0 ||
			 (!strchr("([+", *line) && !scan_is_digit(line[1]) && is_tool_noise(line)))
			reading_add_comment(r, line);
		else if (!read_code(r) && !read_broken_form(r, line, &joined))
			add_other_line(r, line);
	}
	r->out->is_lisp = !r->statement.has_hardware_names;
	strbuf_deinit(&joined);
}

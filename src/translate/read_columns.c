// Intel and AT&T listings. A line is [address] [bytes] [label:] [instruction] [comment].
#include <fnmatch.h>

#include "base/text.h"
#include "translate/reading.h"
#include "x86/lookup.h"

enum { COLUMN_BYTES_MAX = 32, SOURCE_LOOKAHEAD = 40 };

struct columns {
	bool has_address;
	uint64_t address;
	size_t len;
	uint8_t bytes[COLUMN_BYTES_MAX];
};

// What earlier lines say about the next.
struct context {
	bool had_address;
	bool names_method; // SOS puts a method's name on the line after its heading
	bool is_in_dump;   // of gdb, where a line that starts with a number is source code
	bool is_in_symbol; // of objdump
	bool has_source;   // objdump -S: a line without an address is source code
	bool is_in_log;	   // among the other things that a JIT prints
};

// The name in <main+4> may hold more brackets. objdump --prefix-addresses puts no colon after it.
static bool skip_symbol(struct scanner *s)
{
	if (scan_peek(s) != '<')
		return false;
	const char *end = strstr(s->at, ">:");
	end = end ? end : strstr(s->at, "> ");
	if (end)
		s->at = end + 1;
	return end;
}

// What objdump --visualize-jumps draws after the address.
static void skip_jump_lines(struct scanner *s)
{
	const char *end = s->at + strspn(s->at, " |/\\-+>,'X");
	if (end > s->at && end[-1] == ' ' && !scan_is_comment(scan_after_blanks(s->at)))
		s->at = end;
}

// lldb writes an address in a file as a.out[0x1150].
static bool take_address(struct scanner *s, uint64_t *ret)
{
	struct scanner inner = {.at = s->at + strcspn(s->at, "[ ")};
	if (!text_starts_with(inner.at, "[0x") || !scan_take(&inner, '[') ||
	    !scan_address(&inner, ret) || !text_starts_with(inner.at, "] <+"))
		return scan_address(s, ret);
	s->at = inner.at + 1;
	return true;
}

// Skips the arrow at the current instruction, or the line number that WinDbg may put first.
static void skip_margin(struct scanner *s)
{
	const char *after_number = scan_after_blanks(s->at + strspn(s->at, "0123456789"));
	if (text_starts_with(s->at, "=>") || text_starts_with(s->at, "->"))
		s->at += 2;
	else if (scan_hex_length(after_number) == 8 && after_number[8] == '`')
		s->at = after_number;
}

bool take_address_column(struct scanner *s, bool is_expected, uint64_t *ret)
{
	const char *start = s->at;
	skip_margin(s);
	bool is_offset = scan_take(s, '+');
	const char *digits = scan_after_blanks(s->at);
	bool found = take_address(s, ret);
	if (found) {
		size_t len = (size_t)(s->at - digits);
		bool is_marked = is_offset || scan_hex_length(digits) < len;
		bool is_spaced = scan_after_blanks(s->at) > s->at;
		is_marked |= skip_symbol(s);
		if (scan_take(s, ':')) // as after a label, which may be a word such as "add"
			found = is_expected || strcspn(digits, "0123456789") < len ||
				scan_hex_length(scan_after_blanks(s->at)) == 2;
		else
			found = is_spaced &&
				(is_marked || (is_expected && (len == 8 || len == 16)));
		skip_jump_lines(s);
	}
	if (found && scan_peek(s) && !scan_is_comment(s->at))
		return true;
	s->at = start;
	return false;
}

static bool is_at_mnemonic(const char *text)
{
	struct scanner s = {.at = text};
	struct x86_spelling unused;
	char word[SCAN_WORD_MAX];
	scan_peek_word(&s, "", word);
	return x86_lookup_mnemonic(word, X86_MODE_64, &unused);
}

// Some words are hex and yet no bytes: fadd or addb before an operand, db or dd before a number.
static bool is_hex_mnemonic(const char *word, size_t len, bool follows_address)
{
	const char *next = scan_after_blanks(word + len);
	if (len == 4)
		return scan_is_letter(*word) && is_at_mnemonic(word) && !is_at_mnemonic(next);
	if (len != 2 || (strncasecmp(word, "db", 2) != 0 && strncasecmp(word, "dd", 2) != 0))
		return false;
	bool is_byte = scan_hex_length(next) == 2 && strchr(" ", next[2]);
	return !is_byte && (scan_is_digit(*next) || !follows_address);
}

static void take_bytes(struct scanner *s, struct columns *columns)
{
	for (;;) {
		const char *word = scan_after_blanks(s->at);
		size_t len = scan_hex_length(word);
		if (!len || len % 2 || !strchr(" ", word[len]) ||
		    is_hex_mnemonic(word, len, columns->has_address) ||
		    columns->len + len / 2 > COLUMN_BYTES_MAX)
			return;
		for (size_t i = 0; i < len; i += 2)
			columns->bytes[columns->len++] = scan_hex_byte(word + i);
		s->at = scan_after_blanks(word + len);
	}
}

static bool is_one_instruction(enum x86_mode mode, const struct columns *columns,
			       struct x86_insn *ret)
{
	return columns->len &&
	       x86_decode_mode(mode, columns->bytes, columns->len, columns->address, ret) &&
	       ret->length == columns->len;
}

// objdump goes on with the bytes of a long instruction on lines of their own.
static size_t take_more_bytes(const struct reading *r, struct columns *columns)
{
	size_t lines = 0;
	for (; r->index + lines + 1 < r->lines->len; lines++) {
		struct scanner s = {.at = reading_line(r, r->index + lines + 1)};
		struct columns more = *columns;
		uint64_t address;
		if (!s.at || !take_address_column(&s, true, &address) ||
		    address != columns->address + columns->len)
			break;
		take_bytes(&s, &more);
		if (*s.at)
			break;
		*columns = more;
	}
	return lines;
}

static void take_columns(struct reading *r, const struct context *context, struct columns *columns)
{
	struct scanner *s = &r->scanner;
	const char *start = s->at;
	struct x86_insn insn;
	columns->has_address = take_address_column(s, context->had_address, &columns->address);
	take_bytes(s, columns);
	if (columns->has_address || !columns->len ||
	    is_one_instruction(r->out->mode, columns, &insn))
		return;
	// Those were no bytes: an address without a mark, or else the text.
	*columns = (struct columns){0};
	s->at = start;
	columns->has_address = take_address_column(s, true, &columns->address);
	if (columns->has_address)
		take_bytes(s, columns);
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

static bool is_same_instruction(const struct x86_insn *a, const struct x86_insn *b)
{
	for (unsigned i = 0; i < X86_MAX_OPERANDS; i++)
		if (a->operands[i].reg != b->operands[i].reg ||
		    a->operands[i].base != b->operands[i].base)
			return false;
	return a->mnemonic == b->mnemonic;
}

// The bytes say exactly what the instruction is; the text adds its names.
// `text` is NULL unless it was read as an instruction, which ends at the scanner.
static void add_from_bytes(struct reading *r, const struct columns *columns, const char *text)
{
	const struct x86_insn *written = &r->statement.insn;
	struct x86_insn insn;
	struct entry *entry = NULL;
	r->statement.prefixes = 0;
	for (size_t done = 0; done < columns->len; done += entry->length)
		entry = reading_add_decoded(r, columns->bytes + done, columns->len - done);
	if (!text || !is_one_instruction(r->out->mode, columns, &insn))
		return;
	r->agreeing += is_same_instruction(&insn, written);
	if (!reading_check_bytes(r, &insn, text))
		return;
	for (unsigned i = 0; i < written->operand_count; i++) {
		const struct x86_operand *operand = &written->operands[i];
		if (!operand->text || scan_is_digit(operand->text[0]))
			continue;
		if (operand->kind == X86_TARGET)
			entry->value_name = operand->text;
		else if (!r->statement.note)
			r->statement.note = operand->text;
	}
}

static bool read_statement(struct reading *r, const struct columns *columns)
{
	struct scanner *s = &r->scanner;
	struct x86_statement *statement = &r->statement;
	const char *text = scan_after_blanks(s->at);
	size_t first = r->out->entries.len;
	struct x86_insn insn;
	statement->has_hex_targets = columns->has_address;
	bool parsed = x86_parse(s, r->out->from == NOTATION_ATT ? X86_SYNTAX_ATT : X86_SYNTAX_INTEL,
				statement);
	if (parsed && scan_peek(s) && !scan_is_comment(s->at))
		parsed = scan_fail_expected(s, "the end of the line");
	bool is_instruction = parsed && statement->kind == X86_INSTRUCTION;
	bool is_whole = is_one_instruction(r->out->mode, columns, &insn);
	// objdump shows (bad) and stray prefixes for bytes that are no instruction.
	bool is_stray =
		columns->has_address && columns->len &&
		(parsed ? statement->kind == X86_PREFIXES : !*text || strstr(text, "(bad)"));
	if (is_whole || is_stray) {
		add_from_bytes(r, columns, is_instruction ? text : NULL);
		if (!parsed)
			s->at = text + strcspn(text, ";#");
	} else if (!parsed) {
		return false;
	} else if (statement->kind == X86_DIRECTIVE) {
		reading_add(r, ENTRY_DIRECTIVE)->comment = text;
	} else {
		reading_add_statement(r);
	}
	r->has_byte_column |= columns->len > 0;
	r->understood += parsed && statement->kind != X86_DIRECTIVE;
	r->attempted += !parsed || statement->kind != X86_DIRECTIVE;
	reading_end_line(r, first, columns->has_address ? &columns->address : NULL);
	return true;
}

// Whether this line or one soon after it ends as those of C and its like do.
static bool is_source_ahead(const struct reading *r)
{
	for (size_t i = r->index; i < MIN(r->lines->len, r->index + SOURCE_LOOKAHEAD); i++) {
		const char *line = r->lines->items[i];
		if (text_ends_with(line, ";") || text_ends_with(line, "{"))
			return true;
	}
	return false;
}

static void read_line(struct reading *r, struct context *context)
{
	struct scanner *s = &r->scanner;
	const char *line = s->at;
	size_t first = r->out->entries.len;
	struct columns columns = {0};
	take_columns(r, context, &columns);
	size_t more_lines = columns.has_address && columns.len ? take_more_bytes(r, &columns) : 0;
	if (!columns.len && take_label(r) && (!scan_peek(s) || scan_is_comment(s->at))) {
		reading_end_line(r, first, NULL);
	} else if (read_statement(r, &columns)) {
		context->had_address = columns.has_address;
		context->names_method = false;
		r->index += more_lines;
	} else {
		r->out->entries.len = first;
		bool is_source = context->is_in_dump && scan_is_digit(*line) &&
				 strchr(" ", line[strspn(line, "0123456789")]);
		if (context->is_in_symbol && !columns.has_address) {
			context->has_source = context->has_source || is_source_ahead(r);
			is_source |= context->has_source;
		}
		context->is_in_symbol |=
			scan_hex_length(line) >= 8 && fnmatch("* <*>:", line, 0) == 0;
		context->is_in_dump |= fnmatch("Dump of assembler code *", line, FNM_CASEFOLD) == 0;
		if (context->names_method || is_source || is_tool_chatter(line))
			reading_add_comment(r, line);
		else
			reading_add_problem(r);
		context->names_method = fnmatch("*JIT generated code", line, FNM_CASEFOLD) == 0;
	}
}

// `mono -v -v` puts its listings between these two lines, amid a log of the compiler's work.
static bool opens_listing(const char *line)
{
	return line && strncasecmp(line, "*** ASM for ", strlen("*** ASM for ")) == 0;
}

static bool closes_listing(const char *line)
{
	return strcmp(line, "***") == 0;
}

// A paste may start inside a listing.
static bool starts_in_log(const struct reading *r)
{
	for (size_t i = 0; i < r->lines->len; i++) {
		const char *line = reading_line(r, i);
		if (line && line[0] == '*' && (opens_listing(line) || closes_listing(line)))
			return opens_listing(line);
	}
	return false;
}

void read_columns(struct reading *r)
{
	struct context context = {.is_in_log = starts_in_log(r)};
	for (; reading_goes_on(r); r->index++) {
		if (!reading_start_line(r))
			continue;
		const char *line = r->scanner.at;
		if (line[0] == '*' && (opens_listing(line) || closes_listing(line)))
			context.is_in_log = closes_listing(line);
		if (context.is_in_log)
			reading_add_comment(r, line);
		else
			read_line(r, &context);
	}
}

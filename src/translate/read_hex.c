// Bytes in hex: plain, as source code, or as a dump with addresses. Instructions may cross lines.
#include "base/map.h"
#include "translate/reading.h"

enum { INPUT_ECHO_MAX = 256, CHARACTERS_MAX = 256, TRAP_ANCHOR_SIZE = 4, TRIAL_BYTES = 256 };

// A line's part of the bytes.
struct piece {
	size_t line_index, end;
	const char *comment;
};

// Bytes that follow each other, read but not yet decoded.
struct run {
	struct strbuf bytes;
	VEC(struct piece) pieces;
	uint64_t address;
	struct map trap_offsets; // in Lisp code, traps that a branch leads to
};

static bool is_separator(const char *text)
{
	if (text_hex_digit(*text) >= 0) // but for the b of Python's b"\x8d"
		return text[0] == 'b' && (text[1] == '"' || text[1] == '\'') && text[2] == '\\';
	return *text && strchr(" ,\"'{}[]-:+|", *text);
}

// Takes 8d, 8d0437, 0x8d, 0x4, \x8d or 8Dh.
static bool take_word(struct scanner *s, struct strbuf *bytes)
{
	bool has_prefix = (s->at[0] == '0' || s->at[0] == '\\') && (s->at[1] | 0x20) == 'x';
	const char *digits = s->at + (has_prefix ? 2 : 0);
	size_t len = scan_hex_length(digits);
	if (has_prefix && len == 3 && digits[2] == '0' && (digits[3] | 0x20) == 'x')
		len = 2; // 0x8d0x04
	bool has_suffix = (digits[len] | 0x20) == 'h';
	const char *end = digits + len + has_suffix;
	if (!len || (scan_is_name_char(*end) && *end != '0'))
		return scan_fail_expected(s, "bytes in hex");
	if (has_suffix && len == 3 && *digits == '0') {
		digits++;
		len--;
	}
	if (len == 1 && (has_prefix || has_suffix))
		strbuf_add_char(bytes, (char)text_hex_digit(*digits));
	else if (len % 2)
		return scan_fail(s, s->at, "an odd number of hex digits");
	for (size_t i = 0; i + 1 < len; i += 2)
		strbuf_add_char(bytes, (char)scan_hex_byte(digits + i));
	s->at = end;
	return true;
}

// hexdump -C, od and WinDbg's db put no colon after an address; single bytes follow it.
static bool take_dump_address(struct scanner *s, uint64_t *ret)
{
	size_t len = scan_hex_length(s->at);
	const char *next = scan_after_blanks(s->at + len);
	const char *colon = strchr(s->at, ':');
	bool has_colon = colon && strchr(" \t", colon[1]) &&
			 colon < s->at + strcspn(s->at, ";#|") &&
			 (colon == s->at + strcspn(s->at, " \t") - 1 || colon[-1] == '>');
	bool is_dump = (len == 8 || len == 16) && scan_hex_length(next) == 2 &&
		       next - s->at == (ptrdiff_t)len + 2;
	return (has_colon || is_dump || (len == 8 && s->at[len] == '`')) &&
	       take_address_column(s, true, ret);
}

// After its bytes a dump shows them as characters, two spaces on or between bars.
static bool is_at_characters(const struct scanner *s, size_t count)
{
	const char *rest = scan_after_blanks(s->at);
	if (*rest == '|') // HotSpot puts bars between its bytes
		return rest[1] != ' ' || scan_hex_length(rest + 2) < 2 || text_ends_with(rest, "|");
	return count && rest - s->at >= 2 &&
	       strnlen(rest, CHARACTERS_MAX + 1) <= MIN(count, CHARACTERS_MAX) &&
	       !(count % 8 == 0 && scan_hex_length(rest) == 2 && count < 16 &&
		 strchr(" ", rest[2]));
}

// unsigned char code[] = {
static void skip_declaration(struct scanner *s)
{
	const char *equals = s->at + strcspn(s->at, "=;#/\"'{|:");
	if (*equals != '=' || scan_is_digit(*s->at))
		return;
	const char *value = scan_after_blanks(equals + 1);
	if (strchr("{[\"'", value[*value == 'b']))
		s->at = value;
}

static bool take_bytes(struct scanner *s, bool is_dump, struct strbuf *bytes)
{
	size_t start = bytes->len;
	skip_declaration(s);
	for (;;) {
		if (is_dump && is_at_characters(s, bytes->len - start))
			s->at += strlen(s->at);
		while (is_separator(s->at))
			s->at++;
		const char *comment_end =
			s->at[0] == '/' && s->at[1] == '*' ? strstr(s->at, "*/") : NULL;
		if (comment_end && comment_end[2]) {
			s->at = comment_end + 2;
			continue;
		}
		if (!*s->at || scan_is_comment(s->at))
			return true;
		if (!take_word(s, bytes))
			return false;
	}
}

// CCL puts four bytes of data before a trap that stands out of line.
static struct entry *add_next(struct reading *r, struct run *run, size_t offset, size_t end)
{
	const uint8_t *code = (const uint8_t *)run->bytes.data;
	if (map_find(&run->trap_offsets, offset + TRAP_ANCHOR_SIZE)) {
		struct entry *anchor = reading_add(r, ENTRY_DATA);
		anchor->item_size = anchor->length = TRAP_ANCHOR_SIZE;
		memcpy(anchor->bytes, code + offset, TRAP_ANCHOR_SIZE);
		return anchor;
	}
	struct entry *entry = reading_add_decoded(r, code + offset, end - offset);
	struct insn insn;
	uint64_t target;
	if (r->out->is_lisp && entry->is_branch &&
	    r->statement.mode->decode(entry->bytes, entry->length, offset, &insn) &&
	    insn_branch_target(&insn, &target) && target < run->bytes.len &&
	    target >= offset + insn.length + TRAP_ANCHOR_SIZE && code[target - 1] == 0 &&
	    r->text->lisp->is_trap(code + target, run->bytes.len - target))
		map_insert(&run->trap_offsets, target, NULL);
	return entry;
}

// A long line would be repeated for each of its instructions.
static void shorten_input(struct reading *r, struct entry *entry)
{
	if (strnlen(entry->input, INPUT_ECHO_MAX) < INPUT_ECHO_MAX)
		return;
	struct strbuf hex = {0};
	for (unsigned i = 0; i < entry->length; i++)
		strbuf_add_hex(&hex, entry->bytes[i], 2);
	entry->input = arena_strdup(&r->out->arena, hex.data);
	strbuf_deinit(&hex);
}

// A line that is just the machine's own trap takes no operand for Lisp from the next line.
static bool holds_only_trap(const struct reading *r, const struct run *run, size_t start,
			    size_t end)
{
	struct insn insn;
	return r->out->is_lisp && start < end &&
	       r->statement.mode->decode((const uint8_t *)run->bytes.data + start, end - start, 0,
					 &insn) &&
	       insn.flow == FLOW_TRAP && insn.length == end - start;
}

// Code of a narrower mode mostly decodes too, but then uses half of the stack pointer. What follows
// a return may be data, so the search ends there.
static bool halves_stack_pointer(const struct reading *r, const struct run *run)
{
	const struct isa *isa = r->out->arch->isa;
	const struct cpu_mode *mode = r->statement.mode;
	const uint8_t *code = (const uint8_t *)run->bytes.data;
	struct insn insn = {0};
	for (size_t at = 0; at < MIN(run->bytes.len, TRIAL_BYTES) && insn.flow != FLOW_RETURN &&
			    mode->decode(code + at, run->bytes.len - at, 0, &insn);
	     at += insn.length)
		for (unsigned i = 0; i < insn.operand_count; i++)
			if (insn.operands[i].kind == INSN_REGISTER &&
			    insn.operands[i].size * 2U == mode->word_size &&
			    isa->gpr_of(insn.operands[i].reg) == isa->stack_pointer)
				return true;
	return false;
}

static void decode_run(struct reading *r, struct run *run)
{
	r->short_addresses += r->budget && halves_stack_pointer(r, run);
	size_t current = r->index, offset = 0, line_start = 0;
	vec_each (piece, &run->pieces) {
		struct entry *entry = NULL;
		r->index = piece->line_index;
		bool is_alone = offset == line_start && holds_only_trap(r, run, offset, piece->end);
		while (offset < piece->end && !r->budget) {
			entry = add_next(r, run, offset, is_alone ? piece->end : run->bytes.len);
			entry->address = run->address + offset;
			entry->has_address = true;
			offset += entry->length;
			shorten_input(r, entry);
		}
		if (piece->comment && entry)
			entry->comment = comment_body(piece->comment);
		else if (piece->comment)
			reading_add_comment(r, piece->comment);
		line_start = piece->end;
	}
	r->index = current;
	run->address += run->bytes.len;
	run->pieces.len = 0;
	strbuf_truncate(&run->bytes, 0);
	map_deinit(&run->trap_offsets);
}

static void read_line(struct reading *r, struct run *run, struct strbuf *bytes)
{
	struct scanner *s = &r->scanner;
	const char *line = s->at;
	uint64_t address;
	bool has_address = take_dump_address(s, &address);
	// hexdump ends with the address after the last byte.
	struct scanner alone = {.at = line};
	if (!has_address && !r->out->has_decimal_offsets && scan_hex_length(line) == 8 &&
	    scan_address(&alone, &address) && !*alone.at &&
	    address == run->address + run->bytes.len)
		return;
	strbuf_truncate(bytes, 0);
	if (!take_bytes(s, has_address, bytes)) {
		if (is_tool_noise(line)) {
			vec_push(&run->pieces, (struct piece){r->index, run->bytes.len, line});
			return;
		}
		decode_run(r, run);
		reading_add_problem(r);
		return;
	}
	if (has_address && address != run->address + run->bytes.len) {
		decode_run(r, run);
		run->address = address;
	}
	r->out->has_decimal_offsets &= !has_address;
	r->understood += bytes->len > 0;
	r->attempted++;
	strbuf_add_bytes(&run->bytes, bytes->data, bytes->len);
	vec_push(&run->pieces,
		 (struct piece){r->index, run->bytes.len, *comment_body(s->at) ? s->at : NULL});
}

void read_hex(struct reading *r)
{
	struct run run = {0};
	struct strbuf bytes = {0};
	r->out->has_decimal_offsets = true;
	for (; reading_goes_on(r); r->index++) {
		// No instruction runs from one side of a diff into the other.
		if (r->index && outline_change(r->outline, r->index) !=
					outline_change(r->outline, r->index - 1))
			decode_run(r, &run);
		if (reading_start_line(r)) {
			read_line(r, &run, &bytes);
			continue;
		}
		// A comment waits for its turn among the instructions.
		const char *comment = vec_pop(&r->out->entries).comment;
		vec_push(&run.pieces, (struct piece){r->index, run.bytes.len, comment});
	}
	decode_run(r, &run);
	strbuf_deinit(&bytes);
	strbuf_deinit(&run.bytes);
	vec_deinit(&run.pieces);
}

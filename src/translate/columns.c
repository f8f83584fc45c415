#include "translate/columns.h"

#include "base/alloc.h"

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

bool is_at_mnemonic(const struct arch_text *text, const char *at)
{
	struct scanner s = {.at = at};
	char word[SCAN_WORD_MAX];
	scan_peek_word(&s, "", word);
	return text->is_mnemonic(word);
}

// Some words are hex and yet no bytes: fadd or addb before an operand, db or dd before a number.
static bool is_hex_mnemonic(const struct arch_text *text, const char *word, size_t len,
			    bool follows_address)
{
	const char *next = scan_after_blanks(word + len);
	if (len == 2 && text->unit_size > 1) // as dc is
		return is_at_mnemonic(text, word) && scan_hex_length(next) != 2 &&
		       !is_at_mnemonic(text, next);
	if (len == 4)
		return scan_is_letter(*word) && is_at_mnemonic(text, word) &&
		       !is_at_mnemonic(text, next);
	if (len != 2 || (strncasecmp(word, "db", 2) != 0 && strncasecmp(word, "dd", 2) != 0))
		return false;
	bool is_byte = scan_hex_length(next) == 2 && strchr(" ", next[2]);
	return !is_byte && (scan_is_digit(*next) || !follows_address);
}

// A word that is one unit of code is a number; any other has its bytes in their order.
static void add_hex_word(const struct arch_text *text, const char *word, size_t len,
			 struct columns *columns)
{
	bool is_number = len == 2 * (size_t)text->unit_size;
	columns->is_number = is_number && !columns->len;
	for (size_t i = 0; i < len; i += 2)
		columns->bytes[columns->len++] =
			scan_hex_byte(word + (is_number ? len - 2 - i : i));
}

void take_byte_column(struct scanner *s, const struct arch_text *text, struct columns *columns)
{
	for (;;) {
		const char *word = scan_after_blanks(s->at);
		size_t len = scan_hex_length(word);
		if (!len || len % 2 || !strchr(" ", word[len]) ||
		    is_hex_mnemonic(text, word, len, columns->has_address) ||
		    columns->len + len / 2 > COLUMN_BYTES_MAX)
			return;
		add_hex_word(text, word, len, columns);
		s->at = scan_after_blanks(word + len);
	}
}

bool columns_hold_instruction(const struct cpu_mode *mode, const struct columns *columns,
			      struct insn *ret)
{
	return columns->len &&
	       (mode->decode(columns->bytes, columns->len, columns->address, ret) ||
		ret->operation == OPERATION_UNKNOWN) &&
	       ret->length == columns->len;
}

bool columns_hold_prefix(const struct arch_text *text, const struct columns *columns)
{
	return columns->len == 1 && columns->bytes[0] && text->lone_prefixes &&
	       strchr(text->lone_prefixes, columns->bytes[0]);
}

bool columns_hold_padding(const struct cpu_mode *mode, const struct columns *columns)
{
	struct insn insn;
	for (size_t at = 0; at < columns->len; at += insn.length)
		if (!mode->decode(columns->bytes + at, columns->len - at, 0, &insn) ||
		    insn.operation != OPERATION_NOP)
			return false;
	return columns->len;
}

void take_common_columns(struct scanner *s, const struct column_context *context,
			 struct columns *ret)
{
	const char *start = s->at;
	struct insn insn;
	*ret = (struct columns){0};
	ret->has_address = take_address_column(s, context->had_address, &ret->address);
	take_byte_column(s, context->text, ret);
	if (ret->has_address || !ret->len || columns_hold_instruction(context->mode, ret, &insn) ||
	    columns_hold_prefix(context->text, ret) || columns_hold_padding(context->mode, ret))
		return;
	// Those were no bytes: an address without a mark, or else the text.
	*ret = (struct columns){0};
	s->at = start;
	ret->has_address = take_address_column(s, true, &ret->address);
	if (ret->has_address)
		take_byte_column(s, context->text, ret);
}

// Takes a word of hex digits that `end` follows, and the blanks after it. The result is their
// number.
static size_t take_hex_word(struct scanner *s, char end, uint64_t *ret)
{
	size_t len = scan_hex_length(s->at);
	if (!len || len > 16 || s->at[len] != end)
		return 0;
	scan_digits(s, len, 16, ret);
	s->at = scan_after_blanks(s->at + 1);
	return len;
}

// Takes bytes that have no spaces between them.
static bool take_packed_bytes(struct scanner *s, const struct arch_text *text,
			      struct columns *columns)
{
	size_t len = scan_hex_length(s->at);
	if (!len || len % 2 || len / 2 > COLUMN_BYTES_MAX || !strchr(" ", s->at[len]) ||
	    is_hex_mnemonic(text, s->at, len, true))
		return false;
	add_hex_word(text, s->at, len, columns);
	s->at = scan_after_blanks(s->at + len);
	return true;
}

// 7FF9CD18A120 xor       eax,eax
// Old versions have the bytes after the address.
bool take_bare_address_columns(struct scanner *s, struct column_context *context,
			       struct columns *ret)
{
	ret->has_address = take_hex_word(s, ' ', &ret->address) > strlen("fadd");
	take_packed_bytes(s, context->text, ret);
	return ret->has_address && is_at_mnemonic(context->text, s->at);
}

// 0x00007f3e74ec7980:   push   %rbp
// JMH's perfasm puts shares of the samples before that, and arrows for branches.
bool take_hotspot_columns(struct scanner *s, struct column_context *context, struct columns *ret)
{
	const char *start = s->at;
	while (*s->at && !text_starts_with(s->at, "0x") &&
	       (*s->at & 0x80 || strchr("0123456789.,% ", *s->at)))
		s->at++;
	if (!text_starts_with(s->at, "0x"))
		return false;
	ret->is_telling = memchr(start, '%', (size_t)(s->at - start));
	s->at += strlen("0x");
	ret->has_address = take_hex_word(s, ':', &ret->address);
	take_byte_column(s, context->text, ret);
	return ret->has_address;
}

// ; Size: 14 bytes. Origin: #x5362A1FE
static void note_sbcl_origin(const char *line, struct column_context *context)
{
	if (strncasecmp(line, "disassembly for ", strlen("disassembly for ")) == 0)
		context->origin = 0;
	const char *origin = strncasecmp(line, "Size: ", strlen("Size: ")) == 0
				     ? strcasestr(line, "Origin")
				     : line;
	if (!origin || strncasecmp(origin, "Origin", strlen("Origin")) != 0)
		return;
	const char *number = strcasestr(origin, "#x");
	if (number)
		scan_address(&(struct scanner){.at = number + strlen("#x")}, &context->origin);
}

// ; 206: L0:   488BE5           MOV RSP, RBP
// Old versions have no origin in the heading, and give their first address whole.
bool take_sbcl_columns(struct scanner *s, struct column_context *context, struct columns *ret)
{
	bool is_comment = scan_take(s, ';');
	scan_peek(s);
	note_sbcl_origin(s->at, context);
	size_t digits = take_hex_word(s, ':', &ret->address);
	if (!digits)
		return false;
	if (digits >= 8) {
		context->origin = ret->address;
	} else {
		uint64_t span = UINT64_C(1) << 4 * digits;
		ret->address |= context->origin & ~(span - 1);
		ret->address += ret->address < context->origin ? span : 0;
	}
	ret->has_address = true;
	ret->is_address_short = !context->origin;
	size_t len = *s->at == 'L' ? 1 + strspn(s->at + 1, "0123456789") : 0;
	if (len > 1 && s->at[len] == ':') {
		ret->label = s->at;
		ret->label_len = len;
		s->at = scan_after_blanks(s->at + len + 1);
	}
	take_packed_bytes(s, context->text, ret);
	ret->is_telling = (is_comment || ret->label) && isupper((unsigned char)s->at[0]) &&
			  isupper((unsigned char)s->at[1]);
	return is_at_mnemonic(context->text, s->at) ? true : ret->len && scan_is_letter(*s->at);
}

// L000a: add rsp, 0x28
bool take_sharplab_columns(struct scanner *s, struct column_context *context, struct columns *ret)
{
	(void)context;
	ret->label = s->at;
	ret->label_len = (*s->at++ | 0x20) == 'l' ? 1 + take_hex_word(s, ':', &ret->address) : 0;
	ret->has_address = ret->label_len >= strlen("L0000");
	return ret->has_address;
}

// 0x7f10a3f86395    15  4883ec08             REX.W subq rsp,0x8
// People cut off the address to compare two runs. An entry of a jump table has the address that it
// holds in place of bytes.
bool take_v8_columns(struct scanner *s, struct column_context *context, struct columns *ret)
{
	bool is_marked = strncasecmp(s->at, "0x", 2) == 0;
	uint64_t offset, word;
	struct insn insn;
	s->at += is_marked ? 2 : 0;
	size_t offset_digits = take_hex_word(s, ' ', &ret->address);
	bool has_whole_address = offset_digits >= (is_marked ? 1 : 8);
	if (has_whole_address)
		offset_digits = take_hex_word(s, ' ', &offset);
	bool is_apart = offset_digits && s->at[-2] == ' ';
	struct scanner table = *s;
	ret->has_address = true;
	if (offset_digits && take_hex_word(&table, ' ', &word) &&
	    strncasecmp(table.at, "jump table entry", strlen("jump table entry")) == 0) {
		ret->len = ret->word_size = (uint8_t)context->mode->word_size;
		memcpy(ret->bytes, &word, ret->len);
		s->at = table.at;
		return true;
	}
	if (!offset_digits || !take_packed_bytes(s, context->text, ret))
		return false;
	bool is_whole = columns_hold_instruction(context->mode, ret, &insn);
	// V8's tables have rows of small numbers too, with NA for a missing one.
	if (!has_whole_address)
		return is_whole && scan_is_letter(*s->at) &&
		       strncasecmp(s->at, "NA", strlen("NA")) != 0 &&
		       (scan_hex_length(s->at) != strcspn(s->at, " ") ||
			is_at_mnemonic(context->text, s->at));
	ret->is_telling = (is_apart || offset_digits != 2 || ret->len > 1) && is_whole &&
			  scan_is_letter(*s->at) && scan_hex_length(s->at) != strcspn(s->at, " ");
	return true;
}

// 00007FF6A1B21000 48 83 EC 28          sub         rsp,28h
bool take_visual_studio_columns(struct scanner *s, struct column_context *context,
				struct columns *ret)
{
	size_t digits = take_hex_word(s, ' ', &ret->address);
	ret->has_address = digits == 8 || digits == 16;
	take_byte_column(s, context->text, ret);
	return ret->has_address;
}

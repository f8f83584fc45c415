#include "translate/paste.h"

#include "arch/scanner.h"
#include "base/text.h"

enum { ESCAPE = 0x1b, DOS_END_OF_FILE = 0x1a };

static void decode_utf16(struct bytes input, bool is_big_endian, struct strbuf *out)
{
	uint8_t *units = xmemdup(input.data, input.len);
	for (size_t i = 0; is_big_endian && i + 1 < input.len; i += 2) {
		units[i] = input.data[i + 1];
		units[i + 1] = input.data[i];
	}
	utf8_add_utf16(out, units, input.len / 2);
	free(units);
}

// As PowerShell's `>` writes it.
static bool has_utf16_mark(struct bytes input)
{
	return input.len >= 2 &&
	       (memcmp(input.data, "\xff\xfe", 2) == 0 || memcmp(input.data, "\xfe\xff", 2) == 0);
}

// The length of what stands for nothing: a colour, a byte-order mark, a space of no width.
static size_t invisible_length(const char *text)
{
	if (text[0] == ESCAPE && text[1] == '[') {
		size_t len = 2 + strspn(text + 2, "0123456789;?");
		return scan_is_letter(text[len]) ? len + 1 : 0;
	}
	if (text[0] == '\f' || (text[0] == DOS_END_OF_FILE && !text[1]))
		return 1;
	return text_starts_with(text, "\ufeff") || text_starts_with(text, "\u200b") ? 3 : 0;
}

static size_t line_end_length(const char *text)
{
	if (text_starts_with(text, "\r\r\n")) // converted twice
		return 3;
	return text_starts_with(text, "\r\n") ? 2 : 1;
}

static struct error *end_line(const char *start, char *end, struct paste_lines *lines)
{
	while (end > start && (end[-1] == ' ' || end[-1] == '\t'))
		end--;
	*end = '\0';
	vec_push(lines, start);
	size_t len = (size_t)(end - start);
	if (len <= PASTE_LINE_MAX)
		return NULL;
	bool is_hex = strspn(start, "0123456789abcdefABCDEFxX\\, \t\"'{};") == len;
	size_t most = is_hex ? PASTE_HEX_LINE_MAX : PASTE_LINE_MAX;
	if (len <= most)
		return NULL;
	return error_hint(error_new(ERR_LIMIT, "line %zu is too long: %zu bytes, of at most %zu",
				    lines->len, len, most),
			  "a listing has one instruction a line");
}

static struct error *not_text(size_t line, char c)
{
	return error_hint(
		error_new(ERR_MALFORMED,
			  "the input is binary, not a listing: line %zu holds the byte 0x%02x",
			  line, (unsigned)c),
		"save text as UTF-8, or as UTF-16 with a byte-order mark; make raw machine code "
		"hex first: od -An -v -tx1 FILE");
}

// Splits the text where it is; the lines only get shorter.
static struct error *split_text(char *text, size_t len, struct paste_lines *lines)
{
	char *start = text, *to = text;
	for (const char *from = start, *end = text + len; from < end;) {
		unsigned char c = (unsigned char)*from;
		size_t invisible = c < ' ' || c >= 0x80 ? invisible_length(from) : 0;
		if (invisible) {
			from += invisible;
		} else if (c == '\n' || c == '\r') {
			from += line_end_length(from);
			TRY(end_line(start, to, lines));
			start = ++to;
		} else if (c >= 0x80 &&
			   text_starts_with(from, "\u00a0")) { // as web pages keep columns
			*to++ = ' ';
			from += strlen("\u00a0");
		} else if (c >= ' ' || c == '\t') {
			*to++ = *from++;
		} else {
			return not_text(lines->len + 1, *from);
		}
	}
	return to > start ? end_line(start, to, lines) : NULL;
}

struct error *paste_split(struct bytes input, struct arena *arena, struct paste_lines *lines)
{
	struct strbuf decoded = {0};
	if (has_utf16_mark(input)) {
		decode_utf16(input, input.data[0] == 0xfe, &decoded);
		input = (struct bytes){(const uint8_t *)decoded.data, decoded.len};
	}
	char *text = arena_memdup(arena, input.len ? input.data : (const void *)"", input.len);
	strbuf_deinit(&decoded);
	TRY(split_text(text, input.len, lines));
	lines->text = lines->with_tabs = text;
	if (memchr(text, '\t', input.len))
		lines->with_tabs = arena_memdup(arena, text, input.len);
	for (size_t i = 0; i < input.len; i++)
		if (text[i] == '\t')
			text[i] = ' ';
	return NULL;
}

const char *paste_original(const struct paste_lines *lines, size_t index)
{
	return lines->with_tabs + (lines->items[index] - lines->text);
}

const char *paste_unquote(const char *line)
{
	line += strspn(line, " \t>");
	return line[0] == '|' && (!line[1] || line[1] == ' ') ? scan_after_blanks(line + 1) : line;
}

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "base/reader.h"

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t len = strlen(text);
	size_t suffix_len = strlen(suffix);
	return len >= suffix_len && strcmp(text + len - suffix_len, suffix) == 0;
}

bool text_is_among(const char *word, const char *words)
{
	size_t len = strlen(word);
	for (const char *at = words; len && (at = strstr(at, word)); at++)
		if ((at == words || at[-1] == ' ') && (!at[len] || at[len] == ' '))
			return true;
	return false;
}

const char *text_plural(size_t count)
{
	return count == 1 ? "" : "s";
}

bool text_contains_any_case(const char *text, const char *word)
{
	if (!*word)
		return true;
	size_t len = strlen(word), text_len = strlen(text);
	// Setting this bit makes both cases of a letter alike.
	enum { CASE_BIT = 'a' - 'A' };
	int first = *word | CASE_BIT, last = word[len - 1] | CASE_BIT;
	if (len == 1 && !isalpha((uint8_t)*word))
		return strchr(text, *word);
	for (size_t at = 0; at + len <= text_len; at++)
		if ((text[at] | CASE_BIT) == first && (text[at + len - 1] | CASE_BIT) == last &&
		    strncasecmp(text + at, word, len) == 0)
			return true;
	return false;
}

size_t text_distance(const char *a, const char *b)
{
	enum { COMPARED_MAX = 127 };
	size_t a_len = strnlen(a, COMPARED_MAX);
	size_t b_len = strnlen(b, COMPARED_MAX);
	size_t rows[3][COMPARED_MAX + 1];
	for (size_t i = 0; i <= a_len; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3];
		for (size_t j = 0; j <= b_len; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			bool differ = tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]);
			row[j] = MIN(above[j - 1] + differ, MIN(above[j], row[j - 1]) + 1);
			// Two letters typed in the wrong order count as one edit.
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
		}
	}
	return rows[a_len % 3][b_len];
}

bool path_is_windows(const char *path)
{
	if ((path[0] | 0x20) >= 'a' && (path[0] | 0x20) <= 'z')
		return path[1] == ':' && path[2] == '\\';
	return path[0] == '\\' && path[1] == '\\';
}

const char *path_basename(const char *path)
{
	if (path_is_windows(path))
		path = strrchr(path, '\\') + 1;
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

static bool is_surrogate(uint32_t character)
{
	return character >= 0xd800 && character <= 0xdfff;
}

size_t utf8_decode(const char *text, size_t len, uint32_t *ret)
{
	static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	const uint8_t *bytes = (const uint8_t *)text;
	if (len && bytes[0] < 0x80) {
		*ret = bytes[0];
		return 1;
	}
	if (!len || bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	size_t count = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t character = bytes[0] & (0x7fU >> count);
	for (size_t i = 1; i < count; i++) {
		if (i >= len || (bytes[i] & 0xc0) != 0x80)
			return 0;
		character = character << 6 | (bytes[i] & 0x3fU);
	}
	if (character < smallest[count] || character > 0x10ffff || is_surrogate(character))
		return 0;
	*ret = character;
	return count;
}

void utf8_add(struct strbuf *out, uint32_t character)
{
	static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
	unsigned more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
	strbuf_add_char(out, (char)(leads[more] | character >> 6 * more));
	while (more--)
		strbuf_add_char(out, (char)(0x80 | (character >> 6 * more & 0x3f)));
}

// A lone surrogate is returned as it is.
static uint32_t next_utf16(struct reader *r)
{
	uint32_t high = reader_u16(r);
	struct reader ahead = *r;
	uint32_t low = reader_u16(&ahead);
	if ((high & 0xfc00) != 0xd800 || (low & 0xfc00) != 0xdc00)
		return high;
	*r = ahead;
	return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

void utf16_add(struct strbuf *out, uint32_t character)
{
	if (character > UINT16_MAX) {
		uint16_t high = (uint16_t)(0xd800 + ((character - 0x10000) >> 10));
		strbuf_add_bytes(out, &high, sizeof(high));
		character = 0xdc00 + (character & 0x3ff);
	}
	strbuf_add_bytes(out, &(uint16_t){(uint16_t)character}, sizeof(uint16_t));
}

void utf8_add_utf16(struct strbuf *out, const void *data, size_t units)
{
	for (struct reader r = reader_of(data, units * 2); reader_left(&r);) {
		uint32_t character = next_utf16(&r);
		utf8_add(out,
			 !character || is_surrogate(character) ? UNICODE_REPLACEMENT : character);
	}
}

void utf8_add_utf16_literal(struct strbuf *out, const void *data, size_t units)
{
	static const char letters[0x80] = {
		['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', [0] = '0',
	};
	strbuf_add_char(out, '"');
	for (struct reader r = reader_of(data, units * 2); reader_left(&r);) {
		uint32_t character = next_utf16(&r);
		if (character < sizeof(letters) && letters[character])
			strbuf_printf(out, "\\%c", letters[character]);
		else if (character < 0x20 || is_surrogate(character))
			strbuf_printf(out, "\\u%04x", character);
		else
			utf8_add(out, character);
	}
	strbuf_add_char(out, '"');
}

// Besides controls, the marks that reorder text or end a line could make a name pass for another.
static bool is_unsafe(uint32_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || c == 0x200e || c == 0x200f ||
	       (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

// Adding 1 sets the top bit of a byte from 0x7f up, and taking a space away, below it.
static bool is_printable_word(const char *text)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t word;
	memcpy(&word, text, sizeof(word));
	return !((word | (word + ones) | (word - ones * ' ')) & ones * 0x80);
}

static size_t count_printable(const char *text, size_t len)
{
	enum { WORD = sizeof(uint64_t) };
	size_t count = 0;
	while (len - count >= WORD && is_printable_word(text + count))
		count += WORD;
	if (count && len - count < WORD && is_printable_word(text + len - WORD))
		return len;
	while (text[count] >= ' ' && text[count] < 0x7f)
		count++;
	return count;
}

static size_t add_with_escapes(struct strbuf *out, const char *text, const char *end)
{
	size_t width = 0;
	while (text < end) {
		uint32_t character = 0;
		size_t len = utf8_decode(text, (size_t)(end - text), &character);
		size_t before = out->len;
		if (len && !is_unsafe(character))
			strbuf_add_bytes(out, text, len);
		else if (character == '\n' || character == '\t' || character == '\r')
			strbuf_add(out, character == '\n'   ? "\\n"
					: character == '\t' ? "\\t"
							    : "\\r");
		else if (len > 1)
			strbuf_printf(out, "\\u%04x", character);
		else
			strbuf_printf(out, "\\x%02x", (uint8_t)*text);
		width += len && !is_unsafe(character) ? 1 : out->len - before;
		text += MAX(len, 1);
	}
	return width;
}

size_t text_add_escaped(struct strbuf *out, const char *text)
{
	size_t len = strlen(text), plain = count_printable(text, len);
	strbuf_add_bytes(out, text, plain);
	return plain == len ? len : plain + add_with_escapes(out, text + plain, text + len);
}

void text_add_float(struct strbuf *out, uint64_t bits, bool single)
{
	union {
		uint64_t bits;
		float single;
		double full;
	} number = {bits};
	double value = single ? number.single : number.full;
	char text[32];
	for (int digits = single ? 6 : 15; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if ((single ? strtof(text, NULL) : strtod(text, NULL)) == value)
			break;
	}
	strbuf_add(out, text);
	if (isfinite(value) && !strpbrk(text, ".e"))
		strbuf_add(out, ".0");
}

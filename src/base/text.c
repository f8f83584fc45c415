#include "base/text.h"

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

const char *text_plural(size_t count)
{
	return count == 1 ? "" : "s";
}

const char *path_basename(const char *path)
{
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

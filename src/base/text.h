// These are small helpers for text, paths and Unicode.
#pragma once

#include <stdbool.h>

#include "base/strbuf.h"

enum { UNICODE_REPLACEMENT = 0xfffd };

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
// As strcasestr(), which spends most of its time on a short text in getting ready.
bool text_contains_any_case(const char *text, const char *word);
// Whether `word` is one of `words`, which are parted by spaces.
bool text_is_among(const char *word, const char *words);

// The value of a hex digit in either case, or -1.
static inline int text_hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

// "s" unless `count` is one.
const char *text_plural(size_t count);
// The edits that turn one text into the other, ignoring case; only their first 127 bytes count.
size_t text_distance(const char *a, const char *b);
// Whether it starts with a drive or with two backslashes.
bool path_is_windows(const char *path);
// What follows the last slash, or in such a path the last backslash too.
const char *path_basename(const char *path);

// Appends a float or a double, given by its bits, with the fewest digits that give it back.
void text_add_float(struct strbuf *out, uint64_t bits, bool single);

// The length of the valid UTF-8 character at `text`, or 0 if there is none.
size_t utf8_decode(const char *text, size_t len, uint32_t *ret);
void utf8_add(struct strbuf *out, uint32_t character);
void utf16_add(struct strbuf *out, uint32_t character);
// Appends `units` little-endian UTF-16 units. Lone surrogates and NUL become U+FFFD.
void utf8_add_utf16(struct strbuf *out, const void *data, size_t units);
// Appends the units as a C# string literal, with its quotes.
void utf8_add_utf16_literal(struct strbuf *out, const void *data, size_t units);
// Appends `text` fit for one line of a terminal: control characters and invalid UTF-8 become
// escapes. Returns the number of characters added.
size_t text_add_escaped(struct strbuf *out, const char *text);

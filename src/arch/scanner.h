// A scanner is a cursor over one line of assembly text, for any CPU. It takes numbers, addresses
// and names in the forms that assemblers, debuggers and JITs print. It borrows the line. A function
// that fails returns false, and the scanner keeps the first problem together with its place.
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/text.h"

enum { SCAN_WORD_MAX = 48, SCAN_NESTING_MAX = 200 };

struct scanner {
	const char *at;		  // in a NUL-ended line
	struct arena *arena;	  // for names that outlive the line
	bool has_hex_numbers;	  // those with no mark are not decimal
	bool has_numbered_labels; // 1b and 1f are names
	const char *problem_at;	  // NULL while all is well
	char problem[160];
};

static inline bool scan_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool scan_is_letter(char c)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool scan_is_comment(const char *text)
{
	return *text == ';' || *text == '#' ||
	       (text[0] == '/' && (text[1] == '/' || text[1] == '*'));
}

// Of a label or another name. Bytes above ASCII are parts of letters.
static inline bool scan_is_name_char(char c)
{
	return scan_is_letter(c) || scan_is_digit(c) || c == '_' || c == '.' || c == '@' ||
	       c == '$' || (c & 0x80);
}

// Of two hex digits.
static inline uint8_t scan_hex_byte(const char *digits)
{
	return (uint8_t)(text_hex_digit(digits[0]) * 16 + text_hex_digit(digits[1]));
}

static inline const char *scan_after_blanks(const char *text)
{
	while (*text == ' ' || *text == '\t')
		text++;
	return text;
}

// The next character that is no blank. Like all that follow, it moves past the blanks.
static inline char scan_peek(struct scanner *s)
{
	s->at = scan_after_blanks(s->at);
	return *s->at;
}

static inline bool scan_take(struct scanner *s, char c)
{
	if (scan_peek(s) != c)
		return false;
	s->at++;
	return true;
}

// Records the problem at `at` unless there is one already. The result is false.
bool scan_fail(struct scanner *s, const char *at, const char *format, ...) PRINTF_LIKE(3, 4);
// "expected WHAT, but found ...".
bool scan_fail_expected(struct scanner *s, const char *what);
bool scan_expect(struct scanner *s, char c);

// Copies the name at the cursor in lower case, cut to fit, and returns its end. It may hold any of
// `extra` too. The cursor stays before it.
const char *scan_peek_word(struct scanner *s, const char *extra, char word[SCAN_WORD_MAX]);
// Takes that name if it is `word`, in any case.
bool scan_take_word(struct scanner *s, const char *word);
size_t scan_hex_length(const char *text);
// Takes hex digits, with 0x or WinDbg's backtick or neither. False, with no problem, for others.
bool scan_address(struct scanner *s, uint64_t *ret);
// The length of a reference to a numbered label, as in GNU as: 1b, 2f. 0 for any other text.
size_t scan_numbered_label_length(const char *text);
// Whether a number is next, and not a name. .NET 7 writes F0H with no 0 before it.
bool scan_is_at_number(struct scanner *s);
// Takes a number without a sign: 12 or 0x1f. For GNU tools 010 is eight; the others have 1Fh too,
// and addresses in hex with no mark.
bool scan_number(struct scanner *s, bool is_gnu, uint64_t *ret);
// Takes `len` digits.
bool scan_digits(struct scanner *s, size_t len, unsigned base, uint64_t *ret);
// Takes any object as Lisp prints it. Outside lists, an atom also ends at any of `stops`.
bool scan_lisp_object(struct scanner *s, const char *stops);
// Takes a name between angle brackets, as `disasm --diffable` puts in place of an address. False,
// with no problem, if none is next.
bool scan_placeholder(struct scanner *s);
// A copy of the text from `start` to the cursor, without blanks at its end.
char *scan_copy_from(struct scanner *s, const char *start);

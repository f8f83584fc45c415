#include "arch/scanner.h"

#include <stdio.h>
#include <string.h>

enum { QUOTED_MAX = 24 };

bool scan_fail(struct scanner *s, const char *at, const char *format, ...)
{
	if (s->problem_at)
		return false;
	va_list args;
	va_start(args, format);
	vsnprintf(s->problem, sizeof(s->problem), format, args);
	va_end(args);
	s->problem_at = at;
	return false;
}

bool scan_fail_expected(struct scanner *s, const char *what)
{
	if (!scan_peek(s))
		return scan_fail(s, s->at, "expected %s, but the line ends", what);
	int len = (int)MIN(strcspn(s->at, " \t"), QUOTED_MAX);
	return scan_fail(s, s->at, "expected %s, but found '%.*s'", what, len, s->at);
}

bool scan_expect(struct scanner *s, char c)
{
	return scan_take(s, c) || scan_fail_expected(s, (char[]){'\'', c, '\'', '\0'});
}

const char *scan_peek_word(struct scanner *s, const char *extra, char word[SCAN_WORD_MAX])
{
	scan_peek(s);
	const char *end = s->at;
	size_t len = 0;
	for (; scan_is_name_char(*end) || (*end && *extra && strchr(extra, *end)); end++)
		if (len < SCAN_WORD_MAX - 1)
			word[len++] = (char)(scan_is_letter(*end) ? *end | 0x20 : *end);
	word[len] = '\0';
	return end;
}

bool scan_take_word(struct scanner *s, const char *word)
{
	size_t len = strlen(word);
	if ((scan_peek(s) | 0x20) != word[0] || strncasecmp(s->at, word, len) != 0 ||
	    scan_is_name_char(s->at[len]))
		return false;
	s->at += len;
	return true;
}

size_t scan_hex_length(const char *text)
{
	size_t len = 0;
	while (text_hex_digit(text[len]) >= 0)
		len++;
	return len;
}

bool scan_digits(struct scanner *s, size_t len, unsigned base, uint64_t *ret)
{
	uint64_t value = 0;
	for (size_t i = 0; i < len; i++) {
		int digit = text_hex_digit(s->at[i]);
		if (digit < 0 || (unsigned)digit >= base)
			return scan_fail_expected(s, "a number");
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, (unsigned)digit, &value))
			return scan_fail(s, s->at, "the number does not fit in 64 bits");
	}
	if (!len)
		return scan_fail_expected(s, "a number");
	s->at += len;
	*ret = value;
	return true;
}

static bool has_hex_prefix(const char *text)
{
	return text[0] == '0' && (text[1] | 0x20) == 'x';
}

bool scan_address(struct scanner *s, uint64_t *ret)
{
	scan_peek(s);
	const char *digits = s->at + (has_hex_prefix(s->at) ? 2 : 0);
	size_t len = scan_hex_length(digits);
	bool has_halves = digits[len] == '`' && len <= 8 && scan_hex_length(digits + len + 1) == 8;
	if (!len || len > 16 || scan_is_name_char(digits[has_halves ? len + 9 : len]))
		return false;
	s->at = digits;
	scan_digits(s, len, 16, ret);
	if (has_halves) {
		uint64_t low = 0;
		s->at++;
		scan_digits(s, 8, 16, &low);
		*ret = *ret << 32 | low;
	}
	return true;
}

size_t scan_numbered_label_length(const char *text)
{
	size_t len = strspn(text, "0123456789");
	return len && (text[len] == 'b' || text[len] == 'f') && !scan_is_name_char(text[len + 1])
		       ? len + 1
		       : 0;
}

bool scan_is_at_number(struct scanner *s)
{
	if (scan_is_digit(scan_peek(s)))
		return !s->has_numbered_labels || !scan_numbered_label_length(s->at);
	size_t len = strspn(s->at, "0123456789ABCDEF");
	return (*s->at != '`' && s->at[scan_hex_length(s->at)] == '`') ||
	       (len >= 2 && (s->at[len] | 0x20) == 'h' && !scan_is_name_char(s->at[len + 1]));
}

bool scan_number(struct scanner *s, bool is_gnu, uint64_t *ret)
{
	scan_peek(s);
	const char *start = s->at;
	bool has_prefix = has_hex_prefix(start);
	const char *digits = start + (has_prefix ? 2 : 0);
	size_t len = scan_hex_length(digits);
	if (digits[len] == '`')
		return scan_address(s, ret) || scan_fail_expected(s, "a number");
	bool has_suffix = !has_prefix && !is_gnu && (digits[len] | 0x20) == 'h';
	if (!len || scan_is_name_char(digits[len + has_suffix]))
		return scan_fail_expected(s, "a number");
	// Debuggers print addresses in hex, at full width, with no mark.
	bool is_address = !is_gnu && (len == 8 || len == 16) &&
			  (digits[0] == '0' || strspn(digits, "0123456789") < len);
	unsigned base = is_gnu && digits[0] == '0' ? 8 : !is_gnu && s->has_hex_numbers ? 16 : 10;
	s->at = digits;
	if (!scan_digits(s, len, has_prefix || has_suffix || is_address ? 16 : base, ret))
		return false;
	s->at += has_suffix;
	return true;
}

// From an opening " or | to the same again.
static bool skip_quoted(struct scanner *s)
{
	const char *start = s->at++;
	for (; *s->at != *start; s->at++) {
		if (s->at[0] == '\\' && s->at[1])
			s->at++;
		if (!*s->at)
			return scan_fail(s, start, "this %c is never closed", *start);
	}
	s->at++;
	return true;
}

// The > that ends #<...> is not the one in a name such as STRING->LIST or >=.
static bool closes_unreadable(const char *at)
{
	return at[0] == '>' && at[-1] != ' ' && (!at[1] || strchr(" \t()],>", at[1]));
}

// In #(1 2), #S(POINT) and #2A((1)), the list is part of the object.
static bool opens_list(const char *start, const char *at)
{
	start += strspn(start, "'`");
	if (start == at)
		return true;
	const char *letters = start + 1 + strspn(start + 1, "0123456789'.=");
	return *start == '#' && (letters == at || (letters + 1 == at && scan_is_letter(*letters)));
}

bool scan_lisp_object(struct scanner *s, const char *stops)
{
	char closers[SCAN_NESTING_MAX];
	size_t depth = 0;
	scan_peek(s);
	const char *start = s->at;
	while (*s->at) {
		char c = *s->at;
		bool is_unreadable = c == '#' && s->at[1] == '<';
		if (c == '"' || c == '|') {
			if (!skip_quoted(s))
				return false;
		} else if (c == '\\' && s->at[1]) {
			s->at += 2;
		} else if (is_unreadable || (c == '(' && (depth || opens_list(start, s->at)))) {
			if (depth == SCAN_NESTING_MAX)
				return scan_fail(s, s->at, "lists are nested more than %d deep",
						 SCAN_NESTING_MAX);
			closers[depth++] = is_unreadable ? '>' : ')';
			s->at += 1 + is_unreadable;
		} else if (depth && c == closers[depth - 1] &&
			   (c == ')' || closes_unreadable(s->at))) {
			s->at++;
			if (--depth == 0)
				return true;
		} else if (!depth && (strchr(" \t();", c) || strchr(stops, c))) {
			break;
		} else {
			s->at++;
		}
	}
	if (depth)
		return scan_fail(s, start, "this object is never closed");
	return s->at > start || scan_fail_expected(s, "a Lisp object");
}

// The end of an operand, or the registers of an address in AT&T's or CCL's syntax.
static bool may_follow_name(const char *text)
{
	text = scan_after_blanks(text);
	return strchr(",;#])", *text) || (text[0] == '(' && (text[1] == '%' || text[1] == ','));
}

bool scan_placeholder(struct scanner *s)
{
	if (scan_peek(s) != '<')
		return false;
	int depth = 0;
	bool is_quoted = false;
	for (const char *at = s->at; *at; at++) {
		is_quoted ^= *at == '"';
		if (is_quoted) {
			at += *at == '\\' && at[1];
			continue;
		}
		depth += (*at == '<') - (*at == '>');
		// Brackets need not pair off in a name: operator<<, operator->().
		if (*at == '>' && (depth <= 0 || !strchr(at + 1, '>')) && may_follow_name(at + 1)) {
			s->at = at + 1;
			return true;
		}
	}
	return false;
}

char *scan_copy_from(struct scanner *s, const char *start)
{
	const char *end = s->at;
	while (end > start && (end[-1] == ' ' || end[-1] == '\t'))
		end--;
	return arena_memdup(s->arena, start, (size_t)(end - start));
}

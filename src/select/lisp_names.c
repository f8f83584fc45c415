#include "select/lisp_names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <locale.h>
#include <wctype.h>

#include "base/strbuf.h"
#include "base/text.h"

// Other ways to write the same, in capitals and with one colon. A symbol follows those that end in
// one.
static const char *const synonyms[][2] = {
	{"CL-USER:", "COMMON-LISP-USER:"},
	{"CL:", ""},
	{"COMMON-LISP:", ""},
	{"SB-PCL:FAST-METHOD ", ":METHOD "},
	{"METHOD ", ":METHOD "},
	{"()", "NIL"},
	{"#'", ""},
};

static bool starts_token(const struct strbuf *out)
{
	return !out->len || strchr(" (", out->data[out->len - 1]);
}

// jitglass itself runs in the C locale, which has only ASCII's letters.
static uint32_t capital_of(uint32_t character)
{
	static locale_t unicode;
	if (!unicode)
		unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	return unicode ? towupper_l(character, unicode) : character;
}

// In capitals, with one colon after a package and one space between parts.
static void fold(const char *text, struct strbuf *out)
{
	for (const char *end = text + strlen(text); text < end;) {
		uint32_t character;
		size_t len = utf8_decode(text, (size_t)(end - text), &character);
		bool is_blank = isspace((uint8_t)*text);
		if (len > 1)
			utf8_add(out, capital_of(character));
		else if (!text_starts_with(text, "::") && !(is_blank && starts_token(out)))
			strbuf_add_char(out, (char)(is_blank ? ' ' : toupper((uint8_t)*text)));
		text += MAX(len, 1);
	}
}

static void normalise(const char *text, bool with_packages, struct strbuf *out)
{
	struct strbuf folded = {0};
	fold(text, &folded);
	for (const char *at = strbuf_text(&folded); *at;) {
		const char *from = at;
		for (size_t i = 0; at == from && starts_token(out) && i < ARRAY_LEN(synonyms);
		     i++) {
			if (text_starts_with(at, synonyms[i][0]) &&
			    (with_packages || !text_ends_with(synonyms[i][0], ":"))) {
				strbuf_add(out, synonyms[i][1]);
				at += strlen(synonyms[i][0]);
			}
		}
		size_t package = strcspn(at, ": ()\"|");
		if (at == from && !with_packages && starts_token(out) && package &&
		    at[package] == ':')
			at += package + 1;
		else if (at == from)
			strbuf_add_char(out, *at++);
	}
	strbuf_deinit(&folded);
}

static bool glob_matches(const char *glob, const char *name)
{
	return strpbrk(glob, "*?") && fnmatch(glob, name, FNM_NOESCAPE) == 0;
}

// Whether `name` is (KIND wanted ...), for a kind of function that has a name of its own.
static bool has_part(const char *name, const char *wanted)
{
	static const char *const kinds[] = {"(:METHOD ", "(FLET ", "(LABELS "};
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		if (text_starts_with(name, kinds[i]) &&
		    text_starts_with(name + strlen(kinds[i]), wanted))
			return strchr(" )", name[strlen(kinds[i]) + strlen(wanted)]);
	return false;
}

// Most names are ruled out by the pattern's last word.
static bool may_match(const char *pattern, const char *name)
{
	size_t end = strlen(pattern);
	while (end && !isalnum((uint8_t)pattern[end - 1]))
		end--;
	size_t start = end;
	while (start && isalnum((uint8_t)pattern[start - 1]))
		start--;
	char word[32] = "";
	bool is_package = pattern[end] == ':';
	memcpy(word, pattern + start, is_package ? 0 : MIN(end - start, sizeof(word) - 1));
	return text_contains_any_case(name, word);
}

enum match lisp_name_match(const char *pattern, const char *name)
{
	if (!may_match(pattern, name))
		return MATCH_NONE;
	if (strcmp(pattern, "*") == 0)
		return MATCH_DIRECT;
	struct strbuf wanted = {0}, found = {0};
	enum match best = MATCH_NONE;
	normalise(pattern, true, &wanted);
	for (int with_packages = 1; with_packages >= 0; with_packages--) {
		strbuf_truncate(&found, 0);
		normalise(name, with_packages, &found);
		const char *glob = strbuf_text(&wanted), *text = strbuf_text(&found);
		enum match match = strcmp(glob, text) == 0 ? MATCH_DIRECT
				   : has_part(text, glob)  ? MATCH_GENERATED
				   : strcmp(glob, "*") != 0 && glob_matches(glob, text)
					   ? MATCH_ANY_CASE
					   : MATCH_NONE;
		best = MAX(best, match);
	}
	strbuf_deinit(&wanted);
	strbuf_deinit(&found);
	return best;
}

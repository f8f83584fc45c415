#include "debug/linespec.h"

#include "base/text.h"
#include "debug/locations.h"
#include "select/name_parts.h"

static bool is_balanced(const char *text, char open, char close)
{
	size_t depth = 0;
	for (const char *c = text; *c; c++)
		depth += *c == open ? 1 : -(size_t)(*c == close && depth);
	return !depth;
}

static bool starts_with_keyword(const char *text)
{
	static const char *const keywords[] = {"if", "thread", "task", "inferior",
					       "-force-condition"};
	for (size_t i = 0; i < ARRAY_LEN(keywords); i++)
		if (text_starts_with(text, keywords[i]) &&
		    !name_is_word_char(text[strlen(keywords[i])]))
			return true;
	return false;
}

char *linespec_of_pattern(const char *pattern)
{
	const char *line = location_line(pattern);
	char *text = line ? xstrndup(pattern, (size_t)(line - 1 - pattern)) : xstrdup(pattern);
	bool has_brackets = is_balanced(text, '(', ')') && is_balanced(text, '<', '>');
	size_t depth = 0;
	for (char *c = text; *c; c++) {
		if (has_brackets)
			depth += strchr("(<", *c) ? 1 : -(size_t)(strchr(")>", *c) && depth);
		bool ends_name = (*c == ',' && !depth) || (!has_brackets && strchr("(<", *c)) ||
				 (*c == ':' && c[1] != ':' && (c == text || c[-1] != ':')) ||
				 (*c == ' ' && starts_with_keyword(c + 1));
		if (strchr("'\"", *c) || (unsigned char)*c < ' ' || (ends_name && !line))
			*c = '?';
	}
	char *linespec = xasprintf("'%s'%s%s", text, line ? ":" : "", line ? line : "");
	free(text);
	return linespec;
}

static const char *without_typedef(const char *word, size_t length)
{
	static const char *const types[][2] = {
		{"uint", "unsigned int"}, {"ulong", "unsigned long"}, {"ushort", "unsigned short"}};
	for (size_t i = 0; i < ARRAY_LEN(types); i++)
		if (strlen(types[i][0]) == length && memcmp(types[i][0], word, length) == 0)
			return types[i][1];
	return NULL;
}

static void respell(const char *name, bool has_typedefs, struct strbuf *out)
{
	char last = '\0';
	for (const char *c = name; *c;) {
		size_t length = 0;
		while (name_is_word_char(c[length]))
			length++;
		if (*c == ' ') {
			c++;
			continue;
		}
		if (last == ',' || (length && name_is_word_char(last)) ||
		    (*c == '[' && last != ']') || (*c == '>' && last == '>'))
			strbuf_add_char(out, ' ');
		const char *type = has_typedefs ? without_typedef(c, length) : NULL;
		length = MAX(length, 1);
		strbuf_add_bytes(out, type ? type : c, type ? strlen(type) : length);
		c += length;
		last = c[-1];
	}
}

void linespec_spellings(const char *name, char *ret[LINESPEC_SPELLINGS])
{
	for (size_t i = 0; i < LINESPEC_SPELLINGS; i++) {
		struct strbuf text = {0};
		respell(name, i == 1, &text);
		const char *before = i && ret[0] ? ret[0] : name;
		bool is_new = !strchr(name, '.') && strcmp(strbuf_text(&text), before) != 0;
		ret[i] = is_new ? xstrdup(strbuf_text(&text)) : NULL;
		strbuf_deinit(&text);
	}
}

#include "program/pattern.h"

#include <ctype.h>

#include "base/text.h"
#include "base/vec.h"
#include "program/name_parts.h"

struct pattern {
	char *text;
	struct strbuf glob; // in the form of name_normalise()
	char *parameters;   // without their parentheses; NULL if any will do
	char *longest_word; // which every match contains, in some case
	char *method_word;  // which the bare method name of a direct match contains
	// Scratch, kept between names.
	struct strbuf head, owner;
	VEC(bool) reached;
};

static size_t word_length(const char *text)
{
	size_t len = 0;
	while (name_is_word_char(text[len]))
		len++;
	return len;
}

static void find_words(struct pattern *pattern)
{
	const char *glob = strbuf_text(&pattern->glob);
	const char *longest = "";
	for (const char *at = glob; *at; at += MAX(word_length(at), 1))
		if (word_length(at) > word_length(longest))
			longest = at;
	pattern->longest_word = xstrndup(longest, word_length(longest));
	// A wildcard or a separator in the last part may stand for a dot.
	const char *method = name_last_part(glob);
	pattern->method_word = xstrndup(method, strpbrk(method, "*?+/ ") ? 0 : word_length(method));
}

struct pattern *pattern_create(const char *text)
{
	struct pattern *pattern = xcalloc(1, sizeof(*pattern));
	pattern->text = xstrdup(text);
	size_t len = strlen(text);
	size_t head_len = name_head_length(text);
	name_normalise(text, head_len, &pattern->glob);
	if (head_len < len)
		pattern->parameters = xstrndup(text + head_len + 1, len - head_len - 2);
	find_words(pattern);
	return pattern;
}

void pattern_destroy(struct pattern *pattern)
{
	if (!pattern)
		return;
	free(pattern->text);
	free(pattern->parameters);
	free(pattern->longest_word);
	free(pattern->method_word);
	strbuf_deinit(&pattern->glob);
	strbuf_deinit(&pattern->head);
	strbuf_deinit(&pattern->owner);
	vec_deinit(&pattern->reached);
	free(pattern);
}

// A match may start at each dotted tail, after a qualifier or a return type, and after the sign
// with which V8 and Erlang mark a function.
static void reach_starts(const char *head, size_t len, bool *reached)
{
	unsigned depth = 0;
	reached[0] = true;
	for (size_t i = 0; i < len; i++) {
		depth += head[i] == '<';
		depth -= head[i] == '>' && depth;
		reached[i + 1] = !depth && (head[i] == '.' || head[i] == ' ' ||
					    (reached[i] && strchr("*~^+$", head[i])));
	}
}

// Type arguments may be left out: Pick matches Pick<int>.
static void reach_past_arguments(const char *head, size_t len, bool *reached)
{
	for (size_t i = 1; i < len; i++)
		if (head[i] == '<' && reached[i] && name_is_word_char(head[i - 1]))
			reached[i + name_group_length(head + i)] = true;
}

static bool is_same_char(char wanted, char found, bool any_case)
{
	if (wanted == found || (found == '.' && (wanted == '+' || wanted == '/')))
		return true; // reflection and IL join nested types with + and /
	return any_case && tolower((uint8_t)wanted) == tolower((uint8_t)found);
}

// Takes one character of the glob; false if no position is left.
static bool advance(char wanted, const char *head, size_t len, bool any_case, bool *reached)
{
	bool any = false;
	if (wanted == '*') {
		for (size_t i = 0; i <= len; i++)
			reached[i] = any |= reached[i];
		return any;
	}
	for (size_t i = len; i > 0; i--)
		any |= reached[i] = reached[i - 1] &&
				    (wanted == '?' || is_same_char(wanted, head[i - 1], any_case));
	reached[0] = false;
	for (size_t i = 1; wanted == '?' && i < len; i++) {
		if (reached[i] && (head[i] & 0xc0) == 0x80) { // the rest of a UTF-8 character
			reached[i] = false;
			reached[i + 1] = true;
		}
	}
	return any;
}

// Tracks the set of positions that the glob can have reached, so no pattern takes exponential time.
static bool glob_matches(struct pattern *pattern, const struct strbuf *name, bool any_case)
{
	const char *head = strbuf_text(name);
	vec_reserve(&pattern->reached, name->len + 1);
	bool *reached = pattern->reached.items;
	reach_starts(head, name->len, reached);
	for (const char *glob = strbuf_text(&pattern->glob); *glob; glob++) {
		if (!advance(*glob, head, name->len, any_case, reached))
			return false;
		reach_past_arguments(head, name->len, reached);
	}
	// V8 puts the script after a name, and Erlang the arity.
	for (size_t i = 0; i < name->len; i++)
		if (reached[i] && (head[i] == ' ' || head[i] == '/'))
			return true;
	return reached[name->len];
}

static bool generator_matches(struct pattern *pattern, bool any_case)
{
	for (unsigned level = 0;
	     name_generated_from(strbuf_text(&pattern->head), level, &pattern->owner); level++)
		if (glob_matches(pattern, &pattern->owner, any_case))
			return true;
	return false;
}

// The text output shows control characters as escapes, and what it shows selects.
static bool is_as_printed(struct pattern *pattern, const char *name)
{
	if (!strchr(pattern->text, '\\'))
		return strcmp(name, pattern->text) == 0;
	strbuf_truncate(&pattern->head, 0);
	text_add_escaped(&pattern->head, name);
	return strcmp(name, pattern->text) == 0 ||
	       strcmp(strbuf_text(&pattern->head), pattern->text) == 0;
}

enum match pattern_match(struct pattern *pattern, const char *name)
{
	if (is_as_printed(pattern, name) || strcmp(pattern->text, "*") == 0)
		return MATCH_DIRECT;
	if (!pattern->glob.len || !strcasestr(name, pattern->longest_word))
		return MATCH_NONE;
	size_t head_len = name_head_length(name);
	name_normalise(name, head_len, &pattern->head);
	for (int any_case = 0; any_case <= 1; any_case++) {
		if (glob_matches(pattern, &pattern->head, any_case) &&
		    (!pattern->parameters ||
		     name_parameters_match(pattern->parameters, name + head_len, any_case)))
			return any_case ? MATCH_ANY_CASE : MATCH_DIRECT;
		if (generator_matches(pattern, any_case))
			return any_case ? MATCH_GENERATED_ANY_CASE : MATCH_GENERATED;
	}
	return MATCH_NONE;
}

bool pattern_may_match_method(const struct pattern *pattern, const char *method)
{
	return strcasestr(method, pattern->method_word) != NULL;
}

bool pattern_is_qualified_glob(const struct pattern *pattern)
{
	const char *glob = strbuf_text(&pattern->glob);
	return strpbrk(glob, "*?") && glob + strspn(glob, "*?.") < name_last_part(glob);
}

size_t pattern_distance(struct pattern *pattern, const char *name)
{
	const char *wanted = *pattern->method_word ? pattern->method_word : pattern->longest_word;
	size_t tolerated = 1 + strlen(wanted) / 4;
	name_normalise(name, name_head_length(name), &pattern->head);
	const char *last = name_last_part(strbuf_text(&pattern->head));
	char *method = xstrndup(last, word_length(last));
	size_t distance = text_distance(wanted, method);
	free(method);
	if (distance <= tolerated)
		return distance;
	return strlen(wanted) > 2 && strcasestr(strbuf_text(&pattern->head), wanted) ? tolerated + 1
										     : SIZE_MAX;
}

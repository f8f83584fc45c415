#include "select/pattern.h"

#include <ctype.h>

#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"
#include "select/name_parts.h"
#include "select/type_syntax.h"

// The ways to understand a pattern. Tuples and `int?` are written out in all but the first.
enum {
	AS_TYPED,
	WITH_VALUE_TYPES,
	WITH_REFERENCE_TYPES,
	AS_SHARED_CODE, // and one more for each further word of shared_type_names
	READING_COUNT = AS_SHARED_CODE + 2,
};

// What stands for every reference type in the name of the one body that they share.
static const char *const shared_type_names[] = {"__Canon", "T_REF"};

struct reading {
	struct strbuf glob; // in the form of name_normalise()
	char *parameters;   // without their parentheses; NULL if any will do
};

struct pattern {
	char *text;
	struct reading readings[READING_COUNT];
	bool is_plain;		 // all readings are the same
	struct strbuf bare;	 // the glob without type arguments
	struct bytemap closures; // the enum match of each, by its name without type arguments
	char *longest_word;	 // which every match contains, in some case
	char *method_word;	 // which the bare method name of a direct match contains
	bool has_adopted;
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
	const char *glob =
		strbuf_text(pattern->is_plain ? &pattern->readings[AS_TYPED].glob : &pattern->bare);
	const char *longest = "";
	for (const char *at = glob; *at; at += MAX(word_length(at), 1))
		if (word_length(at) > word_length(longest))
			longest = at;
	pattern->longest_word = xstrndup(longest, word_length(longest));
	// A wildcard or a separator in the last part may stand for a dot.
	const char *method = name_last_part(glob);
	pattern->method_word = xstrndup(method, strpbrk(method, "*?+/ ") ? 0 : word_length(method));
}

// A group that starts a name, as in <Load>d__0, is part of that name.
static size_t arguments_length(const char *head, size_t at)
{
	return head[at] == '<' && at && name_is_word_char(head[at - 1])
		       ? name_group_length(head + at)
		       : 0;
}

static void drop_arguments(const char *head, size_t len, struct strbuf *out)
{
	strbuf_truncate(out, 0);
	for (size_t i = 0, group; i < len; i += MAX(group, 1))
		if (!(group = arguments_length(head, i)))
			strbuf_add_char(out, head[i]);
}

static struct reading expand(const struct reading *typed, enum question_marks marks)
{
	struct reading reading = {0};
	const char *glob = strbuf_text(&typed->glob);
	for (size_t i = 0, group; glob[i]; i += MAX(group, 1))
		if ((group = arguments_length(glob, i)))
			type_syntax_expand(glob + i, group, marks, &reading.glob);
		else
			strbuf_add_char(&reading.glob, glob[i]);
	if (typed->parameters) {
		struct strbuf parameters = {0};
		type_syntax_expand(typed->parameters, strlen(typed->parameters), marks,
				   &parameters);
		reading.parameters = xstrdup(strbuf_text(&parameters));
		strbuf_deinit(&parameters);
	}
	return reading;
}

// Only these are known to be reference types by their names alone.
static size_t reference_type_length(const char *text)
{
	size_t len = word_length(text);
	bool is_keyword =
		len == 6 && (text_starts_with(text, "string") || text_starts_with(text, "object"));
	size_t whole = len;
	while (text[whole] == '[' && strchr(text + whole, ']'))
		whole += strcspn(text + whole, "]") + 1;
	return len && (is_keyword || whole > len) ? whole : 0;
}

static void share_references(const char *text, bool is_list, const char *shared, struct strbuf *out)
{
	for (size_t i = 0, len; text[i]; i += MAX(len, 1)) {
		bool starts_type = i ? strchr("<,", text[i - 1]) != NULL : is_list;
		len = starts_type ? reference_type_length(text + i) : 0;
		strbuf_add_bytes(out, len ? shared : text + i, len ? strlen(shared) : 1);
	}
}

static struct reading as_shared_code(const struct reading *exact, const char *shared)
{
	struct reading reading = {0};
	share_references(strbuf_text(&exact->glob), false, shared, &reading.glob);
	if (exact->parameters) {
		struct strbuf parameters = {0};
		bool is_shared = strcmp(strbuf_text(&reading.glob), strbuf_text(&exact->glob)) != 0;
		if (is_shared)
			share_references(exact->parameters, true, shared, &parameters);
		reading.parameters =
			xstrdup(is_shared ? strbuf_text(&parameters) : exact->parameters);
		strbuf_deinit(&parameters);
	}
	return reading;
}

struct pattern *pattern_create(const char *text)
{
	struct pattern *pattern = xcalloc(1, sizeof(*pattern));
	pattern->text = xstrdup(text);
	size_t len = strlen(text);
	size_t head_len = name_head_length(text);
	struct reading *typed = &pattern->readings[AS_TYPED];
	name_normalise(text, head_len, &typed->glob);
	if (head_len < len)
		typed->parameters = xstrndup(text + head_len + 1, len - head_len - 2);
	pattern->readings[WITH_VALUE_TYPES] = expand(typed, MARKS_OF_VALUES);
	pattern->readings[WITH_REFERENCE_TYPES] = expand(typed, MARKS_OF_REFERENCES);
	for (size_t i = 0; i < ARRAY_LEN(shared_type_names); i++)
		pattern->readings[AS_SHARED_CODE + i] =
			as_shared_code(&pattern->readings[WITH_VALUE_TYPES], shared_type_names[i]);
	pattern->is_plain = !strpbrk(text, "<(");
	drop_arguments(strbuf_text(&typed->glob), typed->glob.len, &pattern->bare);
	find_words(pattern);
	return pattern;
}

void pattern_destroy(struct pattern *pattern)
{
	if (!pattern)
		return;
	free(pattern->text);
	for (size_t i = 0; i < READING_COUNT; i++) {
		strbuf_deinit(&pattern->readings[i].glob);
		free(pattern->readings[i].parameters);
	}
	bytemap_deinit(&pattern->closures);
	free(pattern->longest_word);
	free(pattern->method_word);
	strbuf_deinit(&pattern->bare);
	strbuf_deinit(&pattern->head);
	strbuf_deinit(&pattern->owner);
	vec_deinit(&pattern->reached);
	free(pattern);
}

// A match may start at each dotted tail, after a qualifier or a return type, and after the sign
// with which V8 and Erlang mark a function. A nested class may follow a dollar sign.
static void reach_starts(const char *head, size_t len, bool *reached)
{
	unsigned depth = 0;
	reached[0] = true;
	for (size_t i = 0; i < len; i++) {
		depth += head[i] == '<';
		depth -= head[i] == '>' && depth;
		reached[i + 1] =
			!depth &&
			(head[i] == '.' || head[i] == ' ' ||
			 (head[i] == '$' && i + 1 < len && isupper((uint8_t)head[i + 1])) ||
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

// So may the namespaces of type arguments: Pick<Point> matches Pick<Shop.Point>.
static void reach_past_namespaces(const char *head, size_t len, bool *reached)
{
	for (size_t i = 1; i < len; i++)
		if (reached[i] && (head[i - 1] == '<' || head[i - 1] == ','))
			for (; name_is_word_char(head[i]) || head[i] == '.'; i++)
				reached[i + 1] |= head[i] == '.';
}

static bool is_same_char(char wanted, char found, bool any_case)
{
	// Reflection and IL join nested types with + and /, and class files with $.
	if (wanted == found || (found == '.' && (wanted == '+' || wanted == '/')) ||
	    (found == '$' && wanted == '.'))
		return true;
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
static bool glob_matches(struct pattern *pattern, const struct strbuf *wanted,
			 const struct strbuf *name, bool any_case)
{
	const char *head = strbuf_text(name);
	vec_reserve(&pattern->reached, name->len + 1);
	bool *reached = pattern->reached.items;
	reach_starts(head, name->len, reached);
	for (const char *glob = strbuf_text(wanted); *glob; glob++) {
		if (!advance(*glob, head, name->len, any_case, reached))
			return false;
		reach_past_arguments(head, name->len, reached);
		if (*glob == '<' || *glob == ',')
			reach_past_namespaces(head, name->len, reached);
	}
	// V8 puts the script after a name, and Erlang the arity.
	for (size_t i = 0; i < name->len; i++)
		if (reached[i] && (head[i] == ' ' || head[i] == '/'))
			return true;
	return reached[name->len];
}

static bool generator_matches(struct pattern *pattern, const struct strbuf *wanted, bool any_case)
{
	for (unsigned level = 0;
	     name_generated_from(strbuf_text(&pattern->head), level, &pattern->owner); level++)
		if (glob_matches(pattern, wanted, &pattern->owner, any_case))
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

// pattern->head is that of the name, and `parameters` are the rest of it.
static enum match match_reading(struct pattern *pattern, const struct strbuf *glob,
				const char *wanted, const char *parameters)
{
	for (int any_case = 0; any_case <= 1; any_case++) {
		if (glob_matches(pattern, glob, &pattern->head, any_case) &&
		    (!wanted || name_parameters_match(wanted, parameters, any_case)))
			return any_case ? MATCH_ANY_CASE : MATCH_DIRECT;
		if (generator_matches(pattern, glob, any_case))
			return any_case ? MATCH_GENERATED_ANY_CASE : MATCH_GENERATED;
	}
	return MATCH_NONE;
}

static enum match match_by_name(struct pattern *pattern, const char *name, bool is_declaration,
				bool is_ranked)
{
	if (strcmp(pattern->text, "*") == 0 || is_as_printed(pattern, name))
		return MATCH_DIRECT;
	if (!pattern->bare.len || !text_contains_any_case(name, pattern->longest_word))
		return MATCH_NONE;
	size_t head_len = name_head_length(name);
	name_normalise(name, head_len, &pattern->head);
	enum match best = MATCH_NONE;
	for (size_t i = 0; i < (pattern->is_plain ? 1 : READING_COUNT); i++) {
		const struct reading *reading = &pattern->readings[i];
		enum match match =
			match_reading(pattern, is_declaration ? &pattern->bare : &reading->glob,
				      reading->parameters, name + head_len);
		// F(Point?) takes F(Point) only if there is no F(Nullable<Point>), and
		// F<string> takes shared code only if it has none of its own.
		if (is_ranked && i >= WITH_REFERENCE_TYPES && match == MATCH_DIRECT)
			match = MATCH_ANY_CASE;
		best = MAX(best, match);
	}
	return best;
}

enum match pattern_match_declaration(struct pattern *pattern, const char *name)
{
	return match_by_name(pattern, name, true, true);
}

enum match pattern_match_alone(struct pattern *pattern, const char *name)
{
	return match_by_name(pattern, name, false, false);
}

// Leaves it in pattern->owner; false if the name is no closure's.
static bool find_closure(struct pattern *pattern, const char *name)
{
	drop_arguments(name, name_closure_length(name), &pattern->owner);
	return pattern->owner.len > 0;
}

enum match pattern_match(struct pattern *pattern, const char *name)
{
	enum match match = match_by_name(pattern, name, false, true);
	if (!pattern->has_adopted || !find_closure(pattern, name))
		return match;
	const struct bytemap_entry *adopted =
		bytemap_find(&pattern->closures, pattern->owner.data, pattern->owner.len);
	return adopted ? MAX(match, (enum match)adopted->value.number) : match;
}

bool pattern_adopt(struct pattern *pattern, const char *name, enum match match)
{
	if (!find_closure(pattern, name))
		return false;
	match = match >= MATCH_GENERATED ? MATCH_GENERATED : MATCH_GENERATED_ANY_CASE;
	union map_value *known =
		&bytemap_insert(&pattern->closures, pattern->owner.data, pattern->owner.len, NULL)
			 ->value;
	if (known->number >= match)
		return false;
	known->number = match;
	pattern->has_adopted = true;
	return true;
}

bool pattern_may_match_method(const struct pattern *pattern, const char *method)
{
	return text_contains_any_case(method, pattern->method_word);
}

bool pattern_is_qualified_glob(const struct pattern *pattern)
{
	const char *glob = strbuf_text(&pattern->bare);
	bool has_wildcard =
		strpbrk(glob, "*?") || strchr(strbuf_text(&pattern->readings[AS_TYPED].glob), '*');
	return has_wildcard && glob + strspn(glob, "*?.") < name_last_part(glob);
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

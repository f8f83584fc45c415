#include "select/type_syntax.h"

#include "cil/signature.h"
#include "select/name_parts.h"

enum { TUPLE_ITEMS_MAX = 7 }; // the eighth is a tuple of the rest
static const char TUPLE[] = "System.ValueTuple<";

struct expansion {
	const char *at, *end;
	enum question_marks marks;
	struct strbuf *out;
};

static unsigned add_list(struct expansion *e, char closer, unsigned depth);

static size_t word_length(const struct expansion *e)
{
	size_t len = 0;
	while (e->at + len < e->end && name_is_word_char(e->at[len]))
		len++;
	return len;
}

static void skip_spaces(struct expansion *e)
{
	while (e->at < e->end && *e->at == ' ')
		e->at++;
}

static bool take_word(struct expansion *e, const char *word)
{
	size_t len = strlen(word);
	if (word_length(e) != len || memcmp(e->at, word, len) != 0 || e->at + len == e->end ||
	    !strchr(" (", e->at[len]))
		return false;
	e->at += len;
	skip_spaces(e);
	return true;
}

static void add_modifiers(struct expansion *e)
{
	static const char *const directions[] = {"ref", "out", "in", "readonly"};
	while (take_word(e, "this") || take_word(e, "params") || take_word(e, "scoped"))
		continue;
	for (size_t i = 0; i < ARRAY_LEN(directions); i++)
		if (take_word(e, directions[i]))
			strbuf_printf(e->out, "%s ", directions[i]);
}

static bool is_value_type(const char *type, enum question_marks marks)
{
	if (!*type || type[strlen(type) - 1] == ']' || strcmp(type, "string") == 0 ||
	    strcmp(type, "object") == 0)
		return false;
	for (unsigned element = ELEMENT_BOOLEAN; element <= ELEMENT_R8; element++)
		if (strcmp(type, primitive_of(element)->csharp) == 0)
			return true;
	return marks == MARKS_OF_VALUES || strncmp(type, TUPLE, strlen(TUPLE)) == 0;
}

// The type before it is what was added since `start`.
static void add_question_mark(struct expansion *e, size_t start)
{
	char *type = xstrdup(strbuf_text(e->out) + start);
	if (e->marks == MARKS_KEPT) {
		strbuf_add_char(e->out, '?');
	} else if (is_value_type(type, e->marks)) {
		strbuf_truncate(e->out, start);
		strbuf_printf(e->out, "System.Nullable<%s>", type);
	}
	free(type);
}

// After a space: drops the name of a parameter or of a tuple's item, and keeps any other word.
static void add_after_space(struct expansion *e)
{
	skip_spaces(e);
	struct expansion after = *e;
	after.at += word_length(e);
	skip_spaces(&after);
	if (after.at == e->end || strchr(",)", *after.at))
		*e = after;
	else if (word_length(e))
		strbuf_add_char(e->out, ' ');
}

static void add_type(struct expansion *e, char closer, unsigned depth)
{
	skip_spaces(e);
	add_modifiers(e);
	size_t start = e->out->len;
	while (e->at < e->end && *e->at != ',' && *e->at != closer) {
		char c = *e->at++;
		const char *pair = depth < SIGNATURE_DEPTH_MAX ? strchr("<>[]()", c) : NULL;
		if (pair && strchr("<[(", c)) {
			strbuf_add(e->out, c == '(' ? TUPLE : c == '<' ? "<" : "[");
			add_list(e, pair[1], depth + 1);
			strbuf_add_char(e->out, c == '[' ? ']' : '>');
		} else if (c == '?') {
			add_question_mark(e, start);
		} else if (c == ' ') {
			add_after_space(e);
		} else {
			strbuf_add_char(e->out, c);
		}
	}
}

static unsigned add_list(struct expansion *e, char closer, unsigned depth)
{
	unsigned count = 0, rests = 0;
	for (bool more = true; more; count++) {
		if (closer == ')' && count && count % TUPLE_ITEMS_MAX == 0) {
			strbuf_add(e->out, TUPLE);
			rests++;
		}
		add_type(e, closer, depth);
		more = e->at < e->end && *e->at++ == ',';
		strbuf_add(e->out, more ? "," : "");
	}
	strbuf_add_repeated(e->out, '>', rests);
	return count;
}

unsigned type_syntax_expand(const char *list, size_t len, enum question_marks marks,
			    struct strbuf *out)
{
	struct expansion e = {list, list + len, marks, out};
	size_t start = out->len;
	unsigned count = add_list(&e, '\0', 0);
	return out->len > start ? count : 0;
}

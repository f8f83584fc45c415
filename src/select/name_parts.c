#include "select/name_parts.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

enum { GENERATED_LEVELS_MAX = 16 };

struct span {
	const char *start;
	size_t len;
};

bool name_is_word_char(char c)
{
	return isalnum((uint8_t)c) || c == '_' || (c & 0x80);
}

size_t name_head_length(const char *name)
{
	size_t len = strlen(name);
	size_t depth = 0;
	for (size_t i = len; i > 1 && name[len - 1] == ')'; i--) {
		depth += name[i - 1] == ')';
		if (name[i - 1] == '(' && --depth == 0)
			return i - 1;
	}
	return len;
}

void name_normalise(const char *head, size_t len, struct strbuf *out)
{
	strbuf_truncate(out, 0);
	while (len && head[len - 1] == ' ')
		len--;
	for (size_t i = 0; i < len; i++) {
		bool has_next = i + 1 < len;
		if (head[i] == '`' && has_next && isdigit((uint8_t)head[i + 1])) {
			while (i + 1 < len && isdigit((uint8_t)head[i + 1]))
				i++;
			continue;
		}
		strbuf_add_bytes(out, head[i] == ':' ? "." : head + i, 1);
		i += has_next && ((head[i] == ':' && head[i + 1] == ':') ||
				  (head[i] == ',' && head[i + 1] == ' '));
	}
}

size_t name_group_length(const char *text)
{
	size_t len = 0;
	for (size_t depth = 0; text[len];) {
		char c = text[len++];
		depth += c == '<';
		if (c == '>' && --depth == 0)
			break;
	}
	return len;
}

static size_t part_length(const char *text)
{
	size_t len = 0;
	while (text[len] && text[len] != '.')
		len += text[len] == '<' ? name_group_length(text + len) : 1;
	return len;
}

const char *name_last_part(const char *head)
{
	for (size_t len; head[len = part_length(head)];)
		head += len + 1;
	return head;
}

// <Outer>g__Local|0_1 is the local function Local.
static struct span local_function_of(struct span part, size_t group_len)
{
	const char *after = part.start + group_len;
	const char *bar = memchr(after, '|', part.len - group_len);
	if (!bar || !text_starts_with(after, "g__"))
		return (struct span){0};
	return (struct span){after + 3, (size_t)(bar - after) - 3};
}

static struct span source_name_of(struct span part, unsigned index)
{
	for (unsigned level = 0; level < GENERATED_LEVELS_MAX && part.start[0] == '<'; level++) {
		size_t group_len = name_group_length(part.start);
		if (group_len < 3 || group_len > part.len)
			break;
		struct span local = local_function_of(part, group_len);
		if (local.len && index-- == 0)
			return local;
		part = (struct span){part.start + 1, group_len - 2};
		if (index-- == 0)
			return part;
	}
	return (struct span){0};
}

size_t name_closure_length(const char *name)
{
	if (!strchr(name, '@'))
		return 0;
	size_t found = 0;
	for (size_t i = 0; name[i] && name[i] != '(';) {
		bool is_mark = name[i] == '@' && isdigit((uint8_t)name[i + 1]);
		i += name[i] == '<' ? name_group_length(name + i) : 1;
		while (is_mark && (name_is_word_char(name[i]) || name[i] == '-'))
			found = ++i;
	}
	return found;
}

// The dots of an explicit interface method's name are dashes in generated names.
static void add_source_name(struct span name, struct strbuf *out)
{
	for (size_t i = 0; i < name.len; i++)
		strbuf_add_bytes(out, name.start[i] == '-' ? "." : name.start + i, 1);
}

// Shapes.load@6 gives Shapes.load.
static void add_closure_source(struct span closure, struct strbuf *out)
{
	const char *mark = memrchr(closure.start, '@', closure.len);
	add_source_name((struct span){closure.start, (size_t)(mark - closure.start)}, out);
}

// Cart.lambda$total$0 gives Cart.total. One in a constructor has `new`, and one in a static
// initialiser `static`.
static bool add_lambda_source(const char *head, struct strbuf *out)
{
	const char *part = name_last_part(head), *name = part + strlen("lambda$");
	if (!text_starts_with(part, "lambda$"))
		return false;
	strbuf_add_bytes(out, head, (size_t)(part - head));
	if (text_starts_with(name, "new$") || text_starts_with(name, "static$"))
		strbuf_add(out, *name == 'n' ? "<init>" : "<clinit>");
	else
		strbuf_add_bytes(out, name, strcspn(name, "$"));
	return true;
}

bool name_generated_from(const char *head, unsigned index, struct strbuf *out)
{
	strbuf_truncate(out, 0);
	if (add_lambda_source(head, out))
		return index == 0;
	struct span closure = {head, name_closure_length(head)};
	if (closure.len) {
		add_closure_source(closure, out);
		return index == 0;
	}
	while (*head) {
		struct span part = {head, part_length(head)};
		head += part.len + (head[part.len] == '.');
		if (text_starts_with(part.start, "<>"))
			continue; // a closure's class, which the source does not have
		if (part.start[0] != '<') {
			strbuf_add_bytes(out, part.start, (size_t)(head - part.start));
			continue;
		}
		struct span name = source_name_of(part, index);
		add_source_name(name, out);
		return name.len > 0;
	}
	return false;
}

// The length of the direction of a parameter at `text`, with its space; 0 if there is none.
static size_t direction_length(const char *text)
{
	static const char *const directions[] = {"ref readonly ", "ref ", "out ", "in "};
	for (size_t i = 0; i < ARRAY_LEN(directions); i++)
		if (text_starts_with(text, directions[i]))
			return strlen(directions[i]);
	return 0;
}

void name_without_directions(const char *name, struct strbuf *out)
{
	strbuf_truncate(out, 0);
	for (const char *at = name; *at;) {
		size_t len = strcspn(at, "(<,");
		len += at[len] != '\0';
		len += at[len] == ' ';
		strbuf_add_bytes(out, at, len);
		at += len;
		size_t direction = direction_length(at);
		strbuf_add(out, direction ? "ref " : "");
		at += direction;
	}
}

// A dotted name, or one other character; empty at the end.
static struct span next_token(const char **text, const char *end)
{
	while (*text < end && **text == ' ')
		(*text)++;
	size_t direction = *text < end ? direction_length(*text) : 0;
	if (direction) {
		*text += direction;
		return (struct span){"ref", strlen("ref")};
	}
	struct span token = {*text, 0};
	while (*text + token.len < end &&
	       (name_is_word_char(token.start[token.len]) || token.start[token.len] == '.'))
		token.len++;
	token.len += !token.len && *text < end;
	*text += token.len;
	return token;
}

static bool is_dotted_tail(struct span tail, struct span whole, bool any_case)
{
	if (tail.len > whole.len)
		return false;
	const char *start = whole.start + (whole.len - tail.len);
	return (start == whole.start || start[-1] == '.') &&
	       (any_case ? strncasecmp : strncmp)(start, tail.start, tail.len) == 0;
}

// Other tools print Int32 where C# has int, and users paste that.
static struct span keyword_for(struct span type)
{
	static const char *const keywords[][2] = {
		{"System.Boolean", "bool"},    {"System.Byte", "byte"},
		{"System.SByte", "sbyte"},     {"System.Char", "char"},
		{"System.Int16", "short"},     {"System.UInt16", "ushort"},
		{"System.Int32", "int"},       {"System.UInt32", "uint"},
		{"System.Int64", "long"},      {"System.UInt64", "ulong"},
		{"System.Single", "float"},    {"System.Double", "double"},
		{"System.String", "string"},   {"System.Object", "object"},
		{"System.IntPtr", "nint"},     {"System.UIntPtr", "nuint"},
		{"System.Decimal", "decimal"},
	};
	for (size_t i = 0; i < ARRAY_LEN(keywords); i++)
		if (is_dotted_tail(type, (struct span){keywords[i][0], strlen(keywords[i][0])},
				   false))
			return (struct span){keywords[i][1], strlen(keywords[i][1])};
	return type;
}

bool name_parameters_match(const char *wanted, const char *found, bool any_case)
{
	if (*found++ != '(')
		return false;
	const char *wanted_end = wanted + strlen(wanted);
	const char *found_end = found + strlen(found) - 1;
	for (;;) {
		struct span a = next_token(&wanted, wanted_end);
		struct span b = next_token(&found, found_end);
		if (!a.len || !b.len)
			return a.len == b.len;
		// Some runtimes name a parameter's class without its package, which is in lower
		// case.
		bool has_package = islower((uint8_t)*a.start) && isupper((uint8_t)*b.start);
		if (!is_dotted_tail(keyword_for(a), keyword_for(b), any_case) &&
		    !is_dotted_tail(a, b, any_case) &&
		    !(has_package && is_dotted_tail(b, a, any_case)))
			return false;
	}
}

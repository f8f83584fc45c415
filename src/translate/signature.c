#include "translate/signature.h"

#include "arch/scanner.h"
#include "base/alloc.h"

// The end of a word in which brackets may hold anything.
static const char *skip_to(const char *text, const char *stops)
{
	for (int depth = 0; *text && (depth > 0 || !strchr(stops, *text)); text++)
		depth += (strchr("([<", *text) != NULL) - (strchr(")]>", *text) != NULL);
	return text;
}

bool is_signature(const char *line)
{
	const char *open = skip_to(line + (*line == '('), " (");
	size_t len = strcspn(line, "#;");
	while (len && line[len - 1] == ' ')
		len--;
	if (!len || scan_is_digit(*line))
		return false;
	// As a label, it may be a C++ function with its type before it, or Rust's with no list.
	if (line[len - 1] == ':')
		return memchr(line, '(', len) || memmem(line, len, "::", 2);
	return *open == '(' && line[len - 1] == ')' && line + strcspn(line, ".:") < open;
}

enum type_class { TYPE_UNKNOWN, TYPE_INTEGER, TYPE_FLOAT };

// Any other name may be a struct's, which takes several registers or none.
static enum type_class classify(const char *type, const char *end)
{
	static const char *const integers[] = {
		"bool",	  "char", "byte",	   "ubyte",	    "sbyte", "short",
		"ushort", "int",  "uint",	   "long",	    "ulong", "nint",
		"nuint",  "ptr",  "System.String", "System.Object", "byref", "ref"};
	size_t len = (size_t)(end - type);
	for (size_t i = 0; i < ARRAY_LEN(integers); i++)
		if (strlen(integers[i]) == len && memcmp(type, integers[i], len) == 0)
			return TYPE_INTEGER;
	if (len > 2 && end[-1] == ']' && (end[-2] == '[' || end[-2] == ','))
		return TYPE_INTEGER;
	return (len == 5 && memcmp(type, "float", len) == 0) ||
			       (len == 6 && memcmp(type, "double", len) == 0)
		       ? TYPE_FLOAT
		       : TYPE_UNKNOWN;
}

// Type:Method(PARAMETERS)[:RESULT][:this] (TIER)
struct jit_signature {
	const char *parameters;
	bool has_this;
	bool may_hide_arguments;
};

static bool parse_jit_signature(const char *heading, struct jit_signature *ret)
{
	const char *colon = skip_to(heading, ":");
	const char *open = *colon && colon[1] != ':' ? skip_to(colon, "(") : "";
	const char *at = *open ? skip_to(open + 1, ")") : "";
	if (!*at++)
		return false;
	// Old versions print no tier, and do not show whether a method is generic.
	*ret = (struct jit_signature){open + 1, .may_hide_arguments = !strstr(at, " (") ||
								      strstr(heading, "__Canon")};
	while (*at == ':' && at[1]) {
		const char *type = at + 1;
		at = skip_to(type, ": ");
		if (at - type == 4 && memcmp(type, "this", 4) == 0)
			ret->has_this = true;
		else
			ret->may_hide_arguments |= classify(type, at) == TYPE_UNKNOWN;
	}
	return true;
}

void signature_name_registers(const char *heading, const struct calling_convention *convention,
			      struct argument_registers *ret)
{
	struct jit_signature signature;
	unsigned count = convention->register_count;
	if (!count || !parse_jit_signature(heading, &signature))
		return;
	if (signature.has_this)
		argument_registers_add(ret, ARGUMENT_THIS);
	if (signature.may_hide_arguments)
		return;
	const char *at = signature.parameters;
	for (unsigned number = 1; *at && *at != ')'; number++) {
		const char *end = skip_to(at, ",)");
		enum type_class class = classify(at, end);
		if (class == TYPE_UNKNOWN && !convention->is_positional)
			return;
		if (class == TYPE_FLOAT && convention->is_positional)
			argument_registers_add(ret, ARGUMENT_UNUSED);
		else if (class != TYPE_FLOAT && !argument_registers_assign(ret, number, 1, count))
			return;
		at = end + (*end == ',');
	}
	argument_registers_add(ret, ARGUMENT_END);
}

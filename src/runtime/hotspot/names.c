#include "runtime/hotspot/names.h"

#include "base/text.h"

// The JVM adds "+0x..." to the name of a hidden class, and Java shows that as "/0x...".
void java_add_class_name(const char *internal, size_t len, struct strbuf *out)
{
	for (const char *at = internal; at < internal + len; at++)
		strbuf_add_bytes(out, *at == '/' ? "." : text_starts_with(at, "+0x") ? "/" : at, 1);
}

static void add_simple_name(const char *internal, size_t len, struct strbuf *out)
{
	const char *slash = memrchr(internal, '/', len), *start = slash ? slash + 1 : internal;
	for (const char *at = start; at < internal + len; at++) {
		bool is_nested = *at == '$' && at > start && at[1] >= 'A' && at[1] <= 'Z';
		strbuf_add_bytes(out, is_nested ? "." : at, 1);
	}
}

const char *java_add_type(const char *descriptor, bool with_package, struct strbuf *out)
{
	static const char letters[] = "ZBCSIJFDV";
	static const char *const words[] = {"boolean", "byte",	"char",	  "short", "int",
					    "long",    "float", "double", "void"};
	size_t rank = strspn(descriptor, "[");
	const char *at = descriptor + rank, *letter = *at ? strchr(letters, *at) : NULL;
	if (*at == 'L') {
		size_t len = strcspn(++at, ";");
		(with_package ? java_add_class_name : add_simple_name)(at, len, out);
		at += len;
	} else {
		strbuf_add(out, letter ? words[letter - letters] : "?");
	}
	while (rank--)
		strbuf_add(out, "[]");
	return at + (*at != '\0');
}

void java_add_class_type(const char *name, struct strbuf *out)
{
	if (*name == '[')
		java_add_type(name, true, out);
	else
		strbuf_add(out, name);
}

static void add_parameters(const char *descriptor, struct strbuf *out)
{
	const char *first = descriptor + (*descriptor == '(');
	for (const char *at = first; *at && *at != ')'; at = java_add_type(at, false, out))
		strbuf_add(out, at == first ? "" : ", ");
}

void java_add_method_name(const char *class, const char *name, const char *descriptor,
			  struct strbuf *out)
{
	if (class) {
		java_add_class_type(class, out);
		strbuf_add_char(out, '.');
	}
	strbuf_add(out, name);
	strbuf_add_char(out, '(');
	add_parameters(descriptor, out);
	strbuf_add_char(out, ')');
}

void java_method_name(const struct java_method *method, struct method_name *out)
{
	strbuf_add(&out->type, method->class->name);
	strbuf_add(&out->method, method->name);
	add_parameters(method->descriptor, &out->parameters);
	out->has_parameters = true;
	strbuf_add(&out->module, method->class->module ? method->class->module : "");
}

void java_add_string(struct bytes units, struct strbuf *out)
{
	size_t count = units.len / sizeof(uint16_t);
	utf8_add_utf16_literal(out, units.data, MIN(count, STRING_SHOWN_MAX));
	strbuf_add(out, count > STRING_SHOWN_MAX ? "..." : "");
}

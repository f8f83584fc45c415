// Writes the entries of a constant pool.
#include "base/text.h"
#include "runtime/hotspot/bytecode.h"
#include "runtime/hotspot/names.h"

static const char *text_or_mark(struct jvm *jvm, uint64_t pool, uint32_t index)
{
	const char *text = pool_text(jvm, pool, index);
	return text ? text : "?";
}

// The JVM puts the index of the name in the upper half of a class's entry.
static void add_class(struct jvm *jvm, uint64_t pool, uint32_t index, struct strbuf *out)
{
	const char *name = text_or_mark(jvm, pool, pool_entry_at(jvm, pool, index).second);
	if (*name == '[')
		java_add_type(name, true, out);
	else
		java_add_class_name(name, strlen(name), out);
}

static void add_name_and_type(struct jvm *jvm, uint64_t pool, uint32_t index, struct strbuf *out)
{
	struct pool_entry entry = pool_entry_at(jvm, pool, index);
	const char *name = text_or_mark(jvm, pool, entry.first);
	const char *descriptor = text_or_mark(jvm, pool, entry.second);
	if (*descriptor == '(')
		java_add_method_name(NULL, name, descriptor, out);
	else
		strbuf_add(out, name);
}

static void add_member(struct jvm *jvm, uint64_t pool, struct pool_entry entry, struct strbuf *out)
{
	add_class(jvm, pool, entry.first, out);
	strbuf_add_char(out, '.');
	add_name_and_type(jvm, pool, entry.second, out);
}

// The lowest bit marks one that was patched in, up to Java 11.
static void add_string(struct jvm *jvm, uint64_t symbol, struct strbuf *out)
{
	struct strbuf units = {0};
	if (symbol_read_units(jvm, symbol & ~UINT64_C(1), &units))
		java_add_string((struct bytes){(const uint8_t *)strbuf_text(&units), units.len},
				out);
	else
		strbuf_add(out, "?");
	strbuf_deinit(&units);
}

void pool_add_entry(struct jvm *jvm, uint64_t pool, uint32_t index, struct strbuf *out)
{
	struct pool_entry entry = pool_entry_at(jvm, pool, index);
	switch (entry.tag) {
	case TAG_INTEGER:
	case TAG_LONG:
		strbuf_add_decimal(out, entry.tag == TAG_LONG ? (int64_t)entry.value
							      : (int32_t)entry.value);
		break;
	case TAG_FLOAT:
		text_add_float(out, (uint32_t)entry.value, true);
		break;
	case TAG_DOUBLE:
		text_add_float(out, entry.value, false);
		break;
	case TAG_CLASS:
	case TAG_UNRESOLVED_CLASS:
	case TAG_FAILED_CLASS:
		add_class(jvm, pool, index, out);
		break;
	case TAG_STRING:
		add_string(jvm, entry.value, out);
		break;
	case TAG_FIELD:
	case TAG_METHOD:
	case TAG_INTERFACE_METHOD:
		add_member(jvm, pool, entry, out);
		break;
	case TAG_METHOD_HANDLE:
		strbuf_add(out, "handle of ");
		add_member(jvm, pool, pool_entry_at(jvm, pool, entry.second), out);
		break;
	case TAG_METHOD_TYPE:
		java_add_method_name(NULL, "method type ", text_or_mark(jvm, pool, entry.first),
				     out);
		break;
	case TAG_DYNAMIC:
	case TAG_INVOKE_DYNAMIC:
		add_name_and_type(jvm, pool, entry.second, out);
		break;
	default:
		strbuf_add(out, "?");
	}
}

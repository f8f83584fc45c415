#include "runtime/method.h"

#include "base/text.h"

const char *code_kind_name(enum code_kind kind)
{
	static const char *const names[KIND_COUNT] = {
		[KIND_UNKNOWN] = "unknown",
		[KIND_JIT] = "jit",
		[KIND_PRECOMPILED] = "precompiled",
		[KIND_WRAPPER] = "wrapper",
		[KIND_STUB] = "stub",
		[KIND_RUNTIME] = "runtime",
		[KIND_NATIVE] = "native",
		[KIND_INTERPRETED] = "interpreted",
		[KIND_DATA] = "data",
		[KIND_UNMAPPED] = "unmapped",
	};
	return names[kind];
}

static void each_part(struct method_name *name, void (*apply)(struct strbuf *))
{
	apply(&name->qualifier);
	apply(&name->type);
	apply(&name->method);
	apply(&name->type_arguments);
	apply(&name->parameters);
	apply(&name->module);
	name->has_parameters = false;
}

static void clear_part(struct strbuf *part)
{
	strbuf_truncate(part, 0);
}

void method_name_clear(struct method_name *name)
{
	each_part(name, clear_part);
}

void method_name_deinit(struct method_name *name)
{
	each_part(name, strbuf_deinit);
}

static void add_part(struct strbuf *out, const struct strbuf *part, char after)
{
	strbuf_add_bytes(out, part->data, part->len);
	strbuf_add_char(out, after);
}

void method_name_format(const struct method_name *name, struct strbuf *out)
{
	if (name->qualifier.len) {
		strbuf_add_char(out, '(');
		add_part(out, &name->qualifier, ')');
		strbuf_add_char(out, ' ');
	}
	if (name->type.len)
		add_part(out, &name->type, '.');
	strbuf_add(out, strbuf_text(&name->method));
	if (name->type_arguments.len) {
		strbuf_add_char(out, '<');
		add_part(out, &name->type_arguments, '>');
	}
	if (name->has_parameters) {
		strbuf_add_char(out, '(');
		add_part(out, &name->parameters, ')');
	}
}

bool name_part_has_word(const char *part, const struct name_words *words)
{
	vec_each (word, words)
		if (text_contains_any_case(part, *word))
			return true;
	return false;
}

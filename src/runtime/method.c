#include "runtime/method.h"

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

static void add_between(struct strbuf *out, const char *before, const struct strbuf *part,
			const char *after)
{
	strbuf_add(out, before);
	strbuf_add(out, strbuf_text(part));
	strbuf_add(out, after);
}

void method_name_format(const struct method_name *name, struct strbuf *out)
{
	if (name->qualifier.len)
		add_between(out, "(", &name->qualifier, ") ");
	if (name->type.len)
		add_between(out, "", &name->type, ".");
	strbuf_add(out, strbuf_text(&name->method));
	if (name->type_arguments.len)
		add_between(out, "<", &name->type_arguments, ">");
	if (name->has_parameters)
		add_between(out, "(", &name->parameters, ")");
}

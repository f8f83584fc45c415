// Bytecode, from the runtime that compiled it.
#include "base/text.h"
#include "program/cil.h"
#include "program/process/live.h"

static struct error *explain_no_il(const struct runtime *rt)
{
	if (!rt)
		return error_new(ERR_UNAVAILABLE, "it is native code");
	return error_new(ERR_UNAVAILABLE, "it is known from %s, which has no IL", rt->ops->title);
}

struct error *live_read_il(struct program *program, struct program_method *method,
			   struct il_text *out)
{
	(void)program;
	struct runtime *rt = live_runtime_of(method);
	return rt && rt->ops->read_bytecode ? rt->ops->read_bytecode(rt, &method->code, out)
					    : explain_no_il(rt);
}

struct error *live_read_cil(struct program *program, struct program_method *method,
			    struct cil_code *code)
{
	(void)program;
	struct runtime *rt = live_runtime_of(method);
	return rt && rt->ops->il ? rt->ops->il->read(rt, &method->code, code) : explain_no_il(rt);
}

struct error *live_visit_il(struct program *program, const struct il_visitor *visitor)
{
	struct live_program *live = live_of(program);
	if (visitor->module && !visitor->is_quiet && live->lifetimes.remembered.len)
		diagnostics_warn(live->env.diagnostics,
				 "%s freed %zu method%s earlier, whose IL is gone",
				 program->info.title, live->lifetimes.remembered.len,
				 text_plural(live->lifetimes.remembered.len));
	bool any = false;
	vec_each (runtime, &live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		if (!rt->ops->il)
			continue;
		any = true;
		if (visitor->method)
			TRY(rt->ops->il->each_dynamic(rt, visitor->method, visitor->arg));
		if (visitor->draft)
			rt->ops->il->each_draft(rt, visitor->draft, visitor->arg);
		if (visitor->module)
			TRY(rt->ops->il->each_module(rt, visitor->module, visitor->arg));
	}
	if (!any && live->refusal) // another record stands in for a runtime that cannot be read
		return error_copy(live->refusal);
	return any ? NULL
		   : error_new(ERR_UNSUPPORTED, "the JIT of %s does not work from CIL",
			       program->info.title);
}

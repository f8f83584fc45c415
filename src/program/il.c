#include "program/il.h"

#include "base/text.h"
#include "cil/format.h"
#include "program/process/live.h"

// NULL if `text` is empty, which it is afterwards.
static const char *keep(struct il_text *out, struct strbuf *text)
{
	const char *kept = text->len ? arena_strdup(&out->texts, text->data) : NULL;
	strbuf_truncate(text, 0);
	return kept;
}

static struct il_handler_row describe_clause(const struct cil_code *code,
					     const struct cil_clause *clause, struct strbuf *caught)
{
	static const char *const kinds[] = {"catch", "filter", "finally", "?", "fault"};
	if (clause->kind == CLAUSE_CATCH)
		cil_format_token(code, clause->token_or_filter, caught);
	return (struct il_handler_row){
		.kind = clause->kind < ARRAY_LEN(kinds) ? kinds[clause->kind] : "?",
		.try_start = clause->try_offset,
		.try_end = clause->try_offset + clause->try_length,
		.handler_start = clause->handler_offset,
		.handler_end = clause->handler_offset + clause->handler_length,
		.filter_start = clause->kind == CLAUSE_FILTER ? clause->token_or_filter : 0,
	};
}

void il_text_of_code(const struct cil_code *code, struct il_text *out)
{
	out->rows.len = out->locals.len = out->handlers.len = 0;
	arena_reset(&out->texts);
	out->size = (uint32_t)code->body.code.len;
	out->max_stack = code->max_stack_is_unknown ? -1 : (int32_t)code->body.max_stack;
	out->init_locals = code->body.init_locals;
	struct strbuf text = {0};
	for (uint32_t i = 0; code->locals && i < code->locals->len; i++) {
		cil_format_type(code->method, code->locals->items[i], &text);
		const char *type = keep(out, &text);
		vec_push(&out->locals, type ? type : "?");
	}
	vec_each (clause, &code->body.clauses) {
		struct il_handler_row row = describe_clause(code, clause, &text);
		row.caught = keep(out, &text);
		vec_push(&out->handlers, row);
	}
	for (uint32_t offset = 0; offset < out->size;) {
		struct cil_instruction at;
		bool decodes = cil_decode(code, offset, &at) == DECODED;
		if (decodes)
			cil_format_operand(code, &at, &text);
		else
			strbuf_printf(&text, "0x%02x", code->body.code.data[offset]);
		const char *operand = keep(out, &text);
		vec_push(&out->rows,
			 (struct il_row){offset, decodes ? at.opcode->mnemonic : ".emitbyte",
					 operand});
		offset += decodes ? at.size : 1;
	}
	strbuf_deinit(&text);
}

void il_text_deinit(struct il_text *text)
{
	vec_deinit(&text->rows);
	vec_deinit(&text->locals);
	vec_deinit(&text->handlers);
	arena_deinit(&text->texts);
}

void il_handler_format(const struct il_handler_row *handler, struct strbuf *out)
{
	strbuf_printf(out, "try IL_%04x-IL_%04x %s ", handler->try_start, handler->try_end,
		      handler->kind);
	if (handler->caught)
		strbuf_printf(out, "%s ", handler->caught);
	else if (strcmp(handler->kind, "filter") == 0)
		strbuf_printf(out, "IL_%04x handler ", handler->filter_start);
	strbuf_printf(out, "IL_%04x-IL_%04x", handler->handler_start, handler->handler_end);
}

static struct error *lacks_metadata(const struct program *program)
{
	return error_hint(error_new(ERR_UNAVAILABLE,
				    "the types that the IL refers to are not in the snapshot %s",
				    program->info.title),
			  "Use the process, its core or the assembly as the target.");
}

struct error *program_method_cil(struct program *program, struct program_method *method,
				 struct cil_code *code)
{
	if (!live_program_of(program))
		return lacks_metadata(program);
	struct runtime *rt = live_runtime_of(method);
	if (!rt)
		return error_new(ERR_UNAVAILABLE, "it is native code");
	if (!rt->ops->il)
		return error_new(ERR_UNAVAILABLE, "it is known from %s, which has no IL",
				 rt->ops->title);
	return rt->ops->il->read(rt, &method->code, code);
}

struct error *live_read_il(struct program *program, struct program_method *method,
			   struct il_text *out)
{
	struct cil_code code = {0};
	struct error *err = program_method_cil(program, method, &code);
	if (!err)
		il_text_of_code(&code, out);
	cil_code_deinit(&code);
	return err;
}

struct error *program_method_il(struct program *program, struct program_method *method,
				struct il_text *out)
{
	TRY(program->source->read_il(program, method, out));
	vec_each (row, &out->rows)
		row->operand = withheld_text(program, row->operand);
	return NULL;
}

struct error *program_visit_il(struct program *program, struct il_visitor visitor)
{
	TRY(program_require_runtime(program));
	struct live_program *live = live_program_of(program);
	if (!live)
		return lacks_metadata(program);
	if (visitor.module && live->lifetimes.remembered.len)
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
		if (visitor.method)
			TRY(rt->ops->il->each_dynamic(rt, visitor.method, visitor.arg));
		if (visitor.draft)
			rt->ops->il->each_draft(rt, visitor.draft, visitor.arg);
		if (visitor.module)
			TRY(rt->ops->il->each_module(rt, visitor.module, visitor.arg));
	}
	return any ? NULL
		   : error_new(ERR_UNSUPPORTED, "the JIT of %s does not work from IL",
			       program->info.title);
}

#include "runtime/il.h"

#include "cil/format.h"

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
	il_text_clear(out);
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
					 .operand = operand});
		offset += decodes ? at.size : 1;
	}
	strbuf_deinit(&text);
}

struct error *runtime_read_cil_as_text(struct runtime *rt, const struct method *method,
				       struct il_text *out)
{
	struct cil_code code = {0};
	struct error *err = rt->ops->il->read(rt, method, &code);
	if (!err)
		il_text_of_code(&code, out);
	cil_code_deinit(&code);
	return err;
}

// A method's IL, in text and in JSON.
#include "base/text.h"
#include "output/results.h"
#include "output/verdicts.h"
#include "program/program.h"
#include "verify/verify.h"

enum { OPCODE_COLUMN = 11, OPERAND_COLUMN = 24, STACK_COLUMN_MAX = 72 };

// The verifier's stacks have the same indexes as the rows, up to the first byte that does not
// decode.
static const struct instruction_stacks *stacks_of(const struct il_view *view, size_t row)
{
	return view->checked && row < view->checked->stacks.len ? &view->checked->stacks.items[row]
								: NULL;
}

static void print_declarations(struct out *out, const struct il_text *text)
{
	for (size_t i = 0; i < text->locals.len; i++) {
		out_printf(out, STYLE_DIM, "  local %zu", i);
		out_pad_to(out, OPCODE_COLUMN);
		out_line(out, STYLE_PLAIN, "%s", text->locals.items[i]);
	}
	struct strbuf clause = {0};
	vec_each (handler, &text->handlers) {
		strbuf_truncate(&clause, 0);
		il_handler_format(handler, &clause);
		out_line(out, STYLE_COMMENT, "  %s", strbuf_text(&clause));
	}
	strbuf_deinit(&clause);
}

static void print_stack(struct out *out, const struct instruction_stacks *stacks)
{
	if (!stacks || !stacks->after.known) {
		out_text(out, STYLE_DIM, "?");
		return;
	}
	out_text(out, STYLE_DIM, "[");
	for (size_t i = 0; i < stacks->after.len; i++)
		out_printf(out, STYLE_COMMENT, "%s%s", i ? ", " : "", stacks->after.items[i]);
	out_text(out, STYLE_DIM, "]");
}

static size_t stack_column(const struct il_text *text)
{
	size_t column = OPERAND_COLUMN;
	vec_each (row, &text->rows) {
		size_t end = row->operand ? OPERAND_COLUMN + out_width(row->operand) + 2 : 0;
		column = end <= STACK_COLUMN_MAX ? MAX(column, end) : column;
	}
	return column;
}

// `next` is the first finding that is not shown yet.
static void print_findings_before(struct out *out, const struct check_result *checked, size_t *next,
				  uint32_t end)
{
	for (; *next < checked->findings.len && checked->findings.items[*next].offset < end;
	     ++*next) {
		const struct finding *finding = &checked->findings.items[*next];
		const struct rule_info *rule = &verify_rules[finding->rule];
		out_pad_to(out, OPCODE_COLUMN);
		out_line(out, verdict_style(rule->verdict), "^ %s: %s [%s]",
			 verdict_name(rule->verdict), finding->message, rule->name);
	}
}

void il_print(struct out *out, const struct il_view *view)
{
	const struct il_text *text = view->text;
	out_text(out, STYLE_HEADING, view->name ? view->name : "?");
	out_printf(out, STYLE_DIM, "   %s%s%u byte%s of IL", view->module ? view->module : "",
		   view->module ? ", " : "", text->size, text_plural(text->size));
	if (text->max_stack >= 0)
		out_printf(out, STYLE_DIM, ", .maxstack %d", text->max_stack);
	out_line(out, STYLE_DIM, "%s%s",
		 text->locals.len && !text->init_locals ? ", locals not zeroed" : "",
		 view->checked ? "; [the stack after each instruction]" : "");
	print_declarations(out, text);
	size_t column = stack_column(text), next_finding = 0;
	for (size_t i = 0; i < text->rows.len; i++) {
		const struct il_row *row = &text->rows.items[i];
		out_printf(out, STYLE_LABEL, "  IL_%04x  ", row->offset);
		out_text(out, STYLE_MNEMONIC, row->opcode);
		if (row->operand) {
			out_pad_to(out, OPERAND_COLUMN);
			out_text(out, STYLE_PLAIN, row->operand);
		}
		if (view->checked) {
			out_pad_to(out, MAX(column, out->column + 2));
			print_stack(out, stacks_of(view, i));
		}
		out_newline(out);
		if (view->checked)
			print_findings_before(out, view->checked, &next_finding,
					      i + 1 < text->rows.len ? row[1].offset : UINT32_MAX);
	}
}

static void put_stack(struct json *json, const char *key, const struct stack_text *stack)
{
	if (stack && stack->known)
		json_put_strings(json, key, stack->items, stack->len);
	else
		json_put_null(json, key);
}

static void put_handler(struct json *json, const struct il_handler_row *handler)
{
	json_begin_object(json, NULL);
	json_put_string(json, "kind", handler->kind);
	json_put_int(json, "try_start", handler->try_start);
	json_put_int(json, "try_end", handler->try_end);
	json_put_int(json, "handler_start", handler->handler_start);
	json_put_int(json, "handler_end", handler->handler_end);
	json_put_int_if(json, "filter_start", strcmp(handler->kind, "filter") == 0,
			handler->filter_start);
	json_put_string(json, "type", handler->caught);
	json_end(json);
}

void il_put_keys(struct json *json, const struct il_view *view)
{
	const struct il_text *text = view->text;
	json_put_string(json, "name", view->name);
	json_put_string(json, "module", view->module);
	json_put_int(json, "size", text->size);
	json_put_int_if(json, "max_stack", text->max_stack >= 0, text->max_stack);
	json_put_bool(json, "init_locals", text->init_locals);
	json_begin_array(json, "locals");
	vec_each (local, &text->locals)
		json_put_string(json, NULL, *local);
	json_end(json);
	json_begin_array(json, "handlers");
	vec_each (handler, &text->handlers)
		put_handler(json, handler);
	json_end(json);
	json_begin_array(json, "instructions");
	for (size_t i = 0; i < text->rows.len; i++) {
		const struct instruction_stacks *stacks = stacks_of(view, i);
		json_begin_object(json, NULL);
		json_put_int(json, "offset", text->rows.items[i].offset);
		json_put_string(json, "opcode", text->rows.items[i].opcode);
		json_put_string(json, "operand", text->rows.items[i].operand);
		if (view->checked) {
			put_stack(json, "stack", stacks ? &stacks->before : NULL);
			put_stack(json, "stack_after", stacks ? &stacks->after : NULL);
		}
		json_end(json);
	}
	json_end(json);
}

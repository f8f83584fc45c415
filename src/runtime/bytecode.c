#include "runtime/bytecode.h"

#include <string.h>

void il_text_clear(struct il_text *text)
{
	text->rows.len = text->locals.len = text->handlers.len = 0;
	arena_reset(&text->texts);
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
	strbuf_printf(out, "IL_%04x", handler->handler_start);
	if (handler->handler_end != handler->handler_start)
		strbuf_printf(out, "-IL_%04x", handler->handler_end);
}

#include "snapshot/il_columns.h"

#include <ctype.h>

// A name may hold a newline, which is stored as ESCAPE and `n`; ESCAPE itself is doubled. It is no
// backslash, so that string literals stay as they are shown.
enum { ESCAPE = '\x1e' };

static void add_line(struct strbuf *out, const char *text)
{
	for (;;) {
		size_t plain = strcspn(text, (const char[]){'\n', ESCAPE, '\0'});
		strbuf_add_bytes(out, text, plain);
		text += plain;
		if (!*text)
			break;
		strbuf_add_char(out, ESCAPE);
		strbuf_add_char(out, *text++ == '\n' ? 'n' : ESCAPE);
	}
	strbuf_add_char(out, '\n');
}

void il_columns_format(const struct il_text *il, struct strbuf *locals, struct strbuf *instructions)
{
	strbuf_truncate(locals, 0);
	strbuf_truncate(instructions, 0);
	vec_each (local, &il->locals)
		add_line(locals, *local ? *local : "?");
	vec_each (row, &il->rows) {
		strbuf_add_decimal(instructions, row->offset);
		strbuf_add_char(instructions, ' ');
		strbuf_add(instructions, row->opcode);
		strbuf_add(instructions, row->operand ? " " : "");
		add_line(instructions, row->operand ? row->operand : "");
	}
}

// Ends and unescapes the line at `*rest` in place, and moves on to the next.
static char *take_line(char **rest)
{
	char *line = *rest, *from = line, *to = line;
	while (*from && *from != '\n') {
		bool is_escape = from[0] == ESCAPE && (from[1] == 'n' || from[1] == ESCAPE);
		from += is_escape;
		*to++ = (char)(is_escape && *from == 'n' ? '\n' : *from);
		from++;
	}
	*rest = from + (*from == '\n');
	*to = '\0';
	return line;
}

bool il_columns_parse(const char *locals, const char *instructions, struct il_text *out)
{
	for (char *rest = arena_strdup(&out->texts, locals); *rest;)
		vec_push(&out->locals, take_line(&rest));
	for (char *rest = arena_strdup(&out->texts, instructions); *rest;) {
		char *line = take_line(&rest), *opcode;
		unsigned long offset = strtoul(line, &opcode, 10);
		if (!isdigit((uint8_t)*line) || offset > UINT32_MAX || *opcode++ != ' ' ||
		    (out->rows.len && offset <= vec_last(&out->rows)->offset))
			return false;
		char *operand = strchr(opcode, ' ');
		if (operand)
			*operand++ = '\0';
		vec_push(&out->rows, (struct il_row){.offset = (uint32_t)offset,
						     .opcode = opcode,
						     .operand = operand});
	}
	return true;
}

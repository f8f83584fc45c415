#include "output/out.h"

#include "base/text.h"

enum { FLUSH_SIZE = 64 * 1024 };

void out_write(struct out *out, const void *data, size_t len)
{
	if (len >= FLUSH_SIZE) {
		out_flush(out);
		out_send(out, data, len);
		return;
	}
	strbuf_add_bytes(&out->buffer, data, len);
	if (out->buffer.len >= FLUSH_SIZE)
		out_flush(out);
}

void out_raw(struct out *out, const char *text)
{
	out_write(out, text, strlen(text));
}

size_t out_width(const char *text)
{
	struct strbuf scratch = {0};
	size_t width = text_add_escaped(&scratch, text);
	strbuf_deinit(&scratch);
	return width;
}

static void begin_style(struct out *out, enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "\033[0m",	[STYLE_HEADING] = "\033[1m",
		[STYLE_DIM] = "\033[2m",	[STYLE_NAME] = "\033[1;36m",
		[STYLE_LABEL] = "\033[33m",	[STYLE_MNEMONIC] = "\033[94m",
		[STYLE_BRANCH] = "\033[35m",	[STYLE_COMMENT] = "\033[36m",
		[STYLE_SOURCE] = "\033[32m",	[STYLE_GOOD] = "\033[32m",
		[STYLE_WARNING] = "\033[1;33m", [STYLE_ERROR] = "\033[1;31m",
	};
	strbuf_add(&out->buffer, codes[style]);
}

void out_text(struct out *out, enum style style, const char *text)
{
	bool coloured = out->colour && style != STYLE_PLAIN && *text;
	if (coloured)
		begin_style(out, style);
	out->column += text_add_escaped(&out->buffer, text);
	if (coloured)
		begin_style(out, STYLE_PLAIN);
}

void out_own_text(struct out *out, enum style style, const char *text, size_t len)
{
	if (out->colour)
		begin_style(out, style);
	strbuf_add_bytes(&out->buffer, text, len);
	out->column += len;
	if (out->colour)
		begin_style(out, STYLE_PLAIN);
}

static PRINTF_LIKE(3, 0) void out_vprintf(struct out *out, enum style style, const char *format,
					  va_list args)
{
	strbuf_truncate(&out->scratch, 0);
	strbuf_vprintf(&out->scratch, format, args);
	out_text(out, style, out->scratch.data);
}

void out_printf(struct out *out, enum style style, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	out_vprintf(out, style, format, args);
	va_end(args);
}

void out_line(struct out *out, enum style style, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	out_vprintf(out, style, format, args);
	va_end(args);
	out_newline(out);
}

void out_newline(struct out *out)
{
	out_write(out, "\n", 1);
	out->column = 0;
}

void out_link(struct out *out, uint64_t address)
{
	if (!out->captured)
		return;
	strbuf_add(&out->buffer, "\033]");
	strbuf_add_hex(&out->buffer, address, 1);
	strbuf_add_char(&out->buffer, '\a');
}

void out_pad_to(struct out *out, size_t column)
{
	size_t count = column > out->column ? column - out->column : column > 0;
	strbuf_add_repeated(&out->buffer, ' ', count);
	out->column += count;
}

void out_right(struct out *out, size_t column, enum style style, const char *text)
{
	size_t width = strlen(text);
	if (column > out->column + width || (column && out->column))
		out_pad_to(out, MAX(column, width + 1) - width);
	out_text(out, style, text);
}

void out_decimal(struct out *out, size_t end_column, enum style style, int64_t value)
{
	strbuf_truncate(&out->scratch, 0);
	strbuf_add_decimal(&out->scratch, value);
	out_right(out, end_column, style, out->scratch.data);
}

void out_address(struct out *out, enum style style, uint64_t address)
{
	strbuf_truncate(&out->scratch, 0);
	strbuf_add(&out->scratch, "0x");
	strbuf_add_hex(&out->scratch, address, 1);
	out_text(out, style, out->scratch.data);
}

#include "base/strbuf.h"

#include <stdio.h>

#include "base/vec.h"

void strbuf_grow(struct strbuf *buf, size_t extra)
{
	if (extra > SIZE_MAX / 2 - buf->len)
		alloc_fail();
	if (extra >= buf->cap - buf->len)
		buf->data = vec_grow(buf->data, &buf->cap, MAX(buf->len + extra + 1, 64), 1);
	buf->data[buf->len] = '\0';
}

void strbuf_add_hex(struct strbuf *buf, uint64_t value, unsigned min_digits)
{
	size_t count = MAX((size_t)(67 - __builtin_clzll(value | 1)) / 4, MIN(min_digits, 16));
	for (char *digits = strbuf_extend(buf, count); count--; value >>= 4)
		digits[count] = "0123456789abcdef"[value & 15];
}

void strbuf_add_decimal(struct strbuf *buf, int64_t value)
{
	uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
	if (value < 0)
		strbuf_add_char(buf, '-');
	size_t count = 1;
	for (uint64_t limit = 10; rest >= limit; limit *= 10)
		count++;
	for (char *digits = strbuf_extend(buf, count); count--; rest /= 10)
		digits[count] = (char)('0' + rest % 10);
}

void strbuf_add_repeated(struct strbuf *buf, char c, size_t count)
{
	memset(strbuf_extend(buf, count), c, count);
}

void strbuf_vprintf(struct strbuf *buf, const char *format, va_list args)
{
	va_list again;
	va_copy(again, args);
	strbuf_grow(buf, 0);
	int needed = vsnprintf(buf->data + buf->len, buf->cap - buf->len, format, args);
	if (needed < 0)
		alloc_fail();
	if ((size_t)needed >= buf->cap - buf->len) {
		strbuf_grow(buf, (size_t)needed);
		vsnprintf(buf->data + buf->len, buf->cap - buf->len, format, again);
	}
	buf->len += (size_t)needed;
	va_end(again);
}

void strbuf_printf(struct strbuf *buf, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	strbuf_vprintf(buf, format, args);
	va_end(args);
}

void strbuf_truncate(struct strbuf *buf, size_t len)
{
	if (len < buf->len) {
		buf->len = len;
		buf->data[len] = '\0';
	}
}

char *strbuf_take(struct strbuf *buf)
{
	char *text = buf->data ? buf->data : xstrdup("");
	*buf = (struct strbuf){0};
	return text;
}

void strbuf_deinit(struct strbuf *buf)
{
	free(buf->data);
	*buf = (struct strbuf){0};
}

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
	char digits[16];
	size_t count = 0;
	do {
		digits[sizeof(digits) - ++count] = "0123456789abcdef"[value & 15];
		value >>= 4;
	} while (count < sizeof(digits) && (value || count < min_digits));
	strbuf_add_bytes(buf, digits + sizeof(digits) - count, count);
}

void strbuf_add_decimal(struct strbuf *buf, int64_t value)
{
	char digits[20];
	size_t count = 0;
	uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
	do {
		digits[sizeof(digits) - ++count] = (char)('0' + rest % 10);
		rest /= 10;
	} while (rest);
	if (value < 0)
		digits[sizeof(digits) - ++count] = '-';
	strbuf_add_bytes(buf, digits + sizeof(digits) - count, count);
}

void strbuf_add_repeated(struct strbuf *buf, char c, size_t count)
{
	strbuf_grow(buf, count);
	memset(buf->data + buf->len, c, count);
	buf->len += count;
	buf->data[buf->len] = '\0';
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

// A strbuf is a growable buffer for text or bytes, always followed by a NUL. Zero is empty. It owns
// its data until strbuf_take() or strbuf_deinit(), and adding to it may move the data.
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/alloc.h"

struct strbuf {
	char *data; // NULL until something is added; strbuf_text() is never NULL
	size_t len, cap;
};

void strbuf_grow(struct strbuf *buf, size_t extra);

// Adds `len` bytes for the caller to fill, and gives the first.
static inline char *strbuf_extend(struct strbuf *buf, size_t len)
{
	if (__builtin_expect(len >= buf->cap - buf->len, 0))
		strbuf_grow(buf, len);
	char *added = buf->data + buf->len;
	buf->len += len;
	added[len] = '\0';
	return added;
}

static inline void strbuf_add_bytes(struct strbuf *buf, const void *data, size_t len)
{
	char *added = strbuf_extend(buf, len);
	if (len)
		memcpy(added, data, len);
}

static inline void strbuf_add(struct strbuf *buf, const char *text)
{
	strbuf_add_bytes(buf, text, strlen(text));
}

static inline void strbuf_add_char(struct strbuf *buf, char c)
{
	strbuf_add_bytes(buf, &c, 1);
}

static inline const char *strbuf_text(const struct strbuf *buf)
{
	return buf->data ? buf->data : "";
}

// Lower-case digits with no prefix, zero-padded to `min_digits` (at most 16).
void strbuf_add_hex(struct strbuf *buf, uint64_t value, unsigned min_digits);
void strbuf_add_decimal(struct strbuf *buf, int64_t value);
void strbuf_add_repeated(struct strbuf *buf, char c, size_t count);
void strbuf_printf(struct strbuf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void strbuf_vprintf(struct strbuf *buf, const char *format, va_list args) PRINTF_LIKE(2, 0);
void strbuf_truncate(struct strbuf *buf, size_t len);
// Hands the text to the caller, who frees it, and leaves the buffer empty.
char *strbuf_take(struct strbuf *buf);
void strbuf_deinit(struct strbuf *buf);

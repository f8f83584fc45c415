// A reader is the one cursor over untrusted, little-endian bytes, which it does not own. A read
// past the end sets `failed`, and from then on all reads give zero. So decode a whole record, and
// then test `failed` once before using any field.
//
//	struct reader r = reader_of(data, len);
//	uint32_t type = reader_u32(&r);
//	const char *name = reader_string(&r);
//	if (r.failed)
//		return error_new(ERR_TRUNCATED, "the record is cut off");
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// A view; it owns nothing.
struct bytes {
	const uint8_t *data;
	size_t len;
};

struct reader {
	const uint8_t *data;
	size_t len, pos;
	bool failed;
};

static inline struct reader reader_of(const void *data, size_t len)
{
	return (struct reader){.data = data ? data : (const void *)"", .len = len};
}

static inline size_t reader_left(const struct reader *r)
{
	return r->failed ? 0 : r->len - r->pos;
}

static inline const uint8_t *reader_take(struct reader *r, uint64_t count)
{
	if (r->failed || count > r->len - r->pos) { // pos + count could wrap; this cannot
		r->failed = true;
		return NULL;
	}
	r->pos += count;
	return r->data + (r->pos - count);
}

static inline void reader_seek(struct reader *r, uint64_t pos)
{
	if (pos > r->len)
		r->failed = true;
	else if (!r->failed)
		r->pos = pos;
}

// The next `count` bytes as a reader of their own, which has failed if they are not there.
static inline struct reader reader_sub(struct reader *r, uint64_t count)
{
	const uint8_t *start = reader_take(r, count);
	struct reader sub = reader_of(start, start ? count : 0);
	sub.failed = !start;
	return sub;
}

// `size` is at most 8.
static inline uint64_t reader_uint(struct reader *r, size_t size)
{
	uint64_t value = 0;
	const uint8_t *start = reader_take(r, size);
	if (start)
		memcpy(&value, start, size);
	return value;
}

static inline uint8_t reader_u8(struct reader *r)
{
	return (uint8_t)reader_uint(r, 1);
}

static inline uint16_t reader_u16(struct reader *r)
{
	return (uint16_t)reader_uint(r, 2);
}

static inline uint32_t reader_u32(struct reader *r)
{
	return (uint32_t)reader_uint(r, 4);
}

static inline uint64_t reader_u64(struct reader *r)
{
	return reader_uint(r, 8);
}

uint64_t reader_uleb(struct reader *r);
int64_t reader_sleb(struct reader *r);
// A NUL-ended text inside the buffer; "" on failure.
const char *reader_string(struct reader *r);

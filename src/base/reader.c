#include "base/reader.h"

enum { LEB_BITS_MAX = 70 }; // ten bytes hold any 64-bit number

static uint64_t read_leb(struct reader *r, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < LEB_BITS_MAX && !r->failed; shift += 7) {
		uint8_t byte = reader_u8(r);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return r->failed ? 0 : value;
	}
	r->failed = true;
	return 0;
}

uint64_t reader_uleb(struct reader *r)
{
	return read_leb(r, false);
}

int64_t reader_sleb(struct reader *r)
{
	return (int64_t)read_leb(r, true);
}

const char *reader_string(struct reader *r)
{
	const char *start = (const char *)r->data + r->pos;
	return reader_take(r, strnlen(start, reader_left(r)) + 1) ? start : "";
}

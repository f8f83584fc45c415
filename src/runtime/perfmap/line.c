#include "runtime/perfmap/line.h"

#include <ctype.h>

#include "base/text.h"

static int peek(const struct reader *r)
{
	return reader_left(r) ? r->data[r->pos] : 0;
}

static bool skip_blanks(struct reader *r)
{
	size_t start = r->pos;
	while (isblank(peek(r)))
		r->pos++;
	return r->pos > start;
}

static bool read_hex(struct reader *r, uint64_t *ret)
{
	if (reader_left(r) >= 2 && peek(r) == '0' && tolower(r->data[r->pos + 1]) == 'x')
		r->pos += 2;
	size_t start = r->pos;
	for (*ret = 0; isxdigit(peek(r)) && *ret >> 60 == 0; r->pos++)
		*ret = *ret << 4 | (uint64_t)text_hex_digit((char)peek(r));
	return r->pos > start;
}

bool perfmap_read_line(struct bytes text, struct perfmap_line *ret)
{
	struct reader r = reader_of(text.data, text.len);
	if (r.len && r.data[r.len - 1] == '\r')
		r.len--;
	skip_blanks(&r);
	if (!read_hex(&r, &ret->address) || !skip_blanks(&r) || !read_hex(&r, &ret->size) ||
	    !skip_blanks(&r))
		return false;
	ret->name = (struct bytes){r.data + r.pos, reader_left(&r)};
	ret->is_too_short = ret->name.len < PERFMAP_NAME_MIN;
	while (ret->name.len && ret->name.len <= PERFMAP_NAME_MIN &&
	       ret->name.data[ret->name.len - 1] == ' ')
		ret->name.len--;
	return peek(&r) && ret->size <= UINT32_MAX && ret->address + ret->size >= ret->address;
}

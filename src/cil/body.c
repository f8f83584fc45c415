#include "cil/body.h"

enum {
	HEADER_FORMAT_MASK = 3,
	HEADER_TINY = 2,
	HEADER_FAT = 3,
	HEADER_MORE_SECTIONS = 0x08,
	HEADER_INIT_LOCALS = 0x10,
	FAT_HEADER_SIZE = 12,
	TINY_MAX_STACK = 8,
	SECTION_CLAUSES = 0x01,
	SECTION_FAT = 0x40,
	SECTION_MORE = 0x80,
	SECTION_HEADER_SIZE = 4,
	SMALL_CLAUSE_SIZE = 12,
	FAT_CLAUSE_SIZE = 24,
	CLAUSE_KIND_MASK = 7,
};

static struct cil_clause read_clause(struct reader *r, bool fat)
{
	struct cil_clause clause;
	clause.kind = (uint32_t)reader_uint(r, fat ? 4 : 2) & CLAUSE_KIND_MASK;
	clause.try_offset = (uint32_t)reader_uint(r, fat ? 4 : 2);
	clause.try_length = (uint32_t)reader_uint(r, fat ? 4 : 1);
	clause.handler_offset = (uint32_t)reader_uint(r, fat ? 4 : 2);
	clause.handler_length = (uint32_t)reader_uint(r, fat ? 4 : 1);
	clause.token_or_filter = reader_u32(r);
	return clause;
}

struct error *cil_body_read_sections(struct reader *r, struct cil_body *body)
{
	uint8_t kind;
	do {
		kind = reader_u8(r);
		bool fat = kind & SECTION_FAT;
		size_t size = reader_uint(r, 3) & (fat ? 0xffffff : 0xff);
		size_t clause_size = fat ? FAT_CLAUSE_SIZE : SMALL_CLAUSE_SIZE;
		// Some writers leave the header out of the size; the runtimes only divide.
		size_t count = kind & SECTION_CLAUSES ? size / clause_size : 0;
		size = MAX(size, count * clause_size + SECTION_HEADER_SIZE) - SECTION_HEADER_SIZE;
		struct reader section = reader_sub(r, size);
		if (r->failed)
			return error_new(ERR_MALFORMED,
					 "its table of exception clauses is cut off");
		while (count-- > 0)
			vec_push(&body->clauses, read_clause(&section, fat));
		if (kind & SECTION_MORE)
			reader_take(r, -size & 3);
	} while (kind & SECTION_MORE);
	return NULL;
}

struct error *cil_body_read(struct bytes bytes, struct cil_body *body)
{
	struct reader r = reader_of(bytes.data, bytes.len);
	unsigned flags = reader_u8(&r);
	size_t code_size = flags >> 2;
	body->clauses.len = 0;
	body->code = (struct bytes){0};
	body->max_stack = TINY_MAX_STACK;
	body->locals_token = 0;
	if (r.failed)
		return error_new(ERR_MALFORMED, "its body lies outside the file");
	if ((flags & HEADER_FORMAT_MASK) == HEADER_TINY) {
		flags = 0;
	} else {
		size_t header_size = (size_t)(reader_u8(&r) >> 4) * 4;
		if ((flags & HEADER_FORMAT_MASK) != HEADER_FAT || header_size < FAT_HEADER_SIZE)
			return error_new(ERR_MALFORMED, "its header is neither tiny nor fat");
		body->max_stack = reader_u16(&r);
		code_size = reader_u32(&r);
		body->locals_token = reader_u32(&r);
		reader_seek(&r, header_size);
	}
	body->init_locals = flags & HEADER_INIT_LOCALS;
	const uint8_t *code = reader_take(&r, code_size);
	if (!code)
		return error_new(ERR_MALFORMED, "its %zu bytes of IL overrun their section",
				 code_size);
	body->code = (struct bytes){code, code_size};
	if (!(flags & HEADER_MORE_SECTIONS))
		return NULL;
	reader_take(&r, -r.pos & 3);
	return cil_body_read_sections(&r, body);
}

void cil_body_deinit(struct cil_body *body)
{
	vec_deinit(&body->clauses);
}

// Metadata is the database in which a module declares its types and members (ECMA-335 II.24). It
// has tables of fixed-size rows (schema.h), and heaps of strings, blobs and GUIDs that the rows
// point into. A token names a row: 0x06000002 is row 2 of table 6, the methods. A portable PDB has
// the same format.
//
//	TRY(metadata_open(root, &md));
//	const char *name = metadata_string(&md, COL_METHOD_NAME, TOKEN_ROW(token));
//
// Opening reads only the headers. Every look-up is checked: a bad row or offset gives zero, "" or
// empty bytes. Strings and blobs point into the bytes that were opened, which the caller keeps.
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "cil/schema.h"

#define TOKEN(table, row) ((uint32_t)(table) << 24 | (row))
#define TOKEN_TABLE(token) ((enum table)((token) >> 24))
#define TOKEN_ROW(token) ((token)&0xffffffU)

enum { GUID_SIZE = 16, PDB_ID_SIZE = 20 };

struct metadata_table {
	const uint8_t *data; // rows * row_size bytes
	uint32_t rows, row_size;
};

// A view of bytes that outlive it; there is nothing to release.
struct metadata {
	struct metadata_table tables[TABLE_COUNT];
	struct {
		uint8_t table, offset, width;
	} columns[COLUMN_COUNT];
	uint64_t sorted; // a bit for each table that is sorted by its key
	struct bytes strings, blobs, guids, user_strings;
	const uint8_t *pdb_id; // NULL except in a portable PDB
};

// `root` starts with "BSJB".
struct error *metadata_open(struct bytes root, struct metadata *ret);

enum index_widths { WIDE_STRINGS = 1, WIDE_GUIDS = 2, WIDE_BLOBS = 4, WIDE_ROWS = 0x100 };

// For tables that a runtime keeps apart: set each table's `rows` and the heaps, call this to get
// the columns and each `row_size`, then set each `data`.
void metadata_lay_out(struct metadata *md, unsigned index_widths);

static inline uint32_t metadata_rows(const struct metadata *md, enum table table)
{
	return md->tables[table].rows;
}

static inline bool metadata_has(const struct metadata *md, uint32_t token)
{
	return TOKEN_TABLE(token) < TABLE_COUNT &&
	       TOKEN_ROW(token) - 1 < metadata_rows(md, TOKEN_TABLE(token));
}

// Rows count from 1.
static inline uint32_t metadata_cell(const struct metadata *md, enum column column, uint32_t row)
{
	const struct metadata_table *table = &md->tables[md->columns[column].table];
	if (row - 1 >= table->rows)
		return 0;
	const uint8_t *at =
		table->data + (size_t)(row - 1) * table->row_size + md->columns[column].offset;
	uint32_t low = at[0] | (uint32_t)at[1] << 8;
	return md->columns[column].width == 2 ? low
					      : low | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

// The token that a simple or coded index stands for; 0 for none.
uint32_t metadata_token(const struct metadata *md, enum column column, uint32_t row);
const char *metadata_string(const struct metadata *md, enum column column, uint32_t row);
struct bytes metadata_blob(const struct metadata *md, enum column column, uint32_t row);
// GUID_SIZE bytes, or NULL.
const uint8_t *metadata_guid(const struct metadata *md, enum column column, uint32_t row);
struct bytes metadata_blob_at(const struct metadata *md, uint32_t offset);
// The UTF-16 units of an ldstr token.
bool metadata_user_string(const struct metadata *md, uint32_t token, struct bytes *ret);

// The first row past `after` (0 to begin) whose key `column` refers to `token`; 0 if there is none.
uint32_t metadata_find(const struct metadata *md, enum column column, uint32_t token,
		       uint32_t after);

// The run that a list column (a type's fields or methods, a method's parameters) gives to a row.
struct row_list {
	enum column column;
	uint32_t next, end;
};

struct row_list metadata_list(const struct metadata *md, enum column column, uint32_t row);
// 0 at the end.
uint32_t metadata_list_next(const struct metadata *md, struct row_list *list);
// The row whose list holds `member`: with COL_TYPE_DEF_METHODS, a method's type. 0 if none does.
uint32_t metadata_list_owner(const struct metadata *md, enum column column, uint32_t member);
// The TypeDef row that a TypeDef row is nested in, or 0.
uint32_t metadata_enclosing_type(const struct metadata *md, uint32_t row);
// The bare name of a field or method that a token of any table stands for; "" for other tokens.
const char *metadata_member_name(const struct metadata *md, uint32_t token);
// The next custom attribute of `parent` whose class has this name (in any namespace), or 0.
uint32_t metadata_find_attribute(const struct metadata *md, uint32_t parent, const char *name,
				 uint32_t after);

// II.23.2: numbers in one, two or four bytes.
static inline uint32_t reader_compressed(struct reader *r)
{
	uint32_t value = reader_u8(r);
	if (value < 0x80)
		return value;
	if (value >= 0xe0)
		r->failed = true;
	unsigned more = value < 0xc0 ? 1 : 3;
	for (value &= 0x3f; more > 0; more--)
		value = value << 8 | reader_u8(r);
	return r->failed ? 0 : value;
}

int32_t reader_compressed_signed(struct reader *r);

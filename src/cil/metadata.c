#include "cil/metadata.h"

#include "base/sorted.h"

enum {
	METADATA_SIGNATURE = 0x424a5342,
	HEAPS_HAVE_EXTRA_DATA = 0x40,
	ROWS_MAX = 0xffffff, // what a token can name
	UNUSED_TAG = 0x3f,   // a table that never has rows
	CODED_FIRST = CODED_TYPE,
};

static const struct {
	uint8_t table, kind;
} schema[COLUMN_COUNT] = {
#define AS_ROW(table, name, kind) {TABLE_##table, kind},
	METADATA_COLUMNS(AS_ROW)
#undef AS_ROW
};

struct coding {
	uint8_t tag_bits, count, tables[27];
};

#define ATTRIBUTE_PARENTS                                                                          \
	TABLE_METHOD, TABLE_FIELD, TABLE_TYPE_REF, TABLE_TYPE_DEF, TABLE_PARAM,                    \
		TABLE_INTERFACE_IMPL, TABLE_MEMBER_REF, TABLE_MODULE, TABLE_SECURITY,              \
		TABLE_PROPERTY, TABLE_EVENT, TABLE_SIGNATURE, TABLE_MODULE_REF, TABLE_TYPE_SPEC,   \
		TABLE_ASSEMBLY, TABLE_ASSEMBLY_REF, TABLE_FILE, TABLE_EXPORTED_TYPE,               \
		TABLE_RESOURCE, TABLE_GENERIC_PARAM, TABLE_CONSTRAINT, TABLE_METHOD_SPEC
#define CODING(kind, bits, ...)                                                                    \
	[(kind)-CODED_FIRST] = {bits, sizeof((uint8_t[]){__VA_ARGS__}), {__VA_ARGS__}}

// II.24.2.6
static const struct coding codings[] = {
	CODING(CODED_TYPE, 2, TABLE_TYPE_DEF, TABLE_TYPE_REF, TABLE_TYPE_SPEC),
	CODING(CODED_HAS_CONSTANT, 2, TABLE_FIELD, TABLE_PARAM, TABLE_PROPERTY),
	CODING(CODED_HAS_ATTRIBUTE, 5, ATTRIBUTE_PARENTS),
	CODING(CODED_HAS_MARSHAL, 1, TABLE_FIELD, TABLE_PARAM),
	CODING(CODED_HAS_SECURITY, 2, TABLE_TYPE_DEF, TABLE_METHOD, TABLE_ASSEMBLY),
	CODING(CODED_MEMBER_PARENT, 3, TABLE_TYPE_DEF, TABLE_TYPE_REF, TABLE_MODULE_REF,
	       TABLE_METHOD, TABLE_TYPE_SPEC),
	CODING(CODED_HAS_SEMANTICS, 1, TABLE_EVENT, TABLE_PROPERTY),
	CODING(CODED_METHOD, 1, TABLE_METHOD, TABLE_MEMBER_REF),
	CODING(CODED_FORWARDED, 1, TABLE_FIELD, TABLE_METHOD),
	CODING(CODED_IMPLEMENTATION, 2, TABLE_FILE, TABLE_ASSEMBLY_REF, TABLE_EXPORTED_TYPE),
	CODING(CODED_CONSTRUCTOR, 3, UNUSED_TAG, UNUSED_TAG, TABLE_METHOD, TABLE_MEMBER_REF),
	CODING(CODED_RESOLUTION_SCOPE, 2, TABLE_MODULE, TABLE_MODULE_REF, TABLE_ASSEMBLY_REF,
	       TABLE_TYPE_REF),
	CODING(CODED_GENERIC_OWNER, 1, TABLE_TYPE_DEF, TABLE_METHOD),
	CODING(CODED_HAS_DEBUG, 5, ATTRIBUTE_PARENTS, TABLE_DOCUMENT, TABLE_LOCAL_SCOPE,
	       TABLE_LOCAL_VARIABLE, TABLE_LOCAL_CONSTANT, TABLE_IMPORT_SCOPE),
};

static bool column_is_wide(const struct metadata *md, unsigned kind, unsigned index_widths)
{
	switch (kind) {
	case CELL_U16:
		return false;
	case CELL_U32:
		return true;
	case CELL_STRING:
		return index_widths & WIDE_STRINGS;
	case CELL_GUID:
		return index_widths & WIDE_GUIDS;
	case CELL_BLOB:
		return index_widths & WIDE_BLOBS;
	}
	if (index_widths & WIDE_ROWS)
		return true;
	if (kind < TABLE_COUNT)
		return md->tables[kind].rows > UINT16_MAX;
	const struct coding *coding = &codings[kind - CODED_FIRST];
	for (size_t i = 0; i < coding->count; i++)
		if (md->tables[coding->tables[i]].rows >> (16 - coding->tag_bits))
			return true;
	return false;
}

void metadata_lay_out(struct metadata *md, unsigned index_widths)
{
	for (size_t i = 0; i < TABLE_COUNT; i++)
		md->tables[i].row_size = 0;
	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		struct metadata_table *table = &md->tables[schema[i].table];
		md->columns[i].table = schema[i].table;
		md->columns[i].offset = (uint8_t)table->row_size;
		md->columns[i].width = column_is_wide(md, schema[i].kind, index_widths) ? 4 : 2;
		table->row_size += md->columns[i].width;
	}
}

static void read_row_counts(struct metadata *md, struct reader *r, uint64_t present)
{
	for (unsigned i = 0; i < TABLE_COUNT; i++)
		if (present >> i & 1)
			md->tables[i].rows = reader_u32(r);
}

static struct error *read_tables(struct metadata *md, struct reader r, unsigned index_widths)
{
	reader_take(&r, 6); // reserved, and the version
	uint8_t heaps = reader_u8(&r);
	reader_u8(&r);
	uint64_t present = reader_u64(&r);
	md->sorted = reader_u64(&r);
	read_row_counts(md, &r, present);
	if (heaps & HEAPS_HAVE_EXTRA_DATA)
		reader_u32(&r);
	metadata_lay_out(md, index_widths | heaps);
	for (unsigned i = 0; i < TABLE_COUNT; i++) {
		struct metadata_table *table = &md->tables[i];
		if (!(present >> i & 1))
			table->rows = 0; // a PDB counts its module's rows, for the widths only
		if (table->rows && !table->row_size)
			return error_new(ERR_UNSUPPORTED, "its metadata has the unknown table 0x%x",
					 i);
		table->data = reader_take(&r, (uint64_t)table->rows * table->row_size);
		if (r.failed || table->rows > ROWS_MAX)
			return error_new(ERR_MALFORMED, "its metadata tables overrun their stream");
	}
	return NULL;
}

// Mono's ilasm and Reflection.Emit sort their tables, and do not say so.
static void notice_sorted_tables(struct metadata *md)
{
	static const enum column keys[] = {COL_INTERFACE_IMPL_CLASS, COL_ATTRIBUTE_PARENT,
					   COL_NESTED_CLASS_INNER, COL_GENERIC_PARAM_OWNER,
					   COL_CONSTRAINT_PARAM};
	for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
		enum table table = schema[keys[i]].table;
		if (md->sorted >> table & 1)
			continue;
		uint32_t row = 1, rows = metadata_rows(md, table);
		while (row < rows &&
		       metadata_cell(md, keys[i], row) <= metadata_cell(md, keys[i], row + 1))
			row++;
		md->sorted |= (uint64_t)(row >= rows) << table;
	}
}

static void read_pdb_stream(struct metadata *md, struct reader r)
{
	md->pdb_id = reader_take(&r, PDB_ID_SIZE);
	reader_u32(&r); // the entry point
	read_row_counts(md, &r, reader_u64(&r));
}

struct error *metadata_open(struct bytes root, struct metadata *ret)
{
	struct reader r = reader_of(root.data, root.len);
	if (reader_u32(&r) != METADATA_SIGNATURE)
		return error_new(ERR_MALFORMED, "its metadata does not start with BSJB");
	reader_take(&r, 8); // the version, and a reserved word
	reader_take(&r, reader_u32(&r));
	reader_u16(&r); // the flags
	struct metadata md = {0};
	struct bytes tables = {0};
	unsigned index_widths = 0;
	for (unsigned left = reader_u16(&r); left > 0; left--) {
		uint64_t offset = reader_u32(&r);
		uint64_t size = reader_u32(&r);
		const char *name = reader_string(&r);
		reader_take(&r, 3 - strlen(name) % 4);
		if (r.failed || offset + size > root.len)
			return error_new(ERR_MALFORMED, "a stream lies outside its metadata");
		struct bytes stream = {root.data + offset, size};
		if (strcmp(name, "#~") == 0 || strcmp(name, "#-") == 0)
			tables = stream;
		else if (strcmp(name, "#Strings") == 0)
			md.strings = stream;
		else if (strcmp(name, "#Blob") == 0)
			md.blobs = stream;
		else if (strcmp(name, "#GUID") == 0)
			md.guids = stream;
		else if (strcmp(name, "#US") == 0)
			md.user_strings = stream;
		else if (strcmp(name, "#JTD") == 0)
			index_widths = WIDE_STRINGS | WIDE_GUIDS | WIDE_BLOBS | WIDE_ROWS;
		else if (strcmp(name, "#Pdb") == 0)
			read_pdb_stream(&md, reader_of(stream.data, stream.len));
	}
	if (!tables.len)
		return error_new(ERR_MALFORMED, "its metadata has no tables");
	TRY(read_tables(&md, reader_of(tables.data, tables.len), index_widths));
	notice_sorted_tables(&md);
	*ret = md;
	return NULL;
}

uint32_t metadata_token(const struct metadata *md, enum column column, uint32_t row)
{
	uint32_t value = metadata_cell(md, column, row);
	unsigned table = schema[column].kind;
	if (table >= CODED_FIRST) {
		const struct coding *coding = &codings[table - CODED_FIRST];
		uint32_t tag = value & ((1U << coding->tag_bits) - 1);
		table = tag < coding->count ? coding->tables[tag] : UNUSED_TAG;
		value >>= coding->tag_bits;
	}
	return value == 0 || value > ROWS_MAX ? 0 : TOKEN(table, value);
}

const char *metadata_string(const struct metadata *md, enum column column, uint32_t row)
{
	uint32_t offset = metadata_cell(md, column, row);
	if (offset >= md->strings.len)
		return "";
	const uint8_t *text = md->strings.data + offset;
	bool ends =
		!md->strings.data[md->strings.len - 1] || memchr(text, 0, md->strings.len - offset);
	return ends ? (const char *)text : "";
}

static struct bytes heap_item(struct bytes heap, uint32_t offset)
{
	struct reader r = reader_of(heap.data, heap.len);
	reader_seek(&r, offset);
	uint32_t len = reader_compressed(&r);
	const uint8_t *data = reader_take(&r, len);
	return (struct bytes){data, data ? len : 0};
}

struct bytes metadata_blob_at(const struct metadata *md, uint32_t offset)
{
	return heap_item(md->blobs, offset);
}

struct bytes metadata_blob(const struct metadata *md, enum column column, uint32_t row)
{
	return metadata_blob_at(md, metadata_cell(md, column, row));
}

const uint8_t *metadata_guid(const struct metadata *md, enum column column, uint32_t row)
{
	size_t index = metadata_cell(md, column, row);
	if (index == 0 || index > md->guids.len / GUID_SIZE)
		return NULL;
	return md->guids.data + (index - 1) * GUID_SIZE;
}

bool metadata_user_string(const struct metadata *md, uint32_t token, struct bytes *ret)
{
	struct bytes item = heap_item(md->user_strings, TOKEN_ROW(token));
	if (TOKEN_TABLE(token) != TABLE_USER_STRING || !item.data)
		return false;
	*ret = (struct bytes){item.data, item.len & ~(size_t)1}; // a flag byte follows the units
	return true;
}

// The inverse of metadata_token().
static uint32_t encode_token(enum column column, uint32_t token)
{
	if (schema[column].kind < CODED_FIRST)
		return TOKEN_ROW(token);
	const struct coding *coding = &codings[schema[column].kind - CODED_FIRST];
	const uint8_t *tag = memchr(coding->tables, (int)TOKEN_TABLE(token), coding->count);
	return tag ? TOKEN_ROW(token) << coding->tag_bits | (uint32_t)(tag - coding->tables)
		   : UINT32_MAX;
}

// In a column that ascends: the first row whose cell is at least `value`.
static uint32_t lower_bound(const struct metadata *md, enum column column, uint32_t value)
{
	uint32_t rows = metadata_rows(md, schema[column].table);
	return 1 + (uint32_t)BISECT(i, rows, metadata_cell(md, column, (uint32_t)i + 1) < value);
}

uint32_t metadata_find(const struct metadata *md, enum column column, uint32_t token,
		       uint32_t after)
{
	uint32_t key = encode_token(column, token);
	if (key == 0)
		return 0;
	if (md->sorted >> schema[column].table & 1) {
		uint32_t row = after ? after + 1 : lower_bound(md, column, key);
		return metadata_cell(md, column, row) == key ? row : 0;
	}
	for (uint32_t row = after + 1; row <= metadata_rows(md, schema[column].table); row++)
		if (metadata_cell(md, column, row) == key)
			return row;
	return 0;
}

// Metadata that is still being edited reaches a list's members through a table of pointers.
static bool list_pointers(const struct metadata *md, enum column list, enum column *ret)
{
	*ret = list == COL_TYPE_DEF_FIELDS    ? COL_FIELD_PTR_ROW
	       : list == COL_TYPE_DEF_METHODS ? COL_METHOD_PTR_ROW
					      : COL_PARAM_PTR_ROW;
	return schema[*ret].kind == schema[list].kind && metadata_rows(md, schema[*ret].table) > 0;
}

struct row_list metadata_list(const struct metadata *md, enum column column, uint32_t row)
{
	uint32_t limit = metadata_rows(md, schema[column].kind) + 1;
	uint32_t first = metadata_cell(md, column, row);
	bool last = row == metadata_rows(md, schema[column].table);
	uint32_t end = last ? limit : metadata_cell(md, column, row + 1);
	return (struct row_list){column, first, first ? MIN(end, limit) : 0};
}

uint32_t metadata_list_next(const struct metadata *md, struct row_list *list)
{
	if (list->next >= list->end)
		return 0;
	enum column pointers;
	uint32_t position = list->next++;
	if (!list_pointers(md, list->column, &pointers))
		return position;
	uint32_t row = metadata_cell(md, pointers, position);
	return row <= metadata_rows(md, schema[pointers].kind) ? row : 0;
}

uint32_t metadata_list_owner(const struct metadata *md, enum column column, uint32_t member)
{
	if (member - 1 >= metadata_rows(md, schema[column].kind))
		return 0;
	enum column pointers;
	if (list_pointers(md, column, &pointers))
		member = metadata_find(md, pointers, member, 0);
	return member ? lower_bound(md, column, member + 1) - 1 : 0;
}

const char *metadata_member_name(const struct metadata *md, uint32_t token)
{
	if (TOKEN_TABLE(token) == TABLE_METHOD_SPEC)
		token = metadata_token(md, COL_METHOD_SPEC_METHOD, TOKEN_ROW(token));
	switch (TOKEN_TABLE(token)) {
	case TABLE_FIELD:
		return metadata_string(md, COL_FIELD_NAME, TOKEN_ROW(token));
	case TABLE_METHOD:
		return metadata_string(md, COL_METHOD_NAME, TOKEN_ROW(token));
	case TABLE_MEMBER_REF:
		return metadata_string(md, COL_MEMBER_REF_NAME, TOKEN_ROW(token));
	default:
		return "";
	}
}

uint32_t metadata_enclosing_type(const struct metadata *md, uint32_t row)
{
	if ((metadata_cell(md, COL_TYPE_DEF_FLAGS, row) & CLASS_VISIBILITY_MASK) <= CLASS_PUBLIC)
		return 0;
	uint32_t nesting = metadata_find(md, COL_NESTED_CLASS_INNER, row, 0);
	return TOKEN_ROW(metadata_token(md, COL_NESTED_CLASS_OUTER, nesting));
}

static const char *attribute_class_name(const struct metadata *md, uint32_t attribute)
{
	uint32_t constructor = metadata_token(md, COL_ATTRIBUTE_CONSTRUCTOR, attribute);
	uint32_t row = TOKEN_ROW(constructor);
	uint32_t type =
		TOKEN_TABLE(constructor) == TABLE_METHOD
			? TOKEN(TABLE_TYPE_DEF, metadata_list_owner(md, COL_TYPE_DEF_METHODS, row))
			: metadata_token(md, COL_MEMBER_REF_PARENT, row);
	if (TOKEN_TABLE(type) == TABLE_TYPE_DEF)
		return metadata_string(md, COL_TYPE_DEF_NAME, TOKEN_ROW(type));
	if (TOKEN_TABLE(type) == TABLE_TYPE_REF)
		return metadata_string(md, COL_TYPE_REF_NAME, TOKEN_ROW(type));
	return "";
}

uint32_t metadata_find_attribute(const struct metadata *md, uint32_t parent, const char *name,
				 uint32_t after)
{
	do
		after = metadata_find(md, COL_ATTRIBUTE_PARENT, parent, after);
	while (after && strcmp(attribute_class_name(md, after), name) != 0);
	return after;
}

int32_t reader_compressed_signed(struct reader *r)
{
	size_t start = r->pos;
	uint32_t value = reader_compressed(r);
	size_t size = r->pos - start;
	int32_t magnitude = (int32_t)(value >> 1);
	if (!(value & 1))
		return magnitude;
	return magnitude - (size == 1 ? 1 << 6 : size == 2 ? 1 << 13 : 1 << 28);
}

#include "cil/mdb.h"

#include "base/map.h"
#include "base/sorted.h"
#include "cil/metadata.h"

#define MDB_MAGIC UINT64_C(0x45e82623fd7fa614)

enum {
	MDB_MAJOR_VERSION = 50,
	SOURCE_ENTRY_SIZE = 8,
	METHOD_ENTRY_SIZE = 12,
	SOURCE_NAME_MAX = 4096,
	MD5_SIZE = 16,
	HIDDEN_LINE = 0xfeefee,
};

// A small relative of DWARF's line program.
enum line_op {
	LINE_EXTENDED = 0,
	LINE_COPY = 1,
	LINE_ADVANCE_OFFSET = 2,
	LINE_ADVANCE_LINE = 3,
	LINE_SET_FILE = 4,
	LINE_ADVANCE_MOST = 8,
	EXTENDED_END = 1,
	EXTENDED_TOGGLE_HIDDEN = 0x40,
};

struct mdb {
	struct bytes file;
	struct reader sources, methods;
	uint32_t line_base, line_range, first_special_op;
	struct map files; // by number
	struct arena arena;
};

// A count, an offset and a size.
static struct reader read_table(struct reader *header, struct bytes file, size_t entry_size)
{
	uint64_t count = reader_u32(header);
	struct reader whole = reader_of(file.data, file.len);
	reader_seek(&whole, reader_u32(header));
	reader_u32(header);
	return reader_sub(&whole, count * entry_size);
}

struct error *mdb_open(struct bytes file, const uint8_t *module_id, struct mdb **ret)
{
	struct reader r = reader_of(file.data, file.len);
	if (reader_u64(&r) != MDB_MAGIC)
		return error_new(ERR_MALFORMED, "it is not an .mdb file");
	uint32_t major = reader_u32(&r), minor = reader_u32(&r);
	const uint8_t *id = reader_take(&r, GUID_SIZE);
	struct mdb mdb = {.file = file};
	reader_take(&r, 6 * sizeof(uint32_t)); // its size, the data section, the compile units
	mdb.sources = read_table(&r, file, SOURCE_ENTRY_SIZE);
	mdb.methods = read_table(&r, file, METHOD_ENTRY_SIZE);
	reader_take(&r, 4 * sizeof(uint32_t)); // types and anonymous scopes
	mdb.line_base = reader_u32(&r);
	mdb.line_range = reader_u32(&r);
	mdb.first_special_op = reader_u32(&r);
	if (!r.failed && major != MDB_MAJOR_VERSION)
		return error_new(ERR_UNSUPPORTED, "its version is %u.%u, not %d.0", major, minor,
				 MDB_MAJOR_VERSION);
	if (r.failed || mdb.sources.failed || mdb.methods.failed)
		return error_new(ERR_TRUNCATED, "it is cut off");
	if (mdb.line_range == 0)
		return error_new(ERR_MALFORMED, "its line tables have a range of zero");
	if (module_id && memcmp(id, module_id, GUID_SIZE) != 0)
		return error_new(ERR_MISMATCH, "it belongs to another build of the assembly");
	*ret = xmemdup(&mdb, sizeof(mdb));
	return NULL;
}

void mdb_destroy(struct mdb *mdb)
{
	if (!mdb)
		return;
	map_deinit(&mdb->files);
	arena_deinit(&mdb->arena);
	free(mdb);
}

static uint32_t table_word(struct reader table, uint64_t offset)
{
	reader_seek(&table, offset);
	return reader_u32(&table);
}

static struct reader reader_at(const struct mdb *mdb, uint32_t offset)
{
	struct reader r = reader_of(mdb->file.data, mdb->file.len);
	reader_seek(&r, offset);
	r.failed |= offset == 0;
	return r;
}

// Sources count from 1. NULL if there is no such one.
static const struct source_file *source_numbered(struct mdb *mdb, uint32_t number)
{
	static const uint8_t no_checksum[MD5_SIZE];
	const union map_value *known = map_find(&mdb->files, number);
	if (known)
		return known->pointer;
	uint64_t entry = (uint64_t)(number - 1) * SOURCE_ENTRY_SIZE;
	struct reader r = reader_at(mdb, table_word(mdb->sources, entry + 4));
	struct reader name = reader_sub(&r, reader_uleb(&r));
	if (name.failed || name.len > SOURCE_NAME_MAX)
		return NULL;
	struct source_file *file = arena_new(&mdb->arena, struct source_file);
	file->path = arena_memdup(&mdb->arena, name.data, name.len);
	reader_take(&r, GUID_SIZE); // names the algorithm, which is always MD5
	const uint8_t *checksum = reader_take(&r, MD5_SIZE);
	if (checksum && memcmp(checksum, no_checksum, MD5_SIZE) != 0)
		file->checksum = (struct bytes){checksum, MD5_SIZE};
	return map_insert(&mdb->files, number, NULL)->pointer = file;
}

enum method_part { METHOD_DATA = 4, METHOD_LINES = 8 }; // where an entry has their offsets

// Methods are sorted by token. The reader has failed if this one lacks that part.
static struct reader find_method_part(const struct mdb *mdb, uint32_t row, enum method_part part)
{
	uint32_t token = TOKEN(TABLE_METHOD, row);
	size_t count = mdb->methods.len / METHOD_ENTRY_SIZE;
	size_t at = BISECT(i, count, table_word(mdb->methods, i * METHOD_ENTRY_SIZE) < token);
	if (at == count || table_word(mdb->methods, at * METHOD_ENTRY_SIZE) != token)
		return reader_at(mdb, 0);
	return reader_at(mdb, table_word(mdb->methods, at * METHOD_ENTRY_SIZE + part));
}

struct line_machine {
	struct mdb *mdb;
	struct il_lines *out;
	struct il_line row;
	bool hidden;
};

static void emit_row(struct line_machine *machine)
{
	struct il_line row = machine->row;
	if (machine->hidden || row.line == HIDDEN_LINE || !row.file)
		row.line = 0;
	if (machine->out->len == 0 || vec_last(machine->out)->il_offset <= row.il_offset)
		vec_push(machine->out, row);
}

// False at the end of the program. Numbers are 32 bits wide, and wrap to go backwards.
static bool run_op(struct line_machine *machine, struct reader *r)
{
	const struct mdb *mdb = machine->mdb;
	uint32_t op = reader_u8(r);
	if (op == LINE_EXTENDED) {
		struct reader operands = reader_sub(r, reader_u8(r));
		op = reader_u8(&operands);
		machine->hidden ^= op == EXTENDED_TOGGLE_HIDDEN;
		return op != EXTENDED_END;
	}
	if (op >= mdb->first_special_op) {
		op -= mdb->first_special_op;
		machine->row.il_offset += op / mdb->line_range;
		machine->row.line += mdb->line_base + op % mdb->line_range;
		emit_row(machine);
	} else if (op == LINE_COPY) {
		emit_row(machine);
	} else if (op == LINE_ADVANCE_OFFSET) {
		machine->row.il_offset += (uint32_t)reader_uleb(r);
	} else if (op == LINE_ADVANCE_LINE) {
		machine->row.line += (uint32_t)reader_uleb(r);
	} else if (op == LINE_SET_FILE) {
		machine->row.file = source_numbered(machine->mdb, (uint32_t)reader_uleb(r));
	} else if (op == LINE_ADVANCE_MOST) {
		machine->row.il_offset += (UINT8_MAX - mdb->first_special_op) / mdb->line_range;
	} else {
		r->failed = true;
	}
	return true;
}

void mdb_read_lines(struct mdb *mdb, uint32_t row, struct il_lines *out)
{
	out->len = 0;
	struct reader r = find_method_part(mdb, row, METHOD_LINES);
	struct line_machine machine = {
		mdb, out, {.line = 1, .file = source_numbered(mdb, 1)}, false};
	while (!r.failed && run_op(&machine, &r))
		continue;
	if (r.failed)
		out->len = 0;
}

struct il_scopes {
	VEC_OF(struct il_scope);
};

static void read_blocks(struct reader r, struct il_scopes *out)
{
	enum { HAS_EXTENSION = 0x40 };
	for (uint64_t left = reader_uleb(&r); left && !r.failed; left--) {
		uint64_t kind = reader_uleb(&r);
		reader_uleb(&r); // its parent
		struct il_scope scope = {(uint32_t)reader_uleb(&r), 0};
		scope.end = (uint32_t)reader_uleb(&r);
		if (kind & HAS_EXTENSION)
			reader_take(&r, reader_u16(&r));
		vec_push(out, scope);
	}
}

void mdb_read_locals(struct mdb *mdb, uint32_t row, struct il_locals *out)
{
	struct reader data = find_method_part(mdb, row, METHOD_DATA);
	reader_uleb(&data); // the compile unit
	struct reader r = reader_at(mdb, (uint32_t)reader_uleb(&data));
	reader_uleb(&data); // the namespace
	struct il_scopes blocks = {0};
	read_blocks(reader_at(mdb, (uint32_t)reader_uleb(&data)), &blocks);
	for (uint64_t left = reader_uleb(&r); left && out->len < LOCALS_MAX; left--) {
		uint32_t slot = (uint32_t)reader_uleb(&r);
		struct reader name = reader_sub(&r, reader_uleb(&r));
		uint64_t block = reader_uleb(&r); // counts from 1; 0 is the whole method
		if (r.failed)
			break;
		vec_push(out, (struct il_local){
				      arena_memdup(&out->texts, name.data, name.len), slot,
				      block - 1 < blocks.len ? blocks.items[block - 1]
							     : (struct il_scope){0, UINT32_MAX}});
	}
	vec_deinit(&blocks);
}

#include "snapshot/contents.h"

#include <endian.h>

#include "base/vec.h"

// A row for each table. The last is this table's own, and covers the rows before it.
struct contents_row {
	const char *name;
	struct bytes sums; // eight bytes for each column
};

static const struct sql_column contents_columns[] = {
	{"name", SQL_TEXT, offsetof(struct contents_row, name), ""},
	{"sums", SQL_BYTES_OR_NULL, offsetof(struct contents_row, sums), ""},
};

const struct sql_table contents_table = {"table_checksums", "", contents_columns,
					 ARRAY_LEN(contents_columns), sizeof(struct contents_row)};

static const uint8_t format_1_columns[DB_TABLE_COUNT] = {
	[DB_SNAPSHOT] = 4,     [DB_RUNTIMES] = 3,      [DB_GAPS] = 5,
	[DB_WARNINGS] = 3,     [DB_MODULES] = 2,       [DB_FILES] = 2,
	[DB_SOURCE_LINES] = 3, [DB_METHODS] = 18,      [DB_IL] = 6,
	[DB_IL_HANDLERS] = 9,  [DB_POSITIONS] = 5,     [DB_MARKS] = 6,
	[DB_OPERANDS] = 4,     [DB_STUBS] = 7,	       [DB_HOPS] = 6,
	[DB_THREADS] = 7,      [DB_CRASH] = 4,	       [DB_FRAMES] = 17,
	[DB_PINS] = 4,	       [DB_PROFILE] = 6,       [DB_SAMPLE_THREADS] = 2,
	[DB_SAMPLE_SITES] = 7, [DB_SAMPLE_FRAMES] = 3, [DB_SAMPLES] = 5,
};

static int write_row(sqlite3_stmt *insert, const struct sql_table *table,
		     const struct sql_sums *sums, struct sql_sums *own)
{
	uint64_t stored[SQL_COLUMNS_MAX];
	for (size_t i = 0; i < table->column_count; i++)
		stored[i] = htole64(sums->sums[i]);
	struct contents_row row = {table->name,
				   {(uint8_t *)stored, table->column_count * sizeof(*stored)}};
	sql_sums_add(own, &contents_table, &row);
	return sql_table_insert(insert, &contents_table, &(const void *){&row});
}

int contents_write(sqlite3 *db, const struct sql_sums sums[DB_TABLE_COUNT])
{
	sqlite3_stmt *insert = NULL;
	struct sql_sums own = {0};
	int result = sql_table_create(db, &contents_table);
	if (!result)
		result = sql_table_prepare_insert(db, &contents_table, 1, &insert);
	for (size_t i = 0; i < DB_TABLE_COUNT && !result; i++)
		result = write_row(insert, &snapshot_tables[i], &sums[i], &own);
	if (!result)
		result = write_row(insert, &contents_table, &own, &own);
	sqlite3_finalize(insert);
	return result;
}

void contents_of_format_1(struct contents *out)
{
	for (size_t i = 0; i < DB_TABLE_COUNT; i++)
		out->columns[i] = format_1_columns[i];
}

// The number of columns that both the file and `table` have.
static size_t read_sums(struct bytes stored, const struct sql_table *table, struct sql_sums *out)
{
	struct reader r = reader_of(stored.data, stored.len);
	size_t count = MIN(stored.len / sizeof(uint64_t), table->column_count);
	for (size_t i = 0; i < count; i++)
		out->sums[i] = reader_u64(&r);
	return count;
}

struct contents_reading {
	struct contents *contents;
	struct sql_sums found;
	bool is_whole; // the last row is its own, and matches
};

static const char *read_row(void *arg, const void *data)
{
	struct contents_reading *reading = arg;
	const struct contents_row *row = data;
	struct sql_sums own = {0};
	reading->is_whole = strcmp(row->name, contents_table.name) == 0 &&
			    read_sums(row->sums, &contents_table, &own) &&
			    memcmp(own.sums, reading->found.sums, sizeof(own.sums)) == 0;
	sql_sums_add(&reading->found, &contents_table, row);
	for (size_t i = 0; i < DB_TABLE_COUNT; i++)
		if (strcmp(row->name, snapshot_tables[i].name) == 0)
			reading->contents->columns[i] = read_sums(row->sums, &snapshot_tables[i],
								  &reading->contents->tables[i]);
	return NULL;
}

struct error *contents_read(sqlite3 *db, size_t *budget, struct contents *out)
{
	struct contents_reading reading = {.contents = out};
	TRY(sql_table_each_row(db, &contents_table, contents_table.column_count, budget, read_row,
			       &reading));
	if (!reading.is_whole)
		return error_new(ERR_MALFORMED, "table %s does not match its checksum",
				 contents_table.name);
	for (size_t i = 0; i < DB_TABLE_COUNT; i++)
		if (out->columns[i] < format_1_columns[i])
			return error_new(ERR_MALFORMED, "table %s lacks checksums",
					 snapshot_tables[i].name);
	out->has_sums = true;
	return NULL;
}

struct error *contents_check(const struct contents *contents, enum table_id table,
			     const struct sql_sums *found)
{
	for (size_t i = 0; contents->has_sums && i < contents->columns[table]; i++)
		if (found->sums[i] != contents->tables[table].sums[i])
			return error_new(ERR_MALFORMED, "%s.%s does not match its checksum",
					 snapshot_tables[table].name,
					 snapshot_tables[table].columns[i].name);
	return NULL;
}

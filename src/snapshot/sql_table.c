#include "snapshot/sql_table.h"

#include <endian.h>
#include <libdeflate.h>

#include "base/strbuf.h"
#include "base/vec.h"

enum { KEY_COLUMNS_MAX = 2 };

static const struct {
	const char *sql;
	int storage;
	bool may_be_null;
	int64_t min, max, null_value; // of integers
} types[] = {
	[SQL_NUMBER] = {"INTEGER", SQLITE_INTEGER, false, INT64_MIN, INT64_MAX, 0},
	[SQL_NUMBER_OR_NULL] = {"INTEGER", SQLITE_INTEGER, true, INT64_MIN, INT64_MAX, 0},
	[SQL_SMALL] = {"INTEGER", SQLITE_INTEGER, false, 0, UINT32_MAX, 0},
	[SQL_SMALL_OR_NULL] = {"INTEGER", SQLITE_INTEGER, true, 0, UINT32_MAX, 0},
	[SQL_SIGNED_OR_NULL] = {"INTEGER", SQLITE_INTEGER, true, INT32_MIN, INT32_MAX, -1},
	[SQL_FLAG] = {"INTEGER", SQLITE_INTEGER, false, 0, 1, 0},
	[SQL_TEXT] = {"TEXT", SQLITE_TEXT, false, 0, 0, 0},
	[SQL_TEXT_OR_NULL] = {"TEXT", SQLITE_TEXT, true, 0, 0, 0},
	[SQL_BYTES_OR_NULL] = {"BLOB", SQLITE_BLOB, true, 0, 0, 0},
};

void *sql_table_copy_row(const struct sql_table *table, const void *row, struct arena *arena)
{
	char *copy = arena_memdup(arena, row, table->row_size);
	for (size_t i = 0; i < table->column_count; i++) {
		void *field = copy + table->columns[i].offset;
		int storage = types[table->columns[i].type].storage;
		const char **text = field;
		struct bytes *bytes = field;
		if (storage == SQLITE_TEXT)
			*text = arena_strdup(arena, *text);
		else if (storage == SQLITE_BLOB && bytes->data)
			bytes->data = arena_memdup(arena, bytes->data, bytes->len);
	}
	return copy;
}

int sql_table_create(sqlite3 *db, const struct sql_table *table)
{
	struct strbuf sql = {0};
	strbuf_printf(&sql, "CREATE TABLE %s (", table->name);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct sql_column *column = &table->columns[i];
		strbuf_printf(&sql, "%s\n  %s %s%s%s%s", i ? "," : "", column->name,
			      types[column->type].sql,
			      types[column->type].may_be_null ? "" : " NOT NULL",
			      *column->references ? " REFERENCES " : "", column->references);
	}
	if (*table->key)
		strbuf_printf(&sql, ",\n  PRIMARY KEY (%s)", table->key);
	strbuf_add(&sql, strchr(table->key, ',') ? "\n) WITHOUT ROWID" : "\n)");
	int result = sqlite3_exec(db, sql.data, NULL, NULL, NULL);
	strbuf_deinit(&sql);
	return result;
}

static int prepare(sqlite3 *db, struct strbuf *sql, sqlite3_stmt **ret)
{
	int result = sqlite3_prepare_v2(db, sql->data, -1, ret, NULL);
	strbuf_deinit(sql);
	return result;
}

int sql_table_prepare_insert(sqlite3 *db, const struct sql_table *table, size_t rows,
			     sqlite3_stmt **ret)
{
	struct strbuf sql = {0};
	strbuf_printf(&sql, "INSERT OR IGNORE INTO %s VALUES ", table->name);
	for (size_t row = 0; row < rows; row++) {
		strbuf_add(&sql, row ? ", (" : "(");
		for (size_t i = 0; i < table->column_count; i++)
			strbuf_add(&sql, i + 1 < table->column_count ? "?, " : "?)");
	}
	return prepare(db, &sql, ret);
}

static int64_t get_integer(enum sql_type type, const void *field)
{
	switch (type) {
	case SQL_FLAG:
		return *(const bool *)field;
	case SQL_SMALL:
	case SQL_SMALL_OR_NULL:
		return *(const uint32_t *)field;
	case SQL_SIGNED_OR_NULL:
		return *(const int32_t *)field;
	default:
		return *(const int64_t *)field;
	}
}

static void set_integer(enum sql_type type, void *field, int64_t value)
{
	if (type == SQL_FLAG)
		*(bool *)field = value;
	else if (type == SQL_NUMBER || type == SQL_NUMBER_OR_NULL)
		*(int64_t *)field = value;
	else
		*(uint32_t *)field = (uint32_t)value;
}

static uint32_t crc_of_number(uint32_t crc, int64_t number)
{
	uint64_t bytes = htole64((uint64_t)number);
	return libdeflate_crc32(crc, &bytes, sizeof(bytes));
}

static uint32_t crc_of_field(uint32_t crc, enum sql_type type, const void *field)
{
	if (types[type].storage == SQLITE_INTEGER)
		return crc_of_number(crc, get_integer(type, field));
	struct bytes value;
	if (types[type].storage == SQLITE_TEXT) {
		const char *text = *(const char *const *)field;
		text = text || types[type].may_be_null ? text : "";
		value = (struct bytes){(const uint8_t *)text, text ? strlen(text) : 0};
	} else {
		value = *(const struct bytes *)field;
	}
	crc = crc_of_number(crc, value.data ? (int64_t)value.len : -1);
	return value.data ? libdeflate_crc32(crc, value.data, value.len) : crc;
}

void sql_sums_add(struct sql_sums *sums, const struct sql_table *table, const void *row)
{
	uint32_t crc = *table->key ? 0 : (uint32_t)sums->rows;
	sums->rows++;
	for (size_t i = 0; i < table->column_count; i++) {
		const struct sql_column *column = &table->columns[i];
		crc = crc_of_field(crc, column->type, (const char *)row + column->offset);
		sums->sums[i] += (uint64_t)crc + 1;
	}
}

static int bind_field(sqlite3_stmt *insert, int number, enum sql_type type, const void *field)
{
	if (types[type].storage == SQLITE_TEXT) {
		const char *text = *(const char *const *)field;
		return sqlite3_bind_text(insert, number, text || type != SQL_TEXT ? text : "", -1,
					 SQLITE_STATIC);
	}
	if (types[type].storage == SQLITE_BLOB) {
		const struct bytes *bytes = field;
		return sqlite3_bind_blob64(insert, number, bytes->data, bytes->len, SQLITE_STATIC);
	}
	int64_t value = get_integer(type, field);
	if (types[type].may_be_null && value == types[type].null_value)
		return sqlite3_bind_null(insert, number);
	return sqlite3_bind_int64(insert, number, value);
}

int sql_table_insert(sqlite3_stmt *insert, const struct sql_table *table, const void *const *rows)
{
	int count = sqlite3_bind_parameter_count(insert);
	for (int bound = 0; bound < count; rows++) {
		for (size_t i = 0; i < table->column_count; i++) {
			const struct sql_column *column = &table->columns[i];
			int result = bind_field(insert, ++bound, column->type,
						(const char *)*rows + column->offset);
			if (result != SQLITE_OK)
				return result;
		}
	}
	sqlite3_step(insert);
	return sqlite3_reset(insert);
}

// False if the value is not of the column's type. Adds the length of a text or blob to `size`.
static bool read_field(sqlite3_value *value, enum sql_type type, void *field, size_t *size)
{
	int storage = sqlite3_value_type(value);
	if (storage == SQLITE_NULL ? !types[type].may_be_null : storage != types[type].storage)
		return false;
	if (types[type].storage == SQLITE_INTEGER) {
		int64_t number = storage == SQLITE_NULL ? types[type].null_value
							: sqlite3_value_int64(value);
		set_integer(type, field, number);
		return number >= types[type].min && number <= types[type].max;
	}
	const uint8_t *data =
		storage == SQLITE_BLOB ? sqlite3_value_blob(value) : sqlite3_value_text(value);
	size_t len = (size_t)sqlite3_value_bytes(value);
	if (!data && storage != SQLITE_NULL) {
		if (len)
			alloc_fail();
		data = (const uint8_t *)"";
	}
	if (types[type].storage == SQLITE_TEXT)
		*(const char **)field = (const char *)data;
	else
		*(struct bytes *)field = (struct bytes){data, len};
	*size += len;
	return true;
}

static struct error *read_row(sqlite3_stmt *select, const struct sql_table *table, size_t columns,
			      size_t *budget, void *row)
{
	size_t size = 1;
	for (size_t i = 0; i < columns; i++) {
		const struct sql_column *column = &table->columns[i];
		if (!read_field(sqlite3_column_value(select, (int)i), column->type,
				(char *)row + column->offset, &size))
			return error_new(ERR_MALFORMED, "%s is of the wrong type or out of range",
					 column->name);
	}
	if (size > *budget)
		return error_new(ERR_MALFORMED, "the tables claim more than the file can hold");
	*budget -= size;
	return NULL;
}

// SQLite takes the order of a file's pages on trust, and the checksums do not depend on it.
// A key is a table's first column or two. `last` is that of the row before, and is updated.
static bool is_in_order(const struct sql_table *table, const void *row,
			int64_t last[KEY_COLUMNS_MAX])
{
	size_t count = !*table->key ? 0 : strchr(table->key, ',') ? KEY_COLUMNS_MAX : 1;
	int order = 0;
	for (size_t i = 0; i < count && types[table->columns[i].type].storage == SQLITE_INTEGER;
	     i++) {
		const struct sql_column *column = &table->columns[i];
		int64_t value = get_integer(column->type, (const char *)row + column->offset);
		order = order ? order : COMPARE(value, last[i]);
		last[i] = value;
	}
	return order >= 0;
}

static void *create_null_row(const struct sql_table *table)
{
	char *row = xcalloc(1, table->row_size);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct sql_column *column = &table->columns[i];
		if (types[column->type].null_value)
			set_integer(column->type, row + column->offset,
				    types[column->type].null_value);
	}
	return row;
}

static int prepare_select(sqlite3 *db, const struct sql_table *table, size_t columns,
			  sqlite3_stmt **ret)
{
	struct strbuf sql = {0};
	for (size_t i = 0; i < columns; i++)
		strbuf_printf(&sql, "%s %s", i ? "," : "SELECT", table->columns[i].name);
	strbuf_printf(&sql, " FROM %s NOT INDEXED ORDER BY %s", table->name,
		      *table->key ? table->key : "rowid");
	return prepare(db, &sql, ret);
}

struct error *sql_failure(sqlite3 *db)
{
	if (sqlite3_errcode(db) == SQLITE_NOMEM)
		alloc_fail();
	return error_new(ERR_MALFORMED, "%s", sqlite3_errmsg(db));
}

struct error *sql_table_each_row(sqlite3 *db, const struct sql_table *table, size_t columns,
				 size_t *budget, row_visit_fn *visit, void *arg)
{
	sqlite3_stmt *select = NULL;
	int result = prepare_select(db, table, columns, &select);
	void *row = create_null_row(table);
	int64_t key[KEY_COLUMNS_MAX] = {INT64_MIN, INT64_MIN};
	struct error *err = NULL;
	for (size_t number = 1; select && !err && (result = sqlite3_step(select)) == SQLITE_ROW;
	     number++) {
		err = read_row(select, table, columns, budget, row);
		if (!err && !is_in_order(table, row, key))
			err = error_new(ERR_MALFORMED, "it is out of order");
		const char *fault = err ? NULL : visit(arg, row);
		if (fault)
			err = error_new(ERR_MALFORMED, "%s", fault);
		error_wrap(err, "row %zu of %s", number, table->name);
	}
	if (!err && result != SQLITE_DONE)
		err = error_wrap(sql_failure(db), "table %s", table->name);
	free(row);
	sqlite3_finalize(select);
	return err;
}

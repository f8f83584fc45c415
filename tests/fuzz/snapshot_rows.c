// A sound database with forged values, which damage to a file's bytes seldom gives. The input is a
// list of changes to a real snapshot: a table, a column, which rows, and what to store there.
#include "snapshot/schema.h"
#include "snapshot/snapshot.h"
#include "support/saved_program.h"

enum { CHANGES_MAX = 16, EVERY_ROW = 0xf0 };

static void bind_number(sqlite3_stmt *change, struct reader *r)
{
	static const int64_t edges[] = {0, INT32_MAX, UINT32_MAX, INT64_C(1) << 47, INT64_MAX};
	uint8_t form = reader_u8(r);
	uint64_t value = form & 0x80 ? (uint64_t)edges[form % ARRAY_LEN(edges)] - reader_u8(r)
				     : reader_uint(r, form % sizeof(value) + 1);
	sqlite3_bind_int64(change, 1, (int64_t)value);
}

static void bind_value(sqlite3_stmt *change, enum sql_type type, struct reader *r)
{
	if (type != SQL_TEXT && type != SQL_TEXT_OR_NULL && type != SQL_BYTES_OR_NULL) {
		bind_number(change, r);
		return;
	}
	uint8_t len = reader_u8(r);
	const uint8_t *value = len ? reader_take(r, len) : NULL;
	if (type == SQL_BYTES_OR_NULL)
		sqlite3_bind_blob(change, 1, value, len, SQLITE_STATIC);
	else
		sqlite3_bind_text(change, 1, (const char *)value, len, SQLITE_STATIC);
}

static void apply_change(sqlite3 *db, struct reader *r)
{
	const struct sql_table *table = &snapshot_tables[reader_u8(r) % DB_TABLE_COUNT];
	const struct sql_column *column = &table->columns[reader_u8(r) % table->column_count];
	const char *key = *table->key ? table->key : "rowid";
	uint8_t row = reader_u8(r);
	struct strbuf sql = {0};
	strbuf_printf(&sql, "UPDATE OR REPLACE %s SET %s = ?1", table->name, column->name);
	if (table == &snapshot_tables[DB_METHODS] && column->type == SQL_BYTES_OR_NULL)
		strbuf_add(&sql, ", size = ifnull(length(?1), size)"); // code must be of its size
	if (row < EVERY_ROW)
		strbuf_printf(&sql,
			      " WHERE (%s) = (SELECT %s FROM %s LIMIT 1 "
			      "OFFSET %d %% (SELECT count(*) FROM %s))",
			      key, key, table->name, row, table->name);
	sqlite3_stmt *change = NULL;
	if (sqlite3_prepare_v2(db, sql.data, -1, &change, NULL) != SQLITE_OK)
		abort();
	bind_value(change, column->type, r);
	sqlite3_step(change);
	sqlite3_finalize(change);
	strbuf_deinit(&sql);
}

// Saved again, so that it has every table and column of today.
static struct bytes sound_snapshot(void)
{
	static struct snapshot sound;
	if (sound.file.data)
		return sound.file;
	struct diagnostics diagnostics = {0};
	struct program *program = NULL;
	if (snapshot_open(TESTS_DIR "/fixtures/snapshot/format-1.jitglass", &diagnostics,
			  &program) ||
	    snapshot_create(program, (struct withholding){.with_data = true}, true, &sound))
		abort();
	program_destroy(program);
	diagnostics_deinit(&diagnostics);
	return sound.file;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes sound = sound_snapshot();
	sqlite3 *db = NULL;
	sqlite3_int64 len = (sqlite3_int64)sound.len;
	sqlite3_open(":memory:", &db);
	sqlite3_deserialize(db, "main", memcpy(sqlite3_malloc64(sound.len), sound.data, sound.len),
			    len, len,
			    SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE);
	struct reader r = reader_of(data, size);
	for (int i = 0; i < CHANGES_MAX && reader_left(&r); i++)
		apply_change(db, &r);
	const uint8_t *forged = sqlite3_serialize(db, "main", &len, SQLITE_SERIALIZE_NOCOPY);
	exercise_snapshot((struct bytes){forged, (size_t)len}, sound);
	sqlite3_close(db);
	return 0;
}

#include "snapshot/database.h"

#include <pthread.h>

#include "base/vec.h"
#include "snapshot/contents.h"

enum { BATCH_ROWS = 2048 };

struct queued_row {
	enum table_id table;
	const void *row;
};

struct batch {
	VEC_OF(struct queued_row);
	struct arena copies;
};

struct database {
	struct batch filling;
	pthread_t inserter;
	bool is_inserting; // while it is, all that follows is the inserter's

	struct batch full;
	sqlite3 *db;
	sqlite3_stmt *inserts[DB_TABLE_COUNT];
	struct sql_sums sums[DB_TABLE_COUNT];
	int failure; // SQLite's first, after which nothing is written
};

static int begin(struct database *database)
{
	// Spares each allocation a lock. It has no effect once SQLite is in use.
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	int result = sqlite3_open_v2(":memory:", &database->db,
				     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
	char *sql = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d;"
			      "PRAGMA journal_mode = OFF; BEGIN",
			      SNAPSHOT_APPLICATION_ID, SNAPSHOT_FORMAT);
	if (!result)
		result = sqlite3_exec(database->db, sql, NULL, NULL, NULL);
	free(sql);
	for (size_t i = 0; i < DB_TABLE_COUNT && !result; i++)
		result = sql_table_create(database->db, &snapshot_tables[i]);
	for (size_t i = 0; i < DB_TABLE_COUNT && !result; i++)
		result = sql_table_prepare_insert(database->db, &snapshot_tables[i],
						  &database->inserts[i]);
	return result;
}

struct database *database_create(void)
{
	struct database *database = xcalloc(1, sizeof(*database));
	database->failure = begin(database);
	return database;
}

static void *insert_batch(void *arg)
{
	struct database *database = arg;
	for (size_t i = 0; i < database->full.len && !database->failure; i++) {
		struct queued_row queued = database->full.items[i];
		const struct sql_table *table = &snapshot_tables[queued.table];
		database->failure =
			sql_table_insert(database->inserts[queued.table], table, queued.row);
		if (sqlite3_changes(database->db))
			sql_sums_add(&database->sums[queued.table], table, queued.row);
	}
	return NULL;
}

static void await_inserter(struct database *database)
{
	if (database->is_inserting)
		pthread_join(database->inserter, NULL);
	database->is_inserting = false;
}

static void hand_over(struct database *database)
{
	await_inserter(database);
	struct batch done = database->full;
	database->full = database->filling;
	database->filling = done;
	database->filling.len = 0;
	arena_reset(&database->filling.copies);
	database->is_inserting =
		pthread_create(&database->inserter, NULL, insert_batch, database) == 0;
	if (!database->is_inserting)
		insert_batch(database);
}

void database_insert(struct database *database, enum table_id table, const void *row)
{
	const void *copy =
		sql_table_copy_row(&snapshot_tables[table], row, &database->filling.copies);
	vec_push(&database->filling, (struct queued_row){table, copy});
	if (database->filling.len == BATCH_ROWS)
		hand_over(database);
}

struct error *database_finish(struct database *database, struct bytes *ret)
{
	hand_over(database);
	await_inserter(database);
	if (!database->failure)
		database->failure = contents_write(database->db, database->sums);
	if (!database->failure)
		database->failure = sqlite3_exec(database->db, "COMMIT", NULL, NULL, NULL);
	if (database->failure)
		return error_new(ERR_SYSTEM, "cannot make the snapshot: %s",
				 sqlite3_errstr(database->failure));
	sqlite3_int64 size = 0;
	const uint8_t *data = sqlite3_serialize(database->db, "main", &size, 0);
	if (!data)
		return error_new(ERR_LIMIT, "cannot hold a snapshot of %lld MB in memory",
				 size >> 20);
	*ret = (struct bytes){data, (size_t)size};
	return NULL;
}

static void batch_deinit(struct batch *batch)
{
	vec_deinit(batch);
	arena_deinit(&batch->copies);
}

void database_destroy(struct database *database)
{
	if (!database)
		return;
	await_inserter(database);
	for (size_t i = 0; i < DB_TABLE_COUNT; i++)
		sqlite3_finalize(database->inserts[i]);
	sqlite3_close(database->db);
	batch_deinit(&database->filling);
	batch_deinit(&database->full);
	free(database);
}

#include "snapshot/database.h"

#include <pthread.h>

#include "base/vec.h"
#include "snapshot/contents.h"

enum {
	BATCH_ROWS = 4096,
	GROUP_ROWS = 32, // in one statement, since starting and ending one costs more than a row
};

struct row_pointers {
	VEC_OF(const void *);
};

struct batch {
	struct row_pointers rows[DB_TABLE_COUNT];
	size_t count;
	struct arena copies;
};

struct table_state {
	sqlite3_stmt *insert_one, *insert_group; // each is prepared when it is first needed
	bool left_out_rows;			 // which its sums count all the same
};

struct database {
	struct batch filling;
	pthread_t inserter;
	bool is_inserting; // while it is, all that follows is the inserter's

	struct batch full;
	sqlite3 *db;
	struct table_state tables[DB_TABLE_COUNT];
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
	return result;
}

struct database *database_create(void)
{
	struct database *database = xcalloc(1, sizeof(*database));
	database->failure = begin(database);
	return database;
}

// `count` is 1 or GROUP_ROWS.
static int insert_rows(struct database *database, enum table_id id, const void *const *rows,
		       size_t count)
{
	const struct sql_table *table = &snapshot_tables[id];
	struct table_state *state = &database->tables[id];
	sqlite3_stmt **insert = count == 1 ? &state->insert_one : &state->insert_group;
	int result = *insert ? 0 : sql_table_prepare_insert(database->db, table, count, insert);
	if (!result)
		result = sql_table_insert(*insert, table, rows);
	state->left_out_rows |= (size_t)sqlite3_changes(database->db) != count;
	for (size_t i = 0; i < count; i++)
		sql_sums_add(&database->sums[id], table, rows[i]);
	return result;
}

static void *insert_batch(void *arg)
{
	struct database *database = arg;
	for (enum table_id id = 0; id < DB_TABLE_COUNT; id++) {
		struct row_pointers *rows = &database->full.rows[id];
		for (size_t done = 0, count; done < rows->len && !database->failure;
		     done += count) {
			count = rows->len - done >= GROUP_ROWS ? GROUP_ROWS : 1;
			database->failure = insert_rows(database, id, rows->items + done, count);
		}
		rows->len = 0;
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
	database->filling.count = 0;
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
	vec_push(&database->filling.rows[table], copy);
	if (++database->filling.count == BATCH_ROWS)
		hand_over(database);
}

struct recount {
	const struct sql_table *table;
	struct sql_sums sums;
};

static const char *count_row(void *arg, const void *row)
{
	struct recount *recount = arg;
	sql_sums_add(&recount->sums, recount->table, row);
	return NULL;
}

// SQLite tells how many rows of a group it left out, but not which.
static struct error *recount_sums(struct database *database, enum table_id id)
{
	struct recount recount = {.table = &snapshot_tables[id]};
	TRY(sql_table_each_row(database->db, recount.table, recount.table->column_count,
			       &(size_t){SIZE_MAX}, count_row, &recount));
	database->sums[id] = recount.sums;
	return NULL;
}

struct error *database_finish(struct database *database, struct bytes *ret)
{
	hand_over(database);
	await_inserter(database);
	for (enum table_id id = 0; id < DB_TABLE_COUNT && !database->failure; id++)
		if (database->tables[id].left_out_rows)
			TRY(error_wrap(recount_sums(database, id), "cannot make the snapshot"));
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
	for (size_t i = 0; i < DB_TABLE_COUNT; i++)
		vec_deinit(&batch->rows[i]);
	arena_deinit(&batch->copies);
}

void database_destroy(struct database *database)
{
	if (!database)
		return;
	await_inserter(database);
	for (size_t i = 0; i < DB_TABLE_COUNT; i++) {
		sqlite3_finalize(database->tables[i].insert_one);
		sqlite3_finalize(database->tables[i].insert_group);
	}
	sqlite3_close(database->db);
	batch_deinit(&database->filling);
	batch_deinit(&database->full);
	free(database);
}

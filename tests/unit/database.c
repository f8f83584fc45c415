// The database of a new snapshot, read back through SQLite.
#include "snapshot/database.h"
#include "snapshot/contents.h"
#include "support/unit.h"

static const char *add_to_sums(void *sums, const void *row)
{
	sql_sums_add(sums, &snapshot_tables[DB_MODULES], row);
	return NULL;
}

// Of `count` rows, every `repeat_every`th has the key of the one before.
static void check_modules(uint32_t count, uint32_t repeat_every)
{
	struct database *database = database_create();
	for (uint32_t i = 1; i <= count; i++)
		database_insert(database, DB_MODULES,
				&(struct db_modules){i % repeat_every ? i : i - 1, "module"});
	struct bytes file;
	assert_ok(database_finish(database, &file));
	database_destroy(database);

	sqlite3 *db;
	assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
	assert_int_equal(sqlite3_deserialize(db, "main", (uint8_t *)file.data, (int64_t)file.len,
					     (int64_t)file.len, SQLITE_DESERIALIZE_FREEONCLOSE),
			 SQLITE_OK);
	const struct sql_table *table = &snapshot_tables[DB_MODULES];
	struct contents contents = {0};
	struct sql_sums found = {0};
	size_t budget = SIZE_MAX;
	assert_ok(contents_read(db, &budget, &contents));
	assert_ok(sql_table_each_row(db, table, table->column_count, &budget, add_to_sums, &found));
	assert_int_equal(found.rows, count - count / repeat_every);
	assert_ok(contents_check(&contents, DB_MODULES, &found));
	sqlite3_close(db);
}

TEST(every_row_is_saved_whatever_their_number)
{
	static const uint32_t counts[] = {0, 1, 31, 32, 33, 4096, 10001};
	for (size_t i = 0; i < ARRAY_LEN(counts); i++)
		check_modules(counts[i], UINT32_MAX);
}

TEST(the_checksums_leave_out_a_row_whose_key_was_taken)
{
	check_modules(5, 3);
	check_modules(5000, 70);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_row_is_saved_whatever_their_number),
		cmocka_unit_test(the_checksums_leave_out_a_row_whose_key_was_taken),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

// A snapshot's table of contents: which tables and columns it was written with, and a checksum for
// each column. SQLite has none of its own. They cover the values and not the file's bytes, so a
// user may add tables, indexes and views, or vacuum it.
#pragma once

#include "snapshot/schema.h"

extern const struct sql_table contents_table;

// Zero is empty.
struct contents {
	bool has_sums;			// format 1 has none
	size_t columns[DB_TABLE_COUNT]; // how many of ours it has; 0 if it lacks the table
	struct sql_sums tables[DB_TABLE_COUNT];
};

// Makes the table, from the sums of all that was inserted. Returns SQLite's result code.
int contents_write(sqlite3 *db, const struct sql_sums sums[DB_TABLE_COUNT]);

void contents_of_format_1(struct contents *out);
// `budget` is as for sql_table_each_row().
struct error *contents_read(sqlite3 *db, size_t *budget, struct contents *out);
// Whether the rows that were read of a table, and gave `found`, are those that were written.
struct error *contents_check(const struct contents *contents, enum table_id table,
			     const struct sql_sums *found);

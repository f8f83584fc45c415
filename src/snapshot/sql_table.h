// An SQL table whose rows are C structs. One list of columns gives the struct, the CREATE
// statement, the INSERT, the SELECT, and the check of each value that is read.
#pragma once

#include <sqlite3.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/reader.h"

enum sql_type {
	SQL_NUMBER,	    // all 64 bits, which SQLite shows as signed
	SQL_NUMBER_OR_NULL, // NULL is 0
	SQL_SMALL,
	SQL_SMALL_OR_NULL,  // NULL is 0
	SQL_SIGNED_OR_NULL, // NULL is -1
	SQL_FLAG,
	SQL_TEXT,
	SQL_TEXT_OR_NULL,
	SQL_BYTES_OR_NULL, // NULL has no `data`
};

#define C_TYPE_NUMBER uint64_t
#define C_TYPE_NUMBER_OR_NULL uint64_t
#define C_TYPE_SMALL uint32_t
#define C_TYPE_SMALL_OR_NULL uint32_t
#define C_TYPE_SIGNED_OR_NULL int32_t
#define C_TYPE_FLAG bool
#define C_TYPE_TEXT const char *
#define C_TYPE_TEXT_OR_NULL const char *
#define C_TYPE_BYTES_OR_NULL struct bytes

struct sql_column {
	const char *name;
	enum sql_type type;
	size_t offset;		// in the row's struct
	const char *references; // a table, or ""
};

struct sql_table {
	const char *name;
	const char *key; // its first column or two, or "" for the order of insertion
	const struct sql_column *columns;
	size_t column_count, row_size;
};

enum { SQL_COLUMNS_MAX = 64 };

// The checksums of a table's rows, which may come in any order if it has a key. sums[n] covers
// columns 0 to n, so a reader that knows only the first few columns can check those. Zero is empty.
struct sql_sums {
	uint64_t rows;
	uint64_t sums[SQL_COLUMNS_MAX];
};

void sql_sums_add(struct sql_sums *sums, const struct sql_table *table, const void *row);

// With its texts and bytes.
void *sql_table_copy_row(const struct sql_table *table, const void *row, struct arena *arena);

// These three return SQLite's result code.
int sql_table_create(sqlite3 *db, const struct sql_table *table);
int sql_table_prepare_insert(sqlite3 *db, const struct sql_table *table, size_t rows,
			     sqlite3_stmt **ret);
// As many rows as `insert` was prepared for. A row whose key is taken is left out.
int sql_table_insert(sqlite3_stmt *insert, const struct sql_table *table, const void *const *rows);

// Why the last reading of `db` failed. A lack of memory is not blamed on the file.
struct error *sql_failure(sqlite3 *db);

// The row, its texts and its bytes are lent. Returns what is wrong with it, or NULL.
typedef const char *row_visit_fn(void *arg, const void *row);

// Visits the rows of an untrusted database in the order of their key. Each costs `*budget` its
// size, so that a small file cannot pose as an endless one. Only the first `columns` are read; the
// others are as if they were NULL.
struct error *sql_table_each_row(sqlite3 *db, const struct sql_table *table, size_t columns,
				 size_t *budget, row_visit_fn *visit, void *arg);

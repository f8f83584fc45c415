// A new snapshot's database, in memory. Another thread inserts its rows in batches, while this one
// goes on reading the target.
#pragma once

#include "snapshot/schema.h"

struct database;

struct database *database_create(void);
void database_destroy(struct database *database);
// Copies the row. A failure is reported by database_finish().
void database_insert(struct database *database, enum table_id table, const void *row);
// Gives the whole file, which sqlite3_free() releases.
struct error *database_finish(struct database *database, struct bytes *ret);

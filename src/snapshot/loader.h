// What the files that read a snapshot share. They trust no row.
#pragma once

#include "snapshot/saved.h"

struct loader {
	struct saved_program *saved;
	// What the rows of each table have become, by their key.
	struct map rows[DB_TABLE_COUNT];
	const char *dangling; // set when a row refers to one that is not there
	uint64_t blank_lines; // between the saved lines of all files
	VEC(uint32_t) sample_frames;
};

// What the row `id` of a table has become. 0 stands for NULL.
void *loader_find(struct loader *loader, enum table_id table, uint64_t id);
const char *loader_copy(struct loader *loader, const char *text);
// Lengthens `span` by the item that comes next in a list of `len`. False if they are apart.
bool span_extend(struct span *span, size_t len);

#define ROW_OUT_OF_ORDER "it is out of order"
#define ROW_LACKS_METHOD "it has no method"

// Each table has a load_NAME(), which takes one of its rows, and returns what is wrong with that,
// or NULL.
typedef const char *row_load_fn(struct loader *loader, const void *row);
#define AS_DECLARATION(NAME, name, key) row_load_fn load_##name;
SNAPSHOT_TABLES(AS_DECLARATION)
#undef AS_DECLARATION

void load_method_summary(const struct db_methods *row, struct program_method *method);
// Once the method can be found by its id.
void load_method_variables(struct loader *loader, const struct db_methods *row);

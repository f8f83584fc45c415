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

// Each takes a row of the table of its name, and returns what is wrong with it, or NULL.
typedef const char *row_load_fn(struct loader *loader, const void *row);
row_load_fn load_files, load_source_lines, load_methods, load_il, load_il_handlers, load_positions,
	load_marks, load_operands, load_constants, load_stubs, load_hops;
row_load_fn load_threads, load_crash, load_frames, load_pins, load_profile, load_sample_threads,
	load_sample_sites, load_sample_frames, load_samples;

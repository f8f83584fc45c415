// What the files that write a snapshot share.
#pragma once

#include "base/id_map.h"
#include "base/map.h"
#include "program/data.h"
#include "program/frame_variables.h"
#include "snapshot/database.h"

struct noted_stub {
	struct address_info info; // whose first hop is the stub
	uint32_t size;
};

struct writer {
	struct program *program;
	struct database *database;
	size_t row_counts[DB_TABLE_COUNT];
	bool with_data, with_awaits;

	struct method_list methods;	     // the id of each is its index + 1
	struct id_map method_ids;	     // by the program's id
	struct bytemap modules, files, gaps; // their ids
	struct bytemap variable_lists;	     // likewise, by their packed form
	struct strbuf scratch;
	struct bytemap literals;	     // those that are written
	struct map operands[USE_MEMORY + 1]; // those that are written, by value
	struct bytemap constants;	     // likewise, by struct constant_query
	struct bytemap members;		     // their ids, by name and code
	struct map stub_indexes;	     // by address
	VEC(struct noted_stub) stubs;
	VEC(uint64_t) source_lines;		 // file << 32 | line
	VEC(const struct source_file *) sources; // the files, by id - 1
};

#define WRITE_ROW(writer, NAME, name, ...)                                                         \
	writer_insert(writer, DB_##NAME, &(struct db_##name){__VA_ARGS__})
void writer_insert(struct writer *writer, enum table_id table, const void *row);

// Each gives an id, or 0 for NULL. A method that is new joins those that are to be written.
uint32_t writer_method(struct writer *writer, struct program_method *method);
uint32_t writer_module(struct writer *writer, const char *name);
uint32_t writer_file(struct writer *writer, const struct source_file *file);
// 0 for an empty list.
uint32_t writer_variables(struct writer *writer, const struct code_variables *variables);
// Consumes `err`.
uint32_t writer_gap(struct writer *writer, enum part part, struct error *err);
// A snapshot with data lists its literals, so that the data can be withheld later. `text` may be
// any name or operand, or NULL.
void writer_note_literal(struct writer *writer, const char *text);

// Writes `listed` and the methods that have ids, with all that their listings need.
void write_methods(struct writer *writer, const struct method_list *listed);
void write_source_lines(struct writer *writer);
// The row borrows texts from the summary.
void write_method_summary(const struct method_summary *summary, struct db_methods *row);
void write_method_lists(struct writer *writer, uint32_t id, const struct method_info *info);

struct listing;
// The fields and callees that the listing has named by their types.
void write_members(struct writer *writer, uint32_t id, const struct listing *listing);

// Notes the stub at `address`, if there is one, and the methods that it leads to.
void writer_note_stub(struct writer *writer, uint64_t address);
// Notes the stubs that the runtimes list, where they lead to code that is saved already.
void writer_note_listed_stubs(struct writer *writer);
void write_stubs(struct writer *writer);

struct error *write_stacks(struct writer *writer);
// `variables` may be NULL.
void write_frame_variables(struct writer *writer, pid_t tid, uint32_t frame,
			   const struct frame_variables *variables);
struct error *write_awaits(struct writer *writer);
struct error *write_pins(struct writer *writer);
void write_samples(struct writer *writer, const struct samples *samples);

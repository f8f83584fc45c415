// Symbols are the code that gdb has been told of, and the files through which it was told. Methods
// that lie close together, and are found at the same time, share a file, since gdb slows down with
// each. When one of them changes, gdb drops that file and loads a new one. It loses some of its
// state then, so new code is never added to an old file.
//
// All code from a JIT is in the files. Of precompiled code they have what is on a stack or has a
// breakpoint.
#pragma once

#include "base/word_list.h"
#include "debug/locations.h"
#include "program/process/process.h"

// Zero but for its first three fields, which it borrows.
struct symbols {
	struct live_program *live;
	struct locations *locations;
	const char *folder;

	VEC(struct known_code) code; // by address
	struct map groups;	     // the number of each one's file, by its key
	struct map changed;	     // the keys of the groups whose files are out of date
	struct map unloaded_types;   // as in struct symbol_options
	struct bytemap source_paths;
	unsigned file_count, round;
};

// What gdb is to do, in this order.
struct symbol_changes {
	struct word_list removed, added;
};

// Lists the methods again, and forgets all stubs and the code that was freed.
void symbols_refresh(struct symbols *symbols);
// For a method that is there now. `alone` gives it a file of its own, if it is new: that disturbs
// no other while the process runs.
void symbols_add_method(struct symbols *symbols, struct program_method *method, bool alone);
// Whether the method lies where other code was that a location wants.
bool symbols_want_place_of(const struct symbols *symbols, const struct program_method *method);
// Has gdb load the method again, since its code was written anew.
void symbols_renew_method(struct symbols *symbols, struct program_method *method);
// Names the stub that `pc` is in, if it is in one.
void symbols_add_stub(struct symbols *symbols, uint64_t pc);
// After the locations or the libraries have changed.
void symbols_match_locations(struct symbols *symbols, bool alone);
// Whether gdb has unwind data for that method.
bool symbols_can_unwind(const struct symbols *symbols, const struct program_method *method);
// Writes the files that have changed. With `only_adding`, gdb keeps every file that holds several
// methods, since a `finish` that is under way points into one.
void symbols_flush(struct symbols *symbols, bool only_adding, struct symbol_changes *out);
// gdb is to drop all files. `out` may be NULL.
void symbols_deinit(struct symbols *symbols, struct symbol_changes *out);

// The rest is what symbols.c asks of sources.c.

// As symbol_options.path_of; `arg` is the struct symbols.
const char *symbols_source_path(void *arg, const struct source_file *file);
// Makes a listing of its bytecode the source of a method that has no other.
void symbols_add_bytecode_lines(struct symbols *symbols, struct program_method *method,
				struct code_positions *positions);

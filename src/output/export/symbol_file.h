// A symbol file describes code to debuggers. It is an ELF file with the code's names, unwind data,
// lines, inlined calls and variables, at the code's real addresses.
#pragma once

#include "lib/object.h"
#include "program/program.h"

struct symbol_function {
	const char *name; // as the target has it: it is escaped here
	uint64_t address;
	uint32_t size;
	struct program_method *method; // NULL for a stub, which has only its name
	bool follows_other_code;       // as in struct jg_member
	const struct jg_alias *aliases;
	size_t alias_count;
};

struct symbol_options {
	bool with_code;
	// For gdb: a breakpoint on a function is to be at its first instruction, and not after the
	// prologue.
	bool breaks_at_entry;
	// May be NULL. Gives the path that is recorded for a source file.
	const char *(*path_of)(void *arg, const struct source_file *file);
	// May be NULL. Gives lines to a method whose positions have none.
	void (*add_lines)(void *arg, struct program_method *method,
			  struct code_positions *positions);
	// If not NULL, the classes that earlier files could only declare, by their pointers. This
	// one defines those that the runtime has loaded since, and gdb finds them by their names.
	struct map *unloaded_types;
	void *arg;
};

// The functions ascend by address, and do not overlap. One whose code cannot be read is left out,
// with a warning. `out` is empty, and the caller releases it.
struct error *symbol_file_build(struct program *program, const struct symbol_function *functions,
				size_t count, const struct symbol_options *options,
				struct jg_buffer *out);

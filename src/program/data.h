// A file that is passed on holds code and names, but not the data that a program works on: its
// arguments, and strings that are in none of its files. After program_withhold(), every answer of
// the program leaves those out, so that no output has to know what is data.
#pragma once

#include "base/map.h"
#include "program/program.h"

#define WITHHELD_STRING "(string withheld)"
// Pieces of such a string are overwritten with this letter, and an instruction gets this comment.
#define WITHHELD_FILLER '*'
#define WITHHELD_PIECE "its constant is text, and is withheld"

// Zero withholds data, and keeps source.
struct withholding {
	bool with_data;
	bool without_source; // leave out the text of source lines
};

// Holds for all later answers, and for the warnings that were given so far.
void program_withhold(struct program *program, struct withholding what);

// The command's program and its main assembly, jar or script, as far as those are certain.
const char *program_brief_command(struct program *program);
// A name or operand that begins with a quote is a string. It counts as data unless it is known to
// be a literal in one of the program's files, so a runtime cannot leak one by saying nothing.
bool program_is_literal(struct program *program, const char *text);

// The rest is for program/ and its sources.

struct withheld {
	bool data, source;
	struct map overwritten; // by method id: struct code_marks, where its code was changed
	// The method whose code was read last, and which the questions about constants are for.
	struct program_method *method;
};

// `text`, which may be NULL, or what stands for it.
const char *withheld_text(struct program *program, const char *text);
void withheld_address_info(struct program *program, struct address_info *info);
// A JIT compares a string with a constant one by putting pieces of that into instructions. This
// overwrites them, and withheld_add_marks() then says where.
void withheld_code(struct program *program, struct program_method *method, struct strbuf *code);
void withheld_add_marks(struct program *program, const struct program_method *method,
			struct code_marks *out);
// Longer pieces are in the constants that the code reads.
struct code_constant withheld_constant(struct program *program, struct code_constant constant);
void withheld_deinit(struct withheld *withheld);

// Replaces the contents of `units` with the UTF-16 of a quoted string. False if that was cut short.
bool literal_parse(const char *text, struct strbuf *units);
// A message names a process as `(command)`. Gives a copy that has `brief` in that place.
char *message_with_brief_command(const char *message, const char *command, const char *brief);
// For a command line that is only known joined by spaces. `modules` has the names of those that
// the program had loaded. The caller frees the result.
char *command_abridge(const char *command, const struct bytemap *modules);

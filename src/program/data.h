// A file that is passed on holds code and names, but not the data that a program works on: its
// arguments, strings that are in none of its files, and the values of its fields. After
// program_withhold(), every answer of the program leaves those out, so that no output has to know
// what is data.
#pragma once

#include "program/pieces.h"
#include "program/program.h"

#define WITHHELD_STRING "(string withheld)"
#define WITHHELD_NUMBER "(number withheld)"
#define WITHHELD_CONSTANT "(constant withheld)"
// Data in an instruction is overwritten with this letter, and gets a comment that ends like this.
#define WITHHELD_FILLER '*'
#define WITHHELD_NOTE_END "and is withheld"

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
// Whether the name of a string lacks its end.
bool literal_is_cut(const char *text);
// The data that a JIT may have copied into any of the program's methods.
void program_each_datum(struct program *program, datum_visit_fn *visit, void *arg);
// Heaps and libraries lie in the upper part of the 47 bits; masks have long runs of one bit.
bool looks_like_address(uint64_t value);

// The rest is for program/ and its sources.

// The method whose code was read last, and which the questions about constants are for.
struct withheld_method {
	struct program_method *method;
	bool has_pieces;	  // the rest is filled
	struct pieces data, code; // what of its own IL is withheld, and what is shown
	const char *blanket_note; // why all its numbers but the plain ones go; else NULL
	struct il_text il;
	bool has_il; // `il` is the method's, and was not taken yet
};

struct withheld {
	bool data, source;
	bool is_done;		// the source is a file that has no data
	bool has_pieces;	// the next three are filled
	bool lacks_knowledge;	// of what is data
	struct pieces pieces;	// of program_each_datum()
	struct map tables;	// the hashes of those that are data
	struct map overwritten; // by method id: struct code_marks, where its code was changed
	struct withheld_method current;
};

// `text`, which may be NULL, or what stands for it.
const char *withheld_text(struct program *program, const char *text);
void withheld_address_info(struct program *program, struct address_info *info);
// Replaces `out` with the method's IL as it was just read to find its data. False if it was not.
bool withheld_take_il(struct program *program, const struct program_method *method,
		      struct il_text *out);
void withheld_il(struct program *program, struct program_method *method, struct il_text *il);
// Overwrites the data in instructions, and withheld_marks() then says where.
void withheld_code(struct program *program, struct program_method *method, struct strbuf *code);
void withheld_marks(struct program *program, const struct program_method *method,
		    struct code_marks *out);
// Longer pieces are in the constants that the code reads.
struct code_constant withheld_constant(struct program *program, struct code_constant constant);
// The part of that for a constant that has bytes, and is no string.
struct code_constant withheld_bytes(struct program *program, struct code_constant constant);
void withheld_deinit(struct withheld *withheld);
// Visits the data in IL that has no file.
void il_each_datum(struct program *program, const struct il_text *il, datum_visit_fn *visit,
		   void *arg);

// Replaces the contents of `units` with the UTF-16 of a quoted string. False if that was cut short.
bool literal_parse(const char *text, struct strbuf *units);
// A message names a process as `(command)`. Gives a copy that has `brief` in that place.
char *message_with_brief_command(const char *message, const char *command, const char *brief);
// For a command line that is only known joined by spaces. `modules` has the names of those that
// the program had loaded. The caller frees the result.
char *command_abridge(const char *command, const struct bytemap *modules);

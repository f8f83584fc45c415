// A listing as people paste it, read into one model so that it can be written in any syntax.
#pragma once

#include "arch/explain.h"
#include "arch/x86/conventions.h"
#include "arch/x86/idioms.h"
#include "base/error.h"
#include "base/reader.h"
#include "base/vec.h"
#include "translate/outline.h"

// In the order of the choices of --from.
enum notation { NOTATION_AUTO, NOTATION_HEX, NOTATION_INTEL, NOTATION_ATT, NOTATION_CCL };

enum { TRANSLATE_INPUT_MAX = 1 << 30 };

struct translate_options {
	enum notation from, to;
	unsigned bits;	// 32, 64, or 0 for what the listing shows
	unsigned radix; // of numbers with no mark: 10, 16, or 0 likewise
	bool explain;
	const struct runtime_idioms *idioms;  // NULL: those of the runtime that the listing shows
	const struct calling_convention *abi; // NULL: likewise
};

enum entry_kind {
	ENTRY_BLANK,
	ENTRY_COMMENT, // also a heading or a prompt
	ENTRY_DIRECTIVE,
	ENTRY_LABEL,
	ENTRY_INSTRUCTION,
	ENTRY_DATA,
	ENTRY_ERROR,
};

// A line gives one entry or several. Texts are NULL where there are none.
struct entry {
	const char *input;
	const char *label;	 // a label's name; on code, one that we made for a branch to it
	const char *comment;	 // all the text of a comment or a directive; an error's message
	const char *memory_name; // stands for the displacement
	const char *value_name;	 // stands for the target, the immediate or the datum
	const char *explanation;
	uint64_t address;
	uint64_t target; // of a branch
	uint32_t line, column;
	uint32_t target_entry; // the index of the code that it branches to or stands before, or 0
	uint8_t kind;	       // enum entry_kind
	uint8_t change;	       // enum change, in a diff
	uint8_t mode;	       // enum x86_mode
	int16_t steps;	       // if not 0, the target is this many instructions from here
	uint8_t item_size;     // of data
	uint8_t length;
	uint8_t undecoded; // enum x86_undecoded, of data that was to be code
	uint8_t bytes[X86_MAX_LENGTH];
	bool has_address : 1;	   // the listing gives it, or its bytes do
	bool has_own_bytes : 1;	   // from the listing, not from our encoder
	bool contradicts_text : 1; // those bytes are not what the line's text says
	bool lacks_bytes : 1;	   // a name in it has no known value
	bool is_branch : 1;	   // to `target`, or to `value_name`
	bool recovers_fn : 1;	   // as in struct x86_statement
	bool is_bare_word : 1;	   // a label only if something refers to it
	bool is_referenced : 1;	   // of a label
	bool is_optional : 1;	   // a label that is shown only if something refers to it
	bool is_heading : 1;	   // a comment that names the function that follows
	bool starts_section : 1;   // addresses and labels begin anew, as for another function
};

// For the entries from a line on.
struct convention_note {
	size_t first_line; // an index
	const struct calling_convention *convention;
	bool is_guess;
	const char *sentence;
};

struct translation {
	enum notation from, to;
	enum x86_mode mode;	  // where no heading says
	bool is_lisp;		  // the code is Clozure CL's
	bool has_decimal_offsets; // rather than addresses in hex
	struct paste_lines lines;
	struct outline outline;
	VEC(struct convention_note) conventions; // if there are explanations
	VEC(const char *) guesses; // each says what could not be told, and what was taken
	size_t error_count;
	VEC(struct entry) entries;
	struct arena arena; // holds all texts
};

// A line that is not understood becomes an entry; only input that is no listing is an error.
// Deinit *ret in either case.
struct error *translate(struct bytes input, const struct translate_options *options,
			struct translation *ret);
void translation_deinit(struct translation *translation);
const char *notation_name(enum notation notation);
// The refusal of a listing for that CPU.
struct error *translate_refuse_cpu(const char *name);

static inline bool entry_is_code(const struct entry *entry)
{
	return entry->kind == ENTRY_INSTRUCTION || entry->kind == ENTRY_DATA;
}

static inline const struct part *entry_part(const struct translation *translation,
					    const struct entry *entry)
{
	return outline_part(&translation->outline, entry->line - 1);
}

// The model of a code entry, with its names.
void entry_decode(const struct entry *entry, struct x86_insn *ret);
// Makes it an ENTRY_ERROR. The message must last as long as the translation.
void entry_fail(struct translation *translation, struct entry *entry, const char *message);

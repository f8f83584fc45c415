// A translation is a listing as people paste it, read into one model so that it can be written in
// any notation.
//
// The paste is split into lines (paste.h), and outlined into parts that each have one tool's layout
// (outline.h). A sample is then read for each CPU in each of its notations, to see which fits best,
// and the whole is read into entries (reading.h). Last, the entries get addresses, labels and
// explanations. All that depends on the CPU is in its table, arch/text.h.
//
// A translation owns its entries and all their texts, and does not refer to the input.
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "base/vec.h"
#include "translate/outline.h"

// Bytes in hex, which is a notation of every CPU. It has no syntax.
extern const struct notation notation_hex;

enum { TRANSLATE_INPUT_MAX = 1 << 30 };

// Clozure CL has no back end, so its idioms are with each CPU.
#define TRANSLATE_RUNTIME_CCL "ccl"

// What is zero is taken from the listing.
struct translate_options {
	const char *from, *to;	     // names of notations; `to` is by default the CPU's first
	const struct arch *arch;     // otherwise any of arch_list
	const struct cpu_mode *mode; // one of that CPU's
	unsigned radix;		     // of numbers with no mark: 10 or 16
	bool explain;
	const char *runtime; // whose idioms are explained; a name that is no runtime's gives none
	enum abi abi;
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
	const char *source; // as in struct statement
	uint64_t address;
	uint64_t target; // of a branch
	uint32_t line, column;
	uint32_t target_entry; // the index of the code that it branches to or stands before, or 0
	uint8_t kind;	       // enum entry_kind
	uint8_t change;	       // enum change, in a diff
	uint8_t mode;	       // the index of one of the CPU's
	int16_t steps;	       // if not 0, the target is this many instructions from here
	uint8_t item_size;     // of data
	uint8_t length;
	uint8_t undecoded; // of data that was to be code: from 1, the place of the reason
	uint8_t bytes[INSN_LENGTH_MAX];
	bool has_address : 1;	   // the listing gives it, or its bytes do
	bool has_own_bytes : 1;	   // from the listing, not from our encoder
	bool contradicts_text : 1; // those bytes are not what the line's text says
	bool lacks_bytes : 1;	   // a name in it has no known value
	bool is_branch : 1;	   // to `target`, or to `value_name`
	bool refers_to_entry : 1;  // as in struct statement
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
	const struct arch *arch;
	const struct notation *from, *to;
	const struct cpu_mode *mode; // where no heading says
	bool is_lisp;		     // the code is Clozure CL's
	bool has_decimal_offsets;    // rather than addresses in hex
	struct paste_lines lines;
	struct outline outline;
	VEC(struct convention_note) conventions; // if there are explanations
	VEC(const char *) guesses;	     // each says what could not be told, and what was taken
	VEC(const char *) undecoded_reasons; // each once
	size_t error_count;
	VEC(struct entry) entries;
	struct arena arena; // holds all texts
};

// A line that is not understood becomes an entry; only input that is no listing is an error.
// Deinit *ret in either case.
struct error *translate(struct bytes input, const struct translate_options *options,
			struct translation *ret);
void translation_deinit(struct translation *translation);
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

static inline const struct cpu_mode *entry_mode(const struct translation *translation,
						const struct entry *entry)
{
	return &translation->arch->text->modes[entry->mode];
}

// Why its bytes are no instruction, though they were to be one; or NULL.
static inline const char *entry_undecoded(const struct translation *translation,
					  const struct entry *entry)
{
	return entry->undecoded ? translation->undecoded_reasons.items[entry->undecoded - 1] : NULL;
}

// The model of a code entry, with its names.
void entry_decode(const struct translation *translation, const struct entry *entry,
		  struct insn *ret);
// Makes it an ENTRY_ERROR. The message must last as long as the translation.
void entry_fail(struct translation *translation, struct entry *entry, const char *message);

// All that a runtime can tell about one body of code, besides its name, its bytes and its bytecode.
//
// The description has parts, since some are slow to read. A caller asks for those that it needs,
// and the runtime's describe() fills those that it knows. The others stay zero, which means "not
// known".
//
//	struct method_info info = {0};
//	program_method_info(program, method, (struct method_query){.parts = INFO_LINES}, &info);
//	const struct code_position *at = code_position_at(&info.positions, offset);
//	method_info_deinit(&info);
//
// To add a fact, give it a bit in enum info_part, and either a member of struct method_summary or
// a row in METHOD_LISTS. Caching it, and keeping it for code that is freed, then need no more code.
// A runtime fills it in its describe(), and snapshot/method_info.c saves and loads it.
#pragma once

#include "arch/convention.h"
#include "runtime/method.h"
#include "runtime/variables.h"

enum info_part {
	INFO_VERSION = 1 << 0,
	INFO_ARGUMENTS = 1 << 1,
	INFO_POSITIONS = 1 << 2, // with IL offsets alone
	INFO_LINES = 1 << 3,	 // the positions, with source lines too
	INFO_INLINEES = 1 << 4,	 // the inlined calls; if there are any, INFO_LINES too
	INFO_MARKS = 1 << 5,
	INFO_FRAMEWORK = 1 << 6,
	INFO_VARIABLES = 1 << 7, // as recorded; program_method_variables() finds more places
	INFO_FRAME_RULES = 1 << 8,

	// Those in struct method_summary.
	INFO_SUMMARY = INFO_VERSION | INFO_ARGUMENTS | INFO_FRAMEWORK,
	INFO_ALL = 0xffff,
	// What is copied of code that may be freed. Arguments and variables need the runtime's
	// types, which take too long to read while a target waits.
	INFO_KEPT = INFO_ALL & ~(INFO_FRAME_RULES | INFO_ARGUMENTS | INFO_VARIABLES),
};

struct method_query {
	unsigned parts;	   // of enum info_part
	struct bytes code; // the method's bytes; for INFO_MARKS and INFO_FRAME_RULES
};

static inline bool query_wants_lines(const struct method_query *query)
{
	return query->parts & (INFO_LINES | INFO_INLINEES);
}

static inline bool query_wants_positions(const struct method_query *query)
{
	return query->parts & INFO_POSITIONS || query_wants_lines(query);
}

enum certainty { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES };

struct method_version {
	const struct tier *tier; // NULL if it is not known
	enum certainty current;	 // whether calls go to this version
};

// The facts that have a fixed size. A program remembers them for each method that was asked about.
struct method_summary {
	struct method_version version;
	struct argument_registers arguments;
	enum certainty framework; // whether it came with the runtime, and is not the program's own
};

enum { IL_UNMAPPED = -1, IL_PROLOGUE = -2, IL_EPILOGUE = -3 };

// What the code was compiled from, from `offset` up to the next position.
struct code_position {
	uint32_t offset;
	int32_t il_offset;		// or one of the IL_* values above
	const struct source_file *file; // NULL if not known
	uint32_t line;			// 0 if not known; in inlined code, the inlinee's line
	uint32_t inlinee;		// the number of the innermost inlined call, or 0
};

// In ascending order of offset.
struct code_positions {
	VEC_OF(struct code_position);
	struct arena texts;
};

// The position that holds at `offset`, or NULL.
const struct code_position *code_position_at(const struct code_positions *positions,
					     uint32_t offset);
void code_positions_deinit(struct code_positions *positions);

// A call that the compiler replaced with the callee's code. Inlinees are numbered from 1, and
// `caller` leads from one to the next outer one, so each position has a chain of them.
struct inlinee {
	const char *name;		// of the callee; NULL if not known
	const struct source_file *file; // where the call stands; NULL if not known
	uint32_t line;
	uint32_t caller;    // a lower number, or 0 for the method itself
	const char *module; // of the callee; NULL if it is the method's, or not known
};

struct inlinees {
	VEC_OF(struct inlinee);
	struct arena texts;
};

enum code_mark_kind {
	MARK_REGION,  // a part with a frame or role of its own starts here: "finally handler"
	MARK_COMMENT, // about the instruction here: "links the MonoLMF"
	MARK_DATA,    // `size` bytes here are no instructions: "jump table"
	MARK_TRAP,    // a comment, where the instruction has a byte more, which is its operand
	MARK_ADDRESS, // the instruction here reads or calls `address`, though it does not show that
	// What the constant or the target of the instruction here is, where its number does not
	// tell.
	MARK_REFERENCE,
	// As MARK_ADDRESS, for a place in a table whose order differs between builds, such as a
	// GOT.
	MARK_SLOT,

};

struct code_mark {
	uint32_t offset, size;
	enum code_mark_kind kind;
	const char *text; // may be NULL
	uint64_t address;
};

// In any order.
struct code_marks {
	VEC_OF(struct code_mark);
	struct arena texts;
};

// Copies the mark's text.
void code_marks_add(struct code_marks *marks, struct code_mark mark);
void code_marks_deinit(struct code_marks *marks);

// How to unwind the code, as DWARF's call frame instructions. A runtime does not fill these: they
// are made from its step() (program/unwind/frame_rules.h). Empty if it has no unwind data.
struct frame_rules {
	VEC_OF(uint8_t);
	struct arena texts;
};

// The facts that are lists: each one's type, its member, and the parts that ask for it. A runtime
// puts whatever the items point to into the list's `texts`. Only source files may stay its own.
#define METHOD_LISTS(X)                                                                            \
	X(code_positions, positions, INFO_POSITIONS | INFO_LINES | INFO_INLINEES)                  \
	X(frame_rules, frame_rules, INFO_FRAME_RULES)                                              \
	X(inlinees, inlinees, INFO_INLINEES)                                                       \
	X(code_marks, marks, INFO_MARKS)

// Zero is empty. It owns its lists, and can be filled again and again, which saves allocation.
struct method_info {
	struct method_summary summary;
	struct code_variables variables;
	struct bytes packed_variables; // in their place, where a snapshot was loaded
#define AS_MEMBER(type, member, parts) struct type member;
	METHOD_LISTS(AS_MEMBER)
#undef AS_MEMBER
};

void method_info_clear(struct method_info *info);
void method_info_deinit(struct method_info *info);
// Fills the empty lists of `out` that `query` asks for. What their items point to stays `from`'s.
void method_info_copy_lists(const struct method_info *from, const struct method_query *query,
			    struct method_info *out);
// Copies the source files that `info` names into `storage`, so that it can outlive its runtime.
// Returns roughly how many bytes it then holds.
size_t method_info_detach(struct method_info *info, struct arena *storage);

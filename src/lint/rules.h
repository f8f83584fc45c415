// The rules. docs/lint.md has a table of them, which a test keeps in step.
#pragma once

// The second column is promised: users write it after --ignore.
#define LINT_RULES(X)                                                                              \
	X(RULE_OBJECT_UNREADABLE, "object-unreadable", "the object cannot be opened")              \
	X(RULE_WRONG_MACHINE, "wrong-machine", "the object is for another processor")              \
	X(RULE_SECTION_ADDRESS, "section-address", "no section has the code's address")            \
	X(RULE_SECTION_FLAGS, "section-flags", "the code's section is not marked as code")         \
	X(RULE_CODE_NOT_MAPPED, "code-not-mapped", "a function is not in executable memory")       \
	X(RULE_NO_FUNCTIONS, "no-functions", "code has neither a symbol nor a subprogram")         \
	X(RULE_SYMBOL_ADDRESS, "symbol-address", "a symbol does not lead to its function")         \
	X(RULE_DAMAGED_SYMBOLS, "damaged-symbols", "the symbol table is damaged")                  \
	X(RULE_DAMAGED_RELOCATIONS, "damaged-relocations", "a relocation cannot be applied")       \
	X(RULE_NO_DEBUG_INFO, "no-debug-info", "the object has no compilation unit")               \
	X(RULE_DAMAGED_DEBUG_INFO, "damaged-debug-info", "the debug information is damaged")       \
	X(RULE_UNIT_RANGE, "unit-range", "a unit's range leaves out its function")                 \
	X(RULE_ARANGES, "aranges", ".debug_aranges leaves out a function, or is damaged")          \
	X(RULE_HIGH_PC, "high-pc", "DW_AT_high_pc has the wrong form")                             \
	X(RULE_UNIT_CHILDREN, "unit-children", "a unit says that it has no children")              \
	X(RULE_UNIT_LANGUAGE, "unit-language", "lldb does not know a unit's language")             \
	X(RULE_NO_SUBPROGRAM, "no-subprogram", "a function has no DW_TAG_subprogram")              \
	X(RULE_SUBPROGRAM_RANGE, "subprogram-range", "a subprogram does not cover its function")   \
	X(RULE_SUBPROGRAM_NAME, "subprogram-name", "a subprogram has no name")                     \
	X(RULE_NO_LINE_TABLE, "no-line-table", "a unit has no line table")                         \
	X(RULE_DAMAGED_LINE_TABLE, "damaged-line-table", "a line table is damaged")                \
	X(RULE_LINE_COVERAGE, "line-coverage", "line rows do not cover a function")                \
	X(RULE_LINE_FILE, "line-file", "a line row names no file")                                 \
	X(RULE_LINE_SEQUENCE, "line-sequence", "a sequence of rows is unended or unsorted")        \
	X(RULE_NO_STATEMENT, "no-statement", "no line row is a statement")                         \
	X(RULE_NO_PROLOGUE_END, "no-prologue-end", "the end of a prologue is not marked")          \
	X(RULE_FRAME_BASE, "frame-base", "a frame base is missing or untrue")                      \
	X(RULE_VARIABLE_LOCATION, "variable-location", "variables have no location")               \
	X(RULE_VARIABLE_TYPE, "variable-type", "a variable has no type")                           \
	X(RULE_NO_UNWIND_DATA, "no-unwind-data", "a function has no unwind data")                  \
	X(RULE_UNWIND_RANGE, "unwind-range", "an FDE misses its function, or ends early")          \
	X(RULE_DAMAGED_UNWIND_DATA, "damaged-unwind-data", "the unwind data is damaged")           \
	X(RULE_UNWIND_MISMATCH, "unwind-mismatch", "unwind data disagrees with the code")          \
	X(RULE_UNWIND_ENCODING, "unwind-encoding", "lldb cannot read an FDE's address")            \
	X(RULE_STALE_OBJECT, "stale-object", "two objects describe the same address")              \
	X(RULE_ENCLOSING_RANGE, "enclosing-range", "a range encloses another object's code")       \
	X(RULE_TOO_MANY_OBJECTS, "too-many-objects", "gdb crawls through so many objects")         \
	X(RULE_DESCRIPTOR_HIDDEN, "descriptor-hidden", "the descriptor or hook has no symbol")     \
	X(RULE_DESCRIPTOR_DOUBLED, "descriptor-doubled", "debuggers read another descriptor")      \
	X(RULE_DESCRIPTOR_IN_LIBRARY, "descriptor-in-library", "the descriptor is in a library")   \
	X(RULE_DESCRIPTOR_VERSION, "descriptor-version", "the descriptor's version is not 1")      \
	X(RULE_DESCRIPTOR_ACTION, "descriptor-action", "action_flag does not say to register")     \
	X(RULE_LIST_CYCLE, "list-cycle", "the list of objects has a cycle")                        \
	X(RULE_LIST_LINK, "list-link", "a link of the list of objects is wrong")                   \
	X(RULE_ENTRY_NOT_LINKED, "entry-not-linked", "an announced entry is not in the list")      \
	X(RULE_ENTRY_NOT_ANNOUNCED, "entry-not-announced", "a listed entry was not announced")     \
	X(RULE_OBJECT_GONE, "object-gone", "an entry leads to no object")                          \
	X(RULE_JITDUMP_HEADER, "jitdump-header", "perf refuses the jitdump's header")              \
	X(RULE_JITDUMP_NOT_MAPPED, "jitdump-not-mapped", "the jitdump is not mapped")              \
	X(RULE_JITDUMP_RECORD, "jitdump-record", "a record is damaged or cut off")                 \
	X(RULE_JITDUMP_INDEX, "jitdump-index", "two loads have one code_index")                    \
	X(RULE_JITDUMP_CLOCK, "jitdump-clock", "times are not from CLOCK_MONOTONIC")               \
	X(RULE_JITDUMP_NO_LINES, "jitdump-no-lines", "the jitdump has no line records")            \
	X(RULE_JITDUMP_LINES, "jitdump-lines", "a line record is damaged or misplaced")            \
	X(RULE_JITDUMP_LINE_BIAS, "jitdump-line-bias", "line addresses are 0x40 too great")        \
	X(RULE_JITDUMP_LINE_COVERAGE, "jitdump-line-coverage", "rows leave code without a line")   \
	X(RULE_PERFMAP_SYNTAX, "perfmap-syntax", "a line of the perf map is malformed")            \
	X(RULE_PERFMAP_RANGE, "perfmap-range", "a line of the perf map names no code")             \
	X(RULE_PERFMAP_OVERLAP, "perfmap-overlap", "lines of the perf map overlap")

enum lint_rule {
#define AS_ID(id, name, summary) id,
	LINT_RULES(AS_ID)
#undef AS_ID
		LINT_RULE_COUNT
};

const char *lint_rule_name(enum lint_rule rule);
const char *lint_rule_summary(enum lint_rule rule);
// LINT_RULE_COUNT if there is none of that name.
enum lint_rule lint_rule_named(const char *name);

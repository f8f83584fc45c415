// What lint has found. The same finding in many functions and objects is kept once, with counts.
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "base/strbuf.h"
#include "base/vec.h"
#include "lint/rules.h"

// Sets of both are bit masks.
enum tool { TOOL_GDB = 1, TOOL_LLDB = 2, TOOL_PERF = 4 };
enum loss {
	LOSS_NAME = 1,
	LOSS_LINE = 2,
	LOSS_VARS = 4,
	LOSS_STACK = 8,
	LOSS_BREAKPOINTS = 16,
	LOSS_SOURCE = LOSS_LINE | LOSS_VARS | LOSS_BREAKPOINTS, // all that DWARF gives
	LOSS_ALL = LOSS_NAME | LOSS_SOURCE | LOSS_STACK,
};

// For one bit; NULL past the last.
const char *tool_name(unsigned tool);
const char *loss_name(unsigned loss);

// How a fault is judged.
struct lint_verdict {
	enum lint_rule rule;
	bool is_warning;	  // so is anything that neither gdb nor perf loses
	unsigned gdb, lldb, perf; // what each loses
	unsigned concerns;	  // the tools to name where none loses anything
	const char *mend;
	const char *llvm_mend; // for an object that LLVM made; may be NULL
};

// Where a fault is.
struct site {
	const char *source;  // "process 4711", or a file's path
	const char *command; // of the process
	pid_t pid;	     // 0 if there is no process
	uint32_t object;     // its number; 0 if the fault is no object's
	bool is_file;	     // `source` is the faulty file itself
	bool is_from_llvm;
	const char *function; // NULL if the fault is no function's
};

enum { FINDING_NAMES_MAX = 8 };

struct lint_finding {
	enum lint_rule rule;
	bool is_error;
	unsigned affects, loses;
	struct site site; // of the first occurrence, which `cause` describes
	const char *cause, *mend, *llvm_mend;
	size_t count; // of objects, or else of occurrences
	size_t function_count;
	const char *functions[FINDING_NAMES_MAX]; // the first few
	size_t name_count;
	VEC(const char *) files; // every object file that has it
	uint32_t last_object;
};

// Zero is empty.
struct findings {
	VEC_OF(struct lint_finding);
	bool is_ignored[LINT_RULE_COUNT];
	struct bytemap by_kind;
	struct bytemap mends; // those that were formatted; equal ones share an address
	struct arena texts;
};

// Makes one finding for the tools that lose the same, and one each for those that differ.
// `times` is the number of occurrences that this one stands for.
void findings_add(struct findings *findings, const struct lint_verdict *verdict,
		  const struct site *site, size_t times, const char *cause);
// Nothing may be added after this.
void findings_put_errors_first(struct findings *findings);
size_t findings_count_errors(const struct findings *findings);
void findings_deinit(struct findings *findings);

// "gdb and lldb lose the variables of square and cube"
void finding_format_headline(const struct lint_finding *finding, struct strbuf *out);
// The mend, then that in LLVM's terms.
void finding_format_hint(const struct lint_finding *finding, struct strbuf *out);

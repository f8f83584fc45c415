// What the files of rules share: the object and the function under examination. Each rule starts
// from a function, and asks what covers it in the way that gdb 13 and lldb 14 look.
#pragma once

#include <inttypes.h>

#include "jitobject/description.h"
#include "lint/findings.h"
#include "lint/stack_use.h"

#define RANGE_FORMAT "0x%" PRIx64 "-0x%" PRIx64
#define RANGE_ARGS(range) (range).start, (range).end

struct object_check {
	struct findings *findings;
	struct site site;
	struct description *description;
	const struct arch *arch; // the program's, which the object should be for
	bool has_variables, marks_prologues;
	const struct frame_entry *stray_frame; // an FDE that covers no function, or NULL
};

struct function_check {
	struct object_check *in;
	const struct object_function *function;
	const char *name; // to show
	struct stack_use stack;
	// The function without the padding and data at its end. If that cannot be told, its start.
	struct range live;
};

void report_object(struct object_check *check, struct lint_verdict verdict, const char *format, ...)
	PRINTF_LIKE(3, 4);
// Variables that a subprogram does not declare are not reported as lost.
void report_function(struct function_check *check, struct lint_verdict verdict, const char *format,
		     ...) PRINTF_LIKE(3, 4);

// The same verdict, with other losses.
static inline struct lint_verdict losing(struct lint_verdict verdict, unsigned gdb, unsigned lldb)
{
	verdict.gdb = gdb;
	verdict.lldb = lldb;
	return verdict;
}

// The same verdict, with a mend that is worded for the CPU.
struct lint_verdict mending(const struct object_check *check, struct lint_verdict verdict,
			    const char *format, ...) PRINTF_LIKE(3, 4);

static inline bool is_for_own_cpu(const struct object_check *check)
{
	return check->description->object.arch == check->arch;
}

// False if the object is so broken that nothing more need be said.
bool check_whole_object(struct object_check *check);
// False if debuggers do not find the function at all.
bool check_placement(struct function_check *check);
// Returns the unit through which gdb finds the function's lines, or NULL.
const struct debug_unit *check_units(struct function_check *check);
void check_lines(struct function_check *check, const struct debug_unit *unit);
void check_variables(struct function_check *check);
void check_unwinding(struct function_check *check);

// Whether gdb finds a subprogram that names the function, and so needs no symbol.
bool subprogram_is_usable(const struct description *description,
			  const struct object_function *function);
// Whether the variable's place is given from the frame base.
bool variable_is_in_frame(const struct debug_variable *variable);
// Whether some variable can be found only through the CFA.
bool variables_need_cfa(const struct debug_subprogram *subprogram);

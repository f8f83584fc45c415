// The inlined calls of a method are a tree, and each position of its code names one node of that
// (runtime/method_info.h). This builds the tree from ranges of addresses, as DWARF gives them, and
// answers questions about it.
#pragma once

#include "runtime/method_info.h"

// Some of the code of one inlined call.
struct inlined_range {
	struct inlinee callee; // without its `caller`
	uint64_t start, end;
	bool continues; // it is of the same call as the range before
};

// A call comes before those that are inlined into it.
struct inlined_ranges {
	VEC_OF(struct inlined_range);
};

// Adds the calls to `info`, and gives its positions their chains. Texts are not copied.
void inlinees_from_ranges(const struct method *method, const struct inlined_ranges *ranges,
			  struct method_info *info);

// NULL for 0, which stands for the method itself.
static inline const struct inlinee *inlinee_numbered(const struct method_info *info,
						     uint32_t number)
{
	return number ? &info->inlinees.items[number - 1] : NULL;
}

// Declares `call`, each inlined call of a position in turn, innermost first. The position may be
// NULL.
#define each_inlinee(call, info, position)                                                         \
	for (const struct inlinee *(call) =                                                        \
		     inlinee_numbered(info, (position) ? (position)->inlinee : 0);                 \
	     (call); (call) = inlinee_numbered(info, (call)->caller))

// Gives a position in an inlined method that has no lines, such as the framework's, the line of
// the nearest call that has one.
void inlinees_lend_line(const struct method_info *info, struct code_position *position);

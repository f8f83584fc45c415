// The verifier checks the IL of one method, by ECMA-335 Partition III and its later additions. It
// follows the types on the evaluation stack along every path, and reports each broken rule
// (verify/rules.h) as a finding. The result belongs to the checker. To check whole assemblies, see
// verify/batch.h.
#pragma once

#include "cil/code.h"
#include "runtime/drafts.h"
#include "verify/rules.h"

enum { EXCERPT_ROWS_MAX = 4, NO_OFFSET = -1 };

// An instruction that matters to a finding.
struct excerpt_row {
	uint32_t offset;
	const char *opcode, *operand, *note; // the last two may be ""
};

struct finding {
	enum rule rule;
	uint32_t offset;
	int64_t origin_offset; // where the offending value came from, or NO_OFFSET
	const char *message, *hint;
	const char *expected, *found;		   // types; NULL where none is at issue
	struct excerpt_row rows[EXCERPT_ROWS_MAX]; // by offset
	size_t row_count;
};

// The types on the evaluation stack, from its bottom.
struct stack_text {
	const char **items;
	size_t len;
	bool known; // false where control never gets
};

struct instruction_stacks {
	struct stack_text before, after;
};

struct check_options {
	// Whether a coroutine rewriter saves the frame at a call of this method. May be NULL.
	bool (*is_yield)(void *arg, const struct cil_method *method);
	void *arg;
	bool skip_routine; // describe no unverifiable finding that is not NOTABLE
	bool with_stacks;
};

// It holds until the checker is next used.
struct check_result {
	enum verdict verdict;
	VEC(struct finding) findings;	       // by offset
	VEC(struct instruction_stacks) stacks; // likewise; one for each instruction that decodes
};

// A checker is only memory to work in; use one for many bodies, in one thread.
struct checker *checker_create(void);
void checker_destroy(struct checker *checker);
const struct check_result *checker_run(struct checker *checker, const struct cil_code *code,
				       const struct check_options *options);
// Why a draft cannot be completed. It is unchecked, with no findings, unless it ends as a whole
// method does: its generator may have been given up, or be at work.
const struct check_result *checker_run_draft(struct checker *checker, const struct il_draft *draft);

// A draft is a method whose IL is still in its ILGenerator. If a label is not marked or a block is
// not ended, the class library refuses to complete the method, and the runtime never hears of it.
// So no table lists drafts, and they are found by searching the heap for objects of their classes.
#pragma once

#include "runtime/runtime.h"

enum { DRAFT_SIZE_MAX = 1 << 24, DRAFT_LIST_MAX = 1 << 20 };

// An operand that is filled in when the method is completed.
struct draft_branch {
	uint32_t operand; // its offset
	uint32_t label;
	int32_t target; // negative if the label is not marked
	bool is_short;
};

struct il_draft {
	struct method_name name;
	struct strbuf code;
	VEC(struct draft_branch) branches;
	VEC(uint32_t) open_blocks; // where each starts
};

static inline int64_t draft_branch_distance(const struct draft_branch *branch)
{
	return (int64_t)branch->target - branch->operand - 1;
}

static inline bool draft_branch_is_faulty(const struct draft_branch *branch)
{
	int64_t distance = draft_branch_distance(branch);
	return branch->target < 0 ||
	       (branch->is_short && (distance < INT8_MIN || distance > INT8_MAX));
}

typedef void draft_visit_fn(void *arg, const struct il_draft *draft);

struct draft_search {
	VEC(uint64_t) classes; // what the first word of such an object is
	// Fills the empty `draft`. False unless a draft is at the address, which may be anything.
	bool (*read)(struct runtime *rt, uint64_t object, struct il_draft *draft);
};

// Visits the drafts that cannot be completed as they are, and releases `search`.
void drafts_find(struct runtime *rt, struct draft_search *search, draft_visit_fn *visit, void *arg);

// This turns a batch's findings into an answer. A policy suppresses the findings of ignored rules
// and those in a baseline; the outcome counts the rest, and says whether they fail the run.
#pragma once

#include "base/map.h"
#include "verify/batch.h"

// Zero is empty.
struct policy {
	bool strict;
	bool ignored[RULE_COUNT];
	struct bytemap baseline; // how many findings each module, method and rule may have
};

struct outcome {
	size_t methods, bodies[VERDICT_HAZARD]; // by verdict, whatever is suppressed
	size_t findings[VERDICT_COUNT];		// that are not suppressed
	size_t suppressed, yield_calls;
	bool fails;
};

// `path` is the JSON of an earlier run.
struct error *policy_read_baseline(struct policy *policy, const char *path);
// Marks the suppressed findings, which uses the baseline up.
struct outcome policy_apply(struct policy *policy, struct batch *batch);
void policy_deinit(struct policy *policy);

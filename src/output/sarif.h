// A log of findings in SARIF 2.1.0, which CI services show beside the source. It also meets the
// stricter demands of GitHub's code scanning ("SARIF support for code scanning" in its manual).
#pragma once

#include "base/map.h"
#include "output/json.h"

// GitHub rejects a run with more.
enum { SARIF_RESULTS_MAX = 25000 };

enum sarif_level { SARIF_NOTE, SARIF_WARNING, SARIF_ERROR };

struct sarif_rule {
	const char *id, *summary, *help;
	enum sarif_level level;
};

struct sarif_result {
	const char *rule; // its id
	enum sarif_level level;
	const char *message, *hint;
	const char *file;	  // a path; NULL for the program that `command` runs
	const char *command;	  // a command line
	uint32_t line;		  // 0 if it is not known
	const char *logical_name; // a method, or an object in memory
	const char *identity;	  // with the rule, what stays the same from one build to the next
};

// Zero but for `json.out` at the start.
struct sarif {
	struct json json;
	char *root;	       // of the repository
	struct map identities; // how often each has come
	size_t result_count;   // those past the limit too, which are left out
};

// In this order: begin, each rule, begin_results, each result, end.
void sarif_begin(struct sarif *log);
void sarif_put_rule(struct sarif *log, const struct sarif_rule *rule);
void sarif_begin_results(struct sarif *log);
void sarif_put_result(struct sarif *log, const struct sarif_result *result);
// `complete` is false if something could not be examined.
void sarif_end(struct sarif *log, bool complete);

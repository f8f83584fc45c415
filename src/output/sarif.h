// A log of findings in SARIF 2.1.0, which CI services show beside the source.
#pragma once

#include "output/json.h"

enum sarif_level { SARIF_NOTE, SARIF_WARNING, SARIF_ERROR };

struct sarif_rule {
	const char *id, *summary;
	const char *help; // may be NULL
	enum sarif_level level;
};

struct sarif_result {
	const char *rule; // its id
	enum sarif_level level;
	const char *message;
	const char *hint;	  // may be NULL, as may all texts below
	const char *file;	  // a path
	uint32_t line;		  // 0 if it is not known
	const char *logical_name; // a method, or an object in memory
	const char *suppressed_by;
};

// In this order: begin, each rule, begin_results, each result, end. `json` is zero but for `out`.
void sarif_begin(struct json *json);
void sarif_put_rule(struct json *json, const struct sarif_rule *rule);
void sarif_begin_results(struct json *json);
void sarif_put_result(struct json *json, const struct sarif_result *result);
// `complete` is false if something could not be examined.
void sarif_end(struct json *json, bool complete);

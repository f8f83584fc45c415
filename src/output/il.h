// A method's IL, in text and in JSON.
#pragma once

#include "output/json.h"
#include "program/program.h"
#include "verify/verify.h"

struct il_view {
	const char *name, *module; // may be NULL
	const struct il_text *text;
	const struct check_result *checked; // with its stacks; NULL unless those were asked for
};

void il_print(struct out *out, const struct il_view *view);
// Into the open object.
void il_put_keys(struct json *json, const struct il_view *view);

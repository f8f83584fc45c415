// lint's findings as text, JSON and SARIF.
#pragma once

#include "lint/lint.h"
#include "output/json.h"

void lint_print(struct out *out, const struct lint *lint);
void lint_write_sarif(struct out *out, const struct lint *lint, bool is_complete);
// As JSON, unless `json` is NULL.
void lint_list_rules(struct out *out, struct json *json);
// Adds keys to the open object.
void lint_put_keys(struct json *json, const struct lint *lint);

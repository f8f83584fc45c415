// These functions write the findings of `verify` as text, JSON or SARIF. A struct verdicts borrows
// the batch that holds them.
#pragma once

#include "output/json.h"
#include "verify/suppression.h"

struct verdicts {
	const struct batch *batch;
	struct outcome outcome;
	bool strict;
};

void verdicts_print(struct out *out, const struct verdicts *verdicts);
// "summary" and "findings", into the open object.
void verdicts_put_keys(struct json *json, const struct verdicts *verdicts);
void verdicts_write_sarif(struct out *out, const struct verdicts *verdicts, bool complete);
enum style verdict_style(enum verdict verdict);

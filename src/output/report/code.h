// One method's source, IL and machine code, as the data that the page shows side by side.
#pragma once

#include "listing/flow.h"
#include "listing/source_lines.h"
#include "output/json.h"

// One JSON object. Its rows are arrays, to keep the page small; code.js names their columns.
void report_put_code(struct json *json, struct program *program, const struct listing *listing,
		     const struct flow *flow, struct source_lines *source);

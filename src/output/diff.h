// What changed between two tiers or two runs, in text and in JSON.
#pragma once

#include "listing/changes.h"
#include "output/json.h"

void changes_print_summary(struct out *out, const struct changes *changes);
// The method must be the one that was last compared. `context` counts lines around each change.
void changes_print_method(struct out *out, const struct changes *changes,
			  const struct method_change *method, size_t context);
// With `with_lines`, likewise.
void changes_put_method(struct json *json, const struct changes *changes,
			const struct method_change *method, bool with_lines);

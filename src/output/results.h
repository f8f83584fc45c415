// These functions write the results of commands as text and as JSON. A function named _print writes
// whole lines to a struct out. One named _put adds to the open JSON array or object. None keeps a
// pointer, and none can fail: a write error stays in the struct out until that is closed.
#pragma once

#include <sys/types.h>

#include "output/json.h"

struct changes;
struct check_result;
struct il_text;
struct lint;
struct method_change;
struct pins;
struct program;
struct translation;

// What changed between two tiers or two runs.

void changes_print_summary(struct out *out, const struct changes *changes);
// The method must be the one that was last compared. `context` counts lines around each change.
void changes_print_method(struct out *out, const struct changes *changes,
			  const struct method_change *method, size_t context);
// With `with_lines`, likewise.
void changes_put_method(struct json *json, const struct changes *changes,
			const struct method_change *method, bool with_lines);

// A method's IL.

struct il_view {
	const char *name, *module; // may be NULL
	const struct il_text *text;
	const struct check_result *checked; // with its stacks; NULL unless those were asked for
};

void il_print(struct out *out, const struct il_view *view);
// Into the open object.
void il_put_keys(struct json *json, const struct il_view *view);

// What lint found.

void lint_print(struct out *out, const struct lint *lint);
void lint_write_sarif(struct out *out, const struct lint *lint, bool is_complete);
// As JSON, unless `json` is NULL.
void lint_list_rules(struct out *out, struct json *json);
// Adds keys to the open object.
void lint_put_keys(struct json *json, const struct lint *lint);

// Pinned handles.

// Each handle, and then the totals by type.
void pins_print(struct out *out, const struct pins *pins, bool only_totals);
// An object for each handle, into the open array. `pid` is added to each unless it is 0.
void pins_put(struct json *json, const struct pins *pins, pid_t pid);
void pins_put_totals(struct json *json, const char *key, const struct pins *pins);

// A translated listing.

// `bare` leaves out all but instructions, data and labels.
void translation_print(struct out *out, const struct translation *translation, bool bare);
void translation_put_keys(struct json *json, const struct translation *translation, bool bare);

// Pinned handles, in text and in JSON.
#pragma once

#include "output/json.h"
#include "program/pins.h"

// Each handle, and then the totals by type.
void pins_print(struct out *out, const struct pins *pins, bool only_totals);
// An object for each handle, into the open array. `pid` is added to each unless it is 0.
void pins_put(struct json *json, const struct pins *pins, pid_t pid);
void pins_put_totals(struct json *json, const char *key, const struct pins *pins);

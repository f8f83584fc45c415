// A translated listing, as text and as JSON.
#pragma once

#include "output/json.h"
#include "translate/translate.h"

// `bare` leaves out all but instructions, data and labels.
void translation_print(struct out *out, const struct translation *translation, bool bare);
void translation_put_keys(struct json *json, const struct translation *translation, bool bare);

// A profile's summary, in text and in JSON.
#pragma once

#include "output/json.h"
#include "program/program.h"

// The `top` methods with the most samples of their own, then the hot instructions of the first.
void profile_print(struct out *out, struct program *program, size_t top);
// Into the open object.
void profile_put_keys(struct json *json, struct program *program);

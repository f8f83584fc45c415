// These functions write pending awaits (program/awaits.h) as text or as JSON. They only borrow
// them.
#pragma once

#include "output/json.h"
#include "program/awaits.h"

void awaits_print(struct out *out, const struct await_chains *chains);
// An object for each chain, into the open array. They get a "pid" unless that is 0.
void awaits_put_chains(struct json *json, const struct await_chains *chains, pid_t pid);

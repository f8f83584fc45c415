// Stacks, in text and in JSON.
#pragma once

#include "output/json.h"
#include "program/stacks.h"

// Threads with equal stacks are shown once, and long runs of frames are folded. `verbose` shows
// every frame of every thread instead, with its address, size and transition record.
void stacks_print(struct out *out, const struct stacks *stacks, bool verbose);
// An object for each thread, into the open array. `pid` is added to each unless it is 0.
void stacks_put_threads(struct json *json, const struct stacks *stacks, pid_t pid);
// "longest_pause_us" and "crash", into the open object.
void stacks_put_summary(struct json *json, const struct stacks *stacks);

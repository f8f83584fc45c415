// A program's stacks at one moment, as a profile of one sample a thread. Its rate is 0.
#pragma once

#include "program/samples.h"
#include "program/stacks.h"

// Fills the empty `out`.
void samples_of_stacks(const struct stacks *stacks, struct samples *out);

// Finds a longest common subsequence of two sequences of numbers.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { UNMATCHED = -1 };

// Sets partner[i] to the index in `after` that before[i] is paired with, or to UNMATCHED. Where
// the two differ in thousands of places, only their common start and end are paired.
void align_sequences(const uint64_t *before, size_t before_len, const uint64_t *after,
		     size_t after_len, int32_t *partner);

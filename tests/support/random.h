// Seeded random numbers for property tests: the same seed gives the same run everywhere.
#pragma once

#include <stdint.h>

struct random {
	uint64_t state; // the seed
};

uint64_t random_next(struct random *random);
// In [0, bound).
uint32_t random_below(struct random *random, uint32_t bound);

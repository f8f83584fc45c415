#include "support/random.h"

#include "base/map.h"

uint64_t random_next(struct random *random)
{
	random->state += 0x9e3779b97f4a7c15U;
	return hash_number(random->state);
}

uint32_t random_below(struct random *random, uint32_t bound)
{
	return (uint32_t)(random_next(random) % bound);
}

#include "base/vec.h"

void *vec_grow(void *items, size_t *cap, size_t needed, size_t item_size)
{
	*cap = MAX(needed, *cap + *cap / 2 + 8);
	return xreallocarray(items, *cap, item_size);
}

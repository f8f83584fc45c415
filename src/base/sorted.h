// These helpers search and order sorted sequences, wherever their items are kept.
#pragma once

#include <stdint.h>

#include "base/alloc.h"

// The first `index` below `count` for which `is_before` is false, or else `count`. It must hold
// for some leading items and for no others:
//   size_t after = BISECT(i, rows->len, rows->items[i].offset <= offset);
#define BISECT(index, count, is_before)                                                            \
	({                                                                                         \
		size_t low_ = 0;                                                                   \
		for (size_t high_ = (count); low_ < high_;) {                                      \
			size_t(index) = low_ + (high_ - low_) / 2;                                 \
			if (is_before)                                                             \
				low_ = (index) + 1;                                                \
			else                                                                       \
				high_ = (index);                                                   \
		}                                                                                  \
		low_;                                                                              \
	})

// For qsort() and bsearch().
static inline int compare_u64(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

// Growable arrays of any type. Zero is empty. Growth moves the items.
//   struct offsets { VEC_OF(uint32_t); };   or, for a local,   VEC(uint32_t) offsets = {0};
#pragma once

#include "base/alloc.h"

#define VEC_OF(type)                                                                               \
	__typeof__(type) *items;                                                                   \
	size_t len, cap
#define VEC(type)                                                                                  \
	struct {                                                                                   \
		VEC_OF(type);                                                                      \
	}
#define VEC_ITEM_SIZE(v) sizeof(__typeof__(*(v)->items))

void *vec_grow(void *items, size_t *cap, size_t needed, size_t item_size);

#define vec_reserve(v, needed)                                                                     \
	((void)((needed) > (v)->cap &&                                                             \
		((v)->items = vec_grow((void *)(v)->items, &(v)->cap, needed, VEC_ITEM_SIZE(v)))))
// The value must not read or change the vector itself.
#define vec_push(v, ...)                                                                           \
	(vec_reserve(v, (v)->len + 1), (void)((v)->items[(v)->len++] = __VA_ARGS__))
#define vec_pop(v) ((v)->items[--(v)->len])
#define vec_last(v) (&(v)->items[(v)->len - 1])
#define vec_sort(v, compare)                                                                       \
	((v)->len > 1 ? qsort((void *)(v)->items, (v)->len, VEC_ITEM_SIZE(v), compare) : (void)0)
#define vec_deinit(v) (free((void *)(v)->items), (v)->items = NULL, (void)((v)->len = (v)->cap = 0))
// Declares `it`, a pointer to each item in turn.
#define vec_each(it, v)                                                                            \
	for (__typeof__((v)->items + 0)(it) = (v)->items; (it) && (it) < (v)->items + (v)->len;    \
	     (it)++)

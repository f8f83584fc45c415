// An arena holds many small allocations that are freed together, when it is reset or deinitialised,
// and never one by one. Zero is empty. Not thread-safe.
#pragma once

#include "base/alloc.h"

struct arena {
	struct arena_block *blocks;
	size_t used; // of the first block
};

// Zeroed, and aligned to 8 bytes.
void *arena_alloc(struct arena *arena, size_t count, size_t size);
#define arena_new(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
// The copy is followed by a NUL.
void *arena_memdup(struct arena *arena, const void *data, size_t size);
// NULL passes through.
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
// Frees what was allocated, but keeps one block for the next round of a loop.
void arena_reset(struct arena *arena);
void arena_deinit(struct arena *arena);

#include "base/arena.h"

#include <stdint.h>
#include <string.h>

enum { BLOCK_SIZE_MIN = 1024, BLOCK_SIZE_MAX = 256 * 1024, ALIGNMENT = 8 };

struct arena_block {
	struct arena_block *next;
	size_t size;
	uint8_t data[];
};

static void add_block(struct arena *arena, size_t needed)
{
	size_t usual =
		arena->blocks ? MIN(arena->blocks->size * 2, BLOCK_SIZE_MAX) : BLOCK_SIZE_MIN;
	struct arena_block *block = xmalloc(sizeof(*block) + MAX(usual, needed));
	block->next = arena->blocks;
	block->size = MAX(usual, needed);
	*arena = (struct arena){.blocks = block};
}

// The memory is not cleared.
static inline void *take(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		alloc_fail();
	size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	if (!arena->blocks || size > arena->blocks->size - arena->used)
		add_block(arena, size);
	arena->used += size;
	return arena->blocks->data + arena->used - size;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	size_t total;
	if (__builtin_mul_overflow(count, size, &total))
		alloc_fail();
	return memset(take(arena, total), 0, total);
}

void *arena_memdup(struct arena *arena, const void *data, size_t size)
{
	char *copy = take(arena, size + 1);
	copy[size] = '\0';
	return size ? memcpy(copy, data, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return text ? arena_memdup(arena, text, strlen(text)) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	char *copy = arena_strdup(arena, text);
	free(text);
	return copy;
}

static void free_blocks(struct arena_block *block)
{
	while (block) {
		struct arena_block *next = block->next;
		free(block);
		block = next;
	}
}

void arena_reset(struct arena *arena)
{
	if (arena->blocks) {
		free_blocks(arena->blocks->next);
		arena->blocks->next = NULL;
	}
	arena->used = 0;
}

void arena_deinit(struct arena *arena)
{
	free_blocks(arena->blocks);
	*arena = (struct arena){0};
}

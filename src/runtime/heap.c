#include "runtime/heap.h"

enum {
	WINDOW_SIZE = 256 << 10,
	ALIGNMENT = 8,
	HEAD_SIZE = 32, // of an object: enough for its type and its length
	RECENT_BITS = 12,
	TYPES_MAX = 1 << 20,
};

struct walked_type {
	uint64_t word;
	struct object_shape shape;
	const void *choice;
};

struct heap_walk {
	struct heap *heap;
	struct target *target;
	struct heap_visitor visitor;
	enum heap_part part;
	bool is_whole;
	uint64_t expected, done; // bytes

	struct map types; // by word
	struct arena arena;
	struct walked_type recent[1 << RECENT_BITS];

	uint64_t window_start, window_len;
	uint8_t window[WINDOW_SIZE];
};

struct heap_walk *heap_walk_create(struct heap *heap, struct heap_visitor visitor)
{
	struct heap_walk *walk = xcalloc(1, sizeof(*walk));
	walk->heap = heap;
	walk->target = heap->rt->env->target;
	walk->visitor = visitor;
	return walk;
}

void heap_walk_destroy(struct heap_walk *walk)
{
	map_deinit(&walk->types);
	arena_deinit(&walk->arena);
	free(walk);
}

bool heap_walk_run(struct heap_walk *walk, enum heap_part part)
{
	walk->part = part;
	walk->is_whole = true;
	walk->expected = walk->done = walk->window_len = 0;
	walk->heap->walk(walk->heap, part, walk);
	return walk->is_whole;
}

void heap_walk_expect(struct heap_walk *walk, uint64_t bytes)
{
	walk->expected += bytes;
}

void heap_walk_miss(struct heap_walk *walk)
{
	walk->is_whole = false;
}

static const struct walked_type *learn_type(struct heap_walk *walk, uint64_t word, uint64_t object)
{
	const union map_value *known = map_find(&walk->types, word);
	if (known)
		return known->pointer;
	struct walked_type type = {.word = word};
	// The window may be older than the memory that choose() reads.
	if (walk->types.len >= TYPES_MAX ||
	    !walk->heap->read_shape(walk->heap, word, &type.shape) || !type.shape.base_size ||
	    type.shape.length_offset > HEAD_SIZE - sizeof(uint32_t))
		return NULL;
	if ((target_u64(walk->target, object) & walk->heap->type_mask) != word) {
		target_flush(walk->target);
		if ((target_u64(walk->target, object) & walk->heap->type_mask) != word)
			return NULL;
	}
	if (type.shape.base_size <= WINDOW_SIZE)
		type.choice = walk->visitor.choose(walk->visitor.arg, object);
	return map_insert(&walk->types, word, NULL)->pointer =
		       arena_memdup(&walk->arena, &type, sizeof(type));
}

static inline const struct walked_type *type_of(struct heap_walk *walk, uint64_t word,
						uint64_t object)
{
	word &= walk->heap->type_mask;
	if (!word)
		return NULL;
	struct walked_type *recent = &walk->recent[word * HASH_MULTIPLIER >> (64 - RECENT_BITS)];
	if (recent->word == word)
		return recent;
	const struct walked_type *type = learn_type(walk, word, object);
	if (type)
		*recent = *type;
	return type;
}

const void *heap_walk_choice_at(struct heap_walk *walk, uint64_t object)
{
	const struct walked_type *type = type_of(walk, target_u64(walk->target, object), object);
	return type ? type->choice : NULL;
}

// Reads up to `end`, but at least `size` bytes.
static bool move_window(struct heap_walk *walk, uint64_t address, size_t size, uint64_t end)
{
	// Less would go through the page cache, which may be older.
	size_t wanted = MIN(MAX(end - address, MAX(size, TARGET_UNCACHED_READ)), WINDOW_SIZE);
	walk->window_start = address;
	walk->window_len = target_read_some(walk->target, address, walk->window, wanted);
	diagnostics_progress(walk->heap->rt->env->diagnostics, "MB of the heap scanned",
			     walk->done >> 20, walk->expected >> 20);
	if (walk->window_len < size)
		heap_walk_miss(walk);
	return walk->window_len >= size;
}

static inline const uint8_t *bytes_at(struct heap_walk *walk, uint64_t address, size_t size,
				      uint64_t end)
{
	uint64_t offset = address - walk->window_start;
	if (offset <= walk->window_len && size <= walk->window_len - offset)
		return walk->window + offset;
	return move_window(walk, address, size, end) ? walk->window : NULL;
}

const uint8_t *heap_walk_read(struct heap_walk *walk, uint64_t address, size_t size)
{
	walk->done += size;
	return bytes_at(walk, address, size, UINT64_MAX);
}

void heap_walk_object(struct heap_walk *walk, uint64_t object, struct bytes slot)
{
	const struct walked_type *type = type_of(walk, heap_word(slot.data), object);
	if (type && type->choice)
		walk->visitor.visit(
			walk->visitor.arg, type->choice, object,
			(struct bytes){slot.data, MIN(slot.len, type->shape.base_size)});
}

// A thread may be filling the zeros of the young part as they are read, so the middle of an object
// may follow them. The walk then goes word by word to the next object without elements, whose size
// cannot take it far astray.
void heap_walk_range(struct heap_walk *walk, uint64_t start, uint64_t end)
{
	uint64_t done_before = walk->done;
	bool is_lost = false;
	for (uint64_t at = start; at < end && end - at >= ALIGNMENT;) {
		walk->done = done_before + (at - start);
		size_t head_size = MIN(end - at, HEAD_SIZE);
		const uint8_t *head = bytes_at(walk, at, head_size, end);
		if (!head)
			break;
		uint64_t word = heap_word(head);
		const struct walked_type *type = type_of(walk, word, at);
		uint64_t size = type ? type->shape.base_size : 0;
		if (type && type->shape.element_size && type->shape.length_offset < head_size) {
			uint32_t length;
			memcpy(&length, head + type->shape.length_offset, sizeof(length));
			size = is_lost ? 0 : size + (uint64_t)length * type->shape.element_size;
		}
		if (!size || size > end - at) {
			// The upper half of the word before an object may be its lock.
			is_lost |= size || (uint32_t)word;
			if (is_lost && walk->part == HEAP_OLD) {
				heap_walk_miss(walk);
				break;
			}
			at += ALIGNMENT;
			continue;
		}
		is_lost = false;
		if (type->choice && (head = bytes_at(walk, at, type->shape.base_size, end)))
			walk->visitor.visit(walk->visitor.arg, type->choice, at,
					    (struct bytes){head, type->shape.base_size});
		at += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	}
	walk->done = done_before + (end - start);
}

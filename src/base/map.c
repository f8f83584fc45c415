#include "base/map.h"

#include <string.h>

uint64_t hash_number(uint64_t value)
{
	value = (value ^ value >> 32) * HASH_MULTIPLIER;
	value = (value ^ value >> 29) * HASH_MULTIPLIER;
	return value ^ value >> 32;
}

uint64_t hash_bytes(const void *data, size_t len)
{
	const uint8_t *bytes = data;
	uint64_t hash = len;
	uint64_t word;
	for (; len >= sizeof(word); len -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = hash_number(hash ^ word);
	}
	for (word = 0; len; len--)
		word = word << 8 | *bytes++;
	return hash_number(hash ^ word);
}

// The key's slot, or the free one where it belongs.
static struct map_slot *probe(const struct map *map, uint64_t key)
{
	size_t i = hash_number(key) & (map->cap - 1);
	while (map->slots[i].used && map->slots[i].key != key)
		i = (i + 1) & (map->cap - 1);
	return &map->slots[i];
}

union map_value *map_find(const struct map *map, uint64_t key)
{
	struct map_slot *slot = map->cap ? probe(map, key) : NULL;
	return slot && slot->used ? &slot->value : NULL;
}

static void grow(struct map *map)
{
	struct map old = *map;
	map->cap = old.cap ? old.cap * 2 : 16;
	map->slots = xcalloc(map->cap, sizeof(*map->slots));
	for (size_t i = 0; i < old.cap; i++)
		if (old.slots[i].used)
			*probe(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

union map_value *map_insert(struct map *map, uint64_t key, bool *added)
{
	if (map->len >= map->cap / 4 * 3)
		grow(map);
	struct map_slot *slot = probe(map, key);
	if (added)
		*added = !slot->used;
	if (!slot->used) {
		*slot = (struct map_slot){.key = key, .used = true};
		map->len++;
	}
	return &slot->value;
}

void map_remove(struct map *map, uint64_t key)
{
	struct map_slot *slot = map->cap ? probe(map, key) : NULL;
	if (!slot || !slot->used)
		return;
	slot->used = false;
	map->len--;
	// The rest of the run is placed again, so that no probe stops early at the gap.
	size_t mask = map->cap - 1;
	for (size_t i = (size_t)(slot - map->slots + 1) & mask; map->slots[i].used;
	     i = (i + 1) & mask) {
		struct map_slot moved = map->slots[i];
		map->slots[i].used = false;
		*probe(map, moved.key) = moved;
	}
}

void map_deinit(struct map *map)
{
	free(map->slots);
	*map = (struct map){0};
}

static struct bytemap_entry *find_in_chain(struct bytemap_entry *entry, const void *key, size_t len)
{
	while (entry && (entry->len != len || (len && memcmp(entry->key, key, len) != 0)))
		entry = entry->next;
	return entry;
}

struct bytemap_entry *bytemap_find(const struct bytemap *map, const void *key, size_t len)
{
	union map_value *chain = map_find(&map->by_hash, hash_bytes(key, len));
	return chain ? find_in_chain(chain->pointer, key, len) : NULL;
}

struct bytemap_entry *bytemap_insert(struct bytemap *map, const void *key, size_t len, bool *added)
{
	union map_value *chain = map_insert(&map->by_hash, hash_bytes(key, len), NULL);
	struct bytemap_entry *entry = find_in_chain(chain->pointer, key, len);
	if (added)
		*added = !entry;
	if (!entry) {
		entry = arena_alloc(&map->entries, 1, sizeof(*entry) + len + 1);
		entry->next = chain->pointer;
		entry->len = len;
		if (len)
			memcpy(entry->key, key, len);
		chain->pointer = entry;
		map->len++;
	}
	return entry;
}

const char *bytemap_intern(struct bytemap *map, const char *text)
{
	return text ? bytemap_insert(map, text, strlen(text), NULL)->key : NULL;
}

void bytemap_deinit(struct bytemap *map)
{
	map_deinit(&map->by_hash);
	arena_deinit(&map->entries);
	map->len = 0;
}

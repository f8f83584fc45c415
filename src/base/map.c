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

// Small, since most of a look-up's time is the wait for its slot to reach the CPU's cache.
struct __attribute__((packed)) bytemap_slot {
	struct bytemap_entry *entry; // NULL in a free slot
	uint32_t hash;
};

// The key's slot, or the free one where it belongs.
static struct bytemap_slot *probe_bytes(const struct bytemap *map, uint32_t hash, const void *key,
					size_t len)
{
	for (size_t i = hash;; i++) {
		struct bytemap_slot *slot = &map->slots[i & (map->cap - 1)];
		if (!slot->entry || (slot->hash == hash && slot->entry->len == len &&
				     (!len || memcmp(slot->entry->key, key, len) == 0)))
			return slot;
	}
}

struct bytemap_entry *bytemap_find(const struct bytemap *map, const void *key, size_t len)
{
	return map->cap ? probe_bytes(map, (uint32_t)hash_bytes(key, len), key, len)->entry : NULL;
}

static void grow_bytemap(struct bytemap *map)
{
	size_t cap = map->cap ? map->cap * 2 : 16;
	struct bytemap_slot *slots = xcalloc(cap, sizeof(*slots));
	for (size_t i = 0; i < map->cap; i++) {
		if (!map->slots[i].entry)
			continue;
		size_t at = map->slots[i].hash & (cap - 1);
		while (slots[at].entry)
			at = (at + 1) & (cap - 1);
		slots[at] = map->slots[i];
	}
	free(map->slots);
	map->slots = slots;
	map->cap = cap;
}

struct bytemap_entry *bytemap_insert(struct bytemap *map, const void *key, size_t len, bool *added)
{
	if (map->len >= map->cap / 4 * 3)
		grow_bytemap(map);
	uint32_t hash = (uint32_t)hash_bytes(key, len);
	struct bytemap_slot *slot = probe_bytes(map, hash, key, len);
	if (added)
		*added = !slot->entry;
	if (!slot->entry) {
		struct bytemap_entry *entry =
			arena_alloc(&map->entries, 1, sizeof(*entry) + len + 1);
		entry->len = len;
		if (len)
			memcpy(entry->key, key, len);
		*slot = (struct bytemap_slot){entry, hash};
		map->len++;
	}
	return slot->entry;
}

const char *bytemap_intern(struct bytemap *map, const char *text)
{
	return text ? bytemap_insert(map, text, strlen(text), NULL)->key : NULL;
}

void bytemap_deinit(struct bytemap *map)
{
	free(map->slots);
	arena_deinit(&map->entries);
	*map = (struct bytemap){0};
}

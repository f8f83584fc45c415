#include "runtime/dotnet/tables.h"

enum {
	LINKS_MAX = 4096,      // blocks of one list, or probes for one key
	ENTRIES_MAX = 1 << 22, // of one container

	ROW_MAP_TABLE = 8,
	ROW_MAP_COUNT = 16,
	ROW_MAP_FLAG_MASK = 24,

	HASH_MAP_BUCKETS = 16,
	BUCKET_SLOTS = 4,

	OPEN_HASH_SIZE = 8,
	OPEN_HASH_COUNT = 12,

	LIST_FIRST_BLOCK = 8,
	BLOCK_SIZE = 8,
	BLOCK_ELEMENTS = 16,

	CHAINED_BUCKETS = 16,
	CHAINED_FIRST_BUCKET = 2,
	CHAINED_ENTRY_NEXT = 8,
};

uint64_t dotnet_row_map_find(struct dotnet *dn, uint64_t map, uint32_t row)
{
	uint64_t flags = dotnet_word(dn, map + ROW_MAP_FLAG_MASK);
	for (int links = 0; map && links < LINKS_MAX; links++) {
		uint32_t count = target_u32(dn->target, map + ROW_MAP_COUNT);
		if (row < count)
			return dotnet_word(dn, dotnet_word(dn, map + ROW_MAP_TABLE) +
						       (uint64_t)row * WORD_SIZE) &
			       ~flags;
		row -= count;
		map = dotnet_word(dn, map);
	}
	return 0;
}

uint64_t dotnet_hash_map_find(struct dotnet *dn, uint64_t map, uint64_t key)
{
	struct {
		uint64_t keys[BUCKET_SLOTS], values[BUCKET_SLOTS];
	} bucket;
	// The first bucket holds only the number of the others.
	uint64_t buckets = dotnet_word(dn, map + HASH_MAP_BUCKETS);
	uint64_t count = dotnet_word(dn, buckets);
	if (count < 2 || count > ENTRIES_MAX)
		return 0;
	uint32_t seed = (uint32_t)(key >> 2);
	uint32_t step = (uint32_t)(1 + ((uint32_t)(key >> 5) + 1) % (count - 1));
	for (uint64_t probes = 0; probes < MIN(count, LINKS_MAX); probes++, seed += step) {
		if (!target_read(dn->target, buckets + (1 + seed % count) * sizeof(bucket), &bucket,
				 sizeof(bucket)))
			return 0;
		// Pointers are stored halved, which frees the top bit for the collision flag.
		for (size_t i = 0; i < BUCKET_SLOTS; i++)
			if (bucket.keys[i] == key)
				return bucket.values[i] << 1;
		if (!(bucket.values[0] >> 63))
			return 0;
	}
	return 0;
}

struct open_hash_probe dotnet_open_hash_probe(struct dotnet *dn, uint64_t table, uint32_t hash,
					      uint32_t slot_size)
{
	uint64_t slots;
	uint32_t size = target_u32(dn->target, table + OPEN_HASH_SIZE);
	if (!target_read(dn->target, table, &slots, sizeof(slots)) || size > ENTRIES_MAX ||
	    target_u32(dn->target, table + OPEN_HASH_COUNT) > size || !slots != !size)
		return (struct open_hash_probe){0};
	if (size < 2)
		return (struct open_hash_probe){.is_table = true};
	return (struct open_hash_probe){.is_table = true,
					.slots = slots,
					.slot_size = slot_size,
					.size = size,
					.index = hash % size,
					.step = hash % (size - 1) + 1,
					.left = MIN(size, LINKS_MAX)};
}

uint64_t dotnet_open_hash_next(struct dotnet *dn, struct open_hash_probe *probe)
{
	if (!probe->is_table || !probe->size)
		return 0;
	uint64_t slot = probe->slots + (uint64_t)probe->index * probe->slot_size, last;
	probe->index = (probe->index + probe->step) % probe->size;
	probe->is_table =
		probe->left-- &&
		target_read(dn->target, slot + probe->slot_size - WORD_SIZE, &last, sizeof(last));
	return probe->is_table && last ? slot : 0;
}

bool dotnet_open_hash_find(struct dotnet *dn, uint64_t table, uint64_t key, uint32_t key_offset,
			   uint64_t *ret)
{
	struct open_hash_probe probe = dotnet_open_hash_probe(dn, table, (uint32_t)key, WORD_SIZE);
	uint64_t slot = dotnet_open_hash_next(dn, &probe);
	while (slot && dotnet_word(dn, dotnet_word(dn, slot) + key_offset) != key)
		slot = dotnet_open_hash_next(dn, &probe);
	*ret = slot ? dotnet_word(dn, slot) : 0;
	return probe.is_table;
}

void dotnet_array_list_each(struct dotnet *dn, uint64_t list, word_visit_fn *visit, void *arg)
{
	uint32_t left = MIN(target_u32(dn->target, list), ENTRIES_MAX);
	uint64_t block = list + LIST_FIRST_BLOCK;
	for (int links = 0; block && left && links < LINKS_MAX; links++) {
		uint32_t size = target_u32(dn->target, block + BLOCK_SIZE);
		for (uint64_t i = 0; i < size && left; i++, left--) {
			uint64_t element;
			if (!target_read(dn->target, block + BLOCK_ELEMENTS + i * WORD_SIZE,
					 &element, sizeof(element)))
				return;
			if (element)
				visit(arg, element);
		}
		block = dotnet_word(dn, block);
	}
}

void dotnet_chained_hash_each(struct dotnet *dn, uint64_t table, word_visit_fn *visit, void *arg)
{
	uint64_t buckets = dotnet_word(dn, table + CHAINED_BUCKETS);
	uint64_t count = dotnet_word(dn, buckets);
	size_t left = ENTRIES_MAX;
	// Some patch releases keep one more word, which is no pointer, before the buckets.
	for (uint64_t i = 0; i <= count && count <= ENTRIES_MAX; i++) {
		uint64_t entry;
		if (!target_read(dn->target, buckets + (CHAINED_FIRST_BUCKET + i) * WORD_SIZE,
				 &entry, sizeof(entry)))
			return;
		// A chain ends in zero, or in a mark that is no pointer.
		for (int links = 0; dotnet_is_pointer(entry) && left && links < LINKS_MAX;
		     links++, left--) {
			visit(arg, dotnet_word(dn, entry));
			entry = dotnet_word(dn, entry + CHAINED_ENTRY_NEXT);
		}
	}
}

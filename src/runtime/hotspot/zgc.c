// ZGC moves objects while the program runs, and updates a reference only when it is next loaded.
// Until then, the colour in its spare bits shows that it is old, and a table of forwardings says
// where the object went. This does what the JVM's load barrier would, without the store.
#include "runtime/hotspot/cpu.h"
#include "runtime/hotspot/heap.h"

enum {
	OLD,
	YOUNG,
	FORWARDINGS_MAX = 1 << 22,
	Z_HEAP_SIZE_MAX = 1 << 20,
	// A forwarding has a bit that says that it is used, the new offset, and the old index.
	TO_BITS = 45,
	FROM_SHIFT = 1 + TO_BITS,
	REMAPPED_SHIFT = 12, // of a reference's four bits, of which one is set, with generations
};

static uint64_t global(struct jvm *jvm, uint64_t globals, uint64_t member)
{
	struct target *target = jvm->target;
	return member == ABSENT
		       ? 0
		       : target_u64(target,
				    target_u64(target, target_u64(target, globals) + member));
}

// What is forwarded of the page at this offset in the heap, or 0 if it stays where it is.
static uint64_t forwardings_of(struct jvm *jvm, uint64_t table, uint64_t offset)
{
	uint64_t granule = offset >> (jvm->at.z_granule_shift % 64);
	return target_u64(jvm->target,
			  jvm_u64(jvm, table, z_map_items) + granule * sizeof(uint64_t));
}

// ZHash::uint32_to_uint32()
static uint32_t hash_index(uint32_t key)
{
	key = ~key + (key << 15);
	key ^= key >> 12;
	key += key << 2;
	key ^= key >> 4;
	key *= 2057;
	return key ^ key >> 16;
}

// An object that has no forwarding yet is still at its old offset.
static uint64_t forward(struct jvm *jvm, uint64_t table, uint64_t header_size, uint64_t offset)
{
	uint64_t page = forwardings_of(jvm, table, offset);
	if (!page)
		return offset;
	uint64_t from = (offset - jvm_u64(jvm, page, z_forwarding_start)) >>
			(jvm_u32(jvm, page, z_forwarding_shift) % 64);
	uint64_t count = MIN(jvm_u64(jvm, page, z_forwarding_count), FORWARDINGS_MAX);
	for (uint64_t i = 0; i < count; i++) {
		uint64_t slot = (hash_index((uint32_t)from) + i) % count;
		uint64_t entry = target_u64(jvm->target, page + header_size + slot * sizeof(entry));
		if (!(entry & 1))
			break;
		if (entry >> FROM_SHIFT == from)
			return entry >> 1 & ((UINT64_C(1) << TO_BITS) - 1);
	}
	return offset;
}

// The generations are not in the JVM's tables. They are the only two parts of the ZHeap that have
// the addresses of its allocator and of its table of pages, followed by a map. The old one is
// first.
static bool find_tables(struct jvm *jvm)
{
	if (jvm->forwarding_tables[YOUNG])
		return true;
	struct target *target = jvm->target;
	uint64_t heap = jvm_static(jvm, collected_heap) + jvm->at.z_heap, found[2];
	size_t count = 0;
	for (uint64_t at = heap; at - heap < MIN(jvm->at.z_heap_size, Z_HEAP_SIZE_MAX);
	     at += sizeof(uint64_t)) {
		uint64_t map = at + 2 * sizeof(uint64_t), items = jvm_u64(jvm, map, z_map_items);
		if (target_u64(target, at) == heap + jvm->at.z_allocator &&
		    target_u64(target, at + sizeof(uint64_t)) == heap + jvm->at.z_page_table &&
		    items && items % TARGET_PAGE_SIZE == 0 && count++ < ARRAY_LEN(found))
			found[count - 1] = map;
	}
	if (count == ARRAY_LEN(found))
		memcpy(jvm->forwarding_tables, found, sizeof(found));
	return count == ARRAY_LEN(found);
}

static uint64_t resolve_with_generations(struct jvm *jvm, uint64_t reference)
{
	unsigned colour;
	uint64_t address = jvm->cpu->uncolour(reference, &colour);
	uint64_t good = global(jvm, jvm->at.z_globals, jvm->at.z_load_good_mask) >> REMAPPED_SHIFT;
	if (!address || !good)
		return 0;
	// The low bit of the colour's number flips with each young relocation, the other with each
	// old one.
	unsigned missed = colour ^ (unsigned)__builtin_ctzll(good);
	if (!missed)
		return address;
	if (!find_tables(jvm))
		return 0;
	uint64_t offset = address & global(jvm, jvm->at.z_globals, jvm->at.z_offset_mask);
	bool is_young = missed == 1 ||
			(missed == 3 && forwardings_of(jvm, jvm->forwarding_tables[YOUNG], offset));
	return address - offset +
	       forward(jvm, jvm->forwarding_tables[is_young ? YOUNG : OLD],
		       jvm->at.z_forwarding_size, offset);
}

// Without generations the heap is mapped once for each colour, so any reference is an address.
uint64_t zgc_resolve(struct jvm *jvm, uint64_t reference)
{
	if (jvm->flags.has_generations)
		return resolve_with_generations(jvm, reference);
	if (!(reference & global(jvm, jvm->at.x_globals, jvm->at.x_stale_mask)))
		return reference;
	if (!jvm_has(jvm, x_forwarding_table))
		return 0;
	uint64_t offset = reference & global(jvm, jvm->at.x_globals, jvm->at.x_offset_mask);
	uint64_t table =
		jvm_static(jvm, collected_heap) + jvm->at.x_heap + jvm->at.x_forwarding_table;
	return reference - offset + forward(jvm, table, jvm->at.x_forwarding_size, offset);
}

bool zgc_may_have_moved(struct jvm *jvm, uint64_t address)
{
	uint64_t offset = address & global(jvm, jvm->at.z_globals, jvm->at.z_offset_mask);
	return !find_tables(jvm) || forwardings_of(jvm, jvm->forwarding_tables[OLD], offset) ||
	       forwardings_of(jvm, jvm->forwarding_tables[YOUNG], offset);
}

bool zgc_was_moved_to(struct jvm *jvm, uint64_t address, uint64_t object)
{
	uint64_t offset = address & global(jvm, jvm->at.z_globals, jvm->at.z_offset_mask);
	for (size_t i = 0; i < ARRAY_LEN(jvm->forwarding_tables) && find_tables(jvm); i++)
		if (forward(jvm, jvm->forwarding_tables[i], jvm->at.z_forwarding_size, offset) ==
		    object - (address - offset))
			return true;
	return false;
}

// The heap of .NET, through the variables that its collector publishes for debuggers
// (gc/gcinterface.dacvars.def). They are the same for workstation and server, for regions and
// segments, and for a collector in a library of its own.
#include "base/sorted.h"
#include "runtime/dotnet/object.h"
#include "runtime/dotnet/object_types.h"
#include "runtime/task_scan.h"

// GcDacVars. All from VARS_GENERATIONS on are the addresses of variables.
enum {
	VARS_VERSION = 0,
	VARS_GENERATION_SIZE = 8,
	VARS_GENERATION_COUNT = 16,
	VARS_GENERATIONS = 48,
	VARS_BACKGROUND_STATE = 72,
	VARS_CURRENT_SEGMENT = 80,
	VARS_ALLOCATED = 120,
	VARS_HEAP_COUNT = 176,
	VARS_HEAPS = 184,
	VARS_INVALID_COUNT = 192, // above 0 while objects are being moved
	VARS_COMPACTIONS = 208,
	VARS_HEAP_OFFSETS = 240,
	VARS_GENERATION_OFFSETS = 248,
	KNOWN_VERSION = 2,
};

// Indexes into the offsets of a server's heap, and into those of a generation.
enum { HEAP_ALLOCATED = 0, HEAP_CURRENT_SEGMENT = 1, HEAP_COMPACTIONS = 5, HEAP_GENERATIONS = 18 };
enum { GENERATION_SEGMENTS = 1, GENERATION_START = 2 };

enum { SEGMENT_END = 0, SEGMENT_START = 32, SEGMENT_FLAGS = 40, SEGMENT_NEXT = 48 };

enum {
	SEGMENT_IS_FROZEN = 1,
	BACKGROUND_SWEEPING = 1,
	OLDEST_GENERATION = 2, // those of large and of pinned objects follow it
	COMPACTION_REASONS = 11,
	MARK_BITS = 7,
	GENERATIONS_MAX = 8,
	GENERATION_SIZE_MAX = 1024,
	HEAPS_MAX = 1024,
	SEGMENTS_MAX = 1 << 20,
};

struct dotnet_heap {
	struct heap base;
	struct dotnet *dn;
	uint64_t vars, free_type;
	uint64_t generation_size, generation_count;
	uint32_t segments_offset;
	int32_t start_offset; // -1 with regions, of which each generation has its own
};

// The addresses of the variables of one of the collector's heaps.
struct one_heap {
	uint64_t generations, allocated, current_segment, compactions;
};

struct range {
	uint64_t start, end;
};

struct ranges {
	VEC_OF(struct range);
	struct map segments; // that they are from
};

static uint64_t variable(const struct dotnet_heap *heap, unsigned offset)
{
	return dotnet_word(heap->dn, heap->vars + offset);
}

static uint32_t offset_in(const struct dotnet_heap *heap, unsigned offsets, unsigned index)
{
	return target_u32(heap->dn->target, variable(heap, offsets) + index * sizeof(uint32_t));
}

// A server may change their number at a collection.
static uint32_t count_heaps(const struct dotnet_heap *heap)
{
	uint64_t count = variable(heap, VARS_HEAP_COUNT);
	return count ? MIN(target_u32(heap->dn->target, count), HEAPS_MAX) : 1;
}

static struct one_heap heap_numbered(const struct dotnet_heap *heap, uint64_t number)
{
	if (!variable(heap, VARS_HEAP_COUNT))
		return (struct one_heap){
			variable(heap, VARS_GENERATIONS), variable(heap, VARS_ALLOCATED),
			variable(heap, VARS_CURRENT_SEGMENT), variable(heap, VARS_COMPACTIONS)};
	uint64_t heaps = dotnet_word(heap->dn, variable(heap, VARS_HEAPS));
	uint64_t start = dotnet_word(heap->dn, heaps + number * WORD_SIZE);
	return (struct one_heap){start + offset_in(heap, VARS_HEAP_OFFSETS, HEAP_GENERATIONS),
				 start + offset_in(heap, VARS_HEAP_OFFSETS, HEAP_ALLOCATED),
				 start + offset_in(heap, VARS_HEAP_OFFSETS, HEAP_CURRENT_SEGMENT),
				 start + offset_in(heap, VARS_HEAP_OFFSETS, HEAP_COMPACTIONS)};
}

static uint64_t generation_of(const struct dotnet_heap *heap, struct one_heap one, uint64_t number)
{
	return one.generations + number * heap->generation_size;
}

// With segments, where the young generations start in the current one.
static uint64_t young_start(const struct dotnet_heap *heap, struct one_heap one)
{
	return heap->start_offset < 0
		       ? 0
		       : dotnet_word(heap->dn, generation_of(heap, one, OLDEST_GENERATION - 1) +
						       (uint32_t)heap->start_offset);
}

static uint64_t hash_memory(const struct dotnet_heap *heap, uint64_t hash, uint64_t address,
			    size_t size)
{
	uint8_t bytes[GENERATION_SIZE_MAX];
	return hash_number(hash) ^
	       hash_bytes(bytes, target_read_some(heap->dn->target, address, bytes, size));
}

// No count of collections is published. But only a collection changes the record of generation 1 or
// 2, and it does so whenever it touches that generation.
static struct heap_epoch read_epoch(struct heap *base)
{
	const struct dotnet_heap *heap = (struct dotnet_heap *)base;
	struct target *target = heap->dn->target;
	struct heap_epoch epoch = {.is_collecting =
					   target_u32(target, variable(heap, VARS_INVALID_COUNT))};
	for (uint32_t i = 0, count = count_heaps(heap); i < count; i++) {
		struct one_heap one = heap_numbered(heap, i);
		epoch.old = hash_memory(heap, epoch.old ^ young_start(heap, one),
					generation_of(heap, one, OLDEST_GENERATION),
					heap->generation_size);
		epoch.any = hash_memory(heap, epoch.any, generation_of(heap, one, 1),
					heap->generation_size);
		epoch.any = hash_memory(heap, epoch.any, one.compactions,
					COMPACTION_REASONS * sizeof(uint64_t));
	}
	epoch.any ^= epoch.old;
	epoch.is_sweeping =
		target_u32(target, variable(heap, VARS_BACKGROUND_STATE)) == BACKGROUND_SWEEPING;
	return epoch;
}

static bool read_shape(struct heap *base, uint64_t table, struct object_shape *ret)
{
	const struct dotnet_heap *heap = (struct dotnet_heap *)base;
	if (table != heap->free_type && !dotnet_is_method_table(heap->dn, table))
		return false;
	*ret = (struct object_shape){dotnet_base_size(heap->dn, table),
				     dotnet_element_size(heap->dn, table), OBJECT_LENGTH};
	return true;
}

// False if the list has no end.
static bool list_ranges(const struct dotnet_heap *heap, struct one_heap one, unsigned generation,
			enum heap_part part, struct ranges *out)
{
	struct dotnet *dn = heap->dn;
	uint64_t current = dotnet_word(dn, one.current_segment), border = young_start(heap, one);
	uint64_t segment =
		dotnet_word(dn, generation_of(heap, one, generation) + heap->segments_offset);
	for (; segment && out->len < SEGMENTS_MAX;
	     segment = dotnet_word(dn, segment + SEGMENT_NEXT)) {
		bool is_new;
		map_insert(&out->segments, segment, &is_new);
		if (!is_new)
			return false;
		struct range range = {dotnet_word(dn, segment + SEGMENT_START),
				      dotnet_word(dn, segment == current ? one.allocated
									 : segment + SEGMENT_END)};
		if (border && segment == current)
			*(part == HEAP_OLD ? &range.end : &range.start) = border;
		if (!range.start)
			return false;
		if (dotnet_word(dn, segment + SEGMENT_FLAGS) & SEGMENT_IS_FROZEN)
			range.end = range.start;
		vec_push(out, range);
	}
	return !segment;
}

static void walk(struct heap *base, enum heap_part part, struct heap_walk *walk)
{
	const struct dotnet_heap *heap = (struct dotnet_heap *)base;
	// With segments, generations 0 and 1 are one range.
	unsigned first = part == HEAP_OLD ? OLDEST_GENERATION : heap->start_offset >= 0;
	uint64_t end = part == HEAP_OLD ? heap->generation_count : OLDEST_GENERATION;
	struct ranges ranges = {0};
	for (uint32_t i = 0, count = count_heaps(heap); i < count; i++)
		for (unsigned generation = first; generation < end; generation++)
			if (!list_ranges(heap, heap_numbered(heap, i), generation, part, &ranges))
				heap_walk_miss(walk);
	// Damaged segments may overlap, and would have the same memory walked again and again.
	vec_sort(&ranges, compare_u64);
	uint64_t walked_to = 0;
	vec_each (range, &ranges) {
		range->end = MAX(range->start, range->end);
		if (range->start < MIN(walked_to, range->end)) {
			heap_walk_miss(walk);
			range->end = range->start;
		}
		walked_to = MAX(walked_to, range->end);
		heap_walk_expect(walk, range->end - range->start);
	}
	vec_each (range, &ranges)
		heap_walk_range(walk, range->start, range->end);
	map_deinit(&ranges.segments);
	vec_deinit(&ranges);
}

struct error *dotnet_find_awaits(struct runtime *rt, struct await_graph *out)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_heap heap = {
		.base = {rt, ~(uint64_t)MARK_BITS, read_epoch, read_shape, walk},
		.dn = dn,
		.vars = dotnet_global(dn, dn->layout.global_collector),
		.free_type = dotnet_global(dn, dn->layout.global_free_type),
	};
	if (!heap.vars || !heap.free_type)
		return error_new(ERR_UNAVAILABLE, "the collector of .NET has not started in %s",
				 target_title(dn->target));
	heap.generation_size = variable(&heap, VARS_GENERATION_SIZE);
	heap.generation_count = variable(&heap, VARS_GENERATION_COUNT);
	if (target_u8(dn->target, heap.vars + VARS_VERSION) != KNOWN_VERSION ||
	    heap.generation_size > GENERATION_SIZE_MAX || heap.generation_count > GENERATIONS_MAX ||
	    heap.generation_count <= OLDEST_GENERATION || !variable(&heap, VARS_GENERATION_OFFSETS))
		return error_new(ERR_UNSUPPORTED,
				 "the collector of this .NET describes its heap in an unknown way");
	heap.segments_offset = offset_in(&heap, VARS_GENERATION_OFFSETS, GENERATION_SEGMENTS);
	heap.start_offset = (int32_t)offset_in(&heap, VARS_GENERATION_OFFSETS, GENERATION_START);
	return task_scan_heap(&heap.base, out);
}

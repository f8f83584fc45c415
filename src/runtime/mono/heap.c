#include "runtime/mono/heap.h"

#include "arch/insn.h"
#include "base/sorted.h"
#include "runtime/mono/object_types.h"
#include "runtime/mono/records.h"
#include "runtime/task_scan.h"

enum { SECTION_START = 0, FRAGMENT_NEXT = 0, FRAGMENTS_MAX = 1 << 20 };
enum { TAG_BITS = 3, STATISTICS_SIZE = 32 };

enum { FIRST_BUCKET_SLOTS = 32 }; // of an SgenArrayList

// MSBlockInfo, which starts each block
enum {
	BLOCK_SIZE = 16384,
	BLOCK_SLOT_SIZE = 0,
	BLOCK_STATE = 4,

	BLOCK_SWEPT = 0,
	BLOCK_MARKING = 1, // by a concurrent collection, which has freed nothing yet
	BLOCK_NEEDS_SWEEPING = 3,
	BLOCK_HAS_REFERENCES = 1, // a tag in the list of blocks
	BLOCKS_MAX = 1 << 24,

};

static struct heap_epoch read_epoch(struct heap *base)
{
	const struct mono_heap *heap = (struct mono_heap *)base;
	// A collection holds the lock, and adds to a count at its start and to a time at its end.
	bool is_locked = target_u32(heap->mono->target, heap->variables.lock);
	uint8_t statistics[STATISTICS_SIZE] = {0};
	target_read(heap->mono->target, heap->variables.statistics, statistics, sizeof(statistics));
	uint64_t hash = hash_bytes(statistics, sizeof(statistics));
	return (struct heap_epoch){hash, hash, .is_collecting = is_locked};
}

static bool read_shape(struct heap *base, uint64_t vtable, struct object_shape *ret)
{
	struct mono *mono = ((struct mono_heap *)base)->mono;
	uint64_t class = mono_word(mono, vtable, VTABLE_CLASS);
	// The collector fills gaps with arrays of a class of its own, which is in no domain.
	if (!mono_is_vtable(mono, vtable) &&
	    !mono_text_is(mono, class, mono->at.class_name, "array_filler_type"))
		return false;
	uint8_t element = mono_u8(mono, mono_class_type(mono, class), mono->at.type_element);
	uint32_t rank = mono_u8(mono, class, mono->at.class_rank);
	uint32_t bounds = element == ELEMENT_ARRAY ? rank * ARRAY_BOUND_SIZE : 0;
	if (element == ELEMENT_STRING) // with its NUL
		*ret = (struct object_shape){mono->at.string_units + 2, 2, mono->at.string_length};
	else if (rank)
		*ret = (struct object_shape){mono->at.array_data + bounds,
					     mono_u32(mono, class, mono->at.class_data_size),
					     mono->at.array_length};
	else
		*ret = (struct object_shape){mono_u32(mono, class, mono->at.class_instance_size), 0,
					     0};
	return true;
}

// What is free in the nursery still holds the dead objects of before the last collection.
static void walk_nursery(const struct mono_heap *heap, struct heap_walk *walk)
{
	struct mono *mono = heap->mono;
	uint64_t section = target_word(mono->target, heap->variables.nursery);
	uint64_t at = mono_word(mono, section, SECTION_START);
	uint64_t end = mono_word(mono, section, mono->at.section_end);
	struct free_range {
		uint64_t start, end;
	};
	VEC(struct free_range) gaps = {0};
	uint64_t fragment =
		target_word(mono->target, heap->variables.fragments) & ~(uint64_t)TAG_BITS;
	for (; fragment && gaps.len < FRAGMENTS_MAX;
	     fragment = mono_word(mono, fragment, FRAGMENT_NEXT) & ~(uint64_t)TAG_BITS)
		vec_push(&gaps,
			 (struct free_range){mono_word(mono, fragment, mono->at.fragment_free),
					     mono_word(mono, fragment, mono->at.fragment_end)});
	if (fragment || !at || at > end)
		heap_walk_miss(walk);
	vec_push(&gaps, (struct free_range){end, end});
	vec_sort(&gaps, compare_u64);
	vec_each (gap, &gaps) {
		if (at < MIN(gap->start, end))
			heap_walk_range(walk, at, MIN(gap->start, end));
		at = MAX(at, gap->end);
	}
	vec_deinit(&gaps);
}

// A free slot starts with null or with the address of the next. Until a block is swept, its marks
// tell which objects the last collection kept.
static void walk_block(const struct mono_heap *heap, struct heap_walk *walk, uint64_t block)
{
	const struct mono *mono = heap->mono;
	const uint8_t *bytes = heap_walk_read(walk, block, BLOCK_SIZE);
	if (!bytes)
		return;
	size_t size = (uint16_t)heap_word(bytes + BLOCK_SLOT_SIZE);
	uint32_t state = (uint32_t)heap_word(bytes + BLOCK_STATE);
	if (size < mono->at.object_header_size ||
	    (state != BLOCK_SWEPT && state != BLOCK_MARKING && state != BLOCK_NEEDS_SWEEPING)) {
		heap_walk_miss(walk); // the sweeper is at it
		return;
	}
	for (size_t at = mono->at.block_slots; at + size <= BLOCK_SIZE; at += size) {
		size_t word = at / sizeof(uint64_t);
		bool is_dead = state == BLOCK_NEEDS_SWEEPING &&
			       !(bytes[mono->at.block_marks + word / 8] >> word % 8 & 1);
		if (!is_dead &&
		    (heap_word(bytes + at) & heap->base.type_mask) - block >= BLOCK_SIZE)
			heap_walk_object(walk, block + at, (struct bytes){bytes + at, size});
	}
}

static bool read_blocks(struct mono *mono, uint64_t list, size_t most, struct mono_words *out)
{
	size_t count = MIN(mono_u32(mono, list, mono->at.array_list_length), most);
	for (unsigned i = 0; out->len < count; i++)
		if (!mono_read_words(mono, mono_item(mono, list, i),
				     MIN((size_t)FIRST_BUCKET_SLOTS << i, count - out->len), out))
			return false;
	return true;
}

// The list has no symbol. It is the only SgenArrayList that holds addresses of blocks.
static uint64_t find_blocks(struct mono *mono)
{
	struct mono_variables variables = {0};
	struct mono_words items = {0};
	mono_read_variables(mono, &variables);
	uint64_t found = 0;
	size_t capacity = mono->at.array_list_capacity / mono->at.word;
	for (size_t i = 0; !found && i + capacity < variables.words.len; i++) {
		const uint64_t *words = variables.words.items + i;
		uint64_t list = variables.start + i * mono->at.word;
		uint64_t slots = (uint32_t)words[capacity] + (uint64_t)FIRST_BUCKET_SLOTS;
		items.len = 0;
		if (!words[0] || words[capacity - 1] || slots == FIRST_BUCKET_SLOTS ||
		    slots & (slots - 1) || !read_blocks(mono, list, FIRST_BUCKET_SLOTS, &items))
			continue;
		size_t blocks = 0, others = 0;
		vec_each (item, &items) {
			uint64_t block = *item & ~(uint64_t)TAG_BITS;
			bool is_block =
				block % BLOCK_SIZE == 0 && mono_u16(mono, block, BLOCK_SLOT_SIZE) >=
								   mono->at.object_header_size;
			blocks += is_block;
			others += block && !is_block;
		}
		found = blocks > others ? list : 0;
	}
	vec_deinit(&items);
	vec_deinit(&variables.words);
	return found;
}

static void walk_blocks(struct mono_heap *heap, struct heap_walk *walk)
{
	struct mono_words blocks = {0};
	if (!heap->blocks)
		heap->blocks = find_blocks(heap->mono);
	if (!heap->blocks || !read_blocks(heap->mono, heap->blocks, BLOCKS_MAX, &blocks))
		heap_walk_miss(walk);
	vec_sort(&blocks, compare_u64);
	vec_each (block, &blocks)
		heap_walk_expect(walk, *block & BLOCK_HAS_REFERENCES ? BLOCK_SIZE : 0);
	vec_each (block, &blocks)
		if (*block & BLOCK_HAS_REFERENCES && (block == blocks.items || *block != block[-1]))
			walk_block(heap, walk, *block & ~(uint64_t)TAG_BITS);
	vec_deinit(&blocks);
}

static void walk(struct heap *base, enum heap_part part, struct heap_walk *walk)
{
	if (part == HEAP_YOUNG)
		walk_nursery((struct mono_heap *)base, walk);
	else
		walk_blocks((struct mono_heap *)base, walk);
}

struct mono_heap mono_heap_of(struct mono *mono)
{
	return (struct mono_heap){.base = {&mono->base, insn_truncate(-1, mono->at.word),
					   read_epoch, read_shape, walk},
				  .mono = mono};
}

struct error *mono_find_awaits(struct runtime *rt, struct await_graph *out)
{
	struct mono *mono = mono_of(rt);
	TRY(mono_require_started(mono));
	struct mono_heap heap = mono_heap_of(mono);
	if (!mono_find_collector(mono, &heap.variables))
		return error_hint(error_new(ERR_UNSUPPORTED,
					    "%s has no heap of SGen that can be read",
					    rt->module->name),
				  "The Boehm collector is not supported; use mono-sgen.");
	return task_scan_heap(&heap.base, out);
}

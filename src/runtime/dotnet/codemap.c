#include "runtime/dotnet/codemap.h"

#include "runtime/dotnet/cpu.h"
#include "runtime/dotnet/r2r/image.h"

enum {
	MAP_LEVELS = 5,
	MAP_FANOUT = 256,
	MAP_LEVEL_BITS = 8,
	MAP_LEAF_BITS = 17,
	MAP_COLLECTIBLE = 1, // a flag in each of the map's pointers
	MAP_NODES_MAX = 1 << 16,
	FRAGMENTS_MAX = 64, // in one leaf

	FLAG_CODE_HEAP = 2,
	FLAG_STUBS = 4,

	// A word of the nibble map covers 8 buckets, first to last from its top nibble down.
	BUCKET_SIZE = 32,
	NIBBLES_PER_WORD = 8,
	WORD_SPAN = BUCKET_SIZE * NIBBLES_PER_WORD,
	CODE_ALIGNMENT = 4,
	NIBBLE_START_MAX = 8,
	STUB_KIND_HELPER = 3, // STUB_CODE_BLOCK_DYNAMICHELPER in vm/codeman.h
	STUB_KIND_MAX = 15,   // stands before a block of stubs, in place of a pointer to a header
	FUNCTIONS_MAX = 1 << 16,
	FUNCLET_GAP_MAX = 64,

	RECENT_SECTIONS = 4,
};

#define HEAP_SIZE_MAX (UINT64_C(1) << 32)

struct heap {
	uint64_t base, end, map;
};

// One address is asked about several times in a row, and the next one is seldom far from it.
struct dotnet_recent_code {
	uint64_t generation;
	struct dotnet_section sections[RECENT_SECTIONS];
	size_t sections_found;
	struct dotnet_body body;
};

static struct dotnet_recent_code *recent_code(struct dotnet *dn)
{
	uint64_t generation = target_generation(dn->target);
	if (!dn->recent_code)
		dn->recent_code = xcalloc(1, sizeof(*dn->recent_code));
	if (dn->recent_code->generation != generation)
		*dn->recent_code = (struct dotnet_recent_code){.generation = generation};
	return dn->recent_code;
}

static uint64_t map_pointer(struct dotnet *dn, uint64_t address)
{
	return dotnet_word(dn, address) & ~(uint64_t)MAP_COLLECTIBLE;
}

static bool read_section(struct dotnet *dn, uint64_t fragment, struct dotnet_section *ret)
{
	const struct dotnet_layout *at = &dn->layout;
	uint64_t section = dotnet_word(dn, fragment + at->fragment_section);
	uint32_t flags = target_u32(dn->target, section + at->section_flags);
	*ret = (struct dotnet_section){
		.kind = flags & FLAG_CODE_HEAP ? SECTION_CODE_HEAP
			: flags & FLAG_STUBS   ? SECTION_STUBS
					       : SECTION_IMAGE,
		.begin = dotnet_word(dn, section + at->section_begin),
		.end = dotnet_word(dn, section + at->section_end),
		.heap = dotnet_word(dn, section + at->section_heap),
		.module = dotnet_word(dn, section + at->section_module),
	};
	return ret->begin && ret->begin < ret->end;
}

static bool find_section(struct dotnet *dn, uint64_t address, struct dotnet_section *ret)
{
	uint64_t node = dotnet_global_address(dn, dn->layout.global_code_map);
	for (int level = MAP_LEVELS - 1; level >= 0 && node; level--) {
		uint64_t index = (address >> (MAP_LEAF_BITS + level * MAP_LEVEL_BITS)) % MAP_FANOUT;
		node = map_pointer(dn, node + index * WORD_SIZE);
	}
	for (int seen = 0; node && seen < FRAGMENTS_MAX; seen++) {
		if (read_section(dn, node, ret) && address >= ret->begin && address < ret->end)
			return true;
		node = map_pointer(dn, node + dn->layout.fragment_next);
	}
	return false;
}

bool dotnet_section_at(struct dotnet *dn, uint64_t address, struct dotnet_section *ret)
{
	struct dotnet_recent_code *recent = recent_code(dn);
	for (size_t i = 0; i < RECENT_SECTIONS; i++) {
		if (address >= recent->sections[i].begin && address < recent->sections[i].end) {
			*ret = recent->sections[i];
			return true;
		}
	}
	if (!find_section(dn, address, ret))
		return false;
	recent->sections[recent->sections_found++ % RECENT_SECTIONS] = *ret;
	return true;
}

struct map_walk {
	struct dotnet *dn;
	struct dotnet_sections *out;
	struct map begins;
	size_t nodes;
};

static struct error *walk_fragments(struct map_walk *walk, uint64_t fragment)
{
	struct dotnet *dn = walk->dn;
	for (int seen = 0; fragment && seen < FRAGMENTS_MAX; seen++) {
		uint64_t next;
		if (!target_read(dn->target, fragment + dn->layout.fragment_next, &next,
				 sizeof(next)))
			return target_explain_unreadable(dn->target, fragment);
		struct dotnet_section section;
		bool added = false;
		if (read_section(dn, fragment, &section))
			map_insert(&walk->begins, section.begin, &added);
		if (added)
			vec_push(walk->out, section);
		fragment = next & ~(uint64_t)MAP_COLLECTIBLE;
	}
	return NULL;
}

static struct error *walk_node(struct map_walk *walk, uint64_t node, int level)
{
	uint64_t children[MAP_FANOUT];
	if (++walk->nodes > MAP_NODES_MAX)
		return error_new(ERR_LIMIT, "it has more than %d nodes", MAP_NODES_MAX);
	size_t got = target_read_some(walk->dn->target, node, children, sizeof(children));
	if (got < sizeof(children))
		return target_explain_unreadable(walk->dn->target, node + got);
	for (size_t i = 0; i < MAP_FANOUT; i++) {
		uint64_t child = children[i] & ~(uint64_t)MAP_COLLECTIBLE;
		if (child)
			TRY(level > 1 ? walk_node(walk, child, level - 1)
				      : walk_fragments(walk, child));
	}
	return NULL;
}

static int compare_sections(const void *a, const void *b)
{
	return COMPARE(((const struct dotnet_section *)a)->begin,
		       ((const struct dotnet_section *)b)->begin);
}

struct error *dotnet_read_sections(struct dotnet *dn, struct dotnet_sections *out)
{
	struct map_walk walk = {.dn = dn, .out = out};
	struct error *err =
		walk_node(&walk, dotnet_global_address(dn, dn->layout.global_code_map), MAP_LEVELS);
	map_deinit(&walk.begins);
	vec_sort(out, compare_sections);
	return error_wrap(err, "cannot read .NET's code map");
}

void dotnet_advise_on_core(struct dotnet *dn, struct error *err)
{
	if (!err || err->code != ERR_UNREADABLE || target_is_running(dn->target) ||
	    target_is_windows(dn->target))
		return;
	// createdump finds the code through the debugging library, which a single file lacks.
	if (dotnet_is_single_file(dn))
		error_hint(err, "Write a full core of a single-file program: createdump --full, "
				"DOTNET_DbgMiniDumpType=4, or gcore.");
	else
		error_hint(err, "Write a core with the heaps: createdump --withheap, "
				"DOTNET_DbgMiniDumpType=2, or gcore.");
}

static bool read_heap(struct dotnet *dn, const struct dotnet_section *section, struct heap *ret)
{
	*ret = (struct heap){
		.base = dotnet_word(dn, section->heap + dn->layout.heap_map_base),
		.end = dotnet_word(dn, section->heap + dn->layout.heap_end),
		.map = dotnet_word(dn, section->heap + dn->layout.heap_map),
	};
	return section->kind == SECTION_CODE_HEAP && ret->map && ret->base <= ret->end &&
	       ret->end <= section->end && ret->end - ret->base < HEAP_SIZE_MAX;
}

// From .NET 10 on, a word that lies wholly inside one block holds that block's offset instead.
static bool is_offset_word(uint32_t word)
{
	return (word & 0xf) > NIBBLE_START_MAX;
}

// 0 if no block starts in this bucket.
static uint64_t block_in_bucket(const struct heap *heap, uint64_t index, uint32_t word,
				unsigned bucket)
{
	uint32_t nibble = word >> 4 * (NIBBLES_PER_WORD - 1 - bucket) & 0xf;
	if (!nibble)
		return 0;
	return heap->base + index * WORD_SPAN + bucket * BUCKET_SIZE +
	       (nibble - 1) * CODE_ALIGNMENT;
}

// The last block that starts at or before `address`, or 0.
static uint64_t block_before(struct dotnet *dn, const struct dotnet_section *section,
			     uint64_t address)
{
	struct heap heap;
	if (!read_heap(dn, section, &heap) || address < heap.base || address >= heap.end)
		return 0;
	for (uint64_t index = (address - heap.base) / WORD_SPAN + 1; index-- > 0;) {
		uint32_t word;
		if (!target_read(dn->target, heap.map + index * sizeof(word), &word, sizeof(word)))
			return 0;
		if (is_offset_word(word))
			return heap.base + (word & ~0xfU) +
			       ((word & 0xf) - NIBBLE_START_MAX - 1) * CODE_ALIGNMENT;
		for (unsigned bucket = NIBBLES_PER_WORD; word && bucket-- > 0;) {
			uint64_t block = block_in_bucket(&heap, index, word, bucket);
			if (block && block <= address)
				return block;
		}
	}
	return 0;
}

struct runtime_function dotnet_function_of_pair(struct dotnet *dn, uint64_t base, uint64_t pair)
{
	uint32_t begin = (uint32_t)pair, unwind = (uint32_t)(pair >> 32);
	return (struct runtime_function){
		begin, begin + dn->cpu->function_length(dn->target, base, unwind), unwind};
}

static bool read_function(struct dotnet *dn, uint64_t base, uint64_t header, uint32_t index,
			  struct runtime_function *ret)
{
	if (dn->cpu->function_length) {
		uint64_t place = header + dn->layout.header_functions + index * sizeof(uint64_t);
		*ret = dotnet_function_of_pair(dn, base, target_u64(dn->target, place));
		return ret->end > ret->begin;
	}
	return target_read(dn->target, header + dn->layout.header_functions + index * sizeof(*ret),
			   ret, sizeof(*ret));
}

static uint32_t function_count(struct dotnet *dn, uint64_t header)
{
	uint32_t count = target_u32(dn->target, header + dn->layout.header_function_count);
	return count <= FUNCTIONS_MAX ? count : 0;
}

// A block that is being written or was just freed fails the checks.
static bool read_body(struct dotnet *dn, const struct dotnet_section *section, uint64_t block,
		      struct dotnet_body *ret)
{
	uint64_t header = dotnet_word(dn, block - WORD_SIZE);
	uint32_t count = header > STUB_KIND_MAX ? function_count(dn, header) : 0;
	struct runtime_function first, last, next;
	if (!count || !read_function(dn, section->begin, header, 0, &first))
		return false;
	// Where the JIT gave up on a method and began again, the entries of both tries are counted.
	last = first;
	for (uint32_t i = 1; i < count && read_function(dn, section->begin, header, i, &next) &&
			     next.begin - last.end <= FUNCLET_GAP_MAX && next.end > next.begin;
	     i++)
		last = next;
	*ret = (struct dotnet_body){
		.address = block,
		.size = last.end - first.begin,
		.header = header,
		.method_desc = dotnet_word(dn, header + dn->layout.header_method),
	};
	return section->begin + first.begin == block && last.end > first.begin &&
	       last.end <= section->end - section->begin;
}

static bool body_in_section(struct dotnet *dn, const struct dotnet_section *section,
			    uint64_t address, struct dotnet_body *ret)
{
	uint64_t block = block_before(dn, section, address);
	return block && read_body(dn, section, block, ret) && address - block < ret->size;
}

bool dotnet_body_at(struct dotnet *dn, uint64_t address, struct dotnet_body *ret)
{
	struct dotnet_recent_code *recent = recent_code(dn);
	if (recent->body.size && address == recent->body.address) {
		*ret = recent->body;
		return true;
	}
	struct dotnet_section section;
	if (!dotnet_section_at(dn, address, &section) ||
	    !body_in_section(dn, &section, address, ret))
		return false;
	recent->body = *ret;
	return true;
}

static struct error *visit_block(struct dotnet *dn, const struct dotnet_section *section,
				 uint64_t block, body_visit_fn *visit, void *arg)
{
	struct dotnet_body body;
	uint64_t header;
	if (read_body(dn, section, block, &body))
		visit(arg, &body);
	else if (!target_read(dn->target, block - WORD_SIZE, &header, sizeof(header)))
		return target_explain_unreadable(dn->target, block - WORD_SIZE);
	else if (header > STUB_KIND_MAX && !target_is_running(dn->target) &&
		 !target_read(dn->target, header, &(uint64_t){0}, WORD_SIZE))
		return target_explain_unreadable(dn->target, header);
	return NULL;
}

struct error *dotnet_each_body(struct dotnet *dn, const struct dotnet_section *section,
			       body_visit_fn *visit, void *arg)
{
	struct heap heap;
	if (!target_read(dn->target, section->heap + dn->layout.heap_map, &heap.map, WORD_SIZE))
		return target_explain_unreadable(dn->target, section->heap);
	if (!read_heap(dn, section, &heap))
		return error_new(ERR_MALFORMED, "the heap's description does not fit its range");
	for (uint64_t index = 0; index * WORD_SPAN < heap.end - heap.base; index++) {
		uint32_t word;
		uint64_t address = heap.map + index * sizeof(word);
		if (!target_read(dn->target, address, &word, sizeof(word)))
			return target_explain_unreadable(dn->target, address);
		for (unsigned i = 0; word && !is_offset_word(word) && i < NIBBLES_PER_WORD; i++) {
			uint64_t block = block_in_bucket(&heap, index, word, i);
			if (block)
				TRY(visit_block(dn, section, block, visit, arg));
		}
	}
	return NULL;
}

enum stub_block dotnet_stub_block_at(struct dotnet *dn, const struct dotnet_section *heap,
				     uint64_t address)
{
	uint64_t block = block_before(dn, heap, address);
	uint64_t kind;
	if (!block || !target_read(dn->target, block - WORD_SIZE, &kind, sizeof(kind)) ||
	    kind > STUB_KIND_MAX)
		return NO_STUB_BLOCK;
	return kind == STUB_KIND_HELPER ? BLOCK_OF_HELPERS : BLOCK_OF_OTHER_STUBS;
}

bool dotnet_function_at(struct dotnet *dn, uint64_t address, uint64_t *base,
			struct runtime_function *ret)
{
	struct dotnet_section section;
	struct dotnet_body body;
	if (!dotnet_section_at(dn, address, &section))
		return false;
	*base = section.begin;
	if (section.kind == SECTION_IMAGE)
		return dotnet_precompiled_function_at(dn, &section, address, ret);
	if (!body_in_section(dn, &section, address, &body))
		return false;
	uint32_t count = function_count(dn, body.header);
	for (uint32_t i = 0; i < count && read_function(dn, *base, body.header, i, ret); i++)
		if (address - *base >= ret->begin && address - *base < ret->end)
			return true;
	return false;
}

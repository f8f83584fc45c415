// Components lie in text space, where they stay until they are freed, and on the code pages of
// dynamic space. They are found by their headers, since the collector's own indexes are not whole
// at all times.
#include "runtime/sbcl/components.h"

#include "base/sorted.h"

enum {
	COMPONENT_SIZE_MAX = 1 << 26,
	BOXED_SIZE_MIN = 4 * LISP_WORD,
	BATCH_SIZE = 1024, // components that are read between two looks at the collector
	PASSES_MAX = 4,
	ADDRESSES_REMEMBERED_MAX = 1 << 18,

	// An entry of the page table (runtime/gencgc-impl.h).
	PAGE_ENTRY_SIZE = 8,
	PAGE_WORDS_USED = 4, // above a flag
	PAGE_TYPE = 6,
	PAGE_GENERATION = 7,
	PAGE_TYPE_MASK = 15,
	PAGE_TYPE_CODE = 7,
	PAGE_IS_OPEN = 32,
	GENERATION_OF_BASE = 6,
	PAGES_MAX = 1 << 26,

	// The regions from which memory is being taken: the next free address, the end, the start.
	REGION_COUNT = 6,
	REGION_SIZE = 3 * LISP_WORD,
};

static uint64_t page_entry(struct sbcl *sbcl, uint64_t address)
{
	uint64_t page = (address - sbcl_global(sbcl, GLOBAL_DYNAMIC_START)) / sbcl->page_size;
	return page < sbcl_global(sbcl, GLOBAL_PAGES_USED)
		       ? sbcl_global(sbcl, GLOBAL_PAGE_TABLE) + page * PAGE_ENTRY_SIZE
		       : 0;
}

static bool is_in_text(struct sbcl *sbcl, uint64_t address)
{
	return address >= sbcl_global(sbcl, GLOBAL_TEXT_START) &&
	       address < sbcl_global(sbcl, GLOBAL_TEXT_END);
}

static bool may_hold_code(struct sbcl *sbcl, uint64_t address)
{
	uint64_t entry = page_entry(sbcl, address);
	return entry ? (target_u8(sbcl->target, entry + PAGE_TYPE) & PAGE_TYPE_MASK) ==
			       PAGE_TYPE_CODE
		     : is_in_text(sbcl, address);
}

static bool is_of_base(struct sbcl *sbcl, uint64_t address)
{
	uint64_t entry = page_entry(sbcl, address);
	return entry ? target_u8(sbcl->target, entry + PAGE_GENERATION) == GENERATION_OF_BASE
		     : address < sbcl_global(sbcl, GLOBAL_TEXT_BASE_END);
}

bool sbcl_is_in_heap(struct sbcl *sbcl, uint64_t address)
{
	return is_in_text(sbcl, address) || address - sbcl_global(sbcl, GLOBAL_DYNAMIC_START) <
						    sbcl_global(sbcl, GLOBAL_DYNAMIC_SIZE);
}

// The free part of a page may still hold components that look whole. Their debug info is gone, and
// another's may be in its place.
static bool is_allocated(struct sbcl *sbcl, uint64_t address)
{
	uint64_t entry = page_entry(sbcl, address);
	if (!entry || !may_hold_code(sbcl, address))
		return is_in_text(sbcl, address);
	uint64_t used =
		(uint64_t)(target_u16(sbcl->target, entry + PAGE_WORDS_USED) / 2) * LISP_WORD;
	if ((address - sbcl_global(sbcl, GLOBAL_DYNAMIC_START)) % sbcl->page_size < used)
		return true;
	for (uint64_t i = 0;
	     i < REGION_COUNT && target_u8(sbcl->target, entry + PAGE_TYPE) & PAGE_IS_OPEN; i++) {
		uint64_t region[3];
		if (target_read(sbcl->target, sbcl->globals[GLOBAL_REGIONS] + i * REGION_SIZE,
				region, sizeof(region)) &&
		    address >= region[2] && address < region[0])
			return true;
	}
	return false;
}

// Fills the place, the sizes and the serial number. False unless a whole component is there.
static bool read_header(struct sbcl *sbcl, uint64_t address, struct component *ret)
{
	uint64_t header = target_u64(sbcl->target, address);
	if ((uint8_t)header != WIDETAG_CODE || !is_allocated(sbcl, address))
		return false;
	uint64_t size = (header >> 32) * LISP_WORD;
	uint32_t boxed = target_u32(sbcl->target, address + LISP_WORD);
	if (size > COMPONENT_SIZE_MAX || boxed % LISP_WORD || boxed < BOXED_SIZE_MIN ||
	    boxed >= size)
		return false;
	uint64_t info =
		target_u64(sbcl->target, address + (uint64_t)sbcl->debug_info_word * LISP_WORD);
	uint32_t trailer = target_u16(sbcl->target, address + size - sizeof(uint16_t));
	if ((lowtag_of(info) != LOWTAG_INSTANCE && lowtag_of(info) != LOWTAG_LIST) ||
	    !target_mapping_at(sbcl->target, info) || trailer < sizeof(uint32_t) ||
	    trailer > size - boxed)
		return false;
	uint32_t padding =
		target_u16(sbcl->target, address + size - sizeof(uint32_t)) % LISP_ALIGNMENT;
	if (padding > size - boxed - trailer)
		return false;
	*ret = (struct component){
		.address = address,
		.serial = target_u32(sbcl->target, address + boxed + sizeof(uint32_t)),
		.size = (uint32_t)size,
		.text_start = boxed,
		.text_end = (uint32_t)size - trailer - padding,
	};
	// It gets its number when it is nearly finished. The routines are the first of all.
	return ret->serial || address == sbcl_global(sbcl, GLOBAL_TEXT_START);
}

struct headers {
	VEC_OF(struct component);
};

// On a page that it must keep, the collector covers each run of dead objects by one header, and
// leaves the rest of them as it was. 0 if no such filler is there.
static uint64_t filler_size(struct sbcl *sbcl, uint64_t address)
{
	uint64_t header = target_u64(sbcl->target, address), size = (header >> 32) * LISP_WORD;
	return (uint32_t)header == WIDETAG_FILLER && size <= COMPONENT_SIZE_MAX &&
			       is_allocated(sbcl, address)
		       ? size
		       : 0;
}

static uint64_t scan(struct sbcl *sbcl, uint64_t at, uint64_t end, struct headers *out)
{
	for (struct component found; at < end;) {
		bool is_there = read_header(sbcl, at, &found);
		if (is_there)
			vec_push(out, found);
		uint64_t size = is_there ? found.size : MAX(filler_size(sbcl, at), 1);
		at += (size + LISP_ALIGNMENT - 1) / LISP_ALIGNMENT * LISP_ALIGNMENT;
	}
	return at;
}

static bool is_under_filler(struct sbcl *sbcl, uint64_t address)
{
	if (!page_entry(sbcl, address))
		return false;
	uint64_t into_page = (address - sbcl_global(sbcl, GLOBAL_DYNAMIC_START)) % sbcl->page_size;
	struct headers before = {0};
	bool is_passed = scan(sbcl, address - into_page, address, &before) != address;
	vec_deinit(&before);
	return is_passed;
}

static void scan_dynamic_space(struct sbcl *sbcl, bool of_base, struct headers *out)
{
	uint64_t start = sbcl_global(sbcl, GLOBAL_DYNAMIC_START), at = start;
	for (uint64_t page = 0; page < MIN(sbcl_global(sbcl, GLOBAL_PAGES_USED), PAGES_MAX);
	     page++) {
		uint64_t address = start + page * sbcl->page_size;
		if (may_hold_code(sbcl, address) && is_of_base(sbcl, address) == of_base)
			at = scan(sbcl, MAX(at, address), address + sbcl->page_size, out);
	}
}

static void scan_all(struct sbcl *sbcl, bool of_base, struct headers *out)
{
	uint64_t start = sbcl_global(sbcl, of_base ? GLOBAL_TEXT_START : GLOBAL_TEXT_BASE_END);
	uint64_t end = sbcl_global(sbcl, of_base ? GLOBAL_TEXT_BASE_END : GLOBAL_TEXT_END);
	if (target_mapping_at(sbcl->target, start) && end - start <= UINT32_MAX)
		scan(sbcl, start, end, out);
	scan_dynamic_space(sbcl, of_base, out);
}

static bool is_at(struct sbcl *sbcl, const struct component *component, uint64_t address)
{
	struct component now;
	return read_header(sbcl, address, &now) && now.serial == component->serial &&
	       now.size == component->size;
}

bool sbcl_component_is_there(struct sbcl *sbcl, const struct component *component)
{
	return component->is_base || is_at(sbcl, component, component->address);
}

uint64_t sbcl_find_component(struct sbcl *sbcl, const struct component *component)
{
	if (sbcl_component_is_there(sbcl, component))
		return component->address;
	struct headers all = {0};
	uint64_t address = 0;
	if (!is_in_text(sbcl, component->address))
		scan_dynamic_space(sbcl, false, &all);
	vec_each (found, &all)
		if (found->serial == component->serial)
			address = found->address;
	vec_deinit(&all);
	return address;
}

// Components whose headers were seen, and what has been read of them since.
struct batch {
	struct component *items; // one that is no longer there has no functions
	size_t count;
	struct arena storage;
};

static uint32_t find_outermost(const struct lisp_functions *functions)
{
	vec_each (function, functions)
		if (!strstr(function->name, " :IN ") && function->start > function->padding)
			return (uint32_t)(function - functions->items);
	return 0;
}

static void read_component(struct sbcl *sbcl, struct component *component, struct arena *storage,
			   struct strbuf *digest)
{
	struct lisp_functions functions = {0};
	struct strbuf path = {0};
	component->function_count = 0;
	component->is_base = is_of_base(sbcl, component->address);
	component->may_move = !component->is_base && !is_in_text(sbcl, component->address);
	uint8_t *bytes = component->is_base ? NULL : arena_alloc(storage, component->size, 1);
	if (is_at(sbcl, component, component->address) &&
	    (!bytes || target_read(sbcl->target, component->address, bytes, component->size)) &&
	    sbcl_read_functions(sbcl, component, storage, &functions, &path)) {
		component->bytes = bytes;
		component->functions = arena_memdup(storage, functions.items,
						    functions.len * sizeof(*functions.items));
		component->function_count = (uint32_t)functions.len;
		component->outermost = find_outermost(&functions);
		struct source_file file = {.path = strbuf_text(&path)};
		component->file = path.len ? source_file_copy(storage, &file) : NULL;
		vec_each (function, &functions) {
			strbuf_add(digest, function->name);
			strbuf_add_hex(digest, function->start, 1);
		}
		strbuf_add(digest, file.path);
		if (bytes)
			strbuf_add_bytes(digest, bytes + component->text_start,
					 component->text_end - component->text_start);
	}
	strbuf_add_char(digest, '\n');
	vec_deinit(&functions);
	strbuf_deinit(&path);
}

static void read_batch(struct sbcl *sbcl, void *arg, struct strbuf *digest)
{
	struct batch *batch = arg;
	arena_reset(&batch->storage);
	for (size_t i = 0; i < batch->count; i++)
		read_component(sbcl, &batch->items[i], &batch->storage, digest);
}

static void keep(struct sbcl *sbcl, const struct component *read)
{
	struct arena *arena = &sbcl->arena;
	union map_value *slot = map_insert(&sbcl->components, read->serial, NULL);
	struct component *kept = slot->pointer;
	if (!kept) {
		kept = slot->pointer = arena_memdup(arena, read, sizeof(*read));
		kept->functions = arena_memdup(arena, read->functions,
					       read->function_count * sizeof(*read->functions));
		for (uint32_t i = 0; i < kept->function_count; i++)
			kept->functions[i].name = arena_strdup(arena, kept->functions[i].name);
	}
	if (read->file) {
		union map_value *file =
			&source_file_entry(&sbcl->source_files, read->file, NULL)->value;
		if (!file->pointer)
			file->pointer = (void *)source_file_copy(arena, read->file);
		kept->file = file->pointer;
	}
	if (kept->size != read->size)
		return;
	kept->address = read->address;
	kept->seen_after = sbcl_collections(sbcl);
	kept->bytes = read->bytes ? arena_memdup(arena, read->bytes, read->size) : NULL;
}

static struct component *known_at(struct sbcl *sbcl, const struct component *header)
{
	const union map_value *slot = map_find(&sbcl->components, header->serial);
	struct component *known = slot ? slot->pointer : NULL;
	return known && known->address == header->address && known->size == header->size ? known
											 : NULL;
}

static void learn(struct sbcl *sbcl, struct component *headers, size_t count)
{
	struct batch batch = {headers, count, {0}};
	bool is_steady = sbcl_read_steadily(sbcl, read_batch, &batch);
	for (size_t i = 0; is_steady && i < count; i++)
		if (headers[i].function_count)
			keep(sbcl, &headers[i]);
	arena_deinit(&batch.storage);
}

static bool find_header(struct sbcl *sbcl, uint64_t address, struct component *ret)
{
	for (uint64_t at = untagged(address); address - at < COMPONENT_SIZE_MAX;
	     at -= LISP_ALIGNMENT) {
		bool is_on_new_page =
			at == untagged(address) || !((at + LISP_ALIGNMENT) % TARGET_PAGE_SIZE);
		if (is_on_new_page && !may_hold_code(sbcl, at))
			return false;
		if (read_header(sbcl, at, ret))
			return true;
	}
	return false;
}

static bool covers(const struct component *component, uint64_t address)
{
	return address - component->address >= component->text_start &&
	       address - component->address < component->text_end;
}

struct component *sbcl_component_at(struct sbcl *sbcl, uint64_t address)
{
	const union map_value *last = map_find(&sbcl->component_at, address);
	if (last && covers(last->pointer, address) && sbcl_component_is_there(sbcl, last->pointer))
		return last->pointer;
	struct component header;
	if (!find_header(sbcl, address, &header) || !covers(&header, address))
		return NULL;
	if (!known_at(sbcl, &header) && !is_under_filler(sbcl, header.address))
		learn(sbcl, &header, 1);
	struct component *component = known_at(sbcl, &header);
	if (sbcl->component_at.len > ADDRESSES_REMEMBERED_MAX)
		map_deinit(&sbcl->component_at);
	if (component)
		map_insert(&sbcl->component_at, address, NULL)->pointer = component;
	return component;
}

// Visits those that are not in `visited`, and gives the number that could not be read.
static size_t visit_new(struct sbcl *sbcl, struct headers *headers, struct map *visited,
			component_visit_fn *visit, void *arg)
{
	struct headers unknown = {0};
	vec_each (header, headers)
		if (!map_find(visited, header->serial) && !known_at(sbcl, header))
			vec_push(&unknown, *header);
	for (size_t first = 0; first < unknown.len; first += BATCH_SIZE)
		learn(sbcl, unknown.items + first, MIN(BATCH_SIZE, unknown.len - first));
	vec_deinit(&unknown);
	size_t missed = 0;
	vec_each (header, headers) {
		struct component *component = known_at(sbcl, header);
		if (map_find(visited, header->serial))
			continue;
		missed += !component;
		if (component) {
			map_insert(visited, header->serial, NULL);
			visit(sbcl, component, arg);
		}
	}
	return missed;
}

// A collection may move a component past the scan, so that is made again after one.
struct error *sbcl_each_component(struct sbcl *sbcl, bool of_base, component_visit_fn *visit,
				  void *arg)
{
	struct headers headers = {0};
	struct map visited = {0};
	size_t missed = 0;
	bool is_steady = false;
	for (int pass = 0; !is_steady && pass < PASSES_MAX; pass++) {
		target_flush(sbcl->target);
		uint64_t epoch = sbcl_epoch(sbcl);
		headers.len = 0;
		scan_all(sbcl, of_base, &headers);
		missed = visit_new(sbcl, &headers, &visited, visit, arg);
		target_flush(sbcl->target);
		is_steady = !target_is_running(sbcl->target) ||
			    (!missed && (of_base || (epoch && epoch == sbcl_epoch(sbcl))));
	}
	size_t unread = 0;
	vec_each (header, &headers)
		unread += missed && !map_find(&visited, header->serial) &&
			  is_at(sbcl, header, header->address);
	vec_deinit(&headers);
	map_deinit(&visited);
	return unread ? error_new(ERR_UNREADABLE,
				  "the debug info of %zu of SBCL's code objects cannot be read",
				  unread)
		      : NULL;
}

const uint8_t *sbcl_component_bytes(struct sbcl *sbcl, struct component *component)
{
	if (component->bytes)
		return component->bytes;
	uint8_t *bytes = arena_alloc(&sbcl->arena, component->size, 1);
	if (target_read(sbcl->target, component->address, bytes, component->size))
		component->bytes = bytes;
	return component->bytes;
}

const struct lisp_function *component_function_at(const struct component *component,
						  uint64_t offset)
{
	const struct lisp_function *all = component->functions;
	bool is_elsewhere = offset >= all[0].elsewhere;
	size_t after = BISECT(i, component->function_count,
			      (is_elsewhere ? all[i].elsewhere : all[i].start) <= offset);
	return after && (is_elsewhere || offset < all[after - 1].end) ? &all[after - 1] : NULL;
}

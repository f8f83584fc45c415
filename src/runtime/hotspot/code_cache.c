#include "runtime/hotspot/code_cache.h"

#include "base/clock.h"
#include "base/sorted.h"
#include "base/text.h"
#include "runtime/hotspot/names.h"

enum {
	HEAPS_MAX = 8,
	SEGMENT_SHIFT_MIN = 4,
	SEGMENT_SHIFT_MAX = 12,
	UNUSED_SEGMENT = 0xff,
	BLOB_NAME_MAX = 256,
	FRAME_WORDS_MAX = 1 << 17,
	// An nmethod's states. Later ones, which Java 17 still has, are those of dead code.
	STATE_IN_USE = 0,
	STATE_LAST_ALIVE = 2,
};

#define HEAP_SIZE_MAX (UINT64_C(1) << 31) // the JVM's own limit

struct error *code_cache_init(struct jvm *jvm)
{
	uint64_t list = jvm_static(jvm, code_heaps), items = jvm_u64(jvm, list, list_items);
	uint32_t count = jvm_u32(jvm, list, list_length);
	for (uint32_t i = 0; i < MIN(count, HEAPS_MAX); i++) {
		uint64_t at = target_u64(jvm->target, items + i * sizeof(uint64_t));
		struct code_heap heap = {
			.address = at,
			.start = jvm_u64(jvm, at + jvm->at.heap_memory, space_low),
			.limit = jvm_u64(jvm, at + jvm->at.heap_memory, space_limit),
			.segment_map = jvm_u64(jvm, at + jvm->at.heap_segment_map, space_low),
			.segment_shift = jvm_u32(jvm, at, heap_segment_shift),
		};
		if (heap.start < heap.limit && heap.limit - heap.start <= HEAP_SIZE_MAX &&
		    heap.segment_shift >= SEGMENT_SHIFT_MIN &&
		    heap.segment_shift <= SEGMENT_SHIFT_MAX)
			vec_push(&jvm->heaps, heap);
	}
	jvm->call_stub_return = jvm_static(jvm, call_stub_return);
	if (count && jvm->heaps.len == count && jvm_owns(&jvm->base, jvm->call_stub_return))
		return NULL;
	return error_new(ERR_UNSUPPORTED,
			 "the JVM of %s has an unknown layout: its code cache is not as its tables "
			 "describe it",
			 target_title(jvm->target));
}

void code_cache_deinit(struct jvm *jvm)
{
	vec_each (heap, &jvm->heaps)
		free(heap->compilations);
	vec_deinit(&jvm->heaps);
	vec_deinit(&jvm->codelets);
	vec_deinit(&jvm->stubs);
	map_deinit(&jvm->blob_names);
	map_deinit(&jvm->arrivals);
}

static struct code_heap *heap_at(struct jvm *jvm, uint64_t address)
{
	vec_each (heap, &jvm->heaps)
		if (address >= heap->start && address < heap->limit)
			return heap;
	return NULL;
}

bool jvm_owns(struct runtime *rt, uint64_t address)
{
	return heap_at(jvm_of(rt), address);
}

static const char *read_blob_name(struct jvm *jvm, uint64_t pointer)
{
	const union map_value *known = map_find(&jvm->blob_names, pointer);
	if (known)
		return known->text;
	struct strbuf text = {0};
	if (!target_read_string(jvm->target, pointer, BLOB_NAME_MAX, &text))
		strbuf_truncate(&text, 0);
	const char *name = jvm_keep(jvm, &text);
	// Any other text may be freed.
	if (*name && target_module_at(jvm->target, pointer) == jvm->base.module)
		map_insert(&jvm->blob_names, pointer, NULL)->text = name;
	return name;
}

uint64_t blob_place(struct jvm *jvm, uint64_t blob, uint64_t field)
{
	return jvm_has(jvm, blob_mutable_data) ? blob + target_u32(jvm->target, blob + field)
					       : target_u64(jvm->target, blob + field);
}

static bool read_nmethod(struct jvm *jvm, struct blob *blob)
{
	uint8_t state = jvm_u8(jvm, blob->address, nmethod_state);
	blob->method = jvm_u64(jvm, blob->address, nmethod_method);
	blob->id = jvm_u32(jvm, blob->address, nmethod_id);
	blob->is_entrant = state == STATE_IN_USE;
	return state <= STATE_LAST_ALIVE && blob->method && blob->id;
}

// The block may be free, or be written just now, so all that it says of itself has to agree.
static bool read_blob(struct jvm *jvm, const struct code_heap *heap, uint64_t segment,
		      struct blob *ret)
{
	uint64_t block = heap->start + (segment << heap->segment_shift);
	if (!jvm_u8(jvm, block, block_used))
		return false;
	uint64_t block_end =
		block + ((uint64_t)jvm_u32(jvm, block, block_length) << heap->segment_shift);
	uint64_t at = block + jvm->at.block_size;
	uint32_t frame_words = jvm_u32(jvm, at, blob_frame_size);
	struct blob blob = {
		.address = at,
		.end = at + jvm_u32(jvm, at, blob_size),
		.code = blob_place(jvm, at, jvm->at.blob_code),
		.code_end = blob_place(jvm, at, jvm->at.blob_code_end),
		.frame_size = frame_words < FRAME_WORDS_MAX ? frame_words * sizeof(uint64_t) : 0,
	};
	if (blob.code <= at || blob.code_end <= blob.code || blob.end < blob.code_end ||
	    block_end < blob.end || heap->limit < block_end)
		return false;
	blob.name = read_blob_name(jvm, jvm_u64(jvm, at, blob_name));
	blob.kind = strcmp(blob.name, "nmethod") == 0	       ? BLOB_COMPILED
		    : strcmp(blob.name, "native nmethod") == 0 ? BLOB_NATIVE_WRAPPER
		    : strcmp(blob.name, "Interpreter") == 0    ? BLOB_INTERPRETER
							       : BLOB_STUB;
	*ret = blob;
	return *blob.name && (!blob_is_nmethod(ret) || read_nmethod(jvm, ret));
}

bool blob_at(struct jvm *jvm, uint64_t address, struct blob *ret)
{
	const struct code_heap *heap = heap_at(jvm, address);
	if (!heap)
		return false;
	// Each byte of the map says how far to go back towards the first segment of its block.
	uint64_t segment = (address - heap->start) >> heap->segment_shift;
	for (uint8_t back; (back = target_u8(jvm->target, heap->segment_map + segment));
	     segment -= back)
		if (back == UNUSED_SEGMENT || back > segment)
			return false;
	return read_blob(jvm, heap, segment, ret) && address >= ret->code &&
	       address < ret->code_end;
}

bool blob_of(struct jvm *jvm, const struct method *method, struct blob *ret)
{
	return blob_at(jvm, method->address, ret) && ret->id == method->detail;
}

bool nmethod_is_still_there(struct jvm *jvm, const struct blob *blob)
{
	uint32_t id = 0;
	uint8_t is_used = 0;
	uint64_t block = blob->address - jvm->at.block_size;
	return target_read_now(jvm->target, block + jvm->at.block_used, &is_used, 1) && is_used &&
	       target_read_now(jvm->target, blob->address + jvm->at.nmethod_id, &id, sizeof(id)) &&
	       id == blob->id;
}

bool blob_has_safepoint(struct jvm *jvm, const struct blob *blob, uint64_t address)
{
	uint64_t maps = jvm_u64(jvm, blob->address, blob_oop_maps);
	uint32_t count = maps ? jvm_u32(jvm, maps, oop_maps_count) : 0;
	uint64_t first = maps + jvm->at.oop_maps_size, offset = address - blob->code;
	size_t next = BISECT(i, count,
			     jvm_u32(jvm, first + i * jvm->at.oop_map_size, oop_map_pc) < offset);
	return next < count &&
	       jvm_u32(jvm, first + next * jvm->at.oop_map_size, oop_map_pc) == offset;
}

// The JVM records no time of compilation. That only matters where other code was there before, and
// an older sample may be of that. The time of this first look then stands in.
static uint64_t note_arrival(struct jvm *jvm, const struct blob *blob)
{
	if (!target_is_running(jvm->target))
		return 0;
	struct code_heap *heap = heap_at(jvm, blob->address);
	if (!heap->compilations)
		heap->compilations =
			xcalloc(((heap->limit - heap->start) >> heap->segment_shift) + 1,
				sizeof(*heap->compilations));
	uint32_t *first = &heap->compilations[(blob->address - heap->start) >> heap->segment_shift];
	uint32_t *last = &heap->compilations[(blob->end - 1 - heap->start) >> heap->segment_shift];
	bool was_used = false;
	for (uint32_t *id = *first == blob->id ? last + 1 : first; id <= last; id++) {
		was_used |= *id != 0;
		*id = blob->id;
	}
	if (was_used)
		map_insert(&jvm->arrivals, blob->id, NULL)->number =
			clock_now_ns() - TOO_SOON_TO_REPLACE_NS;
	const union map_value *arrival = map_find(&jvm->arrivals, blob->id);
	return arrival ? arrival->number : 0;
}

static struct method method_in(struct jvm *jvm, const struct blob *blob, uint64_t address)
{
	if (!blob_is_nmethod(blob)) {
		struct routine routine = routine_at(jvm, blob, address);
		return (struct method){.address = routine.start,
				       .size = (uint32_t)(routine.end - routine.start),
				       .kind = KIND_STUB,
				       .handle = routine.start};
	}
	const struct java_method *java = java_method_at(jvm, blob->method);
	return (struct method){
		.address = blob->code,
		.size = (uint32_t)(blob->code_end - blob->code),
		.kind = blob->kind == BLOB_COMPILED ? KIND_JIT : KIND_WRAPPER,
		.dynamic = java && java->class->is_generated,
		.handle = blob->method,
		.detail = blob->id,
		.born_ns = note_arrival(jvm, blob),
	};
}

// The compilers assemble a method in these, and then copy it to its place.
static bool is_scratch_buffer(const struct blob *blob)
{
	return blob->kind == BLOB_STUB &&
	       (strcasestr(blob->name, "scratch") || strstr(blob->name, "temporary") ||
		text_starts_with(blob->name, "Compile::"));
}

bool jvm_method_at(struct runtime *rt, uint64_t address, struct method *ret)
{
	struct blob blob;
	if (!blob_at(jvm_of(rt), address, &blob) || is_scratch_buffer(&blob))
		return false;
	*ret = method_in(jvm_of(rt), &blob, address);
	return true;
}

// Blocks are found by the map of segments. To go from each to the next by its length would lose the
// way where the JVM splits or joins blocks meanwhile.
struct error *jvm_each_method(struct runtime *rt, method_visit_fn *visit, void *arg)
{
	struct jvm *jvm = jvm_of(rt);
	vec_each (heap, &jvm->heaps) {
		uint64_t end = jvm_u64(jvm, heap->address + jvm->at.heap_memory, space_high);
		size_t count = (MIN(MAX(end, heap->start), heap->limit) - heap->start) >>
			       heap->segment_shift;
		uint8_t *map = xmalloc(count + 1);
		size_t known = target_read_some(jvm->target, heap->segment_map, map, count);
		struct blob blob;
		for (size_t segment = 0; segment < known; segment++) {
			if (map[segment] || !read_blob(jvm, heap, segment, &blob) ||
			    is_scratch_buffer(&blob))
				continue;
			struct method method;
			for (uint64_t at = blob.code; at < blob.code_end;
			     at = method.address + method.size) {
				method = method_in(jvm, &blob, at);
				visit(arg, &method);
			}
			segment = (blob.end - 1 - heap->start) >> heap->segment_shift;
		}
		free(map);
		if (known < count)
			return error_wrap(
				target_explain_unreadable(jvm->target, heap->segment_map + known),
				"cannot read the JVM's code cache");
	}
	return NULL;
}

bool jvm_name_method(struct runtime *rt, const struct method *method, struct method_name *name)
{
	struct jvm *jvm = jvm_of(rt);
	struct blob blob;
	if (!blob_of(jvm, method, &blob))
		return false;
	if (!blob_is_nmethod(&blob)) {
		const char *routine = routine_at(jvm, &blob, method->address).name;
		if (blob.kind == BLOB_INTERPRETER && routine != blob.name)
			strbuf_add(&name->qualifier, "interpreter");
		strbuf_add(&name->method, routine);
		return true;
	}
	const struct java_method *java = java_method_at(jvm, blob.method);
	if (java)
		java_method_name(java, name);
	return java;
}

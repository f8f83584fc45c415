#include "runtime/hotspot/metadata.h"

#include <inttypes.h>

#include "base/text.h"
#include "runtime/hotspot/names.h"

enum {
	CLASSES_MAX = 1 << 22,
	CONSTANT_PART_MAX = 1 << 20,
	FIELD_BYTES_MAX = 1 << 22,
	LINE_ESCAPE = 0xff,
	// The array of fields, up to Java 17.
	FIELD_IS_INJECTED = 0x400,
	FIELD_HAS_GENERIC_SIGNATURE = 0x800,
	FIELD_OFFSET_SHIFT = 2,
	// The stream of fields, from Java 21.
	STREAM_HAS_VALUE = 1 << 0,
	STREAM_IS_INJECTED = 1 << 1,
	STREAM_HAS_GENERIC_SIGNATURE = 1 << 2,
	STREAM_IS_CONTENDED = 1 << 4,
};

// Up to five bytes, of which a low one is the last. From Java 20 no byte is zero.
uint32_t compressed_read(const struct jvm *jvm, struct reader *r)
{
	enum { BYTES_MAX = 5, HIGH_BITS = 6, FIRST_HIGH = 192 };
	uint32_t excluded = jvm->major >= 20, sum = 0;
	for (unsigned i = 0; i < BYTES_MAX; i++) {
		uint32_t byte = reader_u8(r);
		sum += (byte - excluded) << (HIGH_BITS * i);
		if (byte < FIRST_HIGH)
			break;
	}
	return sum;
}

// A class file encodes each UTF-16 unit on its own, as UTF-8 would a character.
bool symbol_read_units(struct jvm *jvm, uint64_t symbol, struct strbuf *out)
{
	uint8_t bytes[UINT16_MAX];
	uint16_t len;
	if (!symbol ||
	    !target_read(jvm->target, symbol + jvm->at.symbol_length, &len, sizeof(len)) ||
	    !target_read(jvm->target, symbol + jvm->at.symbol_body, bytes, len))
		return false;
	for (struct reader r = reader_of(bytes, len); reader_left(&r);) {
		uint32_t unit = reader_u8(&r);
		unsigned more = unit >= 0xe0 ? 2 : unit >= 0xc0;
		for (unit &= more ? 0x3fU >> more : 0xff; more--;)
			unit = unit << 6 | (reader_u8(&r) & 0x3f);
		strbuf_add_bytes(out, &(uint16_t){(uint16_t)unit}, sizeof(uint16_t));
	}
	return true;
}

const char *symbol_text(struct jvm *jvm, uint64_t symbol)
{
	struct strbuf units = {0}, text = {0};
	if (!symbol_read_units(jvm, symbol, &units))
		return NULL;
	utf8_add_utf16(&text, strbuf_text(&units), units.len / sizeof(uint16_t));
	strbuf_deinit(&units);
	return jvm_keep(jvm, &text);
}

struct pool_entry pool_entry_at(struct jvm *jvm, uint64_t pool, uint32_t index)
{
	if (!index || index >= jvm_u32(jvm, pool, pool_length))
		return (struct pool_entry){0};
	uint64_t value = jvm_u64(jvm, pool + index * sizeof(uint64_t), pool_size);
	return (struct pool_entry){jvm_u8(jvm, jvm_u64(jvm, pool, pool_tags) + index, array_bytes),
				   value, (uint16_t)value, (uint16_t)(value >> 16)};
}

const char *pool_text(struct jvm *jvm, uint64_t pool, uint32_t index)
{
	struct pool_entry entry = pool_entry_at(jvm, pool, index);
	return entry.tag == TAG_UTF8 ? symbol_text(jvm, entry.value) : NULL;
}

static bool has_own_pool(struct jvm *jvm, uint64_t class)
{
	return class && jvm_u64(jvm, jvm_u64(jvm, class, class_pool), pool_holder) == class;
}

static bool extends_object(struct jvm *jvm, uint64_t class)
{
	for (size_t left = ANCESTORS_MAX; left && jvm_u64(jvm, class, class_super); left--)
		class = jvm_u64(jvm, class, class_super);
	return has_own_pool(jvm, class);
}

// A class that has fields leads back to itself through its constant pool. An array's has no pool.
static const char *read_class_name(struct jvm *jvm, uint64_t address)
{
	int32_t layout = (int32_t)jvm_u32(jvm, address, class_layout);
	uint64_t symbol = jvm_u64(jvm, address, class_name);
	bool is_array = layout < 0;
	if (is_array ? jvm_u8(jvm, symbol, symbol_body) != '[' || !extends_object(jvm, address)
		     : !has_own_pool(jvm, address))
		return NULL;
	const char *name = symbol_text(jvm, symbol);
	if (!name || !*name || is_array != (*name == '['))
		return NULL;
	struct strbuf text = {0};
	java_add_class_name(name, strlen(name), &text);
	// Java 11 tells its anonymous classes apart by their addresses. Later ones have such names.
	if (jvm->major == 11 && !is_array &&
	    jvm_u8(jvm, jvm_u64(jvm, address, class_loader_data), loader_is_of_one_class))
		strbuf_printf(&text, "/0x%016" PRIx64, address);
	return jvm_keep(jvm, &text);
}

// An agent may replace the methods of any class.
static bool is_fresh(struct jvm *jvm, const struct java_class *class, uint64_t generation)
{
	return generation == target_generation(jvm->target) ||
	       (class->is_permanent &&
		!(jvm_has(jvm, can_redefine) && jvm_u8(jvm, 0, can_redefine)));
}

struct java_class *java_class_at(struct jvm *jvm, uint64_t address)
{
	const union map_value *known = map_find(&jvm->classes, address);
	struct java_class *class = known ? known->pointer : NULL;
	if (class && is_fresh(jvm, class, class->generation))
		return class;
	const char *name =
		address && address % sizeof(uint64_t) == 0 ? read_class_name(jvm, address) : NULL;
	if (!name)
		return NULL;
	// The methods that were read before keep the class that they had.
	if (!class || class->name != name) {
		class = arena_new(&jvm->arena, struct java_class);
		*class = (struct java_class){.address = address, .name = name};
		map_insert(&jvm->classes, address, NULL)->pointer = class;
	}
	class->generation = target_generation(jvm->target);
	return class;
}

void java_each_class(struct jvm *jvm, class_visit_fn *visit, void *arg)
{
	size_t left = CLASSES_MAX;
	for (uint64_t loader = jvm_static(jvm, loaders); loader && left;
	     loader = jvm_u64(jvm, loader, loader_next), left -= left > 0) {
		for (uint64_t at = jvm_u64(jvm, loader, loader_classes); at && left;
		     at = jvm_u64(jvm, at, class_next), left--) {
			struct java_class *class = java_class_at(jvm, at);
			if (class && *class->name != '[')
				visit(jvm, class, arg);
		}
	}
}

static bool read_method(struct jvm *jvm, uint64_t address, struct java_method *ret)
{
	uint64_t part = jvm_u64(jvm, address, method_constant_part);
	uint64_t pool = jvm_u64(jvm, part, const_pool), cache = jvm_u64(jvm, pool, pool_cache);
	if (!pool || (cache && jvm_u64(jvm, cache, cache_pool) != pool))
		return false;
	struct java_class *class = java_class_at(jvm, jvm_u64(jvm, pool, pool_holder));
	if (!class)
		return false;
	*ret = (struct java_method){
		.address = address,
		.generation = target_generation(jvm->target),
		.class = class,
		.name = pool_text(jvm, pool, jvm_u16(jvm, part, const_name)),
		.descriptor = pool_text(jvm, pool, jvm_u16(jvm, part, const_signature)),
		.constant_part = part,
		.pool = pool,
		.pool_cache = cache,
		.code = part + jvm->at.const_size,
		.code_size = jvm_u16(jvm, part, const_code_size),
		.flags = jvm_u16(jvm, part, const_flags),
		.access = jvm_u16(jvm, address, method_access),
	};
	if (!ret->name || !ret->descriptor || *ret->descriptor != '(')
		return false;
	java_class_find_origin(jvm, class);
	struct strbuf text = {0};
	java_add_method_name(class->name, ret->name, ret->descriptor, &text);
	ret->full_name = jvm_keep(jvm, &text);
	return true;
}

const struct java_method *java_method_at(struct jvm *jvm, uint64_t address)
{
	const union map_value *known = map_find(&jvm->methods, address);
	struct java_method *method = known ? known->pointer : NULL, read;
	if (method && is_fresh(jvm, method->class, method->generation))
		return method;
	if (address % sizeof(uint64_t) || !read_method(jvm, address, &read))
		return NULL;
	if (!method)
		map_insert(&jvm->methods, address, NULL)->pointer = method =
			arena_new(&jvm->arena, struct java_method);
	*method = read;
	return method;
}

static uint32_t read_signed(const struct jvm *jvm, struct reader *r)
{
	uint32_t value = compressed_read(jvm, r);
	return value >> 1 ^ -(value & 1);
}

// The table follows the bytecode. It has differences, most in one byte, and need not be in order.
uint32_t java_method_line(struct jvm *jvm, const struct java_method *method, uint32_t bci)
{
	uint64_t start = method->code + method->code_size;
	uint64_t end = method->constant_part +
		       jvm_u32(jvm, method->constant_part, const_words) * sizeof(uint64_t);
	if (!(method->flags & jvm->at.has_lines) || end <= start || end - start > CONSTANT_PART_MAX)
		return 0;
	uint8_t *table = xmalloc(end - start);
	struct reader r =
		reader_of(table, target_read_some(jvm->target, start, table, end - start));
	uint32_t at = 0, line = 0, best_at = 0, best = 0;
	for (uint8_t byte; (byte = reader_u8(&r));) {
		at += byte == LINE_ESCAPE ? read_signed(jvm, &r) : byte >> 3;
		line += byte == LINE_ESCAPE ? read_signed(jvm, &r) : byte & 7;
		if (at <= bci && at >= best_at) {
			best_at = at;
			best = line;
		}
		if (at == bci)
			break;
	}
	free(table);
	return best;
}

struct field_walk {
	struct jvm *jvm;
	uint64_t pool;
	field_visit_fn *visit;
	void *arg;
};

static const char *field_text(const struct field_walk *walk, uint32_t index, bool is_injected)
{
	struct jvm *jvm = walk->jvm;
	return is_injected ? symbol_text(jvm, jvm_u64(jvm, index * sizeof(uint64_t), vm_symbols))
			   : pool_text(jvm, walk->pool, index);
}

static void visit_field(const struct field_walk *walk, struct java_field field, uint32_t name,
			uint32_t descriptor, bool is_injected)
{
	field.name = field_text(walk, name, is_injected);
	field.descriptor = field_text(walk, descriptor, is_injected);
	if (field.name && field.descriptor)
		walk->visit(walk->arg, &field);
}

static void walk_field_array(const struct field_walk *walk, struct reader r)
{
	enum { ROW_SIZE = 6 * sizeof(uint16_t) };
	// Generic signatures are at the end of the array, one for each field that has one.
	for (size_t signatures = 0; reader_left(&r) >= ROW_SIZE + signatures;) {
		struct java_field field = {.access = reader_u16(&r)};
		uint32_t name = reader_u16(&r), descriptor = reader_u16(&r);
		field.is_constant = reader_u16(&r);
		field.offset = reader_u32(&r) >> FIELD_OFFSET_SHIFT;
		signatures += field.access & FIELD_HAS_GENERIC_SIGNATURE ? sizeof(uint16_t) : 0;
		visit_field(walk, field, name, descriptor, field.access & FIELD_IS_INJECTED);
	}
}

static void walk_field_stream(const struct field_walk *walk, struct reader r)
{
	const struct jvm *jvm = walk->jvm;
	uint32_t count = compressed_read(jvm, &r);
	for (count += compressed_read(jvm, &r); count-- && !r.failed;) {
		uint32_t name = compressed_read(jvm, &r), descriptor = compressed_read(jvm, &r);
		struct java_field field = {.offset = compressed_read(jvm, &r)};
		field.access = compressed_read(jvm, &r);
		uint32_t flags = compressed_read(jvm, &r);
		field.is_constant = flags & STREAM_HAS_VALUE && compressed_read(jvm, &r);
		if (flags & STREAM_HAS_GENERIC_SIGNATURE)
			compressed_read(jvm, &r);
		if (flags & STREAM_IS_CONTENDED)
			compressed_read(jvm, &r);
		if (!r.failed)
			visit_field(walk, field, name, descriptor, flags & STREAM_IS_INJECTED);
	}
}

void java_class_each_field(struct jvm *jvm, uint64_t class, field_visit_fn *visit, void *arg)
{
	if ((int32_t)jvm_u32(jvm, class, class_layout) < 0)
		return;
	struct field_walk walk = {jvm, jvm_u64(jvm, class, class_pool), visit, arg};
	uint64_t array = jvm_u64(jvm, class, class_fields);
	bool is_stream = !jvm_has(jvm, field_slots);
	size_t size = jvm_u32(jvm, array, array_length) * (is_stream ? 1 : sizeof(uint16_t));
	if (size > FIELD_BYTES_MAX)
		return;
	uint8_t *bytes = xmalloc(size + 1);
	size = target_read_some(jvm->target, array + jvm->at.array_bytes, bytes, size);
	(is_stream ? walk_field_stream : walk_field_array)(&walk, reader_of(bytes, size));
	free(bytes);
}

#include "runtime/hotspot/heap.h"

#include "base/text.h"

enum {
	TEXT_LENGTH_MAX = 4096,
	MARK_FORWARDED = 3, // in both low bits of an object's first word
	SHIFT_MASK = 63,
	CODER_LATIN1 = 0,
};

static uint64_t resolve(struct jvm *jvm, uint64_t reference)
{
	if (reference && jvm->flags.collector == COLLECTOR_Z)
		return zgc_resolve(jvm, reference);
	if (!reference || jvm->flags.collector != COLLECTOR_SHENANDOAH)
		return reference;
	uint64_t mark = target_u64(jvm->target, reference);
	return (mark & MARK_FORWARDED) == MARK_FORWARDED && mark > MARK_FORWARDED
		       ? mark - MARK_FORWARDED
		       : reference;
}

static uint64_t decompress(struct jvm *jvm, uint64_t narrow, uint64_t base, uint64_t shift)
{
	return narrow ? target_u64(jvm->target, base) +
				(narrow << (target_u32(jvm->target, shift) & SHIFT_MASK))
		      : 0;
}

uint64_t class_decompress(struct jvm *jvm, uint32_t narrow)
{
	return decompress(jvm, narrow, jvm->at.class_base, jvm->at.class_shift);
}

uint64_t object_in_root(struct jvm *jvm, uint64_t root)
{
	return root ? resolve(jvm, target_u64(jvm->target, root)) : 0;
}

uint64_t object_in_handle(struct jvm *jvm, uint64_t handle)
{
	return object_in_root(jvm, target_u64(jvm->target, handle));
}

static bool has_plain_roots(const struct jvm *jvm)
{
	return jvm->flags.collector == COLLECTOR_Z && jvm->flags.has_generations;
}

bool thread_root_holds(struct jvm *jvm, uint64_t root, uint64_t object)
{
	uint64_t address = target_u64(jvm->target, root);
	return has_plain_roots(jvm) ? address == object || zgc_was_moved_to(jvm, address, object)
				    : resolve(jvm, address) == object;
}

uint64_t object_in_code(struct jvm *jvm, uint64_t value, unsigned size)
{
	if (has_plain_roots(jvm))
		return zgc_may_have_moved(jvm, value) ? 0 : value;
	return resolve(jvm, size == sizeof(uint64_t)
				    ? value
				    : decompress(jvm, (uint32_t)value, jvm->at.oop_base,
						 jvm->at.oop_shift));
}

uint64_t object_in_field(struct jvm *jvm, uint64_t field)
{
	return jvm->flags.compresses_oops
		       ? object_in_code(jvm, target_u32(jvm->target, field), sizeof(uint32_t))
		       : object_in_root(jvm, field);
}

const struct java_class *object_class(struct jvm *jvm, uint64_t object)
{
	if (!object)
		return NULL;
	if (!jvm->flags.compresses_classes)
		return java_class_at(jvm, jvm_u64(jvm, object, object_class));
	uint32_t narrow = jvm->flags.has_compact_headers
				  ? (uint32_t)(target_u64(jvm->target, object) >>
					       (jvm->at.mark_class_shift & SHIFT_MASK))
				  : jvm_u32(jvm, object, object_class);
	return java_class_at(jvm, class_decompress(jvm, narrow));
}

#define each_ancestor(jvm, ancestor, class)                                                        \
	for (uint64_t(ancestor) = (class) ? (class)->address : 0, left_ = ANCESTORS_MAX;           \
	     (ancestor) && left_--; (ancestor) = jvm_u64(jvm, ancestor, class_super))

bool object_is(struct jvm *jvm, uint64_t object, const char *class_name)
{
	const struct java_class *class = object_class(jvm, object);
	each_ancestor(jvm, at, class)
	{
		const struct java_class *ancestor = java_class_at(jvm, at);
		if (ancestor && strcmp(ancestor->name, class_name) == 0)
			return true;
	}
	return false;
}

struct field_search {
	const char *name;
	uint32_t offset;
};

static void match_field(void *arg, const struct java_field *field)
{
	struct field_search *search = arg;
	if (!(field->access & ACCESS_STATIC) && strcmp(field->name, search->name) == 0)
		search->offset = field->offset;
}

// Only the JDK's fields are asked for, so one of a subclass must not hide them: the last one wins.
static uint64_t field_address(struct jvm *jvm, uint64_t object, const char *name)
{
	const struct java_class *class = object_class(jvm, object);
	if (!class)
		return 0;
	const void *key[] = {class, bytemap_intern(&jvm->texts, name)};
	bool is_new;
	struct bytemap_entry *known = bytemap_insert(&jvm->fields, key, sizeof(key), &is_new);
	if (is_new) {
		struct field_search search = {name, 0};
		each_ancestor(jvm, ancestor, class)
			java_class_each_field(jvm, ancestor, match_field, &search);
		known->value.number = search.offset;
	}
	return known->value.number ? object + known->value.number : 0;
}

uint64_t object_reference(struct jvm *jvm, uint64_t object, const char *name)
{
	uint64_t field = field_address(jvm, object, name);
	return field ? object_in_field(jvm, field) : 0;
}

uint64_t object_number(struct jvm *jvm, uint64_t object, const char *name, size_t size)
{
	uint64_t field = field_address(jvm, object, name), value = 0;
	return field && target_read(jvm->target, field, &value, size) ? value : 0;
}

// An array's length follows the header of an object.
static uint32_t array_length(struct jvm *jvm, uint64_t array)
{
	uint64_t class_size = jvm->flags.has_compact_headers  ? 0
			      : jvm->flags.compresses_classes ? sizeof(uint32_t)
							      : sizeof(uint64_t);
	return jvm_u32(jvm, array + class_size, object_class);
}

static uint64_t array_start(struct jvm *jvm, uint64_t array, const struct java_class *class)
{
	return array + (uint8_t)(jvm_u32(jvm, class->address, class_layout) >>
				 (jvm->at.array_header_shift % 32));
}

bool object_element(struct jvm *jvm, uint64_t array, uint32_t index, uint64_t *ret)
{
	const struct java_class *class = object_class(jvm, array);
	if (!class || !text_starts_with(class->name, "[L") || index >= array_length(jvm, array))
		return false;
	uint64_t size = jvm->flags.compresses_oops ? sizeof(uint32_t) : sizeof(uint64_t);
	*ret = object_in_field(jvm, array_start(jvm, array, class) + index * size);
	return true;
}

bool object_string_units(struct jvm *jvm, uint64_t object, size_t max, struct strbuf *out)
{
	uint64_t array = object_is(jvm, object, "java.lang.String")
				 ? object_reference(jvm, object, "value")
				 : 0;
	const struct java_class *class = object_class(jvm, array);
	if (!class || strcmp(class->name, "[B") != 0)
		return false;
	size_t size = object_number(jvm, object, "coder", 1) == CODER_LATIN1 ? 1 : sizeof(uint16_t);
	uint64_t first = array_start(jvm, array, class);
	for (size_t i = 0, count = MIN(array_length(jvm, array) / size, max); i < count; i++) {
		uint16_t unit = 0;
		if (!target_read(jvm->target, first + i * size, &unit, size))
			return false;
		strbuf_add_bytes(out, &unit, sizeof(unit));
	}
	return true;
}

const char *object_text(struct jvm *jvm, uint64_t object)
{
	struct strbuf units = {0}, text = {0};
	bool is_string = object_string_units(jvm, object, TEXT_LENGTH_MAX, &units);
	if (is_string)
		utf8_add_utf16(&text, strbuf_text(&units), units.len / sizeof(uint16_t));
	strbuf_deinit(&units);
	return is_string ? jvm_keep(jvm, &text) : NULL;
}

static uint64_t class_in_mirror(struct jvm *jvm, uint64_t mirror)
{
	return target_u64(jvm->target, mirror + jvm_u32(jvm, 0, mirror_class));
}

uint64_t class_mirror(struct jvm *jvm, uint64_t class)
{
	uint64_t mirror = object_in_handle(jvm, class + jvm->at.class_mirror);
	return mirror && class_in_mirror(jvm, mirror) == class ? mirror : 0;
}

const struct java_class *mirror_class(struct jvm *jvm, uint64_t object)
{
	return object_is(jvm, object, "java.lang.Class")
		       ? java_class_at(jvm, class_in_mirror(jvm, object))
		       : NULL;
}

#include "runtime/mono/object_types.h"

#include "runtime/il.h"
#include "runtime/mono/methods.h"
#include "runtime/mono/records.h"
#include "runtime/mono/references.h"
#include "runtime/mono/roots.h"
#include "runtime/mono/stubs.h"
#include "runtime/mono/types.h"

enum { BUCKET_LENGTH_MAX = 4096, PAIRS_MAX = 1 << 22 };

static uint64_t described_class(const struct mono *mono, const struct cil_class *class)
{
	const struct map *classes = &mono->context->described_classes;
	for (size_t i = 0; i < classes->cap; i++)
		if (classes->slots[i].used && classes->slots[i].value.pointer == class)
			return classes->slots[i].key;
	return 0;
}

static uint64_t class_in_image(struct mono *mono, uint64_t image, uint32_t token)
{
	uint32_t count = mono_u32(mono, image, mono->at.image_class_bucket_count);
	uint64_t buckets = mono_word(mono, image, mono->at.image_class_buckets);
	uint64_t class = count ? mono_item(mono, buckets, token % count) : 0;
	for (int i = 0; class && i < BUCKET_LENGTH_MAX; i++) {
		if (mono_u32(mono, class, mono->at.class_token) == token)
			return mono_word(mono, class, mono->at.class_image) == image ? class : 0;
		class = mono_word(mono, class,
				  mono->at.class_next_in_bucket + mono->layout.class_extra);
	}
	return 0;
}

static uint64_t find_class(struct runtime *rt, const struct cil_class *class)
{
	struct mono *mono = mono_of(rt);
	if (!class->row)
		return described_class(mono, class);
	for (size_t i = 0; i < mono->images.cap; i++) {
		const struct mono_image *image =
			mono->images.slots[i].used ? mono->images.slots[i].value.pointer : NULL;
		if (image && image->module == class->module)
			return class_in_image(mono, image->address,
					      TOKEN(TABLE_TYPE_DEF, class->row));
	}
	return 0;
}

// One that was only named has no layout, and must not stand for those that have.
static bool is_laid_out(struct mono *mono, uint64_t class)
{
	return mono_u32(mono, class, mono->at.class_bits) & MONO_CLASS_HAS_SIZE &&
	       (mono_word(mono, class, mono->at.class_fields) ||
		!mono_word(mono, mono_class_definition(mono, class), mono->at.class_fields));
}

// Keys and values alternate.
static void read_pairs(struct mono *mono, uint64_t concurrent_hash, struct mono_words *out)
{
	uint64_t table = mono_word(mono, concurrent_hash, 0);
	size_t size = MIN(mono_u32(mono, table, CONCURRENT_HASH_SIZE), PAIRS_MAX);
	mono_read_words(mono, mono_word(mono, table, mono->at.concurrent_hash_pairs), 2 * size,
			out);
}

// Adds all the instances that are kept together with this MonoGenericClass.
static void add_image_set(struct mono *mono, uint64_t member, struct map *sets)
{
	uint64_t set = mono_word(mono, member, mono->at.generic_class_image_set);
	bool is_new;
	map_insert(sets, set, &is_new);
	struct mono_words pairs = {0};
	if (is_new)
		read_pairs(mono, mono_word(mono, set, mono->at.image_set_classes), &pairs);
	for (size_t i = 0; i < pairs.len; i += 2) {
		uint64_t generic = pairs.items[i];
		uint64_t class = mono_word(mono, generic, mono->at.generic_class_class);
		if (class && mono_word(mono, generic, mono->at.generic_class_image_set) == set &&
		    is_laid_out(mono, class))
			cil_objects_add_instance(mono->objects, mono_class_definition(mono, class),
						 class);
	}
	vec_deinit(&pairs);
}

// The MonoGenericClass of a MonoType, or 0 if that is no instance.
static uint64_t generic_class_of(struct mono *mono, uint64_t type)
{
	return type && mono_u8(mono, type, mono->at.type_element) == ELEMENT_INSTANCE
		       ? mono_word(mono, type, MONO_TYPE_DATA)
		       : 0;
}

static void add_sets_of_image(struct mono *mono, uint64_t image, struct map *sets)
{
	struct mono_words pairs = {0};
	read_pairs(mono, mono_word(mono, image, mono->at.image_type_specs), &pairs);
	for (size_t i = 1; i < pairs.len; i += 2) {
		uint64_t generic = generic_class_of(mono, pairs.items[i]);
		if (generic)
			add_image_set(mono, generic, sets);
	}
	vec_deinit(&pairs);
}

// An instance is kept by the set of the images that it mentions. The sets are found through the
// instances that have a vtable, and since a struct may have none, through those that IL has named.
static void list_instances(struct runtime *rt)
{
	struct mono *mono = mono_of(rt);
	struct mono_domains domains = {0};
	struct mono_words vtables = {0};
	struct mono_images images = {0};
	struct map sets = {0};
	mono_list_domains(mono, &domains);
	vec_each (domain, &domains)
		mono_list_vtables(mono, *domain, &vtables);
	vec_each (vtable, &vtables) {
		uint64_t class = mono_word(mono, *vtable, VTABLE_CLASS);
		if (mono_u8(mono, class, mono->at.class_kind) == MONO_CLASS_INSTANCE)
			add_image_set(
				mono,
				mono_word(mono, class,
					  mono->at.class_generic_class + mono->layout.class_extra),
				&sets);
	}
	mono_list_images(mono, &images);
	vec_each (image, &images)
		add_sets_of_image(mono, (*image)->address, &sets);
	map_deinit(&sets);
	vec_deinit(&images);
	vec_deinit(&vtables);
	vec_deinit(&domains);
}

// A generic struct in a signature or a field may be one that the search above would miss.
static void meet_type(struct mono *mono, uint64_t type)
{
	uint64_t generic = generic_class_of(mono, type);
	uint64_t class = generic ? mono_word(mono, generic, mono->at.generic_class_class) : 0;
	if (class && mono_u32(mono, class, mono->at.class_bits) & MONO_CLASS_IS_VALUE &&
	    is_laid_out(mono, class))
		cil_object_type_of_handle(mono->objects, class);
}

static void meet_signature(struct mono *mono, uint64_t signature)
{
	uint64_t count = signature ? mono_u16(mono, signature, mono->at.signature_count) : 0;
	for (uint64_t i = 0; i < count; i++)
		meet_type(mono, mono_word(mono, signature,
					  mono->at.signature_parameters + i * mono->at.word));
}

static const struct cil_type *type_of(struct runtime *rt, uint64_t class)
{
	return mono_cil_type(mono_of(rt), mono_class_type(mono_of(rt), class));
}

static uint64_t parent_of(struct runtime *rt, uint64_t class)
{
	return mono_word(mono_of(rt), class, mono_of(rt)->at.class_parent);
}

// The offsets of a struct's fields count the header of its box.
static bool read_fields(struct runtime *rt, uint64_t class, const struct cil_type *owner,
			struct placed_fields *out, uint32_t *size)
{
	struct mono *mono = mono_of(rt);
	uint32_t bits = mono_u32(mono, class, mono->at.class_bits);
	uint32_t header = bits & MONO_CLASS_IS_VALUE ? mono->at.object_header_size : 0;
	uint64_t field;
	uint32_t count = mono_class_fields(mono, class, &field);
	uint32_t declared = mono_u32(mono, mono_class_definition(mono, class),
				     mono->at.class_field_count + mono->layout.class_extra);
	if (!(bits & MONO_CLASS_HAS_SIZE) || count != declared)
		return false;
	for (; count > 0; count--, field += mono->at.field_size) {
		struct cil_item item = mono_cil_field(mono, field, owner);
		uint32_t offset = mono_u32(mono, field, mono->at.field_offset);
		if (item.kind != ITEM_FIELD)
			return false;
		if (item.field->flags & MEMBER_STATIC)
			continue;
		if (offset < mono->at.object_header_size) // it is being laid out
			return false;
		meet_type(mono, mono_word(mono, field, MONO_FIELD_TYPE));
		vec_push(out, (struct placed_field){item.field, offset - header});
	}
	*size = mono_u32(mono, class, mono->at.class_instance_size) - header;
	return true;
}

static uint64_t method_of_row(struct mono *mono, uint64_t class, uint32_t row)
{
	uint64_t image = mono_word(mono, class, mono->at.class_image);
	uint64_t method = mono_hash_find(mono, mono_word(mono, image, mono->at.image_methods), row);
	return mono_word(mono, method, MONO_METHOD_CLASS) == class ? method : 0;
}

static int32_t slot_of(struct runtime *rt, uint64_t definition, uint32_t row)
{
	uint64_t method = method_of_row(mono_of(rt), definition, row);
	return method ? (int16_t)mono_u16(mono_of(rt), method, mono_of(rt)->at.method_slot) : -1;
}

static const struct cil_layout_reader layout_reader = {

	.find_class = find_class,
	.list_instances = list_instances,
	.type_of = type_of,
	.parent_of = parent_of,
	.read_fields = read_fields,
	.slot_of = slot_of,
};

struct cil_objects *mono_objects(struct mono *mono)
{
	struct error *err = mono->objects ? NULL : mono_open_context(mono);
	if (!mono->objects && !err) {
		struct cil_layout_reader *reader =
			arena_memdup(&mono->arena, &layout_reader, sizeof(layout_reader));
		reader->box_header = mono->at.object_header_size;
		reader->string_length = mono->at.string_length;
		reader->string_units = mono->at.string_units;
		reader->array_length = mono->at.array_length;
		reader->array_elements = mono->at.array_data;
		mono->objects = cil_objects_create(&mono->base, reader);
	}
	error_destroy(err);
	return mono->objects;
}

static const struct object_type *type_at(struct runtime *rt, uint64_t object)
{
	uint64_t class = mono_object_class(mono_of(rt), object);
	struct cil_objects *objects = class ? mono_objects(mono_of(rt)) : NULL;
	return objects ? cil_object_type_of_handle(objects, class) : NULL;
}

static void read_lengths(struct runtime *rt, uint64_t array, struct object_array *ret)
{
	uint64_t bounds = mono_word(mono_of(rt), array, mono_of(rt)->at.array_bounds);
	for (uint64_t i = 0; i < ret->rank; i++)
		ret->lengths[i] = mono_u32(mono_of(rt), bounds, i * ARRAY_BOUND_SIZE);
}

static bool read_string(struct runtime *rt, uint64_t object, uint32_t max, struct strbuf *out,
			uint32_t *length)
{
	*length = mono_u32(mono_of(rt), object, mono_of(rt)->at.string_length);
	return mono_read_string(mono_of(rt), object, max, out);
}

const struct cil_method *mono_own_method(struct mono *mono, const struct mono_code *code,
					 bool *is_exact)
{
	struct cil_item item = code->method ? mono_cil_method(mono, code->method, NULL, NULL)
					    : (struct cil_item){0};
	*is_exact = false;
	if (item.kind != ITEM_METHOD)
		return NULL;
	const struct cil_method *own = item.method;
	// With its handle, the owner need not be searched for.
	cil_object_type_of_handle(mono->objects, mono_word(mono, code->method, MONO_METHOD_CLASS));
	meet_signature(mono, mono_word(mono, code->method, mono->at.method_signature));
	// Code can also be shared between integers and enums.
	bool is_open = (own->owner && own->owner->open) || (own->arguments && own->arguments->open);
	*is_exact = !is_open || mono_takes_only_references(mono, code->method);
	return own;
}

static bool read_method_types(struct runtime *rt, const struct method *method, bool with_locals,
			      struct method_types *out)
{
	struct mono *mono = mono_of(rt);
	struct mono_code code;
	if (method->kind == KIND_STUB || !mono_code_of(mono, method, &code) || !mono_objects(mono))
		return false;
	bool is_exact;
	const struct cil_method *own = mono_own_method(mono, &code, &is_exact);
	// Precompiled code is known by its IL.
	struct cil_code il = {0};
	struct error *err = with_locals || !own ? rt->ops->il->read(rt, method, &il) : NULL;
	const struct cil_method *known = own ? own : err ? NULL : il.method;
	bool is_read = known && cil_method_types(mono->objects, known, is_exact,
						 with_locals && !err ? il.locals : NULL, out);
	error_destroy(err);
	cil_code_deinit(&il);
	return is_read;
}

// Code has the vtable of a type that it allocates, and the class of one that it casts to.
static const struct object_type *type_of_handle(struct runtime *rt, uint64_t handle)
{
	struct mono *mono = mono_of(rt);
	uint64_t class =
		mono_is_vtable(mono, handle) ? mono_word(mono, handle, VTABLE_CLASS) : handle;
	return mono_is_class(mono, class) && mono_objects(mono)
		       ? cil_object_type_of_handle(mono->objects, class)
		       : NULL;
}

static struct static_field static_at(struct runtime *rt, uint64_t address)
{
	struct mono *mono = mono_of(rt);
	struct mono_static place;
	if (!mono_static_at(mono, address, &place) || !mono_objects(mono))
		return (struct static_field){0};
	const struct cil_type *type =
		mono_cil_type(mono, mono_word(mono, place.field, MONO_FIELD_TYPE));
	return (struct static_field){cil_object_type(mono->objects, type), (uint32_t)place.inside};
}

#define HELPER_WRAPPER "(managed-to-native) System.Object.__icall_wrapper_"

static const struct typed_helper typed_helpers[] = {
	{"(alloc) ", {.handle_argument = 1}},
	{HELPER_WRAPPER "ves_icall_object_new_specific(", {.handle_argument = 1}},
	{HELPER_WRAPPER "ves_icall_array_new_specific(", {.handle_argument = 1}},
	{"(castclass) ", {.handle_argument = 2}},
	{NULL, {0}},
};

static bool call_result(struct runtime *rt, enum reference_use use, uint64_t value,
			const char *name, struct call_result *ret)
{
	struct mono *mono = mono_of(rt);
	if (typed_helper_find(typed_helpers, name, ret))
		return true;
	uint64_t method = use == USE_VALUE ? value : mono_awaited_method(mono, value);
	struct cil_item callee = method && mono_objects(mono)
					 ? mono_cil_method(mono, method, NULL, NULL)
					 : (struct cil_item){0};
	if (callee.kind == ITEM_METHOD && !callee.method->signature->result->open)
		ret->type = cil_object_type(mono->objects, callee.method->signature->result);
	return method;
}

static bool virtual_method(const struct object_type *type, struct virtual_slot slot,
			   struct virtual_method *ret)
{
	struct mono *mono = mono_of(type->rt);
	if (slot.offset < (int32_t)mono->at.vtable_slots || (uint32_t)slot.offset % mono->at.word)
		return false;
	const struct cil_method *method = cil_virtual_method(
		type, ((uint32_t)slot.offset - mono->at.vtable_slots) / mono->at.word, ret);
	if (method && !method->owner->arguments)
		ret->code = mono_code_in_domain(
			mono,
			method_of_row(mono, find_class(type->rt, cil_class_of(method->owner)),
				      method->row),
			target_word(mono->target, mono->root_domain));
	return method;
}

const struct runtime_object_ops mono_object_ops = {
	.type_at = type_at,
	.find_awaits = mono_find_awaits,
	.name = cil_objects_name,
	.layout = cil_objects_layout,
	.read_lengths = read_lengths,
	.read_string = read_string,
	.method_types = read_method_types,
	.type_of_handle = type_of_handle,
	.static_at = static_at,
	.call_result = call_result,
	.virtual_method = virtual_method,
};

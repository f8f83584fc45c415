// What never changes behind an operand of Mono's code: the data of fields, whole string literals,
// hash seeds, the jump tables of precompiled code, and the delegates in static readonly fields.
#include "runtime/mono/aot/names.h"
#include "runtime/mono/backend.h"
#include "runtime/mono/emitted.h"
#include "runtime/mono/methods.h"
#include "runtime/mono/names.h"
#include "runtime/mono/records.h"
#include "runtime/mono/references.h"
#include "runtime/mono/roots.h"
#include "runtime/mono/stubs.h"

enum { TEXT_UNITS_MAX = 1 << 23 }; // a module's literals take at most 16 MB

static void prepare(struct mono *mono)
{
	mono->seeds.are_read = true;
	mono_aot_discover(mono);
	mono_list_images(mono, &mono->loaded_images);
	vec_each (image, &mono->loaded_images)
		if ((*image)->emitted)
			mono_read_emitted_data(mono, *image, &(*image)->field_data);
	for (enum seed_kind kind = 0; kind < SEED_KINDS; kind++) {
		struct mono_words fields = {0};
		mono_find_statics(mono, seed_fields[kind].type, seed_fields[kind].field, &fields);
		vec_each (field, &fields)
			seeds_add(&mono->seeds, kind, mono->target, *field);
		vec_deinit(&fields);
	}
}

static struct code_constant find_in_slot(struct mono *mono, uint64_t address, struct arena *storage)
{
	vec_each (module, &mono->aot_modules) {
		uint64_t slot = (address - (*module)->got) / mono->at.word;
		if (slot < (*module)->first_plt_slot)
			return mono_aot_slot_constant(mono, *module, (uint32_t)slot, storage);
	}
	return (struct code_constant){0};
}

// 32-bit code has its floats in the domain's pool, where only their use tells them from variables.
static struct code_constant find_float(struct mono *mono, struct constant_query query,
				       struct arena *storage)
{
	const union map_value *size = map_find(&mono->pooled_floats, query.value);
	uint64_t bits;
	if (!size || size->number != query.size ||
	    !target_read(mono->target, query.value, &bits, query.size))
		return (struct code_constant){0};
	return (struct code_constant){
		.kind = CONSTANT_READ_ONLY,
		.bytes = {arena_memdup(storage, &bits, query.size), query.size}};
}

// An array's initializer is copied from the file.
static struct code_constant find_in_image(struct mono *mono, struct constant_query query)
{
	vec_each (image, &mono->loaded_images) {
		uint64_t position =
			query.value - mono_word(mono, (*image)->address, mono->at.image_bytes);
		uint64_t inside = 0;
		if (position >= mono_u32(mono, (*image)->address, mono->at.image_size))
			continue;
		const struct field_data *data =
			field_data_at(mono_image_data(mono, *image), IMAGE_FLAT, position, &inside);
		return constant_of_field(data, inside, query);
	}
	return (struct code_constant){0};
}

// An initializer that is emitted is copied from memory that no known record leads to, so it is
// recognised by its contents.
static const struct field_data *emitted_data_at(struct mono *mono, uint64_t address)
{
	const struct field_data *longest = NULL;
	vec_each (image, &mono->loaded_images) {
		if (!(*image)->emitted)
			continue;
		vec_each (data, &(*image)->field_data) {
			size_t same = 0;
			for (uint8_t byte; same < data->bytes.len &&
					   target_read(mono->target, address + same, &byte, 1) &&
					   byte == data->bytes.data[same];)
				same++;
			if (same == data->bytes.len && (!longest || same > longest->bytes.len))
				longest = data;
		}
	}
	return longest;
}

static unsigned flags_of(struct mono *mono, uint64_t field)
{
	return mono_u16(mono, mono_word(mono, field, MONO_FIELD_TYPE), mono->at.type_field_flags);
}

static uint32_t row_of(struct mono *mono, uint64_t field)
{
	uint64_t class = mono_word(mono, field, mono->at.field_class), first;
	mono_class_fields(mono, class, &first);
	return mono_u32(mono, mono_class_definition(mono, class),
			mono->at.class_fields_before + mono->layout.class_extra) +
	       1 + (uint32_t)((field - first) / mono->at.field_size);
}

static struct mono_image *image_of(struct mono *mono, uint64_t field)
{
	return mono_image_of_class(mono, mono_word(mono, field, mono->at.field_class));
}

static const struct field_data *data_of(struct mono *mono, uint64_t field)
{
	struct mono_image *image =
		flags_of(mono, field) & FIELD_HAS_RVA ? image_of(mono, field) : NULL;
	if (image && image->emitted)
		return field_data_of(&image->field_data,
				     mono_emitted_field_row(mono, image, field));
	return image ? field_data_of(mono_image_data(mono, image), row_of(mono, field)) : NULL;
}

// Other data is copied into the statics of its class, or its field is passed to InitializeArray().
static struct code_constant find_by_field(struct mono *mono, struct constant_query query)
{
	struct mono_static place;
	if (mono_static_at(mono, query.value, &place))
		return constant_of_field(data_of(mono, place.field), place.inside, query);
	bool is_handle = query.question == ASK_VALUE && mono_is_field(mono, query.value);
	return constant_of_field(is_handle ? data_of(mono, query.value) : NULL, 0, query);
}

static struct code_constant find_text(struct mono *mono, uint64_t object, struct arena *storage)
{
	struct strbuf units = {0};
	struct code_constant found = {0};
	if (mono_read_string(mono, object, TEXT_UNITS_MAX, &units))
		found = (struct code_constant){
			.kind = CONSTANT_TEXT,
			.bytes = {arena_memdup(storage, strbuf_text(&units), units.len),
				  units.len}};
	strbuf_deinit(&units);
	return found;
}

static uint64_t member(struct mono *mono, uint64_t object, const char *name)
{
	return mono_word(mono, mono_object_field(mono, object, name), 0);
}

// A delegate for a virtual method may record the declaration, and look up the override in each
// call.
static bool is_exact(struct mono *mono, uint64_t delegate, uint64_t method)
{
	unsigned flags = mono_u16(mono, method, MONO_METHOD_FLAGS);
	if (!(flags & METHOD_VIRTUAL) || (flags & METHOD_FINAL))
		return true;
	uint64_t class = mono_object_class(mono, member(mono, delegate, "m_target"));
	bool looks_up = mono_u8(mono, mono_object_field(mono, delegate, "method_is_virtual"), 0);
	return class && !(flags & METHOD_ABSTRACT) &&
	       (!looks_up || class == mono_word(mono, method, MONO_METHOD_CLASS));
}

static struct code_constant find_delegate(struct mono *mono, uint64_t variable,
					  struct arena *storage)
{
	struct mono_static place;
	if (!mono_static_at(mono, variable, &place) || place.inside ||
	    !(flags_of(mono, place.field) & FIELD_INIT_ONLY) ||
	    !mono_u8(mono, place.vtable, mono->at.vtable_is_initialised))
		return (struct code_constant){0};
	uint64_t delegate = mono_word(mono, variable, 0);
	uint64_t parent = mono_word(mono, mono_object_class(mono, delegate), mono->at.class_parent);
	if (!mono_class_is_named(mono, parent, "MulticastDelegate") ||
	    member(mono, delegate, "delegates"))
		return (struct code_constant){0};
	uint64_t method = member(mono, delegate, "method");
	if (!mono_is_method(mono, method) || !is_exact(mono, delegate, method))
		return (struct code_constant){0};
	struct strbuf name = {0};
	mono_format_method(mono, method, &name);
	struct code_constant found = {
		CONSTANT_DELEGATE,
		{arena_memdup(storage, strbuf_text(&name), name.len), name.len},
		mono_code_in_domain(mono, method,
				    mono_word(mono, place.vtable, mono->at.vtable_domain))};
	strbuf_deinit(&name);
	return found;
}

static bool is_in_root_domain(struct mono *mono, uint64_t domain)
{
	struct mono_domains domains = {0};
	mono_list_domains(mono, &domains);
	bool is_root = domains.len && domains.items[0] == domain;
	vec_deinit(&domains);
	return is_root;
}

// It tries what mono_name_reference() and mono_follow() name.
static bool is_freeable(struct mono *mono, uint64_t address)
{
	struct mono_entry entry;
	struct mono_static place;
	struct hop hop = {0};
	uint64_t class = mono_object_class(mono, address);
	bool awaits_dynamic =
		mono_follow(&mono->base, address, 0, &hop) &&
		strstr(strbuf_text(&hop.destination), mono_wrapper_name(WRAPPER_DYNAMIC_METHOD));
	hop_deinit(&hop);
	if (awaits_dynamic || (class && !mono_class_is_named(mono, class, "RuntimeType")))
		return true;
	if (mono_entry_at(mono, address, &entry))
		return !is_in_root_domain(mono, entry.domain) ||
		       (mono_is_method(mono, entry.owner) &&
			mono_method_is(mono, entry.owner, MONO_IS_DYNAMIC));
	uint64_t vtable = mono_static_at(mono, address, &place) ? place.vtable : address;
	if (mono_is_vtable(mono, vtable))
		return !is_in_root_domain(mono, mono_word(mono, vtable, mono->at.vtable_domain));
	return mono_is_method(mono, address) && mono_method_is(mono, address, MONO_IS_DYNAMIC);
}

struct code_constant mono_find_constant(struct runtime *rt, struct constant_query query,
					struct arena *storage)
{
	struct mono *mono = mono_of(rt);
	if (!mono->seeds.are_read)
		prepare(mono);
	struct code_constant found = {0};
	if (query.question == ASK_VALUE)
		found = seeds_find(&mono->seeds, query.value);
	if (found.kind || query.question == ASK_RESULT ||
	    !target_mapping_at(mono->target, query.value))
		return found;
	if (query.question == ASK_FREEABLE)
		return (struct code_constant){
			.kind = is_freeable(mono, query.value) ? CONSTANT_ADDRESS : CONSTANT_NONE};
	if (query.question == ASK_DELEGATE)
		return find_delegate(mono, query.value, storage);
	if (query.question != ASK_VALUE)
		found = find_in_slot(mono, query.value, storage);
	if (query.question == ASK_TEXT)
		return found.kind ? found : find_text(mono, query.value, storage);
	if (!found.kind && query.question == ASK_MEMORY)
		found = find_float(mono, query, storage);
	if (!found.kind)
		found = find_by_field(mono, query);
	if (!found.kind)
		found = find_in_image(mono, query);
	if (found.kind || query.question != ASK_VALUE)
		return found;
	const struct field_data *emitted = emitted_data_at(mono, query.value);
	struct strbuf name = {0};
	// A short table may equal the start of a record or a variable by chance.
	if (emitted && !mono_name_reference(rt, USE_VALUE, query.value, &name))
		found = constant_of_field(emitted, 0, query);
	strbuf_deinit(&name);
	return found;
}

struct static_walk {
	struct mono *mono;
	static_visit_fn *visit;
	void *arg;
};

// Mono folds integers alone. The element class of an enum is that of its number.
static size_t folded_size(struct mono *mono, uint64_t type)
{
	enum element element = mono_u8(mono, type, mono->at.type_element);
	uint64_t class = mono_word(mono, type, MONO_TYPE_DATA);
	if (element == ELEMENT_VALUE_TYPE &&
	    (mono_u32(mono, class, mono->at.class_bits) & MONO_CLASS_IS_ENUM))
		element = mono_u8(mono,
				  mono_class_type(mono, mono_word(mono, class, MONO_CLASS_ELEMENT)),
				  mono->at.type_element);
	return number_size(element, mono->at.word);
}

static void visit_field(void *arg, uint64_t field, uint64_t address)
{
	const struct static_walk *walk = arg;
	struct mono *mono = walk->mono;
	if (!(flags_of(mono, field) & FIELD_INIT_ONLY))
		return;
	uint64_t value = 0;
	size_t size = folded_size(mono, mono_word(mono, field, MONO_FIELD_TYPE));
	struct mono_image *image = size ? image_of(mono, field) : NULL;
	struct cil_module *module = image ? mono_module_of(mono, image) : NULL;
	if (module && !module->is_core && target_read(mono->target, address, &value, size))
		walk->visit(walk->arg, &(struct static_value){STATIC_NUMBER,
							      {(const uint8_t *)&value, size},
							      module,
							      row_of(mono, field)});
}

void mono_each_static(struct runtime *rt, static_visit_fn *visit, void *arg)
{
	struct mono *mono = mono_of(rt);
	struct error *err = mono_open_context(mono);
	if (!mono->seeds.are_read)
		prepare(mono);
	if (!err)
		mono_each_static_field(mono, visit_field, &(struct static_walk){mono, visit, arg});
	error_destroy(err);
	vec_each (image, &mono->loaded_images)
		if ((*image)->emitted)
			vec_each (data, &(*image)->field_data)
				visit(arg,
				      &(struct static_value){STATIC_TABLE, .bytes = data->bytes});
}

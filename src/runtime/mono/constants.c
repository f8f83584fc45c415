#include "runtime/mono/constants.h"

#include "runtime/mono/aot/names.h"
#include "runtime/mono/methods.h"
#include "runtime/mono/names.h"
#include "runtime/mono/records.h"
#include "runtime/mono/references.h"

enum { TEXT_UNITS_MAX = 1 << 23 }; // a module's literals take at most 16 MB

static void prepare(struct mono *mono)
{
	mono->seeds.are_read = true;
	mono_aot_discover(mono);
	mono_list_images(mono, &mono->loaded_images);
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
		uint64_t slot = (address - (*module)->got) / 8;
		if (slot < (*module)->first_plt_slot)
			return mono_aot_slot_constant(mono, *module, (uint32_t)slot, storage);
	}
	return (struct code_constant){0};
}

// An array's initializer is copied from the file.
static struct code_constant find_in_image(struct mono *mono, struct constant_query query)
{
	vec_each (image, &mono->loaded_images) {
		uint64_t position = query.value - mono_word(mono, (*image)->address, IMAGE_BYTES);
		uint64_t inside = 0;
		if (position >= mono_u32(mono, (*image)->address, IMAGE_SIZE))
			continue;
		const struct field_data *data =
			field_data_at(mono_image_data(mono, *image), IMAGE_FLAT, position, &inside);
		return constant_of_field(data, inside, query);
	}
	return (struct code_constant){0};
}

static unsigned flags_of(struct mono *mono, uint64_t field)
{
	return mono_u16(mono, mono_word(mono, field, MONO_FIELD_TYPE), MONO_TYPE_FIELD_FLAGS);
}

// Other data is copied into the statics of its class.
static struct code_constant find_in_statics(struct mono *mono, struct constant_query query)
{
	struct mono_static place;
	if (!mono_static_at(mono, query.value, &place) ||
	    !(flags_of(mono, place.field) & FIELD_HAS_RVA))
		return (struct code_constant){0};
	uint64_t class = mono_word(mono, place.field, MONO_FIELD_CLASS), first;
	mono_class_fields(mono, class, &first);
	uint32_t row = mono_u32(mono, class, MONO_CLASS_FIELDS_BEFORE + mono->layout.class_extra) +
		       1 + (uint32_t)((place.field - first) / MONO_FIELD_SIZE);
	const struct field_data_index *index =
		mono_image_data(mono, mono_image_of_class(mono, class));
	return constant_of_field(field_data_of(index, row), place.inside, query);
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
	    !mono_u8(mono, place.vtable, VTABLE_IS_INITIALISED))
		return (struct code_constant){0};
	uint64_t delegate = mono_word(mono, variable, 0);
	uint64_t parent = mono_word(mono, mono_object_class(mono, delegate), MONO_CLASS_PARENT);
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
		mono_code_in_domain(mono, method, mono_word(mono, place.vtable, VTABLE_DOMAIN))};
	strbuf_deinit(&name);
	return found;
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
	if (query.question == ASK_DELEGATE)
		return find_delegate(mono, query.value, storage);
	if (query.question != ASK_VALUE)
		found = find_in_slot(mono, query.value, storage);
	if (query.question == ASK_TEXT)
		return found.kind ? found : find_text(mono, query.value, storage);
	if (!found.kind)
		found = find_in_statics(mono, query);
	return found.kind ? found : find_in_image(mono, query);
}

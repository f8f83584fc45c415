#include "runtime/mono/references.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "runtime/mono/aot/names.h"
#include "runtime/mono/helpers.h"
#include "runtime/mono/names.h"
#include "runtime/mono/records.h"
#include "runtime/mono/roots.h"
#include "runtime/mono/stubs.h"

enum { SHARED_SLOTS_MAX = 1024 };

// The static fields of one class in one domain.
struct statics {
	uint64_t start, size, class, vtable;
};

struct mono_references {
	VEC(struct statics) statics; // sorted
	struct map names;	     // of native functions and variables, by address
};

void mono_references_destroy(struct mono_references *references)
{
	if (!references)
		return;
	vec_deinit(&references->statics);
	map_deinit(&references->names);
	free(references);
}

static int compare_statics(const void *a, const void *b)
{
	const struct statics *left = a, *right = b;
	return COMPARE(left->start, right->start);
}

static void index_statics(struct mono *mono, uint64_t domain)
{
	struct mono_words vtables = {0};
	mono_list_vtables(mono, domain, &vtables);
	vec_each (vtable, &vtables) {
		if (!(mono_u8(mono, *vtable, mono->at.vtable_bits) & VTABLE_HAS_STATICS))
			continue;
		struct statics statics = {.class = mono_word(mono, *vtable, VTABLE_CLASS),
					  .vtable = *vtable};
		uint64_t slots = mono_u32(mono, statics.class, mono->at.class_vtable_slots);
		statics.start =
			mono_word(mono, *vtable, mono->at.vtable_slots + slots * mono->at.word);
		statics.size = mono_u32(mono, statics.class, mono->at.class_data_size);
		vec_push(&mono->references->statics, statics);
	}
	vec_deinit(&vtables);
}

// Takes the text, and empties it. The first name of an address stays.
static void remember(struct mono *mono, uint64_t address, struct strbuf *text)
{
	bool added = false;
	union map_value *name =
		address ? map_insert(&mono->references->names, address, &added) : NULL;
	if (added)
		name->text = bytemap_intern(&mono->texts, strbuf_text(text));
	strbuf_truncate(text, 0);
}

static void index_functions(struct mono *mono, uint64_t domain)
{
	struct mono_words infos = {0};
	struct strbuf text = {0};
	mono_copy_table(mono, domain, mono->layout.domain_jit_table, &infos);
	vec_each (info, &infos) {
		struct mono_entry entry;
		struct mono_native_call call;
		if (mono_read_entry(mono, *info, &entry) && !(entry.flags & JIT_IS_TRAMPOLINE) &&
		    mono_native_call_of(mono, entry.owner, &call) &&
		    call.kind != MONO_CALL_POINTER) {
			mono_describe_call(mono, &call, &text);
			remember(mono, call.function, &text);
		}
	}
	strbuf_deinit(&text);
	vec_deinit(&infos);
}

// Some are called with no wrapper.
static void index_helpers(struct mono *mono)
{
	struct strbuf text = {0};
	struct mono_native_call call = {.kind = MONO_CALL_HELPER};
	for (uint32_t id = 1; (call.subject = mono_helper(mono, id)); id++) {
		if (!mono_word(mono, call.subject, HELPER_NAME))
			continue;
		mono_describe_call(mono, &call, &text);
		remember(mono, mono_word(mono, call.subject, mono->at.helper_function), &text);
	}
	strbuf_deinit(&text);
}

// The first slots of any image hold the collector's variables, which JIT code uses too.
static void index_variables(struct mono *mono)
{
	mono_aot_discover(mono);
	if (mono->aot_modules.len == 0)
		return;
	struct mono_aot *aot = mono->aot_modules.items[0];
	struct strbuf text = {0};
	mono_aot_index(mono, aot);
	for (uint32_t slot = 0; slot < MIN(aot->shared_slots, SHARED_SLOTS_MAX); slot++)
		if (mono_aot_format_patch(mono, aot, mono_aot_slot_details(aot, slot), &text))
			remember(mono, mono_item(mono, aot->got, slot), &text);
	strbuf_deinit(&text);
}

static const struct mono_references *indexed(struct mono *mono)
{
	if (mono->references)
		return mono->references;
	mono->references = xcalloc(1, sizeof(*mono->references));
	struct mono_domains domains = {0};
	mono_list_domains(mono, &domains);
	vec_each (domain, &domains) {
		index_statics(mono, *domain);
		index_functions(mono, *domain);
	}
	vec_deinit(&domains);
	vec_sort(&mono->references->statics, compare_statics);
	index_helpers(mono);
	index_variables(mono);
	return mono->references;
}

static int find_statics(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct statics *statics = item;
	return address < statics->start ? -1 : address - statics->start >= statics->size;
}

bool mono_static_at(struct mono *mono, uint64_t address, struct mono_static *ret)
{
	const struct mono_references *index = indexed(mono);
	const struct statics *statics =
		index->statics.len ? bsearch(&address, index->statics.items, index->statics.len,
					     sizeof(*statics), find_statics)
				   : NULL;
	if (!statics)
		return false;
	uint64_t field, best = 0, inside = UINT64_MAX;
	for (uint32_t left = mono_class_fields(mono, statics->class, &field); left > 0; left--) {
		unsigned flags = mono_u16(mono, mono_word(mono, field, MONO_FIELD_TYPE),
					  mono->at.type_field_flags);
		uint64_t start = statics->start + mono_u32(mono, field, mono->at.field_offset);
		if ((flags & (MEMBER_STATIC | FIELD_LITERAL)) == MEMBER_STATIC &&
		    start <= address && address - start < inside) {
			best = field;
			inside = address - start;
		}
		field += mono->at.field_size;
	}
	*ret = (struct mono_static){best, inside, statics->vtable};
	return best;
}

void mono_find_statics(struct mono *mono, const char *class, const char *name,
		       struct mono_words *out)
{
	vec_each (statics, &indexed(mono)->statics) {
		uint64_t field;
		if (!mono_class_is_named(mono, statics->class, class))
			continue;
		for (uint32_t left = mono_class_fields(mono, statics->class, &field); left > 0;
		     left--, field += mono->at.field_size)
			if (mono_text_is(mono, field, mono->at.field_name, name))
				vec_push(out, statics->start +
						      mono_u32(mono, field, mono->at.field_offset));
	}
}

void mono_each_static_field(struct mono *mono,
			    void (*visit)(void *arg, uint64_t field, uint64_t address), void *arg)
{
	vec_each (statics, &indexed(mono)->statics) {
		uint64_t field;
		for (uint32_t left = mono_class_fields(mono, statics->class, &field); left > 0;
		     left--, field += mono->at.field_size) {
			unsigned flags = mono_u16(mono, mono_word(mono, field, MONO_FIELD_TYPE),
						  mono->at.type_field_flags);
			uint32_t offset = mono_u32(mono, field, mono->at.field_offset);
			// One that each thread has for itself is elsewhere.
			if ((flags & (MEMBER_STATIC | FIELD_LITERAL)) == MEMBER_STATIC &&
			    offset < statics->size)
				visit(arg, field, statics->start + offset);
		}
	}
}

static bool name_static(struct mono *mono, uint64_t address, struct strbuf *out)
{
	struct mono_static found;
	if (!mono_static_at(mono, address, &found))
		return false;
	strbuf_add(out, "static ");
	mono_format_field(mono, found.field, out);
	if (found.inside)
		strbuf_printf(out, "+0x%" PRIx64, found.inside);
	return true;
}

static void name_object(struct mono *mono, uint64_t object, uint64_t class, struct strbuf *out)
{
	struct strbuf units = {0};
	if (mono_read_string(mono, object, MONO_LITERAL_MAX + 1, &units)) {
		mono_format_literal(mono_encoded(&units), out);
	} else if (mono_class_is_named(mono, class, "RuntimeType")) {
		strbuf_add(out, "typeof(");
		mono_format_type(mono, mono_word(mono, object, mono->at.reflection_handle), out);
		strbuf_add_char(out, ')');
	} else {
		// A generic method's context starts with a vtable too, and goes on with its
		// arguments where an object has its lock.
		struct mono_words arguments = {0};
		mono_read_arguments(mono, mono_item(mono, object, 1), &arguments);
		strbuf_add(out,
			   arguments.len ? "generic context of a method of " : "object of type ");
		mono_format_type(mono, mono_class_type(mono, class), out);
		vec_deinit(&arguments);
	}
	strbuf_deinit(&units);
}

static bool name_record(struct mono *mono, uint64_t address, struct strbuf *out)
{
	uint64_t class = mono_object_class(mono, address);
	if (class) {
		name_object(mono, address, class, out);
	} else if (mono_is_vtable(mono, address)) {
		strbuf_add(out, "vtable of ");
		mono_format_type(
			mono, mono_class_type(mono, mono_word(mono, address, VTABLE_CLASS)), out);
	} else if (mono_is_class(mono, address)) {
		strbuf_add(out, "class ");
		mono_format_type(mono, mono_class_type(mono, address), out);
	} else if (mono_is_class(mono, address - mono->at.class_type)) {
		strbuf_add(out, "type ");
		mono_format_type(mono, address, out);
	} else if (mono_is_method(mono, address)) {
		strbuf_add(out, "method ");
		mono_format_method(mono, address, out);
	} else if (mono_is_field(mono, address)) {
		strbuf_add(out, "field ");
		mono_format_field(mono, address, out);
	} else {
		return false;
	}
	return true;
}

static bool name_slot(struct mono *mono, uint64_t address, struct strbuf *out)
{
	vec_each (module, &mono->aot_modules) {
		const struct mono_aot *aot = *module;
		uint64_t slot = (address - aot->got) / mono->at.word;
		if (slot < aot->first_plt_slot)
			return mono_aot_format_patch(
				mono, aot, mono_aot_slot_details(aot, (uint32_t)slot), out);
	}
	return false;
}

bool mono_name_reference(struct runtime *rt, enum reference_use use, uint64_t value,
			 struct strbuf *out)
{
	struct mono *mono = mono_of(rt);
	const struct mapping *mapping = target_mapping_at(mono->target, value);
	if (!mapping)
		return false;
	bool is_code = mapping->prot & PROT_EXEC;
	const struct mono_aot *aot = is_code ? mono_aot_at(mono, value) : NULL;
	if (aot)
		return mono_aot_plt_entry_at(aot, value) == value &&
		       mono_aot_format_patch(mono, aot, mono_aot_plt_details(mono, aot, value),
					     out);
	if (is_code && use != USE_CALL && mono_is_jump_table(mono, value)) {
		strbuf_add(out, "jump table");
		return true;
	}
	// A native function is best known by its own symbol, and Mono's code is a method or stub.
	// But on some CPUs the stubs that throw are in no table, and are known only as helpers.
	if (is_code &&
	    (target_module_at(mono->target, value) ? native_name_at(rt->env->native, value) != NULL
						   : use != USE_CALL))
		return false;
	const union map_value *known = map_find(&indexed(mono)->names, value);
	if (known) {
		strbuf_add(out, known->text);
		return true;
	}
	return use != USE_CALL && !is_code &&
	       (name_slot(mono, value, out) || name_static(mono, value, out) ||
		name_record(mono, value, out));
}

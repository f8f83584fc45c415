// One body of code serves all instances of a generic method that differ only in reference types
// (mini/mini-generic-sharing.c).
#include "runtime/mono/methods.h"
#include "runtime/mono/records.h"
#include "runtime/mono/table.h"

static void read_all_arguments(struct mono *mono, uint64_t instance, struct mono_words *out)
{
	mono_read_arguments(mono, mono_word(mono, instance, mono->at.method_class_arguments), out);
	mono_read_arguments(mono, mono_word(mono, instance, mono->at.method_arguments), out);
}

// The element that a parameter of shared code stands for; ELEMENT_END for any other type.
static enum element shared_as(struct mono *mono, uint64_t type)
{
	enum element element = mono_u8(mono, type, mono->at.type_element);
	if (element != ELEMENT_VAR && element != ELEMENT_METHOD_VAR)
		return ELEMENT_END;
	uint64_t parameter = mono_word(mono, type, MONO_TYPE_DATA);
	return mono_u8(mono, mono_word(mono, parameter, mono->at.generic_parameter_shared_as),
		       mono->at.type_element);
}

// ELEMENT_OBJECT for any reference type.
static enum element representation(struct mono *mono, uint64_t type)
{
	enum element element = mono_u8(mono, type, mono->at.type_element);
	uint64_t data = mono_word(mono, type, MONO_TYPE_DATA);
	switch (element) {
	case ELEMENT_STRING:
	case ELEMENT_CLASS:
	case ELEMENT_VECTOR:
	case ELEMENT_ARRAY:
		return ELEMENT_OBJECT;
	case ELEMENT_INSTANCE:
		data = mono_word(mono, data, GENERIC_CLASS_DEFINITION);
		return mono_u32(mono, data, mono->at.class_bits) & MONO_CLASS_IS_VALUE
			       ? element
			       : ELEMENT_OBJECT;
	case ELEMENT_VAR:
	case ELEMENT_METHOD_VAR:
		return shared_as(mono, type);
	default:
		return element;
	}
}

static bool serves(struct mono *mono, uint64_t shared, const struct mono_words *wanted)
{
	struct mono_words offered = {0};
	read_all_arguments(mono, shared, &offered);
	bool fits = offered.len == wanted->len;
	for (size_t i = 0; fits && i < offered.len; i++)
		fits = shared_as(mono, offered.items[i]) == representation(mono, wanted->items[i]);
	vec_deinit(&offered);
	return fits;
}

struct mono_instance {
	struct mono_instance *next; // of the same definition
	uint64_t domain, method, start;
};

static void index_instances(struct mono *mono, uint64_t domain)
{
	struct mono_words infos = {0};
	mono_copy_table(mono, domain, mono->layout.domain_jit_table, &infos);
	vec_each (info, &infos) {
		struct mono_entry entry;
		if (!mono_read_entry(mono, *info, &entry) || !(entry.flags & JIT_HAS_GENERIC_INFO))
			continue;
		union map_value *first = map_insert(
			&mono->instances, mono_method_definition(mono, entry.owner), NULL);
		struct mono_instance instance = {first->pointer, domain, entry.owner, entry.start};
		first->pointer = arena_memdup(&mono->arena, &instance, sizeof(instance));
	}
	vec_deinit(&infos);
}

uint64_t mono_find_shared_code(struct mono *mono, uint64_t domain, uint64_t instance)
{
	bool added; // the domain's own address notes that it has been indexed
	map_insert(&mono->instances, domain, &added);
	if (added)
		index_instances(mono, domain);
	const union map_value *first =
		map_find(&mono->instances, mono_method_definition(mono, instance));
	struct mono_words wanted = {0};
	read_all_arguments(mono, instance, &wanted);
	const struct mono_instance *shared = first ? first->pointer : NULL;
	while (shared && (shared->domain != domain || !serves(mono, shared->method, &wanted)))
		shared = shared->next;
	vec_deinit(&wanted);
	return shared ? shared->start : 0;
}

bool mono_takes_only_references(struct mono *mono, uint64_t instance)
{
	struct mono_words arguments = {0};
	read_all_arguments(mono, instance, &arguments);
	bool only = true;
	vec_each (type, &arguments)
		only &= representation(mono, *type) == ELEMENT_OBJECT;
	vec_deinit(&arguments);
	return only;
}

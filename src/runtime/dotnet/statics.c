#include "runtime/dotnet/statics.h"

#include <inttypes.h>

#include "runtime/dotnet/object.h"
#include "runtime/dotnet/tables.h"

enum {
	// From .NET 9 on, a DynamicStaticsInfo precedes the auxiliary data of a type with statics.
	INFO_SIZE = 24,
	INFO_REFERENCES = 0,
	INFO_VALUES = 8,
	INFO_OWNER = 16,
	INFO_NOT_INITIALISED = 1, // a flag in both pointers

	// In .NET 8 a DomainLocalModule holds a module's statics, and lists those of generic types.
	LOCAL_GENERIC_TYPES = 8,
	LOCAL_GENERIC_COUNT = 16,
	LOCAL_REFERENCES = 32,
	LOCAL_TYPE_FLAGS = 48,
	GENERIC_ENTRY_SIZE = 16,
	GENERIC_ENTRY_FLAGS = 8,
	GENERIC_IS_COLLECTIBLE = 8,
	TYPE_IS_INITIALISED = 1, // in the flags of both
	OPTIONAL_GENERIC_INDEX = 8,

	BOX_OVERHEAD = 16,    // header and MethodTable
	OFFSET_MAX = 1 << 26, // greater ones mark fields that are not placed
};

enum place_kind { PLACE_FIELD, PLACE_FLAGS, PLACE_TYPE_STATICS, PLACE_MODULE_STATICS };

struct static_place {
	uint64_t address, owner; // a MethodTable
	uint32_t size, row;
	enum place_kind kind;
	bool is_final; // a readonly field that holds an object, in a type that is initialised
	bool is_struct, holds_box;
	uint32_t value_size; // if it is a readonly number or struct; else 0
};

struct dotnet_statics {
	VEC_OF(struct static_place);
	struct bytemap references; // their base, by the type's name; 0 for namesakes
	bool is_complete, has_references;
};

struct bases {
	uint64_t references, values;
	bool is_initialised;
};

static void add_place(struct dotnet *dn, struct static_place place)
{
	if (place.address && dn->statics && !dn->statics->is_complete)
		vec_push(dn->statics, place);
}

static struct bases bases_in_module(struct dotnet *dn, uint64_t table,
				    const struct dotnet_type *type)
{
	uint64_t local =
		dotnet_word(dn, dotnet_loader_module_of(dn, table) + dn->layout.module_statics);
	if (!type->arguments.count) {
		add_place(dn, (struct static_place){local + LOCAL_TYPE_FLAGS + type->row - 1, table,
						    1, .kind = PLACE_FLAGS});
		add_place(dn, (struct static_place){local, table, 1, .kind = PLACE_MODULE_STATICS});
		// An emitted or collectible type's statics are elsewhere, and stay unnamed.
		uint64_t references = dotnet_word(dn, local + LOCAL_REFERENCES);
		uint8_t flags = target_u8(dn->target, local + LOCAL_TYPE_FLAGS + type->row - 1);
		return type->module->origin == MODULE_EMITTED
			       ? (struct bases){0}
			       : (struct bases){references, local, flags & TYPE_IS_INITIALISED};
	}
	uint64_t index =
		dotnet_word(dn, dotnet_optional_members(dn, table) + OPTIONAL_GENERIC_INDEX);
	uint64_t entry = dotnet_word(dn, local + LOCAL_GENERIC_TYPES) + index * GENERIC_ENTRY_SIZE;
	uint32_t flags = target_u32(dn->target, entry + GENERIC_ENTRY_FLAGS);
	if (index >= dotnet_word(dn, local + LOCAL_GENERIC_COUNT) ||
	    (flags & GENERIC_IS_COLLECTIBLE))
		return (struct bases){0};
	uint64_t block = dotnet_word(dn, entry);
	return (struct bases){dotnet_word(dn, block), block, flags & TYPE_IS_INITIALISED};
}

static struct bases bases_of_type(struct dotnet *dn, uint64_t table)
{
	uint64_t auxiliary = dotnet_word(dn, table + dn->layout.table_auxiliary);
	uint64_t info = auxiliary - INFO_SIZE;
	if (dotnet_word(dn, info + INFO_OWNER) != table)
		return (struct bases){0};
	add_place(dn, (struct static_place){auxiliary, table, 1, .kind = PLACE_FLAGS});
	add_place(dn, (struct static_place){info, table, INFO_SIZE, .kind = PLACE_TYPE_STATICS});
	uint64_t references = dotnet_word(dn, info + INFO_REFERENCES);
	return (struct bases){references & ~(uint64_t)INFO_NOT_INITIALISED,
			      dotnet_word(dn, info + INFO_VALUES) & ~(uint64_t)INFO_NOT_INITIALISED,
			      !(references & INFO_NOT_INITIALISED)};
}

static struct bases bases_of(struct dotnet *dn, uint64_t table)
{
	struct dotnet_type type;
	if (!dotnet_is_pointer(table) || !dotnet_read_type(dn, table, &type))
		return (struct bases){0};
	return dn->layout.major == 8 ? bases_in_module(dn, table, &type) : bases_of_type(dn, table);
}

// 0 if it has no place among the type's statics.
static uint64_t address_of(struct bases bases, const struct dotnet_field *field)
{
	bool is_object = field->element == ELEMENT_VALUE_TYPE || field->element == ELEMENT_CLASS;
	uint64_t base = is_object ? bases.references : bases.values;
	if (!base || field->is_per_thread || field->is_in_image || field->offset >= OFFSET_MAX)
		return 0;
	return base + field->offset;
}

static void add_field(struct dotnet *dn, const struct metadata *md, uint64_t table,
		      struct bases bases, const struct dotnet_field *field)
{
	bool is_readonly = metadata_cell(md, COL_FIELD_FLAGS, field->row) & FIELD_INIT_ONLY;
	struct static_place place = {
		.address = address_of(bases, field),
		.owner = table,
		.size = 1,
		.row = field->row,
		.is_final = bases.is_initialised && field->element == ELEMENT_CLASS && is_readonly,
		.holds_box = field->element == ELEMENT_VALUE_TYPE,
		.value_size = is_readonly ? number_size(field->element, sizeof(uint64_t)) : 0,
	};
	if (!place.address)
		return;
	add_place(dn, place);
	// A struct lives in a box, and code has the address of its contents.
	uint64_t box = place.holds_box ? dotnet_word(dn, place.address) : 0;
	uint64_t size = dotnet_object_size(dn, box);
	if (size <= BOX_OVERHEAD || size >= OFFSET_MAX)
		return;
	place.address = box + WORD_SIZE;
	place.size = (uint32_t)size - BOX_OVERHEAD;
	place.is_struct = true;
	place.holds_box = false;
	place.value_size = is_readonly ? place.size : 0;
	add_place(dn, place);
}

static void add_type(void *arg, uint64_t table)
{
	struct dotnet *dn = arg;
	if (!dotnet_is_pointer(table))
		return;
	struct dotnet_fields fields = dotnet_fields_of(dn, table);
	struct bases bases;
	bool has_bases = false;
	for (struct dotnet_field field; dotnet_fields_next(dn, &fields, &field);) {
		if (!field.is_static)
			continue;
		if (!has_bases)
			bases = bases_of(dn, table);
		has_bases = true;
		add_field(dn, fields.md, table, bases, &field);
	}
}

// A generic definition has no statics of its own.
static void add_module(void *arg, struct dotnet_module *module)
{
	struct dotnet *dn = arg;
	const struct metadata *md = dotnet_module_load(dn, module);
	for (uint32_t row = 1; md && row <= metadata_rows(md, TABLE_TYPE_DEF); row++) {
		uint64_t table =
			dotnet_row_map_find(dn, module->address + dn->layout.module_types, row);
		if (table &&
		    !metadata_find(md, COL_GENERIC_PARAM_OWNER, TOKEN(TABLE_TYPE_DEF, row), 0))
			add_type(dn, table);
	}
	dotnet_chained_hash_each(dn, dotnet_word(dn, module->address + dn->layout.module_instances),
				 add_type, dn);
}

static int compare_places(const void *a, const void *b)
{
	return COMPARE(((const struct static_place *)a)->address,
		       ((const struct static_place *)b)->address);
}

static int find_place(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct static_place *place = item;
	return address < place->address ? -1 : address - place->address >= place->size;
}

static bool format_place(struct dotnet *dn, const struct static_place *place, struct strbuf *out)
{
	if (place->kind == PLACE_FIELD)
		return dotnet_format_field(dn, place->owner, place->row, out);
	strbuf_add(out, place->kind == PLACE_FLAGS ? "initialisation flag of " : "statics of ");
	const struct dotnet_module *module =
		dotnet_module_at(dn, dotnet_module_of(dn, place->owner));
	if (place->kind == PLACE_MODULE_STATICS)
		strbuf_add(out, module ? module->name : "?");
	else
		dotnet_format_type(dn, place->owner, out);
	return true;
}

static struct dotnet_statics *indexed(struct dotnet *dn)
{
	if (!dn->statics) {
		dn->statics = xcalloc(1, sizeof(*dn->statics));
		dotnet_each_module(dn, add_module, dn);
		vec_sort(dn->statics, compare_places);
		dn->statics->is_complete = true;
	}
	return dn->statics;
}

static const struct static_place *address_info(struct dotnet *dn, uint64_t address)
{
	const struct dotnet_statics *statics = indexed(dn);
	return statics->len ? bsearch(&address, statics->items, statics->len,
				      sizeof(*statics->items), find_place)
			    : NULL;
}

bool dotnet_static_is_final(struct dotnet *dn, uint64_t address)
{
	const struct static_place *place = address_info(dn, address);
	return place && place->is_final;
}

bool dotnet_static_at(struct dotnet *dn, uint64_t address, struct dotnet_static *ret)
{
	const struct static_place *place = address_info(dn, address);
	if (!place || place->kind != PLACE_FIELD || place->holds_box)
		return false;
	*ret = (struct dotnet_static){place->owner, place->row,
				      (uint32_t)(address - place->address)};
	return true;
}

uint64_t dotnet_static_owner(struct dotnet *dn, uint64_t address)
{
	const struct static_place *place = address_info(dn, address);
	return place ? place->owner : 0;
}

void dotnet_each_final_value(struct dotnet *dn,
			     void (*visit)(void *arg, const struct dotnet_final_value *field),
			     void *arg)
{
	vec_each (place, indexed(dn))
		if (place->value_size)
			visit(arg, &(struct dotnet_final_value){place->address, place->owner,
								place->value_size, place->row,
								place->is_struct});
}

uint64_t dotnet_static_address(struct dotnet *dn, const struct dotnet_module *module,
			       uint32_t type_row, const char *name)
{
	uint64_t table =
		dotnet_row_map_find(dn, module->address + dn->layout.module_types, type_row);
	struct dotnet_fields fields = dotnet_fields_of(dn, table);
	for (struct dotnet_field field; dotnet_fields_next(dn, &fields, &field);)
		if (field.is_static &&
		    strcmp(metadata_string(fields.md, COL_FIELD_NAME, field.row), name) == 0)
			return address_of(bases_of(dn, table), &field);
	return 0;
}

static void index_references(struct dotnet *dn, struct dotnet_statics *statics)
{
	struct strbuf name = {0};
	uint64_t previous = 0;
	statics->has_references = true;
	vec_each (place, statics) {
		if (place->kind != PLACE_FIELD || place->owner == previous)
			continue;
		previous = place->owner;
		strbuf_truncate(&name, 0);
		dotnet_format_type(dn, place->owner, &name);
		bool is_new;
		union map_value *known =
			&bytemap_insert(&statics->references, name.data, name.len, &is_new)->value;
		uint64_t base = bases_of(dn, place->owner).references;
		known->number = is_new || known->number == base ? base : 0;
	}
	strbuf_deinit(&name);
}

uint64_t dotnet_static_references_of(struct dotnet *dn, const char *type)
{
	struct dotnet_statics *statics = indexed(dn);
	if (!statics->has_references)
		index_references(dn, statics);
	const struct bytemap_entry *known = bytemap_find(&statics->references, type, strlen(type));
	return known ? known->value.number : 0;
}

bool dotnet_format_static(struct dotnet *dn, uint64_t address, struct strbuf *out)
{
	const struct static_place *place = address_info(dn, address);
	if (!place || !format_place(dn, place, out))
		return false;
	if (place->kind == PLACE_FIELD && address > place->address)
		strbuf_printf(out, "+0x%" PRIx64, address - place->address);
	return true;
}

void dotnet_statics_destroy(struct dotnet_statics *statics)
{
	if (!statics)
		return;
	bytemap_deinit(&statics->references);
	vec_deinit(statics);
	free(statics);
}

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
	OPTIONAL_GENERIC_INDEX = 8,

	BOX_OVERHEAD = 16,    // header and MethodTable
	OFFSET_MAX = 1 << 26, // greater ones mark fields that are not placed
};

enum place_kind { PLACE_FIELD, PLACE_FLAGS, PLACE_TYPE_STATICS, PLACE_MODULE_STATICS };

struct static_place {
	uint64_t address, owner; // a MethodTable
	uint32_t size, row;
	enum place_kind kind;
};

struct dotnet_statics {
	VEC_OF(struct static_place);
};

struct bases {
	uint64_t references, values;
};

static void add_place(struct dotnet *dn, struct static_place place)
{
	if (place.address)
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
		return type->module->origin == MODULE_EMITTED ? (struct bases){0}
							      : (struct bases){references, local};
	}
	uint64_t index =
		dotnet_word(dn, dotnet_optional_members(dn, table) + OPTIONAL_GENERIC_INDEX);
	uint64_t entry = dotnet_word(dn, local + LOCAL_GENERIC_TYPES) + index * GENERIC_ENTRY_SIZE;
	if (index >= dotnet_word(dn, local + LOCAL_GENERIC_COUNT) ||
	    (target_u32(dn->target, entry + GENERIC_ENTRY_FLAGS) & GENERIC_IS_COLLECTIBLE))
		return (struct bases){0};
	uint64_t block = dotnet_word(dn, entry);
	return (struct bases){dotnet_word(dn, block), block};
}

static struct bases bases_of_type(struct dotnet *dn, uint64_t table)
{
	uint64_t auxiliary = dotnet_word(dn, table + dn->layout.table_auxiliary);
	uint64_t info = auxiliary - INFO_SIZE;
	if (dotnet_word(dn, info + INFO_OWNER) != table)
		return (struct bases){0};
	add_place(dn, (struct static_place){auxiliary, table, 1, .kind = PLACE_FLAGS});
	add_place(dn, (struct static_place){info, table, INFO_SIZE, .kind = PLACE_TYPE_STATICS});
	return (struct bases){
		dotnet_word(dn, info + INFO_REFERENCES) & ~(uint64_t)INFO_NOT_INITIALISED,
		dotnet_word(dn, info + INFO_VALUES) & ~(uint64_t)INFO_NOT_INITIALISED};
}

static void add_field(struct dotnet *dn, uint64_t table, struct bases bases,
		      const struct dotnet_field *field)
{
	bool is_struct = field->element == ELEMENT_VALUE_TYPE;
	uint64_t base =
		is_struct || field->element == ELEMENT_CLASS ? bases.references : bases.values;
	if (!base || field->is_per_thread || field->is_in_image || field->offset >= OFFSET_MAX)
		return;
	struct static_place place = {base + field->offset, table, 1, field->row, PLACE_FIELD};
	add_place(dn, place);
	// A struct lives in a box, and code has the address of its contents.
	uint64_t box = is_struct ? dotnet_word(dn, place.address) : 0;
	uint64_t size = dotnet_object_size(dn, box);
	if (size > BOX_OVERHEAD && size < OFFSET_MAX)
		add_place(dn, (struct static_place){box + WORD_SIZE, table,
						    (uint32_t)size - BOX_OVERHEAD, field->row,
						    PLACE_FIELD});
}

static void add_type(void *arg, uint64_t table)
{
	struct dotnet *dn = arg;
	struct dotnet_type type;
	if (!dotnet_is_pointer(table) || !dotnet_read_type(dn, table, &type))
		return;
	struct dotnet_fields fields = dotnet_fields_of(dn, table);
	struct bases bases;
	bool has_bases = false;
	for (struct dotnet_field field; dotnet_fields_next(dn, &fields, &field);) {
		if (!field.is_static)
			continue;
		if (!has_bases)
			bases = dn->layout.major == 8 ? bases_in_module(dn, table, &type)
						      : bases_of_type(dn, table);
		has_bases = true;
		add_field(dn, table, bases, &field);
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

static bool spell_place(struct dotnet *dn, const struct static_place *place, struct strbuf *out)
{
	if (place->kind == PLACE_FIELD)
		return dotnet_spell_field(dn, place->owner, place->row, out);
	strbuf_add(out, place->kind == PLACE_FLAGS ? "initialisation flag of " : "statics of ");
	const struct dotnet_module *module =
		dotnet_module_at(dn, dotnet_module_of(dn, place->owner));
	if (place->kind == PLACE_MODULE_STATICS)
		strbuf_add(out, module ? module->name : "?");
	else
		dotnet_spell_type(dn, place->owner, out);
	return true;
}

bool dotnet_spell_static(struct dotnet *dn, uint64_t address, struct strbuf *out)
{
	if (!dn->statics) {
		dn->statics = xcalloc(1, sizeof(*dn->statics));
		dotnet_each_module(dn, add_module, dn);
		vec_sort(dn->statics, compare_places);
	}
	const struct static_place *place =
		dn->statics->len ? bsearch(&address, dn->statics->items, dn->statics->len,
					   sizeof(*place), find_place)
				 : NULL;
	if (!place || !spell_place(dn, place, out))
		return false;
	if (place->kind == PLACE_FIELD && address > place->address)
		strbuf_printf(out, "+0x%" PRIx64, address - place->address);
	return true;
}

void dotnet_statics_destroy(struct dotnet_statics *statics)
{
	if (statics)
		vec_deinit(statics);
	free(statics);
}

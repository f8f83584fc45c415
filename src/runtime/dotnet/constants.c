// What never changes behind an operand of .NET's code: the data of fields, whole string literals,
// hash seeds, and the delegates in static readonly fields.
#include "runtime/dotnet/backend.h"
#include "runtime/dotnet/codemap.h"
#include "runtime/dotnet/context.h"
#include "runtime/dotnet/object.h"
#include "runtime/dotnet/r2r/fixups.h"
#include "runtime/dotnet/statics.h"
#include "runtime/dotnet/stubs.h"

enum { TEXT_UNITS_MAX = 1 << 23 }; // a module's literals take at most 16 MB

// The core library is the first module.
static void read_seeds(void *arg, struct dotnet_module *module)
{
	struct dotnet *dn = arg;
	const struct metadata *md = dn->seeds.are_read ? NULL : dotnet_module_load(dn, module);
	dn->seeds.are_read = true;
	for (uint32_t row = 1; md && row <= metadata_rows(md, TABLE_TYPE_DEF); row++) {
		const char *type = metadata_string(md, COL_TYPE_DEF_NAME, row);
		for (enum seed_kind kind = 0; kind < SEED_KINDS; kind++)
			if (strcmp(type, seed_fields[kind].type) == 0)
				seeds_add(&dn->seeds, kind, dn->target,
					  dotnet_static_address(dn, module, row,
								seed_fields[kind].field));
	}
}

static struct code_constant find_in_emitted(struct dotnet *dn, struct dotnet_module *module,
					    struct constant_query query)
{
	vec_each (data, dotnet_module_data(dn, module)) {
		uint64_t inside = query.value - dotnet_emitted_data_at(dn, module, data->rva);
		if (inside < data->bytes.len)
			return constant_of_field(data, inside, query);
	}
	return (struct code_constant){0};
}

static struct code_constant find_in_image(struct dotnet *dn, struct constant_query query)
{
	vec_each (known, &dn->modules) {
		struct dotnet_module *module = *known;
		struct code_constant emitted = module->origin == MODULE_EMITTED
						       ? find_in_emitted(dn, module, query)
						       : (struct code_constant){0};
		if (emitted.kind)
			return emitted;
		uint64_t position = query.value - module->extent.start, inside = 0;
		if (position >= module->extent.size || module->origin == MODULE_EMITTED)
			continue;
		// It may have been unloaded. Asking can add to the list, so the walk ends here.
		if (dotnet_module_at(dn, module->address) != module)
			break;
		const struct field_data *data = field_data_at(
			dotnet_module_data(dn, module), module->extent.layout, position, &inside);
		return constant_of_field(data, inside, query);
	}
	return (struct code_constant){0};
}

// Code that is not optimised passes the field's handle to InitializeArray() or CreateSpan().
static struct code_constant find_by_handle(struct dotnet *dn, struct constant_query query)
{
	struct dotnet_field field;
	if (!dotnet_read_field(dn, query.value, &field) || !field.is_in_image)
		return (struct code_constant){0};
	struct dotnet_module *module = dotnet_module_at(dn, dotnet_module_of(dn, field.owner));
	return constant_of_field(field_data_of(dotnet_module_data(dn, module), field.row), 0,
				 query);
}

// `address` is that of the string, of one of its characters, of the slot that holds it, or of an
// import cell.
static struct code_constant find_text(struct dotnet *dn, uint64_t address, struct arena *storage)
{
	struct code_constant found = {.kind = CONSTANT_TEXT};
	const struct dotnet_image *image = dotnet_image_at(dn, address);
	uint32_t signature = image ? image_import_at(image, address) : 0;
	if (signature)
		return fixup_read_string(dn, image, signature, &found.bytes)
			       ? found
			       : (struct code_constant){0};
	struct strbuf units = {0};
	uint32_t length;
	uint64_t index = 0;
	bool is_read =
		dotnet_read_string(dn, address, TEXT_UNITS_MAX, &units, &length) ||
		dotnet_read_string(dn, dotnet_word(dn, address), TEXT_UNITS_MAX, &units, &length) ||
		dotnet_read_string(dn, dotnet_string_around(dn, address, &index), TEXT_UNITS_MAX,
				   &units, &length);
	found.number = index;
	if (is_read)
		found.bytes = (struct bytes){arena_memdup(storage, strbuf_text(&units), units.len),
					     units.len};
	strbuf_deinit(&units);
	return is_read ? found : (struct code_constant){0};
}

// One that is open over a virtual method leads to a dispatch stub, and so to any override.
static struct code_constant find_delegate(struct dotnet *dn, uint64_t variable)
{
	struct hop hop = {0};
	bool has_one_target = dotnet_static_is_final(dn, variable) &&
			      follow_delegate(dn, dotnet_word(dn, variable), &hop) &&
			      hop.next_state == AT_CODE &&
			      !follow_dispatch_stub(dn, hop.next, &hop);
	hop_deinit(&hop);
	return has_one_target
		       ? (struct code_constant){.kind = CONSTANT_DELEGATE, .number = hop.next}
		       : (struct code_constant){0};
}

// Precompiled code calls an import cell for the place of a type's statics.
static struct code_constant find_statics(struct dotnet *dn, uint64_t cell)
{
	const struct dotnet_image *image = dotnet_image_at(dn, cell);
	uint32_t signature = image ? image_import_at(image, cell) : 0;
	struct strbuf type = {0};
	uint64_t base = signature && fixup_format_statics_owner(dn, image, signature, &type)
				? dotnet_static_references_of(dn, strbuf_text(&type))
				: 0;
	strbuf_deinit(&type);
	return (struct code_constant){.kind = base ? CONSTANT_POINTER : CONSTANT_NONE,
				      .number = base};
}

static bool is_freeable_method(struct dotnet *dn, uint64_t address)
{
	struct method_desc desc;
	return dotnet_recognise_method(dn, address, &desc) &&
	       ((desc.kind == DESC_DYNAMIC && !desc.is_il_stub) ||
		dotnet_is_collectible(dn, desc.owner));
}

// It tries what dotnet_name_reference() names.
static bool is_freeable(struct dotnet *dn, uint64_t address)
{
	struct dotnet_body body;
	struct dotnet_field field;
	uint64_t content = dotnet_word(dn, address), owner = dotnet_static_owner(dn, address);
	if (owner || dotnet_is_method_table(dn, address))
		return dotnet_is_collectible(dn, owner ? owner : address);
	if (dotnet_read_field(dn, address, &field))
		return dotnet_is_collectible(dn, field.owner);
	if (dotnet_body_at(dn, address, &body))
		return is_freeable_method(dn, body.method_desc);
	// The slot of a string or a type is given back when the last code that uses it is freed.
	return dotnet_object_type(dn, content) || is_freeable_method(dn, address) ||
	       is_freeable_method(dn, dotnet_precode_method(dn, address)) ||
	       is_freeable_method(dn, dotnet_precode_method(dn, content)) ||
	       is_freeable_method(dn, dotnet_precode_slot_method(dn, address));
}

struct code_constant dotnet_find_constant(struct runtime *rt, struct constant_query query,
					  struct arena *storage)
{
	struct dotnet *dn = dotnet_of(rt);
	if (query.question == ASK_FREEABLE)
		return (struct code_constant){
			.kind = is_freeable(dn, query.value) ? CONSTANT_ADDRESS : CONSTANT_NONE};
	if (query.question == ASK_RESULT)
		return find_statics(dn, query.value);
	if (query.question == ASK_TEXT)
		return find_text(dn, query.value, storage);
	if (query.question == ASK_DELEGATE)
		return find_delegate(dn, query.value);
	if (!dn->seeds.are_read) // this also lists the modules
		dotnet_each_module(dn, read_seeds, dn);
	struct code_constant found = {0};
	if (query.question == ASK_VALUE)
		found = seeds_find(&dn->seeds, query.value);
	if (found.kind || !target_mapping_at(dn->target, query.value))
		return found;
	found = find_in_image(dn, query);
	return found.kind || query.question != ASK_VALUE ? found : find_by_handle(dn, query);
}

struct static_walk {
	struct dotnet *dn;
	static_visit_fn *visit;
	void *arg;
};

static void visit_tables(void *arg, struct dotnet_module *module)
{
	const struct static_walk *walk = arg;
	if (module->origin == MODULE_EMITTED)
		vec_each (data, dotnet_module_data(walk->dn, module))
			walk->visit(walk->arg,
				    &(struct static_value){STATIC_TABLE, .bytes = data->bytes});
}

static void visit_field(void *arg, const struct dotnet_final_value *field)
{
	const struct static_walk *walk = arg;
	struct dotnet *dn = walk->dn;
	struct dotnet_module *module = dotnet_module_at(dn, dotnet_module_of(dn, field->owner));
	struct strbuf bytes = {0};
	if (module && strcmp(module->assembly, DOTNET_CORE_LIBRARY) != 0 &&
	    dotnet_read_bytes(dn, field->address, field->size, &bytes))
		walk->visit(walk->arg,
			    &(struct static_value){field->is_struct ? STATIC_STRUCT : STATIC_NUMBER,
						   bytes_of(&bytes), dotnet_cil_module(dn, module),
						   field->row});
	strbuf_deinit(&bytes);
}

void dotnet_each_static(struct runtime *rt, static_visit_fn *visit, void *arg)
{
	struct static_walk walk = {dotnet_of(rt), visit, arg};
	dotnet_each_final_value(walk.dn, visit_field, &walk);
	dotnet_each_module(walk.dn, visit_tables, &walk);
}

#include "runtime/dotnet/object_types.h"

#include "runtime/dotnet/code.h"
#include "runtime/dotnet/context.h"
#include "runtime/dotnet/object.h"
#include "runtime/dotnet/r2r/fixups.h"
#include "runtime/dotnet/statics.h"
#include "runtime/dotnet/stubs.h"
#include "runtime/dotnet/tables.h"
#include "runtime/il.h"

enum { DIMENSION_SIZE = 8 }; // a length and a lower bound

static uint64_t loaded_definition(struct dotnet *dn, const struct dotnet_module *module,
				  uint32_t row)
{
	return dotnet_row_map_find(dn, module->address + dn->layout.module_types, row);
}

static uint64_t find_class(struct runtime *rt, const struct cil_class *class)
{
	struct dotnet *dn = dotnet_of(rt);
	vec_each (module, &dn->modules)
		if ((*module)->cil == class->module)
			return loaded_definition(dn, *module, class->row);
	return 0;
}

static void add_instance(void *arg, uint64_t handle)
{
	struct dotnet *dn = arg;
	struct dotnet_type type;
	if (dotnet_is_pointer(handle) && dotnet_read_type(dn, handle, &type) &&
	    type.element == ELEMENT_CLASS)
		cil_objects_add_instance(dn->objects, loaded_definition(dn, type.module, type.row),
					 handle);
}

static void add_instances(void *arg, struct dotnet_module *module)
{
	struct dotnet *dn = arg;
	dotnet_chained_hash_each(dn, dotnet_word(dn, module->address + dn->layout.module_instances),
				 add_instance, dn);
}

static void list_instances(struct runtime *rt)
{
	dotnet_each_module(dotnet_of(rt), add_instances, rt);
}

static const struct cil_type *type_of(struct runtime *rt, uint64_t handle)
{
	return dotnet_cil_type(dotnet_of(rt), handle);
}

static uint64_t parent_of(struct runtime *rt, uint64_t table)
{
	return dotnet_word(dotnet_of(rt), table + dotnet_of(rt)->layout.table_parent);
}

static bool read_fields(struct runtime *rt, uint64_t table, const struct cil_type *owner,
			struct placed_fields *out, uint32_t *size)
{
	struct dotnet *dn = dotnet_of(rt);
	struct cil_class *class = cil_class_of(owner);
	if (!class || !dotnet_is_method_table(dn, table))
		return false;
	struct dotnet_fields fields = dotnet_fields_of(dn, table);
	for (struct dotnet_field field;
	     dotnet_fields_next(dn, &fields, &field) && !field.is_static;) {
		struct placed_field placed = {cil_field_at(class->module, field.row, owner),
					      field.offset +
						      (class->value_type ? 0 : OBJECT_FIELDS)};
		if (!placed.field)
			return false;
		vec_push(out, placed);
	}
	*size = dotnet_base_size(dn, table) -
		target_u8(dn->target, dotnet_class_of(dn, table) + dn->layout.class_size_padding);
	return true;
}

static int32_t slot_of(struct runtime *rt, uint64_t definition, uint32_t row)
{
	struct dotnet *dn = dotnet_of(rt);
	const struct dotnet_module *module = dotnet_module_at(dn, dotnet_module_of(dn, definition));
	struct method_desc desc;
	return module && dotnet_read_method(dn, dotnet_method_of_row(dn, module, row), &desc)
		       ? desc.slot
		       : -1;
}

static const struct cil_layout_reader layout_reader = {
	.box_header = OBJECT_FIELDS,
	.string_length = OBJECT_LENGTH,
	.string_units = STRING_DATA,
	.array_length = OBJECT_LENGTH,
	.array_elements = ARRAY_DATA,
	.dimension_size = DIMENSION_SIZE,
	.find_class = find_class,
	.list_instances = list_instances,
	.type_of = type_of,
	.parent_of = parent_of,
	.read_fields = read_fields,
	.slot_of = slot_of,
};

struct cil_objects *dotnet_objects(struct dotnet *dn)
{
	if (!dn->objects)
		dn->objects = cil_objects_create(&dn->base, &layout_reader);
	return dn->objects;
}

static const struct object_type *type_at(struct runtime *rt, uint64_t object)
{
	uint64_t table = dotnet_object_type(dotnet_of(rt), object);
	return table ? cil_object_type_of_handle(dotnet_objects(dotnet_of(rt)), table) : NULL;
}

static void read_lengths(struct runtime *rt, uint64_t array, struct object_array *ret)
{
	target_read(rt->env->target, array + ARRAY_DATA, ret->lengths,
		    ret->rank * sizeof(*ret->lengths));
}

static bool read_string(struct runtime *rt, uint64_t object, uint32_t max, struct strbuf *out,
			uint32_t *length)
{
	return dotnet_read_string(dotnet_of(rt), object, max, out, length);
}

const struct cil_method *dotnet_exact_method(struct dotnet *dn, const struct method *method,
					     const struct dotnet_code *code)
{
	struct method_desc desc = code->desc;
	if (code->image && method->detail && !dotnet_read_method(dn, method->detail, &desc))
		return NULL;
	const struct cil_method *exact =
		desc.address ? dotnet_cil_method(dn, desc.address, 0) : NULL;
	if (exact) // with its handle, the owner need not be searched for
		cil_object_type_of_handle(dotnet_objects(dn), desc.owner);
	return exact;
}

static bool read_method_types(struct runtime *rt, const struct method *method, bool with_locals,
			      struct method_types *out)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_code code;
	if (!dotnet_find_code(dn, method, &code))
		return false;
	const struct cil_method *exact = dotnet_exact_method(dn, method, &code);
	// A DynamicMethod, or precompiled code that has not run, is known by its IL.
	struct cil_code il = {0};
	struct error *err = with_locals || !exact ? rt->ops->il->read(rt, method, &il) : NULL;
	const struct cil_method *known = exact ? exact : err ? NULL : il.method;
	bool is_read = known && cil_method_types(dotnet_objects(dn), known, exact,
						 with_locals && !err ? il.locals : NULL, out);
	error_destroy(err);
	cil_code_deinit(&il);
	return is_read;
}

static const struct object_type *type_of_handle(struct runtime *rt, uint64_t handle)
{
	struct dotnet *dn = dotnet_of(rt);
	return dotnet_is_method_table(dn, handle)
		       ? cil_object_type_of_handle(dotnet_objects(dn), handle)
		       : NULL;
}

static struct static_field static_at(struct runtime *rt, uint64_t address)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_static place;
	const struct cil_type *owner =
		dotnet_static_at(dn, address, &place) ? dotnet_cil_type(dn, place.owner) : NULL;
	const struct cil_class *class = owner ? cil_class_of(owner) : NULL;
	const struct cil_field *field =
		class ? cil_field_at(class->module, place.row, owner) : NULL;
	return field ? (struct static_field){cil_object_type(dotnet_objects(dn), field->type),
					     place.inside}
		     : (struct static_field){0};
}

#define MANAGED_HELPERS "System.Runtime.CompilerServices."

// The box of a Nullable<T> is that of a T, and unboxing one fills a buffer.
static const struct typed_helper typed_helpers[] = {
	{"CORINFO_HELP_NEWSFAST", {.handle_argument = 1}},
	{"CORINFO_HELP_NEWFAST", {.handle_argument = 1}},
	{"CORINFO_HELP_NEWARR_1_", {.handle_argument = 1}},
	{"CORINFO_HELP_NEW_MDARR", {.handle_argument = 1}},
	{"CORINFO_HELP_CHKCAST", {.handle_argument = 1}},
	{"CORINFO_HELP_ISINSTANCEOF_EXCEPTION", {0}},
	{"CORINFO_HELP_ISINSTANCEOF", {.handle_argument = 1}},
	{"CORINFO_HELP_UNBOX_", {0}},
	{"CORINFO_HELP_UNBOX", {.handle_argument = 1, .is_unboxed = true}},
	{MANAGED_HELPERS "CastHelpers.ChkCast", {.handle_argument = 1}},
	{MANAGED_HELPERS "CastHelpers.IsInstanceOf", {.handle_argument = 1}},
	{MANAGED_HELPERS "CastHelpers.Unbox(", {.handle_argument = 1, .is_unboxed = true}},
	// It is declared to give a reference to an object, whatever the array holds.
	{MANAGED_HELPERS "CastHelpers.LdelemaRef(", {.handle_argument = 3, .is_unboxed = true}},
	{NULL, {0}},
};

// A dispatch stub leads to one implementation, whose result may be of a narrower type.
static bool call_result(struct runtime *rt, enum reference_use use, uint64_t value,
			const char *name, struct call_result *ret)
{
	struct dotnet *dn = dotnet_of(rt);
	if (typed_helper_find(typed_helpers, name, ret))
		return true;
	const struct dotnet_image *image = use == USE_CALL_SLOT ? dotnet_image_at(dn, value) : NULL;
	uint32_t signature = image ? image_import_at(image, value) : 0;
	const struct cil_type *result = signature ? fixup_result_type(dn, image, signature) : NULL;
	uint64_t code = use == USE_CALL_SLOT ? dotnet_word(dn, value) : value;
	uint64_t method = use == USE_CALL_SLOT ? dotnet_precode_slot_method(dn, value) : 0;
	struct method_desc desc;
	if (!signature) {
		if (!dotnet_read_method(dn, method ? method : dotnet_precode_method(dn, code),
					&desc) &&
		    !dotnet_read_dispatched(dn, code, &desc))
			return false;
		const struct cil_method *callee = dotnet_cil_method(dn, desc.address, desc.owner);
		if (!callee)
			return false;
		result = callee->signature->result;
	}
	ret->type = result && !result->open ? cil_object_type(dotnet_objects(dn), result) : NULL;
	return true;
}

static bool virtual_method(const struct object_type *type, struct virtual_slot slot,
			   struct virtual_method *ret)
{
	struct dotnet *dn = dotnet_of(type->rt);
	int32_t number = dotnet_slot_number(slot.chunk_offset, slot.offset);
	const struct cil_method *method =
		number < 0 ? NULL : cil_virtual_method(type, (uint32_t)number, ret);
	uint64_t table = method && !(method->flags & METHOD_ABSTRACT)
				 ? cil_objects_handle(cil_object_type(dn->objects, method->owner))
				 : 0;
	if (table)
		ret->code = dotnet_word(dn, dotnet_word(dn, table + (uint64_t)slot.chunk_offset) +
						    (uint64_t)slot.offset);
	return method;
}

const struct runtime_object_ops dotnet_object_ops = {
	.type_at = type_at,
	.find_awaits = dotnet_find_awaits,
	.name = cil_objects_name,
	.layout = cil_objects_layout,
	.read_lengths = read_lengths,
	.read_string = read_string,
	.method_types = read_method_types,
	.type_of_handle = type_of_handle,
	.static_at = static_at,
	.call_result = call_result,
	.virtual_method = virtual_method,
	.has_virtual_chunks = true,
};

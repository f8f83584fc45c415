#include "runtime/dotnet/context.h"

#include <inttypes.h>
#include <strings.h>

#include "runtime/dotnet/object.h"
#include "runtime/dotnet/tables.h"

// Several load contexts may each have an assembly of one name. NULL if `from` has not used it yet.
static struct dotnet_module *bound_module(struct dotnet *dn, const struct cil_module *from,
					  const char *name)
{
	const struct dotnet_module *referrer = NULL;
	vec_each (module, &dn->modules)
		if ((*module)->cil == from)
			referrer = *module;
	for (uint32_t row = 1; referrer && row <= metadata_rows(&from->md, TABLE_ASSEMBLY_REF);
	     row++)
		if (strcmp(metadata_string(&from->md, COL_ASSEMBLY_REF_NAME, row), name) == 0)
			return dotnet_module_at(
				dn,
				dotnet_row_map_find(
					dn, referrer->address + dn->layout.module_references, row));
	return NULL;
}

static struct cil_module *find_assembly(void *arg, const struct cil_module *from, const char *name)
{
	struct dotnet_module *module = bound_module(arg, from, name);
	if (!module || strcasecmp(module->assembly, name) != 0)
		module = dotnet_module_named(arg, name);
	return dotnet_module_load(arg, module) ? dotnet_cil_module(arg, module) : NULL;
}

static const struct cil_type *type_of_handle(void *arg, uint64_t handle)
{
	return dotnet_cil_type(arg, handle);
}

// An assembly that is not loaded yet would come from beside one that is.
static void search_beside(void *arg, struct dotnet_module *module)
{
	struct cil_context *context = arg;
	if (!module->path)
		return;
	char *folder = xstrndup(module->path, (size_t)(module->name - module->path));
	bool is_known = false;
	vec_each (known, &context->search_path)
		is_known |= strcmp(*known, folder) == 0;
	if (!is_known)
		cil_context_search(context, folder);
	free(folder);
}

struct dotnet_il *dotnet_il_of(struct dotnet *dn)
{
	if (dn->il)
		return dn->il;
	dn->il = xcalloc(1, sizeof(*dn->il));
	dn->il->context = cil_context_create(
		&(struct cil_loader){find_assembly, dotnet_map_file, type_of_handle, dn});
	dotnet_cil_module(dn, dotnet_module_named(dn, DOTNET_CORE_LIBRARY));
	dotnet_each_module(dn, search_beside, dn->il->context);
	return dn->il;
}

void dotnet_il_destroy(struct dotnet_il *il)
{
	if (!il)
		return;
	cil_context_destroy(il->context);
	map_deinit(&il->types);
	strbuf_deinit(&il->body);
	free(il);
}

struct cil_module *dotnet_cil_module(struct dotnet *dn, struct dotnet_module *module)
{
	struct cil_context *context = dotnet_il_of(dn)->context;
	if (!module)
		return cil_context_add_metadata(context, NULL, "?");
	const struct metadata *md = module->cil ? NULL : dotnet_module_load(dn, module);
	if (md && module->origin != MODULE_EMITTED)
		module->cil = cil_context_add_image(context, &module->image, md, module->path);
	if (!module->cil)
		module->cil = cil_context_add_metadata(context, md, module->name);
	return module->cil;
}

static const struct cil_types *types_of(struct dotnet *dn, struct dotnet_handles handles)
{
	VEC(const struct cil_type *) items = {0};
	for (uint64_t i = 0; i < MIN(handles.count, TYPE_ARGUMENTS_MAX); i++) {
		const struct cil_type *type =
			dotnet_cil_type(dn, dotnet_word(dn, handles.address + i * WORD_SIZE));
		vec_push(&items, type);
	}
	const struct cil_types *types = cil_types_of(dn->il->context, items.items, items.len);
	vec_deinit(&items);
	return types;
}

// The runtime does not tell a generic definition from the instance over its own parameters.
static bool is_definition(struct dotnet *dn, const struct dotnet_type *type)
{
	struct dotnet_type first;
	return !type->arguments.count ||
	       (dotnet_read_type(dn, dotnet_word(dn, type->arguments.address), &first) &&
		first.element == ELEMENT_VAR && first.module == type->module &&
		metadata_token(&type->module->md, COL_GENERIC_PARAM_OWNER, first.row) ==
			TOKEN(TABLE_TYPE_DEF, type->row));
}

static const struct cil_type *convert_named(struct dotnet *dn, const struct dotnet_type *type)
{
	struct cil_class *class = cil_class_at(dotnet_cil_module(dn, type->module), type->row);
	if (!class)
		return NULL;
	return is_definition(dn, type) ? class->type
				       : cil_instance(class->type, types_of(dn, type->arguments));
}

static const struct cil_type *convert_function(struct dotnet *dn, const struct dotnet_type *type)
{
	struct dotnet_handles params = {type->arguments.address + WORD_SIZE,
					type->arguments.count - 1};
	return cil_function_pointer(cil_signature_of((struct cil_signature){
		.convention = type->convention,
		.fixed_count = params.count,
		.result = dotnet_cil_type(dn, dotnet_word(dn, type->arguments.address)),
		.params = types_of(dn, params),
	}));
}

// NULL if it cannot be read.
static const struct cil_type *convert(struct dotnet *dn, uint64_t handle)
{
	struct dotnet_type type;
	if (!dotnet_read_type(dn, handle, &type))
		return NULL;
	const struct metadata *md = dotnet_module_load(dn, type.module);
	switch (type.element) {
	case ELEMENT_CLASS:
		return convert_named(dn, &type);
	case ELEMENT_FUNCTION:
		return convert_function(dn, &type);
	case ELEMENT_VAR:
	case ELEMENT_METHOD_VAR:
		return md ? cil_generic_param(dn->il->context, type.element,
					      metadata_cell(md, COL_GENERIC_PARAM_NUMBER, type.row))
			  : NULL;
	case ELEMENT_ARRAY:
		return cil_array(dotnet_cil_type(dn, type.inner), type.rank);
	default:
		return cil_type_around(type.element, dotnet_cil_type(dn, type.inner));
	}
}

const struct cil_type *dotnet_cil_type(struct dotnet *dn, uint64_t handle)
{
	struct dotnet_il *il = dotnet_il_of(dn);
	const union map_value *known = map_find(&il->types, handle);
	if (known)
		return known->pointer;
	il->depth++;
	const struct cil_type *type = il->depth < SIGNATURE_DEPTH_MAX ? convert(dn, handle) : NULL;
	il->depth--;
	if (!type)
		type = cil_unknown_type(il->context, "?",
					cil_flaw_new(il->context, FLAW_UNREADABLE,
						     "the type at 0x%" PRIx64 " cannot be read",
						     handle));
	map_insert(&il->types, handle, NULL)->pointer = (void *)type;
	return type;
}

static const struct cil_method *array_method(struct dotnet *dn, const struct method_desc *desc,
					     const struct cil_type *array)
{
	struct strbuf signature = {0};
	dotnet_read_stored_signature(dn, desc, &signature);
	struct reader r = reader_of(signature.data, signature.len);
	uint32_t count = signature_read_head(&r).param_count;
	strbuf_deinit(&signature);
	bool is_array = array->element == ELEMENT_ARRAY || array->element == ELEMENT_VECTOR;
	return is_array && !r.failed
		       ? cil_array_method(array, dotnet_array_method_name(dn, desc), count)
		       : NULL;
}

// Reflection may name a member through a class that only inherits it.
static const struct cil_type *declaring_type(struct dotnet *dn, uint64_t declarer, uint64_t owner)
{
	struct dotnet_type declared, candidate;
	dotnet_read_type(dn, declarer, &declared);
	for (int depth = 0; depth < SIGNATURE_DEPTH_MAX && dotnet_read_type(dn, owner, &candidate);
	     depth++) {
		if (candidate.module == declared.module && candidate.row == declared.row)
			return dotnet_cil_type(dn, owner);
		owner = dotnet_word(dn, owner + dn->layout.table_parent);
	}
	return dotnet_cil_type(dn, declarer);
}

const struct cil_method *dotnet_cil_method(struct dotnet *dn, uint64_t method, uint64_t owner)
{
	struct method_desc desc;
	if (!dotnet_recognise_method(dn, method, &desc) || desc.kind == DESC_DYNAMIC)
		return NULL;
	const struct cil_type *type = declaring_type(dn, desc.owner, owner);
	if (desc.kind == DESC_ARRAY)
		return array_method(dn, &desc, type);
	struct dotnet_handles arguments = dotnet_method_arguments(dn, &desc);
	return cil_method_at(dotnet_cil_module(dn, dotnet_method_module(dn, &desc)), desc.row, type,
			     arguments.count ? types_of(dn, arguments) : NULL);
}

const struct cil_field *dotnet_cil_field(struct dotnet *dn, uint64_t field, uint64_t owner)
{
	struct dotnet_field desc;
	if (!dotnet_read_field(dn, field, &desc))
		return NULL;
	struct dotnet_module *module = dotnet_module_at(dn, dotnet_module_of(dn, desc.owner));
	return cil_field_at(dotnet_cil_module(dn, module), desc.row,
			    declaring_type(dn, desc.owner, owner));
}

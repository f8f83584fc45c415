#include "cil/member.h"

#include "cil/class.h"
#include "cil/decode_type.h"
#include "cil/format.h"

enum { BASES_MAX = 1024, ARRAY_PARAMS_MAX = 64 };

static struct cil_arguments arguments_of(const struct cil_type *owner, const struct cil_types *own)
{
	return (struct cil_arguments){owner ? owner->arguments : NULL, own};
}

// For names that already last as long as the context.
static struct cil_method *keep_method(struct cil_method parts)
{
	parts.signature = cil_substitute_signature(parts.declared,
						   arguments_of(parts.owner, parts.arguments));
	return arena_memdup(&parts.declared->result->context->arena, &parts, sizeof(parts));
}

static struct cil_field *keep_field(struct cil_field parts)
{
	parts.type = cil_substitute(parts.declared, arguments_of(parts.owner, NULL));
	return arena_memdup(&parts.declared->context->arena, &parts, sizeof(parts));
}

const struct cil_method *cil_method_make(struct cil_method parts)
{
	parts.name = arena_strdup(&parts.declared->result->context->arena, parts.name);
	return keep_method(parts);
}

const struct cil_field *cil_field_make(struct cil_field parts)
{
	parts.name = arena_strdup(&parts.declared->context->arena, parts.name);
	return keep_field(parts);
}

static const struct cil_type *typical_owner(struct cil_module *module, enum column list,
					    uint32_t row)
{
	struct cil_class *class = cil_class_at(module, metadata_list_owner(&module->md, list, row));
	static const struct cil_flaw orphan = {FLAW_MALFORMED, "a member belongs to no type"};
	return class ? cil_typical_type(class) : cil_unknown_type(module->context, "?", &orphan);
}

// Many methods share one blob.
static const struct cil_signature *signature_in(struct cil_module *module, enum column column,
						uint32_t row)
{
	uint32_t offset = metadata_cell(&module->md, column, row);
	const union map_value *known = map_find(&module->signatures, offset);
	if (known)
		return known->pointer;
	const struct cil_signature *signature =
		cil_decode_signature(module, metadata_blob_at(&module->md, offset));
	map_insert(&module->signatures, offset, NULL)->pointer = (void *)signature;
	return signature;
}

static struct cil_method *read_method(struct cil_module *module, uint32_t row)
{
	const struct metadata *md = &module->md;
	struct cil_method parts = {
		.owner = typical_owner(module, COL_TYPE_DEF_METHODS, row),
		.name = metadata_string(md, COL_METHOD_NAME, row),
		.flags = metadata_cell(md, COL_METHOD_FLAGS, row),
		.impl_flags = metadata_cell(md, COL_METHOD_IMPL_FLAGS, row),
		.declared = signature_in(module, COL_METHOD_SIGNATURE, row),
		.module = module,
		.row = row,
	};
	if (parts.declared->generic_count)
		parts.params = cil_read_params(module, TOKEN(TABLE_METHOD, row));
	return keep_method(parts);
}

const struct cil_method *cil_method_at(struct cil_module *module, uint32_t row,
				       const struct cil_type *owner,
				       const struct cil_types *arguments)
{
	if (row - 1 >= metadata_rows(&module->md, TABLE_METHOD))
		return NULL;
	void **slot = cil_module_slot(module, TOKEN(TABLE_METHOD, row));
	if (!*slot)
		*slot = read_method(module, row);
	const struct cil_method *typical = *slot;
	if ((!owner || owner == typical->owner) && !arguments)
		return typical;
	struct cil_method parts = *typical;
	parts.owner = owner ? owner : typical->owner;
	parts.arguments = arguments && arguments->len ? arguments : NULL;
	return keep_method(parts);
}

const struct cil_field *cil_field_at(struct cil_module *module, uint32_t row,
				     const struct cil_type *owner)
{
	const struct metadata *md = &module->md;
	if (row - 1 >= metadata_rows(md, TABLE_FIELD))
		return NULL;
	void **slot = cil_module_slot(module, TOKEN(TABLE_FIELD, row));
	if (!*slot)
		*slot = keep_field((struct cil_field){
			.owner = typical_owner(module, COL_TYPE_DEF_FIELDS, row),
			.name = metadata_string(md, COL_FIELD_NAME, row),
			.flags = metadata_cell(md, COL_FIELD_FLAGS, row),
			.declared = cil_decode_field(module,
						     metadata_blob(md, COL_FIELD_SIGNATURE, row)),
		});
	const struct cil_field *typical = *slot;
	if (!owner || owner == typical->owner)
		return typical;
	struct cil_field parts = *typical;
	parts.owner = owner;
	return keep_field(parts);
}

const struct cil_method *cil_find_method(const struct cil_type *owner, const char *name,
					 const struct cil_signature *declared)
{
	struct cil_class *class = cil_class_of(owner);
	struct named_rows methods = cil_methods_named(class, name);
	for (size_t i = 0; i < methods.len; i++) {
		uint32_t row = methods.items[i].row;
		if (!declared ||
		    cil_method_at(class->module, row, NULL, NULL)->declared == declared)
			return cil_method_at(class->module, row, owner, NULL);
	}
	return NULL;
}

static const struct cil_field *find_field(const struct cil_type *owner, const char *name,
					  const struct cil_type *declared)
{
	struct cil_class *class = cil_class_of(owner);
	struct named_rows fields = cil_fields_named(class, name);
	for (size_t i = 0; i < fields.len; i++) {
		uint32_t row = fields.items[i].row;
		if (cil_field_at(class->module, row, NULL)->declared == declared)
			return cil_field_at(class->module, row, owner);
	}
	return NULL;
}

const struct cil_method *cil_array_method(const struct cil_type *array, const char *name,
					  uint32_t count)
{
	struct cil_context *context = array->context;
	if (!array->inner)
		return NULL;
	const struct cil_type *params[ARRAY_PARAMS_MAX + 1];
	const struct cil_type *result = cil_primitive(context, ELEMENT_VOID);
	uint32_t len = MIN(strcmp(name, ".ctor") == 0 ? count : array->number, ARRAY_PARAMS_MAX);
	for (uint32_t i = 0; i < len; i++)
		params[i] = cil_primitive(context, ELEMENT_I4);
	if (strcmp(name, "Get") == 0)
		result = array->inner;
	else if (strcmp(name, "Address") == 0)
		result = cil_type_around(ELEMENT_BYREF, array->inner);
	else if (strcmp(name, "Set") == 0)
		params[len++] = array->inner;
	else if (strcmp(name, ".ctor") != 0 || count == 0 ||
		 (array->element == ELEMENT_ARRAY && count != array->number &&
		  count != 2 * array->number))
		return NULL;
	struct cil_signature parts = {CONVENTION_HAS_THIS, 0, len, result,
				      cil_types_of(context, params, len)};
	return cil_method_make((struct cil_method){.owner = array,
						   .name = name,
						   .flags = ACCESS_PUBLIC,
						   .declared = cil_signature_of(parts)});
}

// The base type in which to look for a member next. NULL if there is none, or if `type` is unknown,
// which is then noted in the context's `doubt`.
static const struct cil_type *next_to_search(const struct cil_type *type)
{
	if (type->element == ELEMENT_VECTOR || type->element == ELEMENT_ARRAY)
		return cil_core_type(type->context, "System", "Array");
	if (type->element == ELEMENT_END)
		cil_doubt(type->context, type->flaw);
	struct cil_class *class = cil_class_of(type);
	const struct cil_type *base = class ? cil_class_details(class)->base : NULL;
	return base ? cil_substitute(base, arguments_of(type, NULL)) : NULL;
}

// A member that another assembly lacks may only mean a different version of that assembly. One that
// the module's own type lacks means malformed metadata.
static const struct cil_flaw *flaw_of_absence(struct cil_module *module,
					      const struct cil_type *owner, const char *member)
{
	struct cil_context *context = module->context;
	if (context->doubt)
		return context->doubt;
	struct cil_class *class = cil_class_of(owner);
	if (!class || class->module == module)
		return cil_flaw_new(context, FLAW_MALFORMED, "there is no %s", member);
	return cil_flaw_new(context, FLAW_NO_NAME, "%s has no %s",
			    class->module->path ? class->module->path : class->module->name,
			    member);
}

static const struct cil_signature *without_varargs(const struct cil_signature *signature)
{
	struct cil_signature parts = *signature;
	if (parts.fixed_count == parts.params->len)
		return signature;
	parts.params = cil_types_of(parts.result->context, parts.params->items, parts.fixed_count);
	return cil_signature_of(parts);
}

static const struct cil_method *search_method(const struct cil_type *owner, const char *name,
					      const struct cil_signature *declared)
{
	if (owner->element == ELEMENT_VECTOR || owner->element == ELEMENT_ARRAY) {
		const struct cil_method *method =
			cil_array_method(owner, name, declared->params->len);
		if (method)
			return method->declared == declared ? method : NULL;
	}
	for (unsigned depth = 0; owner && depth < BASES_MAX; depth++) {
		const struct cil_method *method = cil_find_method(owner, name, declared);
		if (method || strcmp(name, ".ctor") == 0)
			return cil_doubt(owner->context, method ? NULL : owner->flaw) ? NULL
										      : method;
		owner = next_to_search(owner);
	}
	return NULL;
}

static const struct cil_method *resolve_method(struct cil_module *module, struct cil_method wanted,
					       const struct cil_method *found)
{
	if (!found)
		found = search_method(wanted.owner, wanted.name, without_varargs(wanted.declared));
	if (found && found->declared == wanted.declared)
		return found;
	struct cil_method *method = keep_method(found ? *found : wanted);
	if (found) {
		method->signature =
			cil_substitute_signature(wanted.declared, arguments_of(found->owner, NULL));
		return method;
	}
	struct strbuf text = {0};
	strbuf_add(&text, "method ");
	cil_format_method(NULL, method, &text);
	cil_doubt(module->context, cil_signature_flaw(wanted.declared));
	method->flaw = flaw_of_absence(module, wanted.owner, text.data);
	strbuf_deinit(&text);
	return method;
}

static const struct cil_field *resolve_field(struct cil_module *module, struct cil_field wanted)
{
	const struct cil_type *owner = wanted.owner;
	for (unsigned depth = 0; owner && depth < BASES_MAX;
	     depth++, owner = next_to_search(owner)) {
		const struct cil_field *found = find_field(owner, wanted.name, wanted.declared);
		if (found)
			return found;
	}
	struct cil_field *field = keep_field(wanted);
	struct strbuf text = {0};
	strbuf_add(&text, "field ");
	cil_format_field(NULL, field, &text);
	cil_doubt(module->context, wanted.declared->flaw);
	field->flaw = flaw_of_absence(module, wanted.owner, text.data);
	strbuf_deinit(&text);
	return field;
}

// A ModuleRef stands for the global members of another module, which are in its first type.
static const struct cil_type *global_type(struct cil_module *module, uint32_t module_ref)
{
	const struct cil_flaw *flaw = NULL;
	const char *name = metadata_string(&module->md, COL_MODULE_REF_NAME, module_ref);
	struct cil_module *home = cil_find_assembly(module, name, &flaw);
	return home ? cil_type_of_token(home, TOKEN(TABLE_TYPE_DEF, 1))
		    : cil_unknown_type(module->context, name, flaw);
}

static const void *read_member_ref(struct cil_module *module, uint32_t row, struct bytes blob,
				   bool is_field)
{
	const char *name = metadata_string(&module->md, COL_MEMBER_REF_NAME, row);
	uint32_t parent = metadata_token(&module->md, COL_MEMBER_REF_PARENT, row);
	const struct cil_method *vararg =
		TOKEN_TABLE(parent) == TABLE_METHOD
			? cil_method_at(module, TOKEN_ROW(parent), NULL, NULL)
			: NULL;
	const struct cil_type *owner = vararg ? vararg->owner
				       : TOKEN_TABLE(parent) == TABLE_MODULE_REF
					       ? global_type(module, TOKEN_ROW(parent))
					       : cil_type_of_token(module, parent);
	if (is_field)
		return resolve_field(
			module, (struct cil_field){.owner = owner,
						   .name = name,
						   .declared = cil_decode_field(module, blob)});
	struct cil_method wanted = {.owner = owner,
				    .name = name,
				    .declared =
					    signature_in(module, COL_MEMBER_REF_SIGNATURE, row)};
	return resolve_method(module, wanted, vararg);
}

static struct cil_item item_of_member_ref(struct cil_module *module, uint32_t token)
{
	struct bytes blob = metadata_blob(&module->md, COL_MEMBER_REF_SIGNATURE, TOKEN_ROW(token));
	bool is_field = blob.len && blob.data[0] == CONVENTION_FIELD;
	const void **slot = (const void **)cil_module_slot(module, token);
	if (!*slot) {
		// A failed look-up is recorded in the member's flaw, so keep it out of `doubt`.
		const struct cil_flaw *doubt = module->context->doubt;
		module->context->doubt = NULL;
		*slot = read_member_ref(module, TOKEN_ROW(token), blob, is_field);
		module->context->doubt = doubt;
	}
	return is_field ? (struct cil_item){ITEM_FIELD, .field = *slot}
			: (struct cil_item){ITEM_METHOD, .method = *slot};
}

static struct cil_item item_of_method_spec(struct cil_module *module, uint32_t token)
{
	const struct metadata *md = &module->md;
	void **slot = cil_module_slot(module, token);
	if (!*slot) {
		struct cil_item generic = cil_item_of_token(
			module, metadata_token(md, COL_METHOD_SPEC_METHOD, TOKEN_ROW(token)));
		const struct cil_types *arguments = cil_decode_list(
			module, CONVENTION_ARGUMENTS,
			metadata_blob(md, COL_METHOD_SPEC_ARGUMENTS, TOKEN_ROW(token)));
		if (generic.kind != ITEM_METHOD || !arguments)
			return (struct cil_item){.kind = ITEM_NONE};
		struct cil_method parts = *generic.method;
		parts.arguments = arguments;
		*slot = keep_method(parts);
	}
	return (struct cil_item){ITEM_METHOD, .method = *slot};
}

struct cil_item cil_item_of_token(struct cil_module *module, uint32_t token)
{
	struct cil_item item = {.kind = ITEM_STRING};
	uint32_t row = TOKEN_ROW(token);
	if (TOKEN_TABLE(token) == TABLE_USER_STRING &&
	    metadata_user_string(&module->md, token, &item.string))
		return item;
	switch (metadata_has(&module->md, token) ? TOKEN_TABLE(token) : TABLE_MODULE) {
	case TABLE_TYPE_DEF:
	case TABLE_TYPE_REF:
	case TABLE_TYPE_SPEC:
		return (struct cil_item){ITEM_TYPE, .type = cil_type_of_token(module, token)};
	case TABLE_METHOD:
		return (struct cil_item){ITEM_METHOD,
					 .method = cil_method_at(module, row, NULL, NULL)};
	case TABLE_FIELD:
		return (struct cil_item){ITEM_FIELD, .field = cil_field_at(module, row, NULL)};
	case TABLE_MEMBER_REF:
		return item_of_member_ref(module, token);
	case TABLE_METHOD_SPEC:
		return item_of_method_spec(module, token);
	case TABLE_SIGNATURE:
		item.kind = ITEM_SIGNATURE;
		item.signature = signature_in(module, COL_SIGNATURE_BLOB, row);
		return item;
	default:
		return (struct cil_item){.kind = ITEM_NONE};
	}
}

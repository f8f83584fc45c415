#include "cil/class.h"

#include "cil/csharp_format.h"
#include "cil/decode_type.h"

enum { FORWARDS_MAX = 16, NESTING_MAX = SIGNATURE_DEPTH_MAX };

// A type's name within a module. `outer` is the row of a nested type's enclosing type.
struct class_name {
	const char *space, *name;
	uint32_t outer;
};

static bool names_system_type(const struct metadata *md, uint32_t token, const char *name)
{
	bool own = TOKEN_TABLE(token) == TABLE_TYPE_DEF;
	if (!own && TOKEN_TABLE(token) != TABLE_TYPE_REF)
		return false;
	uint32_t row = TOKEN_ROW(token);
	const char *space =
		metadata_string(md, own ? COL_TYPE_DEF_NAMESPACE : COL_TYPE_REF_NAMESPACE, row);
	return strcmp(metadata_string(md, own ? COL_TYPE_DEF_NAME : COL_TYPE_REF_NAME, row),
		      name) == 0 &&
	       strcmp(space, "System") == 0;
}

static struct cil_class *class_at(struct cil_module *module, uint32_t row, unsigned depth)
{
	const struct metadata *md = &module->md;
	if (row - 1 >= metadata_rows(md, TABLE_TYPE_DEF) || depth > NESTING_MAX)
		return NULL;
	void **slot = cil_module_slot(module, TOKEN(TABLE_TYPE_DEF, row));
	if (*slot)
		return *slot;
	// The enclosing class comes first, so that the chain ends even where the rows form a ring.
	struct cil_class *enclosing = class_at(module, metadata_enclosing_type(md, row), depth + 1);
	if (*slot)
		return *slot;
	struct cil_class *class = arena_new(&module->context->arena, struct cil_class);
	*class = (struct cil_class){
		.module = module,
		.row = row,
		.space = metadata_string(md, COL_TYPE_DEF_NAMESPACE, row),
		.name = metadata_string(md, COL_TYPE_DEF_NAME, row),
		.flags = metadata_cell(md, COL_TYPE_DEF_FLAGS, row),
		.enclosing = enclosing,
	};
	uint32_t base = metadata_token(md, COL_TYPE_DEF_EXTENDS, row);
	class->value_type =
		names_system_type(md, base, "Enum") ||
		(names_system_type(md, base, "ValueType") && !cil_class_is(class, "Enum"));
	enum element primitive =
		module->is_core ? primitive_named(class->space, class->name) : ELEMENT_END;
	class->type = primitive ? cil_primitive(module->context, primitive)
				: cil_named_type(module->context, class);
	return *slot = class;
}

struct cil_class *cil_class_at(struct cil_module *module, uint32_t row)
{
	return class_at(module, row, 0);
}

struct cil_class *cil_class_describe(struct cil_module *module, uint64_t handle, bool *added)
{
	struct cil_context *context = module->context;
	union map_value *slot = map_insert(&context->described_classes, handle, added);
	if (*added) {
		struct cil_class *class = arena_new(&context->arena, struct cil_class);
		*class = (struct cil_class){
			.module = module, .space = "", .name = "?", .detailed = true};
		class->type = cil_named_type(context, class);
		slot->pointer = class;
	}
	return slot->pointer;
}

bool cil_class_is(const struct cil_class *class, const char *name)
{
	return class && class->module->is_core && strcmp(class->name, name) == 0 &&
	       strcmp(class->space, "System") == 0;
}

// The types in `column` of the rows whose `key` is `owner`.
static const struct cil_types *read_type_rows(struct cil_module *module, enum column key,
					      uint32_t owner, enum column column)
{
	VEC(const struct cil_type *) types = {0};
	for (uint32_t row = 0; (row = metadata_find(&module->md, key, owner, row));)
		vec_push(&types,
			 cil_type_of_token(module, metadata_token(&module->md, column, row)));
	const struct cil_types *list =
		types.len ? cil_types_of(module->context, types.items, types.len) : NULL;
	vec_deinit(&types);
	return list;
}

struct cil_params cil_read_params(struct cil_module *module, uint32_t owner)
{
	const struct metadata *md = &module->md;
	uint32_t len = 0;
	for (uint32_t row = 0; (row = metadata_find(md, COL_GENERIC_PARAM_OWNER, owner, row));)
		len++;
	if (len == 0)
		return (struct cil_params){0};
	struct cil_param *items = arena_alloc(&module->context->arena, len, sizeof(*items));
	for (uint32_t row = 0; (row = metadata_find(md, COL_GENERIC_PARAM_OWNER, owner, row));)
		items[metadata_cell(md, COL_GENERIC_PARAM_NUMBER, row) % len] = (struct cil_param){
			metadata_string(md, COL_GENERIC_PARAM_NAME, row),
			metadata_cell(md, COL_GENERIC_PARAM_FLAGS, row),
			read_type_rows(module, COL_CONSTRAINT_PARAM, row, COL_CONSTRAINT_TYPE),
		};
	return (struct cil_params){items, len};
}

static const struct cil_type *read_underlying(const struct cil_class *class)
{
	const struct metadata *md = &class->module->md;
	struct row_list fields = metadata_list(md, COL_TYPE_DEF_FIELDS, class->row);
	for (uint32_t row; (row = metadata_list_next(md, &fields));) {
		if (metadata_cell(md, COL_FIELD_FLAGS, row) & MEMBER_STATIC)
			continue;
		const struct cil_type *type = cil_decode_field(
			class->module, metadata_blob(md, COL_FIELD_SIGNATURE, row));
		return primitive_of(type->element) ? type : NULL;
	}
	return NULL;
}

const struct cil_class_details *cil_class_details(struct cil_class *class)
{
	struct cil_class_details *details = &class->details;
	if (class->detailed)
		return details;
	class->detailed = true;
	struct cil_module *module = class->module;
	uint32_t token = TOKEN(TABLE_TYPE_DEF, class->row);
	uint32_t base = metadata_token(&module->md, COL_TYPE_DEF_EXTENDS, class->row);
	details->base = base ? cil_type_of_token(module, base) : NULL;
	details->interfaces = read_type_rows(module, COL_INTERFACE_IMPL_CLASS, token,
					     COL_INTERFACE_IMPL_INTERFACE);
	details->params = cil_read_params(module, token);
	if (names_system_type(&module->md, base, "Enum"))
		details->underlying = read_underlying(class);
	// These three types are byref-like, but predate IsByRefLikeAttribute.
	details->byref_like =
		class->value_type &&
		(metadata_find_attribute(&module->md, token, "IsByRefLikeAttribute", 0) ||
		 cil_class_is(class, "TypedReference") || cil_class_is(class, "ArgIterator") ||
		 cil_class_is(class, "RuntimeArgumentHandle"));
	return details;
}

const struct cil_type *cil_typical_type(struct cil_class *class)
{
	if (class->typical)
		return class->typical;
	struct cil_context *context = class->module->context;
	VEC(const struct cil_type *) params = {0};
	for (uint32_t i = 0; i < cil_class_details(class)->params.len; i++)
		vec_push(&params, cil_generic_param(context, ELEMENT_VAR, i));
	const struct cil_type *type =
		params.len
			? cil_instance(class->type, cil_types_of(context, params.items, params.len))
			: class->type;
	vec_deinit(&params);
	// Not cached without metadata, since a runtime may still be filling in the class.
	class->typical = class->row ? type : NULL;
	return type;
}

// Of a TypeDef or ExportedType token.
static struct class_name name_in_module(const struct metadata *md, uint32_t token)
{
	uint32_t row = TOKEN_ROW(token);
	if (TOKEN_TABLE(token) == TABLE_EXPORTED_TYPE)
		return (struct class_name){metadata_string(md, COL_EXPORTED_TYPE_NAMESPACE, row),
					   metadata_string(md, COL_EXPORTED_TYPE_NAME, row), 0};
	return (struct class_name){metadata_string(md, COL_TYPE_DEF_NAMESPACE, row),
				   metadata_string(md, COL_TYPE_DEF_NAME, row),
				   metadata_enclosing_type(md, row)};
}

// The key under which `name` is, or would be, in the module's table; collisions take the next.
static uint64_t key_of_name(const struct cil_module *module, struct class_name name)
{
	uint64_t key = hash_bytes(name.name, strlen(name.name)) * 31 +
		       hash_bytes(name.space, strlen(name.space)) + hash_number(name.outer);
	for (const union map_value *taken; (taken = map_find(&module->type_names, key)); key++) {
		struct class_name other = name_in_module(&module->md, (uint32_t)taken->number);
		if (other.outer == name.outer && strcmp(other.name, name.name) == 0 &&
		    strcmp(other.space, name.space) == 0)
			break;
	}
	return key;
}

static void index_name(struct cil_module *module, uint32_t token)
{
	bool added;
	uint64_t key = key_of_name(module, name_in_module(&module->md, token));
	union map_value *slot = map_insert(&module->type_names, key, &added);
	if (added)
		slot->number = token;
}

// A TypeDef or ExportedType token, or 0.
static uint32_t look_up(struct cil_module *module, struct class_name name)
{
	const struct metadata *md = &module->md;
	if (module->type_names.len == 0) {
		for (uint32_t row = 1; row <= metadata_rows(md, TABLE_TYPE_DEF); row++)
			index_name(module, TOKEN(TABLE_TYPE_DEF, row));
		// A nested type is found in the module that its enclosing type leads to.
		for (uint32_t row = 1; row <= metadata_rows(md, TABLE_EXPORTED_TYPE); row++)
			if (TOKEN_TABLE(metadata_token(md, COL_EXPORTED_TYPE_HOME, row)) !=
			    TABLE_EXPORTED_TYPE)
				index_name(module, TOKEN(TABLE_EXPORTED_TYPE, row));
	}
	const union map_value *found = map_find(&module->type_names, key_of_name(module, name));
	return found ? (uint32_t)found->number : 0;
}

// What an AssemblyRef, ModuleRef or File token stands for; any other is the module itself.
static struct cil_module *module_of_scope(struct cil_module *from, uint32_t scope,
					  const struct cil_flaw **flaw)
{
	enum table table = TOKEN_TABLE(scope);
	if (table != TABLE_ASSEMBLY_REF && table != TABLE_MODULE_REF && table != TABLE_FILE)
		return from;
	enum column column = table == TABLE_ASSEMBLY_REF ? COL_ASSEMBLY_REF_NAME
			     : table == TABLE_FILE	 ? COL_FILE_NAME
							 : COL_MODULE_REF_NAME;
	struct cil_module *module =
		cil_find_assembly(from, metadata_string(&from->md, column, TOKEN_ROW(scope)), flaw);
	if (module && table != TABLE_ASSEMBLY_REF)
		module->assembly = from->assembly;
	return module;
}

static struct cil_class *find_class(struct cil_module *module, struct class_name name,
				    const struct cil_flaw **flaw)
{
	for (unsigned hops = 0; module; hops++) {
		// References may lead to two core libraries, but a program runs with one.
		if (module->is_core && !name.outer && module != module->context->core &&
		    look_up(module->context->core, name))
			module = module->context->core;
		uint32_t token = hops < FORWARDS_MAX ? look_up(module, name) : 0;
		if (TOKEN_TABLE(token) == TABLE_TYPE_DEF)
			return cil_class_at(module, TOKEN_ROW(token));
		if (!token) {
			*flaw = cil_flaw_new(module->context, FLAW_NO_NAME, "%s has no type %s%s%s",
					     module->path ? module->path : module->name, name.space,
					     *name.space ? "." : "", name.name);
			return NULL;
		}
		uint32_t home =
			metadata_token(&module->md, COL_EXPORTED_TYPE_HOME, TOKEN_ROW(token));
		module = module_of_scope(module, home, flaw);
	}
	return NULL;
}

static struct cil_class *class_of_reference(struct cil_module *module, uint32_t row, unsigned depth,
					    const struct cil_flaw **flaw)
{
	const struct metadata *md = &module->md;
	struct class_name name = {metadata_string(md, COL_TYPE_REF_NAMESPACE, row),
				  metadata_string(md, COL_TYPE_REF_NAME, row), 0};
	uint32_t scope = metadata_token(md, COL_TYPE_REF_SCOPE, row);
	if (TOKEN_TABLE(scope) != TABLE_TYPE_REF || depth > NESTING_MAX)
		return find_class(module_of_scope(module, scope, flaw), name, flaw);
	struct cil_class *outer = class_of_reference(module, TOKEN_ROW(scope), depth + 1, flaw);
	if (!outer)
		return NULL;
	name.outer = outer->row;
	return find_class(outer->module, name, flaw);
}

const struct cil_type *cil_type_of_reference(struct cil_module *module, uint32_t row)
{
	const struct cil_flaw *flaw = NULL;
	struct cil_class *class = class_of_reference(module, row, 0, &flaw);
	if (class)
		return class->type;
	struct strbuf name = {0};
	format_declaring_type(&(struct formatter){.md = &module->md}, TOKEN(TABLE_TYPE_REF, row),
			      &name);
	const struct cil_type *type = cil_unknown_type(module->context, strbuf_text(&name), flaw);
	strbuf_deinit(&name);
	return type;
}

// Loading the assembly that defines System.Object makes it the core library.
static const struct cil_flaw *load_core(struct cil_context *context)
{
	const struct cil_flaw *first = NULL;
	struct cil_module *module = context->modules.len ? context->modules.items[0] : NULL;
	uint32_t count = module ? metadata_rows(&module->md, TABLE_ASSEMBLY_REF) : 0;
	for (uint32_t row = 1; !context->core && row <= count; row++) {
		const struct cil_flaw *flaw = NULL;
		find_class(module_of_scope(module, TOKEN(TABLE_ASSEMBLY_REF, row), &flaw),
			   (struct class_name){"System", "Object", 0}, &flaw);
		if (!first && flaw && flaw->kind == FLAW_NO_ASSEMBLY)
			first = flaw;
	}
	static const struct cil_flaw none = {FLAW_NO_ASSEMBLY,
					     "no reference leads to System.Object"};
	return first ? first : &none;
}

const struct cil_type *cil_core_type(struct cil_context *context, const char *space,
				     const char *name)
{
	const struct cil_flaw *flaw = context->core ? NULL : load_core(context);
	struct cil_class *class =
		find_class(context->core, (struct class_name){space, name, 0}, &flaw);
	return class ? class->type : cil_unknown_type(context, name, flaw);
}

struct cil_class *cil_class_of(const struct cil_type *type)
{
	const struct primitive *primitive = type->class ? NULL : primitive_of(type->element);
	if (!primitive)
		return type->class;
	struct cil_context *context = type->context;
	struct cil_class **known = &context->primitive_classes[type->element];
	if (!*known) {
		const struct cil_flaw *flaw = context->core ? NULL : load_core(context);
		*known = find_class(context->core,
				    (struct class_name){"System", primitive->name, 0}, &flaw);
		if (!*known)
			cil_doubt(context, flaw);
	}
	return *known;
}

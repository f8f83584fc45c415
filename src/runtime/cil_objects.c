#include "runtime/cil_objects.h"

#include "base/text.h"
#include "cil/csharp_format.h"
#include "cil/relation.h"

enum { POINTER_SIZE = UINT8_MAX }; // stands for that of the target
enum { NESTING_MAX = 64, FIELDS_MAX = 1 << 17, ELEMENTS_MAX = 64 };

struct known_type {
	struct object_type base;
	struct cil_objects *objects;
	const struct cil_type *type;
	uint64_t handle; // 0 until it is met
	const char *name;
	const struct type_layout *layout;
	unsigned round; // in which that was read
};

struct instance {
	struct instance *next; // of the same definition
	uint64_t handle;
	const struct cil_type *type; // NULL until it is needed
};

// The virtual methods that a class declares.
struct slot_rows {
	size_t count;
	struct slot_row {
		uint32_t slot, row;
	} * items;
};

struct cil_objects {
	struct runtime *rt;
	const struct cil_layout_reader *reader;
	struct arena arena;
	struct map types;     // struct known_type, by cil_type
	struct map handles;   // struct known_type, by handle
	struct map instances; // the first struct instance, by the handle of its definition
	struct map listed;    // the handles of those
	struct map slots;     // by cil_class: struct slot_rows
	bool are_instances_listed;
	unsigned depth, round;
};

static const struct {
	enum object_kind kind;
	uint32_t size;
} primitives[ELEMENT_VECTOR + 1] = {
	[ELEMENT_VOID] = {TYPE_VOID, 0},
	[ELEMENT_BOOLEAN] = {TYPE_BOOLEAN, 1},
	[ELEMENT_CHAR] = {TYPE_CHARACTER, 2},
	[ELEMENT_I1] = {TYPE_SIGNED, 1},
	[ELEMENT_U1] = {TYPE_UNSIGNED, 1},
	[ELEMENT_I2] = {TYPE_SIGNED, 2},
	[ELEMENT_U2] = {TYPE_UNSIGNED, 2},
	[ELEMENT_I4] = {TYPE_SIGNED, 4},
	[ELEMENT_U4] = {TYPE_UNSIGNED, 4},
	[ELEMENT_I8] = {TYPE_SIGNED, 8},
	[ELEMENT_U8] = {TYPE_UNSIGNED, 8},
	[ELEMENT_R4] = {TYPE_FLOAT, 4},
	[ELEMENT_R8] = {TYPE_FLOAT, 8},
	[ELEMENT_I] = {TYPE_SIGNED, POINTER_SIZE},
	[ELEMENT_U] = {TYPE_UNSIGNED, POINTER_SIZE},
	[ELEMENT_STRING] = {TYPE_STRING, POINTER_SIZE},
	[ELEMENT_OBJECT] = {TYPE_CLASS, POINTER_SIZE},
	[ELEMENT_POINTER] = {TYPE_POINTER, POINTER_SIZE},
	[ELEMENT_FUNCTION] = {TYPE_POINTER, POINTER_SIZE},
	[ELEMENT_BYREF] = {TYPE_BYREF, POINTER_SIZE},
	[ELEMENT_ARRAY] = {TYPE_ARRAY, POINTER_SIZE},
	[ELEMENT_VECTOR] = {TYPE_ARRAY, POINTER_SIZE},
	[ELEMENT_TYPED_REFERENCE] = {TYPE_STRUCT, 0},
};

struct cil_objects *cil_objects_create(struct runtime *rt, const struct cil_layout_reader *reader)
{
	struct cil_objects *objects = xcalloc(1, sizeof(*objects));
	objects->rt = rt;
	objects->reader = reader;
	return objects;
}

void cil_objects_destroy(struct cil_objects *objects)
{
	if (!objects)
		return;
	map_deinit(&objects->types);
	map_deinit(&objects->handles);
	map_deinit(&objects->instances);
	map_deinit(&objects->listed);
	map_deinit(&objects->slots);
	arena_deinit(&objects->arena);
	free(objects);
}

static struct known_type *known_of(const struct object_type *type)
{
	return (struct known_type *)type;
}

const struct cil_type *cil_type_of_object_type(const struct object_type *type)
{
	return known_of(type)->type;
}

static enum object_kind kind_of(const struct cil_type *type)
{
	if (cil_is_param(type))
		return TYPE_CLASS;
	if (!type->class)
		return type->element < ARRAY_LEN(primitives) ? primitives[type->element].kind
							     : TYPE_OPAQUE;
	if (!type->class->value_type)
		return TYPE_CLASS;
	return cil_underlying(type) != type ? TYPE_ENUM : TYPE_STRUCT;
}

const struct object_type *cil_object_type(struct cil_objects *objects, const struct cil_type *type)
{
	if (type->element == ELEMENT_PINNED)
		type = type->inner;
	const union map_value *found = map_find(&objects->types, (uintptr_t)type);
	if (found)
		return found->pointer;
	struct known_type *known = arena_new(&objects->arena, struct known_type);
	map_insert(&objects->types, (uintptr_t)type, NULL)->pointer = known;
	enum object_kind kind = kind_of(type);
	*known = (struct known_type){
		.base = {.rt = objects->rt,
			 .kind = kind,
			 .rank = type->element == ELEMENT_ARRAY ? type->number : kind == TYPE_ARRAY,
			 .is_sealed = type->class ? type->class->flags & CLASS_SEALED
						  : kind != TYPE_CLASS && kind != TYPE_ARRAY,
			 .is_interface = cil_is_interface(type),
			 .is_shared = cil_is_shared(type)},
		.objects = objects,
		.type = type,
	};
	// Damaged metadata can make an enum of anything.
	const struct cil_type *inner = kind == TYPE_ENUM ? cil_underlying(type) : type->inner;
	if (kind == TYPE_ENUM && !primitive_of(inner->element))
		known->base.kind = TYPE_OPAQUE;
	else if (inner)
		known->base.inner = cil_object_type(objects, inner);
	else if (kind == TYPE_POINTER)
		known->base.inner =
			cil_object_type(objects, cil_primitive(type->context, ELEMENT_VOID));
	return &known->base;
}

const struct object_type *cil_object_type_of_handle(struct cil_objects *objects, uint64_t handle)
{
	const union map_value *found = map_find(&objects->handles, handle);
	if (found)
		return found->pointer;
	struct known_type *known =
		known_of(cil_object_type(objects, objects->reader->type_of(objects->rt, handle)));
	if (!known->layout || !known->layout->is_known) {
		known->handle = handle;
		known->layout = NULL;
	}
	map_insert(&objects->handles, handle, NULL)->pointer = known;
	return &known->base;
}

void cil_objects_add_instance(struct cil_objects *objects, uint64_t definition, uint64_t handle)
{
	bool is_new;
	map_insert(&objects->listed, handle, &is_new);
	if (!is_new)
		return;
	union map_value *first = map_insert(&objects->instances, definition, NULL);
	struct instance instance = {first->pointer, handle, NULL};
	first->pointer = arena_memdup(&objects->arena, &instance, sizeof(instance));
}

void cil_objects_expect_new_types(struct cil_objects *objects)
{
	objects->round++;
	objects->are_instances_listed = false;
}

static bool are_laid_out_alike(const struct cil_type *wanted, const struct cil_type *loaded);

static bool is_reference(const struct cil_type *type)
{
	return cil_is_reference(NULL, type);
}

// The runtime also loads types over their own parameters, which say nothing of any instance.
static bool take_the_same_room(const struct cil_type *wanted, const struct cil_type *loaded)
{
	if (cil_is_param(wanted) || is_reference(wanted))
		return is_reference(loaded);
	return wanted->arguments ? are_laid_out_alike(wanted, loaded)
				 : wanted == loaded && !wanted->flaw;
}

// Instances that differ only in reference types share their code, and so their layout.
static bool are_laid_out_alike(const struct cil_type *wanted, const struct cil_type *loaded)
{
	bool alike = wanted->class && wanted->class == loaded->class && loaded->arguments &&
		     wanted->arguments->len == loaded->arguments->len;
	for (uint32_t i = 0; alike && i < wanted->arguments->len; i++)
		alike = take_the_same_room(wanted->arguments->items[i],
					   loaded->arguments->items[i]);
	return alike;
}

static struct instance *instances_of(struct cil_objects *objects, uint64_t definition)
{
	if (!objects->are_instances_listed)
		objects->reader->list_instances(objects->rt);
	objects->are_instances_listed = true;
	const union map_value *first = map_find(&objects->instances, definition);
	return first ? first->pointer : NULL;
}

uint64_t cil_objects_handle(const struct object_type *type)
{
	struct known_type *known = known_of(type);
	struct cil_objects *objects = known->objects;
	const struct cil_layout_reader *reader = objects->reader;
	if (known->handle && !known->type->open)
		return known->handle;
	struct cil_class *class = cil_class_of(known->type);
	uint64_t definition = class ? reader->find_class(objects->rt, class) : 0;
	if (!definition || !known->type->arguments)
		return definition && !cil_class_details(class)->params.len ? definition : 0;
	for (struct instance *it = instances_of(objects, definition); it; it = it->next) {
		if (!it->type)
			it->type = reader->type_of(objects->rt, it->handle);
		if (are_laid_out_alike(known->type, it->type))
			return it->handle;
	}
	return 0;
}

static bool read_own_fields(struct known_type *known, struct placed_fields *out, uint32_t *size)
{
	uint64_t handle = cil_objects_handle(&known->base);
	return handle &&
	       known->objects->reader->read_fields(known->base.rt, handle, known->type, out, size);
}

// Listing the loaded instances is slow, and many generic base classes add no field.
static bool declares_no_field(const struct cil_class *class)
{
	if (!class || !class->row || class->value_type)
		return false;
	const struct metadata *md = &class->module->md;
	struct row_list rows = metadata_list(md, COL_TYPE_DEF_FIELDS, class->row);
	for (uint32_t row; (row = metadata_list_next(md, &rows));)
		if (!(metadata_cell(md, COL_FIELD_FLAGS, row) & MEMBER_STATIC))
			return false;
	return true;
}

static void read_fields(struct known_type *known, struct type_layout *layout)
{
	struct cil_objects *objects = known->objects;
	bool is_struct = known->base.kind == TYPE_STRUCT;
	const struct cil_type *base =
		is_struct || !known->type->class ? NULL : cil_base_of(known->type);
	const struct type_layout *inherited = &(struct type_layout){.is_known = true};
	if (base) {
		struct known_type *parent = known_of(cil_object_type(objects, base));
		if (known->handle && !parent->handle && base->arguments)
			cil_object_type_of_handle(
				objects, objects->reader->parent_of(objects->rt, known->handle));
		layout->parent = &parent->base;
		inherited = cil_objects_layout(layout->parent);
	}
	struct placed_fields own = {0};
	uint32_t size = 0;
	layout->is_known = inherited->is_known && inherited->field_count < FIELDS_MAX &&
			   (declares_no_field(cil_class_of(known->type)) ||
			    read_own_fields(known, &own, &size));
	if (layout->is_known) {
		struct object_field *fields = arena_alloc(
			&objects->arena, inherited->field_count + own.len, sizeof(*fields));
		layout->fields = fields;
		for (size_t i = 0; i < inherited->field_count; i++)
			fields[layout->field_count++] = inherited->fields[i];
		vec_each (placed, &own)
			fields[layout->field_count++] =
				(struct object_field){placed->field->name, placed->offset,
						      cil_object_type(objects, placed->field->type),
						      .owner = &known->base};
		layout->size = is_struct ? size : layout->size;
	}
	vec_deinit(&own);
}

// An inline array and a fixed buffer declare only their first element, and a vector declares words.
static const struct object_type *element_of_struct(struct known_type *known,
						   const struct type_layout *layout)
{
	const struct cil_class *class = known->type->class;
	const struct cil_types *arguments = known->type->arguments;
	if (!class || !class->row || !layout->field_count)
		return NULL;
	if (arguments && arguments->len == 1 && text_starts_with(class->name, "Vector") &&
	    (strcmp(class->space, "System.Runtime.Intrinsics") == 0 ||
	     strcmp(class->space, "System.Numerics") == 0))
		return cil_object_type(known->objects, arguments->items[0]);
	bool repeats =
		layout->field_count == 1 &&
		(strcmp(layout->fields->name, "FixedElementField") == 0 ||
		 metadata_find_attribute(&class->module->md, TOKEN(TABLE_TYPE_DEF, class->row),
					 "InlineArrayAttribute", 0));
	return repeats ? layout->fields->type : NULL;
}

static void list_elements(struct known_type *known, struct type_layout *layout)
{
	const struct object_type *element = element_of_struct(known, layout);
	uint32_t size = element ? object_type_size(element) : 0;
	if (!size || size > layout->size)
		return;
	layout->field_count = MIN(layout->size / size, ELEMENTS_MAX);
	struct object_field *fields =
		arena_alloc(&known->objects->arena, layout->field_count, sizeof(*fields));
	for (uint32_t i = 0; i < layout->field_count; i++)
		fields[i] = (struct object_field){"", i * size, element, .owner = &known->base};
	layout->fields = fields;
}

static void read_members(struct known_type *known, struct type_layout *layout)
{
	const struct cil_class *class = known->type->class;
	const struct metadata *md = &class->module->md;
	layout->size = object_type_size(known->base.inner);
	if (!class->row)
		return;
	struct row_list rows = metadata_list(md, COL_TYPE_DEF_FIELDS, class->row);
	VEC(struct enum_member) members = {0};
	for (uint32_t row; (row = metadata_list_next(md, &rows));) {
		uint32_t constant =
			metadata_find(md, COL_CONSTANT_PARENT, TOKEN(TABLE_FIELD, row), 0);
		struct bytes value = metadata_blob(md, COL_CONSTANT_VALUE, constant);
		struct enum_member member = {metadata_string(md, COL_FIELD_NAME, row), 0};
		if (!constant || value.len != layout->size || !value.len)
			continue;
		memcpy(&member.value, value.data, value.len);
		vec_push(&members, member);
	}
	if (members.len)
		layout->members = arena_memdup(&known->objects->arena, members.items,
					       members.len * sizeof(*members.items));
	layout->member_count = members.len;
	layout->is_flags =
		metadata_find_attribute(md, TOKEN(TABLE_TYPE_DEF, class->row), "FlagsAttribute", 0);
	vec_deinit(&members);
}

static void read_layout(struct known_type *known, struct type_layout *layout)
{
	const struct cil_layout_reader *reader = known->objects->reader;
	const struct cil_type *type = known->type;
	enum object_kind kind = known->base.kind;
	layout->is_known = kind != TYPE_OPAQUE;
	layout->size = kind == TYPE_CLASS		       ? POINTER_SIZE
		       : type->element < ARRAY_LEN(primitives) ? primitives[type->element].size
							       : 0;
	if (layout->size == POINTER_SIZE)
		layout->size = target_word_size(known->base.rt->env->target);
	layout->boxed_offset = cil_is_value_type(type) ? reader->box_header : 0;
	if (kind == TYPE_STRING) {
		layout->length_offset = reader->string_length;
		layout->elements_offset = reader->string_units;
	} else if (kind == TYPE_ARRAY) {
		uint32_t dimensions = type->element == ELEMENT_ARRAY ? type->number : 0;
		layout->length_offset = reader->array_length;
		layout->elements_offset =
			reader->array_elements + dimensions * reader->dimension_size;
	} else if (kind == TYPE_ENUM) {
		read_members(known, layout);
	} else if (kind == TYPE_STRUCT || (kind == TYPE_CLASS && !cil_is_param(type))) {
		read_fields(known, layout);
		if (kind == TYPE_STRUCT)
			list_elements(known, layout);
	}
}

const struct type_layout *cil_objects_layout(const struct object_type *type)
{
	static const struct type_layout too_deep = {0};
	struct known_type *known = known_of(type);
	struct cil_objects *objects = known->objects;
	if (known->layout && (known->layout->is_known || known->round == objects->round))
		return known->layout;
	if (objects->depth >= NESTING_MAX)
		return &too_deep;
	struct type_layout *layout = arena_new(&objects->arena, struct type_layout);
	objects->depth++;
	read_layout(known, layout);
	objects->depth--;
	known->round = objects->round;
	return known->layout = layout;
}

const char *cil_objects_name(const struct object_type *type)
{
	struct known_type *known = known_of(type);
	if (!known->name) {
		struct strbuf text = {0};
		format_cil_type(known->type, &text);
		known->name = arena_strdup(&known->objects->arena, strbuf_text(&text));
		strbuf_deinit(&text);
	}
	return known->name;
}

// A list of types of which nothing is known, for these generic parameters.
static const struct cil_types *unknown_arguments(struct cil_context *context,
						 struct cil_params params)
{
	static const struct cil_flaw flaw = {FLAW_UNREADABLE, "the type argument is not known"};
	VEC(const struct cil_type *) types = {0};
	for (uint32_t i = 0; i < params.len; i++) {
		const char *name = params.items[i].name;
		const struct cil_type *type = cil_unknown_type(context, name ? name : "?", &flaw);
		vec_push(&types, type);
	}
	const struct cil_types *list =
		params.len ? cil_types_of(context, types.items, types.len) : NULL;
	vec_deinit(&types);
	return list;
}

static void add_types(struct cil_objects *objects, const struct cil_types *types,
		      struct cil_arguments arguments, struct object_types *out)
{
	for (uint32_t i = 0; types && i < types->len; i++) {
		const struct object_type *type =
			cil_object_type(objects, cil_substitute(types->items[i], arguments));
		vec_push(out, type);
	}
}

bool cil_method_types(struct cil_objects *objects, const struct cil_method *method, bool is_exact,
		      const struct cil_types *locals, struct method_types *out)
{
	const struct cil_signature *signature = method->declared;
	const struct cil_type *owner = method->owner;
	bool has_this = signature->convention & CONVENTION_HAS_THIS;
	if (method->flaw || (has_this && !owner))
		return false;
	struct cil_context *context = signature->result->context;
	struct cil_arguments arguments = {owner ? owner->arguments : NULL, method->arguments};
	if (!is_exact) {
		arguments.method = unknown_arguments(context, method->params);
		if (owner && owner->arguments && owner->class) {
			arguments.type =
				unknown_arguments(context, cil_class_details(owner->class)->params);
			owner = arguments.type ? cil_instance(owner, arguments.type) : owner;
		}
	}
	if (has_this)
		out->self = cil_object_type(objects, cil_is_value_type(owner)
							     ? cil_type_around(ELEMENT_BYREF, owner)
							     : owner);
	out->result = cil_object_type(objects, cil_substitute(signature->result, arguments));
	add_types(objects, signature->params, arguments, &out->parameters);
	add_types(objects, locals, arguments, &out->locals);
	return true;
}

static const struct slot_rows *slot_rows_of(struct cil_objects *objects,
					    const struct cil_class *class)
{
	const union map_value *found = map_find(&objects->slots, (uintptr_t) class);
	if (found)
		return found->pointer;
	const struct metadata *md = &class->module->md;
	uint64_t definition = class->row ? objects->reader->find_class(objects->rt, class) : 0;
	struct row_list rows = metadata_list(md, COL_TYPE_DEF_METHODS, class->row);
	VEC(struct slot_row) list = {0};
	for (uint32_t row; definition && (row = metadata_list_next(md, &rows));) {
		int32_t slot = metadata_cell(md, COL_METHOD_FLAGS, row) & METHOD_VIRTUAL
				       ? objects->reader->slot_of(objects->rt, definition, row)
				       : -1;
		if (slot >= 0)
			vec_push(&list, (struct slot_row){(uint32_t)slot, row});
	}
	struct slot_rows *kept = arena_new(&objects->arena, struct slot_rows);
	if ((kept->count = list.len))
		kept->items =
			arena_memdup(&objects->arena, list.items, list.len * sizeof(*list.items));
	vec_deinit(&list);
	map_insert(&objects->slots, (uintptr_t) class, NULL)->pointer = kept;
	return kept;
}

static void name_virtual(struct cil_objects *objects, const struct cil_method *method,
			 struct virtual_method *ret)
{
	const struct cil_types *arguments = method->owner->arguments;
	struct formatted_list texts = {0};
	for (uint32_t i = 0; arguments && i < arguments->len; i++) {
		char *text =
			xstrdup(cil_objects_name(cil_object_type(objects, arguments->items[i])));
		vec_push(&texts, text);
	}
	struct method_name *name = &ret->name;
	format_method(&(struct formatter){.md = &method->module->md,
					  .type_arguments = formatted_list_view(&texts)},
		      method->row,
		      (struct formatted_method){&name->type, &name->method, &name->type_arguments,
						&name->parameters});
	name->has_parameters = true;
	formatted_list_deinit(&texts);
	if (!method->params.len)
		ret->result = cil_object_type(objects, method->signature->result);
}

const struct cil_method *cil_virtual_method(const struct object_type *type, uint32_t slot,
					    struct virtual_method *ret)
{
	struct cil_objects *objects = known_of(type)->objects;
	const struct cil_type *owner = known_of(type)->type;
	if (type->is_interface || cil_is_param(owner))
		owner = cil_primitive(owner->context, ELEMENT_OBJECT);
	for (int depth = 0; owner && depth < NESTING_MAX; depth++, owner = cil_base_of(owner)) {
		struct cil_class *class = cil_class_of(owner);
		const struct slot_rows *rows = class ? slot_rows_of(objects, class) : NULL;
		for (size_t i = 0; rows && i < rows->count; i++) {
			if (rows->items[i].slot != slot)
				continue;
			const struct cil_method *method =
				cil_method_at(class->module, rows->items[i].row, owner, NULL);
			if (method)
				name_virtual(objects, method, ret);
			return method;
		}
	}
	return NULL;
}

bool typed_helper_find(const struct typed_helper *helpers, const char *name,
		       struct call_result *ret)
{
	for (; helpers->prefix; helpers++) {
		if (text_starts_with(name, helpers->prefix)) {
			*ret = helpers->result;
			return true;
		}
	}
	return false;
}

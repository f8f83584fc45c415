#include "runtime/mono/types.h"

#include "cil/decode_type.h"
#include "runtime/mono/emitted.h"
#include "runtime/mono/records.h"
#include "runtime/mono/roots.h"

enum { STRING_UNITS_MAX = 1 << 20, TYPE_STEPS_MAX = 1 << 16 };

static const struct cil_item unreadable_item = {.kind = ITEM_UNREADABLE};

struct cil_module *mono_module_of(struct mono *mono, struct mono_image *image)
{
	if (!image->module && mono_image_metadata(mono, image))
		image->module =
			cil_context_add_image(mono->context, &image->file, &image->md, image->path);
	if (!image->module) {
		image->module = cil_context_add_metadata(mono->context, NULL, image->name);
		image->module->assembly = image->assembly;
	}
	return image->module;
}

static struct cil_module *find_assembly(void *arg, const struct cil_module *from, const char *name)
{
	(void)from;
	struct mono_image *image = mono_image_named(arg, name);
	return image ? mono_module_of(arg, image) : NULL;
}

const struct cil_type *mono_cil_unreadable(struct mono *mono)
{
	return cil_unknown_type(mono->context, "?",
				cil_flaw_new(mono->context, FLAW_UNREADABLE,
					     "Mono's record of a type cannot be read"));
}

const struct cil_types *mono_cil_take(struct mono *mono, struct cil_type_list *list)
{
	const struct cil_types *types = cil_types_of(mono->context, list->items, list->len);
	vec_deinit(list);
	return types;
}

const struct cil_types *mono_cil_types(struct mono *mono, uint64_t array, size_t count,
				       unsigned offset)
{
	struct cil_type_list list = {0};
	for (size_t i = 0; i < count; i++) {
		const struct cil_type *type =
			mono_cil_type(mono, mono_item(mono, array, i) + offset);
		vec_push(&list, type);
		// The count is as doubtful then, and lists nest.
		if (type->flaw && type->flaw->kind == FLAW_UNREADABLE)
			break;
	}
	return mono_cil_take(mono, &list);
}

// Of a MonoGenericInst; NULL for none.
static const struct cil_types *arguments_of(struct mono *mono, uint64_t arguments)
{
	if (!arguments)
		return NULL;
	return mono_cil_types(mono, arguments + GENERIC_ARGUMENTS_TYPES,
			      mono_u16(mono, arguments, GENERIC_ARGUMENTS_COUNT), 0);
}

// NULL for a null class.
static const struct cil_type *type_in_field(struct mono *mono, uint64_t class, unsigned field)
{
	uint64_t other = mono_word(mono, class, field);
	return other ? mono_cil_type(mono, mono_class_type(mono, other)) : NULL;
}

static void describe_class(struct mono *mono, uint64_t record, struct cil_class *class)
{
	uint32_t bits = mono_u32(mono, record, mono->at.class_bits);
	class->space = mono_kept_text(mono, record, mono->at.class_namespace);
	class->name = mono_kept_text(mono, record, mono->at.class_name);
	class->flags = mono_u32(mono, record, mono->at.class_flags + mono->layout.class_extra);
	class->value_type = bits & MONO_CLASS_IS_VALUE;
	const struct cil_type *outer = type_in_field(mono, record, mono->at.class_outer);
	class->enclosing = outer ? outer->class : NULL;
	struct cil_class_details *details = &class->details;
	details->byref_like = bits & MONO_CLASS_IS_BYREF_LIKE;
	details->params = mono_emitted_params(
		mono, mono_image_of_class(mono, record),
		mono_u32(mono, record, mono->at.class_token),
		mono_u16(mono, mono_class_arguments(mono, record), GENERIC_ARGUMENTS_COUNT));
	details->base = type_in_field(mono, record, mono->at.class_parent);
	details->interfaces = mono_cil_types(
		mono, mono_word(mono, record, mono->at.class_interfaces),
		mono_u16(mono, record, mono->at.class_interface_count), mono->at.class_type);
	if (bits & MONO_CLASS_IS_ENUM)
		details->underlying = type_in_field(mono, record, MONO_CLASS_ELEMENT);
}

// NULL if it cannot be read.
static const struct cil_type *definition_type(struct mono *mono, uint64_t record)
{
	struct mono_image *image = mono_image_of_class(mono, record);
	if (!image || !mono_is_class(mono, record))
		return NULL;
	struct cil_module *module = mono_module_of(mono, image);
	bool added = false;
	struct cil_class *class =
		image->emitted
			? cil_class_describe(module, record, &added)
			: cil_class_at(module,
				       TOKEN_ROW(mono_u32(mono, record, mono->at.class_token)));
	if (added)
		describe_class(mono, record, class);
	return class ? class->type : NULL;
}

static const struct cil_type *named_type(struct mono *mono, uint64_t type)
{
	uint64_t data = mono_word(mono, type, MONO_TYPE_DATA);
	enum element element = mono_u8(mono, type, mono->at.type_element);
	if (element == ELEMENT_VAR || element == ELEMENT_METHOD_VAR)
		return cil_generic_param(mono->context, element,
					 mono_u16(mono, data, mono->at.generic_parameter_number));
	if (element != ELEMENT_INSTANCE)
		return definition_type(mono, data);
	const struct cil_type *generic =
		definition_type(mono, mono_word(mono, data, GENERIC_CLASS_DEFINITION));
	const struct cil_types *arguments =
		arguments_of(mono, mono_word(mono, data, mono->at.generic_class_arguments));
	return generic && arguments ? cil_instance(generic, arguments) : NULL;
}

static const struct cil_type *type_of_handle(void *arg, uint64_t type)
{
	struct mono *mono = arg;
	if (mono->type_depth == 0)
		mono->type_steps = 0;
	if (mono->type_depth >= SIGNATURE_DEPTH_MAX || mono->type_steps++ >= TYPE_STEPS_MAX)
		return NULL;
	mono->type_depth++;
	const struct cil_type *found = named_type(mono, type);
	mono->type_depth--;
	return found;
}

const struct cil_type *mono_cil_type(struct mono *mono, uint64_t type)
{
	struct strbuf encoded = {0};
	mono_encode_type(mono, type, &encoded);
	const struct cil_type *found = cil_decode_type(mono->context->core, mono_encoded(&encoded));
	strbuf_deinit(&encoded);
	// The fault is not the program's, as that of malformed metadata would be.
	return found->flaw && found->flaw->kind == FLAW_MALFORMED ? mono_cil_unreadable(mono)
								  : found;
}

const struct cil_signature *mono_cil_signature(struct mono *mono, uint64_t signature)
{
	struct strbuf encoded = {0};
	mono_encode_signature(mono, signature, &encoded);
	const struct cil_signature *found =
		cil_decode_signature(mono->context->core, mono_encoded(&encoded));
	strbuf_deinit(&encoded);
	const struct cil_flaw *flaw = cil_signature_flaw(found);
	if (!flaw || flaw->kind != FLAW_MALFORMED)
		return found;
	return cil_signature_of(
		(struct cil_signature){.result = mono_cil_unreadable(mono),
				       .params = cil_types_of(mono->context, NULL, 0)});
}

// Appends the folder of a file, and then `below`.
static void search_beside(struct mono *mono, const char *path, const char *below)
{
	const char *slash = path ? strrchr(path, '/') : NULL;
	if (!slash)
		return;
	char *folder = xasprintf("%.*s%s", (int)(slash - path), path, below);
	cil_context_search(mono->context, folder);
	free(folder);
}

struct error *mono_open_context(struct mono *mono)
{
	TRY(mono_require_started(mono));
	if (!mono->context) {
		mono->context = cil_context_create(
			&(struct cil_loader){find_assembly, mono_map_file, type_of_handle, mono});
		const struct cil_module *core = find_assembly(mono, NULL, "mscorlib");
		uint64_t root = target_word(mono->target, mono->root_domain);
		const struct mono_image *program = mono_image_at(
			mono,
			mono_word(mono, mono_word(mono, root, mono->layout.domain_program),
				  mono->at.assembly_image + mono->layout.assembly_name_extra));
		search_beside(mono, program ? program->path : NULL, "");
		search_beside(mono, core ? core->path : NULL, "");
		search_beside(mono, core ? core->path : NULL, "/Facades");
	}
	if (!mono->context->core)
		return error_new(ERR_UNREADABLE, "the metadata of Mono's mscorlib cannot be read");
	return NULL;
}

struct mono_origin mono_resolve_origin(struct mono *mono, struct mono_image *image, uint32_t token)
{
	struct error *err = mono_open_context(mono);
	struct cil_item item =
		err ? unreadable_item : cil_item_of_token(mono_module_of(mono, image), token);
	error_destroy(err);
	if (item.kind != ITEM_METHOD || !item.method->row)
		return (struct mono_origin){0};
	struct mono_image *home = mono_image_named(mono, item.method->module->assembly);
	return (struct mono_origin){home && home->module == item.method->module ? home : NULL,
				    item.method->row};
}

static const struct cil_type *owner_type(struct mono *mono, uint64_t class)
{
	const struct cil_type *type = mono_cil_type(mono, mono_class_type(mono, class));
	return type->element == ELEMENT_CLASS ? cil_typical_type(type->class) : type;
}

static struct cil_item read_method(struct mono *mono, uint64_t method, const struct cil_type *owner,
				   const struct cil_types *arguments)
{
	uint64_t class = mono_word(mono, method, MONO_METHOD_CLASS);
	struct mono_image *image =
		mono_is_method(mono, method) ? mono_image_of_class(mono, class) : NULL;
	if (!image)
		return unreadable_item;
	struct cil_module *module = mono_module_of(mono, image);
	enum mono_wrapper wrapper = mono_wrapper_of(mono, method);
	if (!owner && wrapper != WRAPPER_DYNAMIC_METHOD)
		owner = owner_type(mono, class);
	if (!arguments && mono_method_is(mono, method, MONO_IS_INSTANCE))
		arguments = arguments_of(mono, mono_word(mono, method, mono->at.method_arguments));
	uint64_t definition = mono_method_definition(mono, method);
	uint32_t row = TOKEN_ROW(mono_u32(mono, definition, MONO_METHOD_TOKEN));
	const struct cil_method *found =
		wrapper == WRAPPER_NONE ? cil_method_at(module, row, owner, arguments) : NULL;
	if (found)
		return (struct cil_item){.kind = ITEM_METHOD, .method = found};
	struct cil_method parts = {
		.owner = owner,
		.name = mono_kept_text(mono, definition, mono->at.method_name),
		.flags = mono_u16(mono, definition, MONO_METHOD_FLAGS),
		.impl_flags = mono_u16(mono, definition, MONO_METHOD_IMPL_FLAGS),
		.declared = mono_cil_signature(
			mono, mono_word(mono, definition, mono->at.method_signature)),
		.arguments = arguments,
		.module = module,
	};
	parts.params = mono_emitted_params(mono, image, TOKEN(TABLE_METHOD, row),
					   parts.declared->generic_count);
	return (struct cil_item){.kind = ITEM_METHOD, .method = cil_method_make(parts)};
}

struct cil_item mono_cil_method(struct mono *mono, uint64_t method, const struct cil_type *owner,
				const struct cil_types *arguments)
{
	if (owner || arguments)
		return read_method(mono, method, owner, arguments);
	struct memo_key key = {method, 0, target_generation(mono->target)};
	const union map_value *known = memo_find(&mono->cil_methods, key);
	if (known)
		return (struct cil_item){.kind = ITEM_METHOD, .method = known->pointer};
	struct cil_item item = read_method(mono, method, NULL, NULL);
	if (item.kind == ITEM_METHOD)
		memo_put(&mono->cil_methods, key,
			 (union map_value){.pointer = (void *)item.method});
	return item;
}

struct cil_item mono_cil_field(struct mono *mono, uint64_t field, const struct cil_type *owner)
{
	uint64_t class = mono_word(mono, field, mono->at.field_class);
	struct mono_image *image =
		mono_is_field(mono, field) ? mono_image_of_class(mono, class) : NULL;
	if (!image)
		return unreadable_item;
	owner = owner ? owner : owner_type(mono, class);
	uint64_t place = field - mono_word(mono, class, mono->at.class_fields);
	uint64_t definition = mono_class_definition(mono, class);
	uint32_t row = mono_u32(mono, definition,
				mono->at.class_fields_before + mono->layout.class_extra) +
		       (uint32_t)(place / mono->at.field_size) + 1;
	const struct cil_field *found = cil_field_at(mono_module_of(mono, image), row, owner);
	if (!found) {
		uint64_t type = mono_word(mono, mono_word(mono, definition, mono->at.class_fields),
					  place + MONO_FIELD_TYPE);
		found = cil_field_make(
			(struct cil_field){.owner = owner,
					   .name = mono_kept_text(mono, field, mono->at.field_name),
					   .flags = mono_u16(mono, type, mono->at.type_field_flags),
					   .declared = mono_cil_type(mono, type)});
	}
	return (struct cil_item){.kind = ITEM_FIELD, .field = found};
}

struct cil_item mono_cil_string(struct mono *mono, uint64_t string)
{
	struct strbuf units = {0};
	struct cil_item item = unreadable_item;
	if (mono_read_string(mono, string, STRING_UNITS_MAX, &units)) {
		const char *kept = bytemap_insert(&mono->texts, units.data, units.len, NULL)->key;
		item = (struct cil_item){.kind = ITEM_STRING,
					 .string = {(const uint8_t *)kept, units.len}};
	}
	strbuf_deinit(&units);
	return item;
}

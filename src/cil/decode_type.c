#include "cil/decode_type.h"

#include "cil/class.h"

static const struct cil_flaw malformed = {FLAW_MALFORMED, "a signature is malformed"};
static const struct cil_flaw bad_handle = {FLAW_UNREADABLE, "a type of the runtime cannot be read"};

static const struct cil_type *read_type(struct cil_module *module, struct reader *r);

static const struct cil_type *malformed_type(struct cil_module *module)
{
	return cil_unknown_type(module->context, "?", &malformed);
}

const struct cil_type *cil_type_of_token(struct cil_module *module, uint32_t token)
{
	enum table table = TOKEN_TABLE(token);
	uint32_t row = TOKEN_ROW(token);
	if (!metadata_has(&module->md, token) ||
	    (table != TABLE_TYPE_DEF && table != TABLE_TYPE_REF && table != TABLE_TYPE_SPEC))
		return cil_unknown_type(module->context, "?",
					cil_flaw_new(module->context, FLAW_MALFORMED,
						     "token 0x%08x is no type", token));
	if (table == TABLE_TYPE_DEF)
		return cil_class_at(module, row)->type;
	const void **slot = (const void **)cil_module_slot(module, token);
	if (*slot)
		return *slot;
	if (table == TABLE_TYPE_REF)
		return *slot = cil_type_of_reference(module, row);
	*slot = module->context->decoding_depth ? malformed_type(module)
						: NULL; // for a TypeSpec that contains itself
	return *slot = cil_decode_type(module,
				       metadata_blob(&module->md, COL_TYPE_SPEC_SIGNATURE, row));
}

// `sentinel`, if given, receives the number of types before an ELEMENT_SENTINEL.
static const struct cil_types *read_list(struct cil_module *module, struct reader *r,
					 uint32_t count, uint32_t *sentinel)
{
	VEC(const struct cil_type *) types = {0};
	while (types.len < count && (types.len == 0 || !r->failed)) {
		if (sentinel && reader_left(r) && r->data[r->pos] == ELEMENT_SENTINEL) {
			reader_u8(r);
			*sentinel = (uint32_t)types.len;
		}
		vec_push(&types, read_type(module, r));
	}
	const struct cil_types *list = cil_types_of(module->context, types.items, types.len);
	vec_deinit(&types);
	return list;
}

static const struct cil_signature *read_signature(struct cil_module *module, struct reader *r)
{
	struct signature_head head = signature_read_head(r);
	unsigned kind = head.convention & CONVENTION_MASK;
	r->failed |= kind > CONVENTION_VARARG && kind != CONVENTION_UNMANAGED;
	struct cil_signature parts = {head.convention, head.generic_count, head.param_count,
				      read_type(module, r), NULL};
	parts.params = read_list(module, r, head.param_count, &parts.fixed_count);
	parts.fixed_count = MIN(parts.fixed_count, parts.params->len);
	return cil_signature_of(parts);
}

// A signature says whether it means a value type, and the runtimes hold it to that.
static const struct cil_type *read_named(struct cil_module *module, struct reader *r,
					 bool value_type)
{
	const struct cil_type *type = cil_type_of_token(module, signature_read_token(r));
	if (!type->class || type->class->value_type == value_type)
		return type;
	const char *name = type->class->name;
	return cil_unknown_type(module->context, name,
				cil_flaw_new(module->context, FLAW_MALFORMED,
					     "a signature marks %s as a %s, but it is a %s", name,
					     value_type ? "value type" : "class",
					     value_type ? "class" : "value type"));
}

static const struct cil_type *read_element(struct cil_module *module, struct reader *r)
{
	struct cil_context *context = module->context;
	enum element element = signature_read_element(r);
	const struct cil_type *type = NULL;
	switch (element) {
	case ELEMENT_POINTER:
	case ELEMENT_BYREF:
	case ELEMENT_VECTOR:
	case ELEMENT_PINNED:
		return cil_type_around(element, read_type(module, r));
	case ELEMENT_ARRAY:
		type = read_type(module, r);
		return cil_array(type, signature_read_shape(r));
	case ELEMENT_CLASS:
	case ELEMENT_VALUE_TYPE:
		return read_named(module, r, element == ELEMENT_VALUE_TYPE);
	case ELEMENT_VAR:
	case ELEMENT_METHOD_VAR:
		return cil_generic_param(context, element, reader_compressed(r));
	case ELEMENT_INSTANCE:
		type = read_type(module, r);
		return cil_instance(type, read_list(module, r, reader_compressed(r), NULL));
	case ELEMENT_FUNCTION:
		return cil_function_pointer(read_signature(module, r));
	case ELEMENT_HANDLE:
		if (!context->loader.type_of_handle)
			return NULL;
		type = context->loader.type_of_handle(context->loader.arg, reader_u64(r));
		return type ? type : cil_unknown_type(context, "?", &bad_handle);
	default:
		return primitive_of(element) ? cil_primitive(context, element) : NULL;
	}
}

static const struct cil_type *read_type(struct cil_module *module, struct reader *r)
{
	struct cil_context *context = module->context;
	const struct cil_type *type = NULL;
	if (context->decoding_depth++ < SIGNATURE_DEPTH_MAX)
		type = read_element(module, r);
	context->decoding_depth--;
	r->failed |= !type;
	return r->failed ? malformed_type(module) : type;
}

const struct cil_type *cil_decode_type(struct cil_module *module, struct bytes blob)
{
	struct reader r = reader_of(blob.data, blob.len);
	return read_type(module, &r);
}

const struct cil_type *cil_decode_field(struct cil_module *module, struct bytes blob)
{
	struct reader r = reader_of(blob.data, blob.len);
	if (reader_u8(&r) != CONVENTION_FIELD)
		return malformed_type(module);
	return read_type(module, &r);
}

const struct cil_signature *cil_decode_signature(struct cil_module *module, struct bytes blob)
{
	struct reader r = reader_of(blob.data, blob.len);
	return read_signature(module, &r);
}

const struct cil_types *cil_decode_list(struct cil_module *module, enum convention kind,
					struct bytes blob)
{
	struct reader r = reader_of(blob.data, blob.len);
	if (reader_u8(&r) != kind)
		return NULL;
	return read_list(module, &r, reader_compressed(&r), NULL);
}

#include "runtime/mono/emitted.h"

#include "base/text.h"
#include "runtime/mono/records.h"

enum { NESTING_MAX = 16, LIST_LENGTH_MAX = 1024, STEPS_MAX = 4096, METHODS_MAX = 1 << 20 };

enum { DATA_SIZE_MAX = 0x3f0000 }; // DefineInitializedData() takes no more

// System.Reflection.CallingConventions
enum { CALLING_VARARGS = 2, CALLING_THIS = CONVENTION_HAS_THIS | CONVENTION_EXPLICIT_THIS };

// One token's objects.
struct resolving {
	struct mono *mono;
	unsigned depth, steps;
};

// It lies behind the MonoImage, whose size depends on how Mono was configured, but tells what it
// is.
static uint64_t find_token_table(struct mono *mono, const struct mono_image *image)
{
	for (unsigned offset = mono->at.tokens_offset_min; offset < mono->at.tokens_offset_max;
	     offset += mono->at.word) {
		uint64_t table = mono_word(mono, image->address, offset);
		if (mono_text_is(mono, table, mono->at.object_hash_purpose,
				 "Reflection Dynamic Image Token Table"))
			return table;
	}
	return 0;
}

void mono_read_emitted_tokens(struct mono *mono, const struct mono_image *image, struct map *out)
{
	uint64_t table = find_token_table(mono, image);
	uint32_t size = mono_u32(mono, table, mono->at.object_hash_size);
	struct mono_words tokens = {0}, objects = {0};
	if (mono_read_words(mono, mono_word(mono, table, mono->at.object_hash_keys), size, &tokens))
		mono_read_words(mono, mono_word(mono, table, mono->at.object_hash_values), size,
				&objects);
	for (size_t i = 0; i < objects.len; i++)
		if (tokens.items[i])
			map_insert(out, tokens.items[i], NULL)->number = objects.items[i];
	vec_deinit(&tokens);
	vec_deinit(&objects);
}

static bool is_a(struct resolving *r, uint64_t object, const char *class)
{
	return mono_class_is_named(r->mono, mono_object_class(r->mono, object), class);
}

static uint64_t field(struct resolving *r, uint64_t object, const char *name)
{
	return mono_word(r->mono, mono_object_field(r->mono, object, name), 0);
}

void mono_read_emitted_data(struct mono *mono, const struct mono_image *image,
			    struct field_data_index *out)
{
	struct resolving r = {.mono = mono};
	struct map tokens = {0};
	mono_read_emitted_tokens(mono, image, &tokens);
	for (size_t i = 0; i < tokens.cap; i++) {
		const struct map_slot *slot = &tokens.slots[i];
		if (!slot->used || TOKEN_TABLE(slot->key) != TABLE_FIELD)
			continue;
		uint64_t array = field(&r, slot->value.number, "rva_data");
		uint32_t size = mono_u32(mono, array, mono->at.array_length);
		if (!size || size > DATA_SIZE_MAX)
			continue;
		uint8_t *copy = arena_alloc(&mono->arena, size, 1);
		if (target_read(mono->target, array + mono->at.array_data, copy, size))
			vec_push(out, (struct field_data){TOKEN_ROW(slot->key), 0, {copy, size}});
	}
	map_deinit(&tokens);
}

uint32_t mono_emitted_field_row(struct mono *mono, const struct mono_image *image, uint64_t handle)
{
	struct resolving r = {.mono = mono};
	struct map tokens = {0};
	uint32_t row = 0;
	mono_read_emitted_tokens(mono, image, &tokens);
	for (size_t i = 0; !row && i < tokens.cap; i++) {
		const struct map_slot *slot = &tokens.slots[i];
		if (slot->used && TOKEN_TABLE(slot->key) == TABLE_FIELD &&
		    field(&r, slot->value.number, "handle") == handle)
			row = TOKEN_ROW(slot->key);
	}
	map_deinit(&tokens);
	return row;
}

static const struct cil_type *type_of(struct resolving *r, uint64_t object);

// Of a Type[], which may be null.
static const struct cil_types *types_of(struct resolving *r, uint64_t array)
{
	struct cil_type_list list = {0};
	size_t len = MIN(mono_u32(r->mono, array, r->mono->at.array_length), LIST_LENGTH_MAX);
	for (size_t i = 0; i < len; i++) {
		const struct cil_type *type =
			type_of(r, mono_word(r->mono, array,
					     r->mono->at.array_data + i * r->mono->at.word));
		vec_push(&list, type);
	}
	return mono_cil_take(r->mono, &list);
}

// A type that was put together from builders has no MonoType until Mono needs one.
static const struct cil_type *composed_type(struct resolving *r, uint64_t object)
{
	if (is_a(r, object, "TypeBuilderInstantiation"))
		return cil_instance(type_of(r, field(r, object, "generic_type")),
				    types_of(r, field(r, object, "type_arguments")));
	if (is_a(r, object, "GenericTypeParameterBuilder"))
		return cil_generic_param(r->mono->context,
					 field(r, object, "mbuilder") ? ELEMENT_METHOD_VAR
								      : ELEMENT_VAR,
					 (uint32_t)field(r, object, "index"));
	if (is_a(r, object, "EnumBuilder"))
		return type_of(r, field(r, object, "_tb"));
	uint64_t inner = field(r, object, "m_baseType");
	if (!inner)
		return mono_cil_type(r->mono,
				     mono_word(r->mono, object, r->mono->at.reflection_handle));
	uint32_t rank = (uint32_t)field(r, object, "rank");
	if (rank)
		return cil_array(type_of(r, inner), (uint8_t)rank);
	return cil_type_around(is_a(r, object, "ArrayType")   ? ELEMENT_VECTOR
			       : is_a(r, object, "ByRefType") ? ELEMENT_BYREF
							      : ELEMENT_POINTER,
			       type_of(r, inner));
}

static const struct cil_type *type_of(struct resolving *r, uint64_t object)
{
	if (r->depth >= NESTING_MAX || r->steps++ >= STEPS_MAX)
		return mono_cil_unreadable(r->mono);
	r->depth++;
	const struct cil_type *type = composed_type(r, object);
	r->depth--;
	return type;
}

static const char *text_of(struct resolving *r, uint64_t string)
{
	struct strbuf units = {0}, text = {0};
	mono_read_string(r->mono, string, MONO_NAME_MAX, &units);
	utf8_add_utf16(&text, strbuf_text(&units), units.len / 2);
	const char *kept = bytemap_intern(&r->mono->texts, strbuf_text(&text));
	strbuf_deinit(&units);
	strbuf_deinit(&text);
	return kept;
}

static struct cil_param param_of(struct resolving *r, uint64_t builder)
{
	struct cil_type_list constraints = {0};
	const struct cil_types *interfaces = types_of(r, field(r, builder, "iface_constraints"));
	for (size_t i = 0; i < interfaces->len; i++)
		vec_push(&constraints, interfaces->items[i]);
	uint64_t base = field(r, builder, "base_type");
	if (base || !builder) // without a builder this is an unknown type
		vec_push(&constraints, type_of(r, base));
	return (struct cil_param){builder ? text_of(r, field(r, builder, "name")) : "?",
				  (uint16_t)field(r, builder, "attrs"),
				  mono_cil_take(r->mono, &constraints)};
}

struct cil_params mono_emitted_params(struct mono *mono, const struct mono_image *image,
				      uint32_t token, uint32_t count)
{
	if (count == 0 || count > LIST_LENGTH_MAX || !image->emitted)
		return (struct cil_params){0};
	struct resolving r = {.mono = mono};
	struct map tokens = {0};
	mono_read_emitted_tokens(mono, image, &tokens);
	const union map_value *owner = map_find(&tokens, token);
	uint64_t builders = owner ? field(&r, owner->number, "generic_params") : 0;
	map_deinit(&tokens);
	struct cil_param *params = arena_alloc(&mono->context->arena, count, sizeof(*params));
	for (uint32_t i = 0; i < count; i++)
		params[i] = param_of(
			&r, mono_word(mono, builders, mono->at.array_data + i * mono->at.word));
	return (struct cil_params){params, count};
}

static struct cil_item signature_item(struct resolving *r, uint64_t helper)
{
	uint32_t managed = (uint32_t)field(r, helper, "callConv");
	uint32_t unmanaged = (uint32_t)field(r, helper, "unmanagedCallConv");
	unsigned kind = unmanaged		    ? (unmanaged - 1) & CONVENTION_MASK
			: managed & CALLING_VARARGS ? CONVENTION_VARARG
						    : CONVENTION_DEFAULT;
	uint64_t result = field(r, helper, "returnType");
	struct cil_signature parts = {
		.convention = (uint8_t)(kind | (managed & CALLING_THIS)),
		.result =
			result ? type_of(r, result) : cil_primitive(r->mono->context, ELEMENT_VOID),
		.params = types_of(r, field(r, helper, "arguments")),
	};
	parts.fixed_count = parts.params->len;
	return (struct cil_item){.kind = ITEM_SIGNATURE, .signature = cil_signature_of(parts)};
}

static struct cil_item array_method_item(struct resolving *r, uint64_t object)
{
	const char *name = text_of(r, field(r, object, "name"));
	const struct cil_type *array = type_of(r, field(r, object, "parent"));
	uint32_t count = types_of(r, field(r, object, "parameters"))->len;
	const struct cil_method *method =
		array->inner ? cil_array_method(array, name, count) : NULL;
	return (struct cil_item){.kind = method ? ITEM_METHOD : ITEM_UNREADABLE, .method = method};
}

// A builder gets its handle when its type is created.
static struct cil_item method_item(struct resolving *r, uint64_t object)
{
	const struct cil_type *owner = NULL;
	const struct cil_types *arguments = NULL;
	for (unsigned i = 0; i < NESTING_MAX && !mono_object_field(r->mono, object, "mhandle");
	     i++) {
		uint64_t instance = field(r, object, "instantiation");
		uint64_t given = field(r, object, "method_arguments");
		if (!owner && is_a(r, instance, "TypeBuilderInstantiation"))
			owner = type_of(r, instance);
		if (!arguments && given)
			arguments = types_of(r, given);
		object = field(r, object, "base_method") | field(r, object, "cb");
	}
	return mono_cil_method(r->mono, field(r, object, "mhandle"), owner, arguments);
}

static struct cil_item field_item(struct resolving *r, uint64_t object)
{
	const struct cil_type *owner = NULL;
	if (is_a(r, object, "FieldOnTypeBuilderInst")) {
		owner = type_of(r, field(r, object, "instantiation"));
		object = field(r, object, "fb");
	}
	return mono_cil_field(r->mono, field(r, object, "handle") | field(r, object, "fhandle"),
			      owner);
}

static bool derives_from(struct resolving *r, uint64_t object, const char *name)
{
	uint64_t class = mono_object_class(r->mono, object);
	for (unsigned i = 0; class && i < NESTING_MAX; i++) {
		if (mono_class_is_named(r->mono, class, name))
			return true;
		class = mono_word(r->mono, class, r->mono->at.class_parent);
	}
	return false;
}

struct cil_item mono_cil_item_of_object(struct mono *mono, uint64_t object)
{
	struct resolving r = {.mono = mono};
	if (derives_from(&r, object, "Type"))
		return (struct cil_item){.kind = ITEM_TYPE, .type = type_of(&r, object)};
	if (is_a(&r, object, "MonoArrayMethod"))
		return array_method_item(&r, object);
	if (derives_from(&r, object, "MethodBase"))
		return method_item(&r, object);
	if (derives_from(&r, object, "FieldInfo"))
		return field_item(&r, object);
	if (is_a(&r, object, "SignatureHelper"))
		return signature_item(&r, object);
	return mono_cil_string(mono, object);
}

static uint64_t class_of_token(struct mono *mono, const struct map_slot *token)
{
	if (!token->used || TOKEN_TABLE(token->key) != TABLE_TYPE_DEF)
		return 0;
	uint64_t type = mono_word(mono, token->value.number, mono->at.reflection_handle);
	uint64_t class = mono_word(mono, type, MONO_TYPE_DATA);
	return mono_is_class(mono, class) ? class : 0;
}

void mono_list_emitted_methods(struct mono *mono, const struct mono_image *image,
			       struct mono_words *out)
{
	struct map tokens = {0}, seen = {0};
	mono_read_emitted_tokens(mono, image, &tokens);
	for (size_t i = 0; i < tokens.cap && out->len < METHODS_MAX; i++) {
		uint64_t class = class_of_token(mono, &tokens.slots[i]);
		bool added;
		map_insert(&seen, class, &added);
		if (added && mono_word(mono, class, mono->at.class_image) == image->address)
			mono_read_words(
				mono, mono_word(mono, class, mono->at.class_methods),
				mono_u32(mono, class,
					 mono->at.class_method_count + mono->layout.class_extra),
				out);
	}
	map_deinit(&tokens);
	map_deinit(&seen);
}

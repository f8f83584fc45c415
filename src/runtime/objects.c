#include "runtime/objects.h"

#include "base/text.h"

enum { PARENTS_MAX = 256 };

static const struct runtime_object_ops *ops_of(const struct runtime *rt)
{
	return rt && rt->ops->objects && rt->ops->objects->type_at ? rt->ops->objects : NULL;
}

const struct object_type *object_type_at(struct runtime *rt, uint64_t object)
{
	return ops_of(rt) && object ? ops_of(rt)->type_at(rt, object) : NULL;
}

const char *object_type_name(const struct object_type *type)
{
	return type->rt->ops->objects->name(type);
}

const struct type_layout *object_type_layout(const struct object_type *type)
{
	return type->rt->ops->objects->layout(type);
}

uint32_t object_type_size(const struct object_type *type)
{
	return object_type_is_reference(type) ? target_word_size(type->rt->env->target)
					      : object_type_layout(type)->size;
}

static bool equals_without_arguments(const char *whole, const char *bare)
{
	for (unsigned depth = 0; *whole; whole++) {
		// A compiler's own names, such as "<Main>d__0", start with the bracket.
		if (*whole == '<' && (depth || *bare != '<'))
			depth++;
		else if (depth)
			depth -= *whole == '>';
		else if (*whole != *bare++)
			return false;
	}
	return !*bare;
}

bool object_type_is(const struct object_type *type, const char *name)
{
	for (int depth = 0; type && depth < PARENTS_MAX; depth++) {
		if (equals_without_arguments(object_type_name(type), name))
			return true;
		type = object_type_layout(type)->parent;
	}
	return false;
}

const char *member_without_prefix(const char *name)
{
	return name + (name[0] == '_' ? 1 : text_starts_with(name, "m_") ? 2 : 0);
}

const struct object_field *object_type_member(const struct object_type *type, const char *name)
{
	const struct type_layout *layout = type ? object_type_layout(type) : NULL;
	for (size_t i = layout ? layout->field_count : 0; i-- > 0;)
		if (strcmp(member_without_prefix(layout->fields[i].name),
			   member_without_prefix(name)) == 0)
			return &layout->fields[i];
	return NULL;
}

// C# calls a property's field "<Net>k__BackingField", a captured parameter "<net>P", a local that
// lives across an await "<net>5__2", and a field of an anonymous type "<Net>i__Field".
void object_field_format(const struct object_field *field, struct strbuf *out)
{
	const char *name = field->name, *end = name[0] == '<' ? strrchr(name, '>') : NULL;
	if (end && end > name + 1 && end[1] && strchr("kP5i", end[1]))
		strbuf_add_bytes(out, name + 1, (size_t)(end - name - 1));
	else
		strbuf_add(out, name);
}

static struct object_place member_at(const struct object_type *type, uint64_t start,
				     const char *name)
{
	const struct object_field *field = object_type_member(type, name);
	return field ? (struct object_place){start + field->offset, field->type}
		     : (struct object_place){0};
}

struct object_place object_member(struct runtime *rt, uint64_t object, const char *name)
{
	const struct object_type *type = object_type_at(rt, object);
	return member_at(type, type ? object + object_type_layout(type)->boxed_offset : 0, name);
}

struct object_place object_place_member(struct object_place place, const char *name)
{
	if (place.type && object_type_is_reference(place.type))
		return object_member(place.type->rt, object_place_read(place), name);
	return member_at(place.type, place.address, name);
}

uint64_t object_place_read(struct object_place place)
{
	uint64_t value = 0;
	uint32_t size =
		place.type && place.type->kind != TYPE_STRUCT ? object_type_size(place.type) : 0;
	return size && size <= sizeof(value) &&
			       target_read(place.type->rt->env->target, place.address, &value, size)
		       ? value
		       : 0;
}

bool object_read_array(struct runtime *rt, uint64_t object, struct object_array *ret)
{
	const struct object_type *type = object_type_at(rt, object);
	if (!type || type->kind != TYPE_ARRAY || type->rank > OBJECT_RANK_MAX)
		return false;
	const struct type_layout *layout = object_type_layout(type);
	uint32_t length = target_u32(rt->env->target, object + layout->length_offset);
	*ret = (struct object_array){
		length, object + layout->elements_offset, type->inner, type->rank, {length}};
	if (type->rank > 1)
		ops_of(rt)->read_lengths(rt, object, ret);
	return true;
}

uint64_t object_array_word(struct runtime *rt, const struct object_array *array, uint64_t index)
{
	return target_word(rt->env->target,
			   array->elements + index * target_word_size(rt->env->target));
}

bool object_read_string(struct runtime *rt, uint64_t object, uint32_t max, struct strbuf *out,
			uint32_t *length)
{
	return ops_of(rt) && ops_of(rt)->read_string(rt, object, max, out, length);
}

bool method_types_read(struct runtime *rt, const struct method *method, bool with_locals,
		       struct method_types *out)
{
	out->self = out->result = NULL;
	out->parameters.len = out->locals.len = 0;
	return ops_of(rt) && ops_of(rt)->method_types(rt, method, with_locals, out);
}

void method_types_deinit(struct method_types *types)
{
	vec_deinit(&types->parameters);
	vec_deinit(&types->locals);
}

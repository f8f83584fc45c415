#include "program/types.h"

#include "program/source.h"

enum { STRUCT_DEPTH_MAX = 32 };

enum type_question { FIND_STATIC = POINTEE_ELEMENT + 1, FIND_RESULT, FIND_VIRTUAL };

struct answer_key {
	uint64_t subject;
	int32_t offset;
	uint32_t detail;
	uint64_t question; // an enum pointee or an enum type_question
};

// Where the answer is kept. That place never moves.
static void **answer_to(struct program *program, struct answer_key key, bool *is_new)
{
	return &bytemap_insert(&program->type_answers, &key, sizeof(key), is_new)->value.pointer;
}

struct runtime *program_typed_runtime(struct program *program, const struct program_method *method)
{
	struct runtime *rt =
		program->source->runtime_of ? program->source->runtime_of(method) : NULL;
	return rt && rt->ops->objects ? rt : NULL;
}

const struct operand_names *program_saved_names(struct program *program,
						const struct program_method *method)
{
	return program->source->saved_names ? program->source->saved_names(program, method) : NULL;
}

// A search from a type down to the innermost field that holds some bytes.
struct descent {
	const struct object_type *type;
	int64_t offset;
	uint32_t size;
	const struct object_type *owner; // of the first field that was entered
	struct strbuf path;
};

// NULL if there is none, or there are several, as an explicit layout allows.
static const struct object_field *field_around(const struct descent *descent)
{
	const struct type_layout *layout = object_type_layout(descent->type);
	const struct object_field *found = NULL;
	for (const struct object_field *field = layout->fields;
	     field && field < layout->fields + layout->field_count; field++) {
		if (field->offset > descent->offset ||
		    descent->offset + MAX(descent->size, 1) >
			    (int64_t)field->offset + object_type_size(field->type))
			continue;
		if (found)
			return NULL;
		found = field;
	}
	return found;
}

static bool enter_field(struct descent *descent)
{
	const struct object_field *field = field_around(descent);
	if (!field)
		return false;
	strbuf_add(&descent->path, *field->name ? "." : "[]");
	object_field_format(field, &descent->path);
	descent->owner = descent->owner ? descent->owner : field->owner;
	descent->type = field->type;
	descent->offset -= field->offset;
	return true;
}

// The address of a struct is also that of its first field, and means the struct.
static void enter_structs(struct descent *descent)
{
	for (int depth = 0; depth < STRUCT_DEPTH_MAX && descent->type->kind == TYPE_STRUCT &&
			    (descent->size || descent->offset) && enter_field(descent);)
		depth++;
}

static const struct member *keep_member(struct program *program, const struct descent *descent,
					const char *name, const char *path)
{
	struct member *member = arena_new(&program->arena, struct member);
	bool is_whole = !descent->offset && descent->type->kind != TYPE_STRUCT &&
			descent->size == object_type_size(descent->type);
	*member = (struct member){name, path, is_whole ? descent->type : NULL};
	return member;
}

static const struct member *keep_field(struct program *program, const struct descent *descent,
				       const char *path_before)
{
	if (!descent->size && descent->offset)
		return NULL;
	char *name = arena_printf(&program->arena, "%s%s", object_type_name(descent->owner),
				  descent->path.data);
	return keep_member(program, descent, name,
			   *path_before ? arena_printf(&program->arena, "%s%s", path_before,
						       descent->path.data)
					: name + strlen(name) - descent->path.len);
}

static const struct member *find_in_element(struct program *program, struct descent *descent)
{
	const struct object_type *array = descent->type;
	if (array->kind == TYPE_STRING)
		return arena_memdup(&program->arena,
				    &(struct member){descent->size > sizeof(uint16_t)
							     ? "characters of string"
							     : "character of string",
						     "[]", NULL},
				    sizeof(struct member));
	descent->type = array->inner;
	enter_structs(descent);
	if (descent->owner)
		return keep_field(program, descent, "[]");
	bool is_several = descent->offset + descent->size > object_type_size(array->inner);
	return keep_member(program, descent,
			   arena_printf(&program->arena, "element%s of %s", is_several ? "s" : "",
					object_type_name(array)),
			   "[]");
}

// Code may read a length as a whole word, whose upper half is zero.
static const struct member *find_length(struct program *program, const struct descent *descent)
{
	const struct type_layout *layout = object_type_layout(descent->type);
	if (descent->offset != layout->length_offset || !descent->size ||
	    descent->offset + descent->size > layout->elements_offset)
		return NULL;
	struct member *member = arena_new(&program->arena, struct member);
	member->name = arena_printf(&program->arena, "%s.Length", object_type_name(descent->type));
	member->path = ".Length";
	return member;
}

static const struct member *find_member(struct program *program, enum pointee pointee,
					struct descent *descent)
{
	enum object_kind kind = descent->type->kind;
	if (pointee == POINTEE_ELEMENT)
		return find_in_element(program, descent);
	if (pointee == POINTEE_OBJECT && (kind == TYPE_ARRAY || kind == TYPE_STRING))
		return find_length(program, descent);
	if (pointee == POINTEE_OBJECT) {
		descent->offset -= object_type_layout(descent->type)->boxed_offset;
		bool is_whole_box = kind != TYPE_CLASS && !descent->offset && !descent->size;
		if (is_whole_box || !enter_field(descent))
			return NULL;
	}
	enter_structs(descent);
	return descent->owner ? keep_field(program, descent, "")
			      : keep_member(program, descent, NULL, NULL);
}

const struct member *program_member_at(struct program *program, const struct object_type *type,
				       enum pointee pointee, int64_t offset, uint32_t size)
{
	if (offset < 0 || offset > INT32_MAX)
		return NULL;
	bool is_new;
	void **answer = answer_to(
		program, (struct answer_key){(uintptr_t)type, (int32_t)offset, size, pointee},
		&is_new);
	if (is_new) {
		struct descent descent = {.type = type, .offset = offset, .size = size};
		*answer = (void *)find_member(program, pointee, &descent);
		strbuf_deinit(&descent.path);
	}
	return *answer;
}

const struct static_variable *program_static_at(struct program *program, struct runtime *rt,
						uint64_t address)
{
	bool is_new;
	void **answer =
		answer_to(program, (struct answer_key){address, 0, 0, FIND_STATIC}, &is_new);
	struct static_variable found = {0};
	if (is_new && rt->ops->objects->static_at)
		found.field = rt->ops->objects->static_at(rt, address);
	if (found.field.type) {
		found.holds_delegate =
			found.field.type->kind == TYPE_CLASS &&
			program_constant(program, (struct constant_query){ASK_DELEGATE, 0, address})
					.kind == CONSTANT_DELEGATE;
		*answer = arena_memdup(&program->arena, &found, sizeof(found));
	}
	return *answer;
}

const struct call_result *program_call_result(struct program *program, struct runtime *rt,
					      enum reference_use use, uint64_t value,
					      struct reference callee)
{
	bool is_new;
	void **answer =
		answer_to(program, (struct answer_key){value, 0, use, FIND_RESULT}, &is_new);
	if (!is_new)
		return *answer;
	struct call_result *result = *answer = arena_new(&program->arena, struct call_result);
	const struct runtime_object_ops *ops = rt->ops->objects;
	if ((ops->call_result && ops->call_result(rt, use, value, callee.name, result)) ||
	    !callee.method || program_typed_runtime(program, callee.method) != rt)
		return result;
	struct method_types types = {0};
	if (method_types_read(rt, &callee.method->code, false, &types))
		result->type = types.result;
	method_types_deinit(&types);
	return result;
}

const struct virtual_callee *program_virtual_callee(struct program *program,
						    const struct object_type *type,
						    struct virtual_slot slot)
{
	bool is_new;
	void **answer = answer_to(program,
				  (struct answer_key){(uintptr_t)type, slot.offset,
						      (uint32_t)slot.chunk_offset, FIND_VIRTUAL},
				  &is_new);
	const struct runtime_object_ops *ops = type->rt->ops->objects;
	struct virtual_method method = {0};
	if (!is_new || !ops->virtual_method || !ops->virtual_method(type, slot, &method))
		return *answer;
	struct strbuf text = {0};
	method_name_format(&method.name, &text);
	const char *name = bytemap_intern(&program->texts, strbuf_text(&text));
	struct virtual_callee callee = {
		{.kind = NAME_VIRTUAL_CALLEE,
		 .text = name,
		 .path = name + MIN(method.name.type.len, text.len),
		 .code = method.code},
		method.result,
	};
	strbuf_deinit(&text);
	method_name_deinit(&method.name);
	return *answer = arena_memdup(&program->arena, &callee, sizeof(callee));
}

// DWARF's types in the terms of runtime/objects.h. There are no objects here that a collector
// knows, and an array is a struct whose fields have no names.
#include <dwarf.h>

#include "runtime/gdbjit/state.h"

enum { ELEMENTS_MAX = 64, NESTING_MAX = 16, BIT_FIELD_MAX = 56 };

struct dwarf_type {
	struct object_type base;
	const char *name;
	struct type_layout layout;
};

static enum object_kind kind_of_encoding(uint64_t encoding)
{
	switch (encoding) {
	case DW_ATE_boolean:
		return TYPE_BOOLEAN;
	case DW_ATE_float:
		return TYPE_FLOAT;
	case DW_ATE_signed:
		return TYPE_SIGNED;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
		return TYPE_UNSIGNED;
	case DW_ATE_signed_char:
	case DW_ATE_UTF:
		return TYPE_CHARACTER;
	default:
		return TYPE_OPAQUE;
	}
}

static struct dwarf_type *new_type(struct gdbjit *jit, const struct debug_type *from,
				   enum object_kind kind)
{
	struct dwarf_type type = {{.rt = &jit->code_map.base, .kind = kind},
				  from->name,
				  {.is_known = kind != TYPE_OPAQUE,
				   .size = from->size <= UINT32_MAX ? (uint32_t)from->size : 0,
				   .has_bare_members = true}};
	return arena_memdup(&jit->code_map.arena, &type, sizeof(type));
}

static void add_constants(struct gdbjit *jit, const struct debug_type *from,
			  struct dwarf_type *type)
{
	struct enum_member *members =
		arena_alloc(&jit->code_map.arena, from->member_count + 1, sizeof(*members));
	for (size_t i = 0; i < from->member_count; i++)
		members[i] = (struct enum_member){
			from->members[i].name,
			insn_truncate((int64_t)from->members[i].number, type->layout.size)};
	type->layout.members = members;
	type->layout.member_count = from->member_count;
	type->base.inner =
		&new_type(jit, from, from->encoding == DW_ATE_signed ? TYPE_SIGNED : TYPE_UNSIGNED)
			 ->base;
}

static const struct object_type *convert(struct gdbjit *jit, const struct debug_type *from,
					 unsigned depth);

static void add_fields(struct gdbjit *jit, const struct debug_type *from, unsigned depth,
		       struct dwarf_type *type)
{
	bool is_array = from->kind == DEBUG_TYPE_ARRAY;
	size_t count = is_array ? MIN(from->length, ELEMENTS_MAX) : from->member_count;
	struct object_field *fields = arena_alloc(&jit->code_map.arena, count + 1, sizeof(*fields));
	for (size_t i = 0; i < count; i++) {
		struct debug_member member =
			is_array ? (struct debug_member){"", from->inner, 8 * i * from->inner->size,
							 0}
				 : from->members[i];
		bool is_readable =
			member.bit_count <= BIT_FIELD_MAX && member.number / 8 <= UINT32_MAX;
		fields[i] = (struct object_field){
			.name = member.name,
			.offset = (uint32_t)(member.number / 8),
			.type = convert(jit, member.type, is_readable ? depth + 1 : NESTING_MAX),
			.owner = &type->base,
			.first_bit = member.number % 8,
			.bit_count = is_readable ? (uint8_t)member.bit_count : 0};
	}
	type->layout.fields = fields;
	type->layout.field_count = count;
}

static const struct object_type *convert(struct gdbjit *jit, const struct debug_type *from,
					 unsigned depth)
{
	static const enum object_kind kinds[] = {
		[DEBUG_TYPE_ENUM] = TYPE_ENUM,
		[DEBUG_TYPE_POINTER] = TYPE_POINTER,
		[DEBUG_TYPE_STRUCT] = TYPE_STRUCT,
		[DEBUG_TYPE_ARRAY] = TYPE_STRUCT,
	};
	if (depth >= NESTING_MAX)
		return &new_type(jit, from, TYPE_OPAQUE)->base;
	union map_value *known = map_insert(&jit->types, (uintptr_t)from, NULL);
	if (known->pointer)
		return known->pointer;
	struct dwarf_type *type = known->pointer =
		new_type(jit, from,
			 from->kind == DEBUG_TYPE_BASE ? kind_of_encoding(from->encoding)
						       : kinds[from->kind]);
	if (type->base.kind == TYPE_ENUM)
		add_constants(jit, from, type);
	else if (type->base.kind == TYPE_STRUCT)
		add_fields(jit, from, depth, type);
	else if (type->base.kind == TYPE_POINTER) // only a base type is of use behind it
		type->base.inner = convert(jit, from->inner,
					   from->inner->kind == DEBUG_TYPE_BASE ? 0 : NESTING_MAX);
	return &type->base;
}

const struct object_type *gdbjit_object_type(struct gdbjit *jit, const struct debug_type *type)
{
	return convert(jit, type, 0);
}

static const char *name_of(const struct object_type *type)
{
	return ((const struct dwarf_type *)type)->name;
}

static const struct type_layout *layout_of(const struct object_type *type)
{
	return &((const struct dwarf_type *)type)->layout;
}

const struct runtime_object_ops gdbjit_object_ops = {.name = name_of, .layout = layout_of};

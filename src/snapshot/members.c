// The names that listings find by following types (program/types.h). A snapshot has no types, so it
// keeps each name once, and the instructions that have it.
#include "listing/listing.h"
#include "snapshot/loader.h"
#include "snapshot/writer.h"

static const char *const kinds[NAME_KINDS] = {
	[NAME_FIELD] = "field",
	[NAME_FLOAT_FIELD] = "float",
	[NAME_CALLEE] = "callee",
	[NAME_VIRTUAL_CALLEE] = "virtual",
};

static uint32_t member_id(struct writer *writer, const struct operand_name *name)
{
	const uint64_t key[] = {(uintptr_t)name->text, (uintptr_t)name->path, name->code,
				name->kind};
	bool is_new;
	union map_value *id = &bytemap_insert(&writer->members, key, sizeof(key), &is_new)->value;
	if (is_new) {
		id->number = writer->members.len;
		WRITE_ROW(writer, MEMBERS, members, (uint32_t)id->number, kinds[name->kind],
			  name->text, name->path, name->code);
	}
	return (uint32_t)id->number;
}

void write_members(struct writer *writer, uint32_t id, const struct listing *listing)
{
	vec_each (row, &listing->rows)
		if (row->named)
			WRITE_ROW(writer, MEMBER_USES, member_uses, id, row->offset,
				  member_id(writer, row->named), row->named->is_from_start);
}

const char *load_members(struct loader *loader, const void *data)
{
	const struct db_members *row = data;
	struct operand_name *name = arena_new(&loader->saved->base.arena, struct operand_name);
	*name = (struct operand_name){.text = loader_copy(loader, row->name),
				      .path = loader_copy(loader, row->path),
				      .code = row->code};
	for (enum operand_name_kind kind = 0; kind < NAME_KINDS; kind++)
		if (strcmp(row->kind, kinds[kind]) == 0)
			name->kind = kind;
	map_insert(&loader->rows[DB_MEMBERS], row->id, NULL)->pointer = name;
	return NULL;
}

const char *load_member_uses(struct loader *loader, const void *data)
{
	const struct db_member_uses *row = data;
	const struct program_method *method = loader_find(loader, DB_METHODS, row->method);
	const struct operand_name *member = loader_find(loader, DB_MEMBERS, row->member);
	if (!method || !member)
		return method ? "it has no member" : ROW_LACKS_METHOD;
	struct operand_names *names = &loader->saved->methods.items[method->id].names;
	if (names->len && row->offset <= vec_last(names)->offset)
		return ROW_OUT_OF_ORDER;
	vec_push(names, *member);
	vec_last(names)->offset = row->offset;
	vec_last(names)->is_from_start = row->from_start;
	return NULL;
}

// A class's members by name.
#include "base/sorted.h"
#include "cil/class.h"

static int by_name(const void *left, const void *right)
{
	const struct named_row *a = left;
	const struct named_row *b = right;
	int order = strcmp(a->name, b->name);
	return order ? order : COMPARE(a->row, b->row);
}

static const struct named_rows *sort_members(const struct cil_class *class, enum column members,
					     enum column names)
{
	const struct metadata *md = &class->module->md;
	struct arena *arena = &class->module->context->arena;
	VEC(struct named_row) rows = {0};
	struct row_list list = metadata_list(md, members, class->row);
	for (uint32_t row; (row = metadata_list_next(md, &list));)
		vec_push(&rows, (struct named_row){metadata_string(md, names, row), row});
	vec_sort(&rows, by_name);
	struct named_rows *sorted = arena_new(arena, struct named_rows);
	sorted->items = arena_memdup(arena, rows.items, rows.len * sizeof(*rows.items));
	sorted->len = rows.len;
	vec_deinit(&rows);
	return sorted;
}

static struct named_rows with_name(const struct named_rows *all, const char *name)
{
	size_t first = BISECT(i, all->len, strcmp(all->items[i].name, name) < 0);
	const struct named_row *rest = all->items + first;
	return (struct named_rows){rest,
				   BISECT(i, all->len - first, strcmp(rest[i].name, name) == 0)};
}

struct named_rows cil_methods_named(struct cil_class *class, const char *name)
{
	if (!class)
		return (struct named_rows){0};
	if (!class->methods)
		class->methods = sort_members(class, COL_TYPE_DEF_METHODS, COL_METHOD_NAME);
	return with_name(class->methods, name);
}

struct named_rows cil_fields_named(struct cil_class *class, const char *name)
{
	if (!class)
		return (struct named_rows){0};
	if (!class->fields)
		class->fields = sort_members(class, COL_TYPE_DEF_FIELDS, COL_FIELD_NAME);
	return with_name(class->fields, name);
}

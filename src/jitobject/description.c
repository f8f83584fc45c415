#include "jitobject/description.h"

struct error *description_read(struct bytes image, struct description *ret)
{
	*ret = (struct description){0};
	TRY(object_open(image, &ret->object));
	debug_info_read(&ret->object, &ret->info);
	object_list_functions(&ret->object, &ret->info, &ret->functions);
	object_read_frames(&ret->object, &ret->frames);
	return NULL;
}

void description_deinit(struct description *description)
{
	vec_deinit(&description->frames);
	vec_deinit(&description->functions);
	debug_info_deinit(&description->info);
	object_close(&description->object);
}

static bool has_row_in(const struct debug_unit *unit, struct range range)
{
	if (!unit->lines)
		return false;
	size_t first = line_table_seek(unit->lines, range.start);
	if (first < unit->lines->row_count && unit->lines->rows[first].ends_sequence &&
	    unit->lines->rows[first].address == range.start)
		first++; // the end of the code before
	return first < unit->lines->row_count && unit->lines->rows[first].address < range.end;
}

const struct debug_unit *description_unit_with_rows(const struct description *description,
						    const struct object_function *function)
{
	if (function->subprogram && has_row_in(function->subprogram->unit, function->range))
		return function->subprogram->unit;
	const struct range_index *rows = &description->info.unit_rows;
	const struct indexed_range *found = range_index_find(rows, function->range.start);
	size_t later = range_index_rank(rows, function->range.start);
	if (!found && later < rows->len)
		found = &rows->items[later];
	return found && has_row_in(found->owner, function->range) ? found->owner : NULL;
}

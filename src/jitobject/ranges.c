#include "jitobject/ranges.h"

#include "base/sorted.h"

void range_index_add(struct range_index *index, struct range range, const void *owner)
{
	struct indexed_range item = {range, owner, index->len};
	if (range.start < range.end)
		vec_push(index, item);
}

// Until the sort is done, `furthest` is the order of arrival, which breaks ties.
static int compare_ranges(const void *left, const void *right)
{
	const struct indexed_range *a = left;
	const struct indexed_range *b = right;
	return a->range.start != b->range.start ? COMPARE(a->range.start, b->range.start)
						: COMPARE(a->furthest, b->furthest);
}

void range_index_sort(struct range_index *index)
{
	vec_sort(index, compare_ranges);
	size_t furthest = 0;
	for (size_t i = 0; i < index->len; i++) {
		if (index->items[i].range.end > index->items[furthest].range.end)
			furthest = i;
		index->items[i].furthest = furthest;
	}
}

size_t range_index_rank(const struct range_index *index, uint64_t address)
{
	return BISECT(i, index->len, index->items[i].range.start <= address);
}

const struct indexed_range *range_index_find(const struct range_index *index, uint64_t address)
{
	size_t rank = range_index_rank(index, address);
	if (!rank)
		return NULL;
	const struct indexed_range *found = &index->items[rank - 1];
	if (!range_holds(found->range, address))
		found = &index->items[found->furthest];
	return range_holds(found->range, address) ? found : NULL;
}

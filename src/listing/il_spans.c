#include "listing/il_spans.h"

#include "base/sorted.h"

// The row that covers `offset`; the IL must have rows.
static size_t row_at(const struct il_text *il, uint32_t offset)
{
	size_t after = BISECT(i, il->rows.len, il->rows.items[i].offset <= offset);
	return after ? after - 1 : 0;
}

static bool is_inside(const struct il_text *il, int32_t offset)
{
	return il->rows.len && offset >= 0 && (uint32_t)offset < il->size;
}

bool listing_has_sparse_positions(const struct listing *listing)
{
	return listing->method->runtime && listing->method->runtime->ops->has_sparse_positions;
}

void il_spans_init(struct il_spans *spans, const struct il_text *il, const struct listing *listing)
{
	*spans = (struct il_spans){.il = il, .is_sparse = listing_has_sparse_positions(listing)};
	vec_each (position, &listing->info.positions)
		if (is_inside(il, position->il_offset))
			vec_push(&spans->starts, row_at(il, (uint32_t)position->il_offset));
	vec_sort(&spans->starts, compare_u64);
	size_t distinct = 0;
	vec_each (start, &spans->starts)
		if (!distinct || *start != spans->starts.items[distinct - 1])
			spans->starts.items[distinct++] = *start;
	spans->starts.len = distinct;
}

void il_spans_deinit(struct il_spans *spans)
{
	vec_deinit(&spans->starts);
}

bool il_span_at(const struct il_spans *spans, int32_t il_offset, struct il_span *ret)
{
	if (!spans->starts.len || !is_inside(spans->il, il_offset))
		return false;
	size_t row = row_at(spans->il, (uint32_t)il_offset);
	const size_t *start =
		bsearch(&row, spans->starts.items, spans->starts.len, sizeof(row), compare_u64);
	if (!start)
		return false;
	size_t index = (size_t)(start - spans->starts.items);
	if (spans->is_sparse) {
		*ret = (struct il_span){index, index ? start[-1] + 1 : 0, row + 1};
		return true;
	}
	// IL before the first mapped offset goes with it, so that none is left out.
	*ret = (struct il_span){index, index ? row : 0,
				index + 1 < spans->starts.len ? start[1] : spans->il->rows.len};
	return true;
}

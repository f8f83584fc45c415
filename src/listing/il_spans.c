#include "listing/il_spans.h"

// The row that covers `offset`; the IL must have rows.
static size_t row_at(const struct il_text *il, uint32_t offset)
{
	size_t low = 0;
	size_t high = il->rows.len;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		if (il->rows.items[middle].offset <= offset)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static bool is_inside(const struct il_text *il, int32_t offset)
{
	return il->rows.len && offset >= 0 && (uint32_t)offset < il->size;
}

static int ascending(const void *left, const void *right)
{
	return COMPARE(*(const size_t *)left, *(const size_t *)right);
}

void il_spans_init(struct il_spans *spans, const struct il_text *il,
		   const struct code_positions *positions)
{
	*spans = (struct il_spans){.il = il};
	vec_each (position, positions)
		if (is_inside(il, position->il_offset))
			vec_push(&spans->starts, row_at(il, (uint32_t)position->il_offset));
	vec_sort(&spans->starts, ascending);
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
		bsearch(&row, spans->starts.items, spans->starts.len, sizeof(row), ascending);
	if (!start)
		return false;
	size_t index = (size_t)(start - spans->starts.items);
	// IL before the first mapped offset goes with it, so that none is left out.
	*ret = (struct il_span){index, index ? row : 0,
				index + 1 < spans->starts.len ? start[1] : spans->il->rows.len};
	return true;
}

#include "runtime/inlinees.h"

#include "base/sorted.h"

// Calls nest, so the work is about the number of stretches times the depth. Only damaged DWARF,
// whose calls overlap at will, comes near this.
enum { STEPS_MAX = 1 << 22 };

// The method's code, cut wherever an inlined call begins or ends.
struct stretches {
	VEC(uint64_t) starts; // offsets, ascending
	uint32_t *inlinees;   // the innermost of each stretch so far
	size_t steps;
};

static uint64_t offset_in(const struct method *method, uint64_t address)
{
	return address < method->address ? 0 : MIN(address - method->address, method->size);
}

static void cut_code(const struct method *method, const struct inlined_ranges *ranges,
		     struct stretches *out)
{
	vec_each (range, ranges) {
		vec_push(&out->starts, offset_in(method, range->start));
		vec_push(&out->starts, offset_in(method, range->end));
	}
	vec_sort(&out->starts, compare_u64);
	size_t distinct = 0;
	vec_each (start, &out->starts)
		if (*start < method->size &&
		    (!distinct || *start != out->starts.items[distinct - 1]))
			out->starts.items[distinct++] = *start;
	out->starts.len = distinct;
	out->inlinees = xcalloc(distinct + 1, sizeof(*out->inlinees));
}

// Makes the range's call the innermost inlinee of the stretches that it covers. `earlier` inlinees
// are of other calls.
static void add_range(const struct method *method, const struct inlined_range *range,
		      size_t earlier, struct stretches *stretches, struct inlinees *out)
{
	const uint64_t *starts = stretches->starts.items;
	size_t count = stretches->starts.len;
	uint64_t start = offset_in(method, range->start), end = offset_in(method, range->end);
	struct inlinee callee = range->callee;
	for (size_t at = BISECT(i, count, starts[i] < start);
	     at < count && starts[at] < end && ++stretches->steps <= STEPS_MAX; at++) {
		callee.caller = stretches->inlinees[at];
		if (callee.caller > earlier) // its own ranges overlap
			continue;
		if (out->len == earlier || vec_last(out)->caller != callee.caller)
			vec_push(out, callee);
		stretches->inlinees[at] = (uint32_t)out->len;
	}
}

// A position is split where the chain changes within it.
static void merge_positions(const struct stretches *stretches, struct code_positions *positions)
{
	VEC(struct code_position) merged = {0};
	struct code_position now = {.il_offset = IL_UNMAPPED};
	for (size_t row = 0, cut = 0; row < positions->len || cut < stretches->starts.len;) {
		uint64_t row_at = row < positions->len ? positions->items[row].offset : UINT64_MAX;
		uint64_t cut_at =
			cut < stretches->starts.len ? stretches->starts.items[cut] : UINT64_MAX;
		uint32_t inlinee = cut_at <= row_at ? stretches->inlinees[cut++] : now.inlinee;
		if (row_at <= cut_at)
			now = positions->items[row++];
		else if (inlinee == now.inlinee)
			continue;
		now.offset = (uint32_t)MIN(row_at, cut_at);
		now.inlinee = inlinee;
		vec_push(&merged, now);
	}
	positions->len = 0;
	vec_each (position, &merged)
		vec_push(positions, *position);
	vec_deinit(&merged);
}

void inlinees_from_ranges(const struct method *method, const struct inlined_ranges *ranges,
			  struct method_info *info)
{
	struct stretches stretches = {0};
	cut_code(method, ranges, &stretches);
	size_t earlier = 0;
	vec_each (range, ranges) {
		if (!range->continues)
			earlier = info->inlinees.len;
		add_range(method, range, earlier, &stretches, &info->inlinees);
	}
	if (stretches.steps <= STEPS_MAX)
		merge_positions(&stretches, &info->positions);
	else
		info->inlinees.len = 0;
	vec_deinit(&stretches.starts);
	free(stretches.inlinees);
}

void inlinees_lend_line(const struct method_info *info, struct code_position *position)
{
	each_inlinee (call, info, position) {
		if (position->line)
			return;
		position->file = call->file;
		position->line = call->line;
	}
}

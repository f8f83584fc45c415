// Turns DWARF's inlined subroutines, which have ranges of addresses, into chains for positions.
#include "base/sorted.h"
#include "runtime/gdbjit/state.h"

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

static void cut_code(const struct method *method, const struct debug_inlined_call *calls,
		     struct stretches *out)
{
	for (const struct debug_inlined_call *call = calls; call; call = call->next)
		for (size_t i = 0; i < call->extent.count; i++) {
			vec_push(&out->starts, offset_in(method, call->extent.ranges[i].start));
			vec_push(&out->starts, offset_in(method, call->extent.ranges[i].end));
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

// Makes `callee` the innermost inlinee of the stretches that the extent covers.
static void add_call(const struct method *method, const struct extent *extent,
		     struct inlinee callee, struct stretches *stretches, struct inlinees *out)
{
	const uint64_t *starts = stretches->starts.items;
	size_t count = stretches->starts.len, earlier = out->len;
	for (size_t r = 0; r < extent->count; r++) {
		uint64_t start = offset_in(method, extent->ranges[r].start);
		uint64_t end = offset_in(method, extent->ranges[r].end);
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

void gdbjit_add_inlinees(const struct method *method, const struct debug_subprogram *subprogram,
			 struct method_info *info)
{
	VEC(const struct debug_inlined_call *) calls = {0};
	for (const struct debug_inlined_call *call = subprogram->inlined_calls; call;
	     call = call->next)
		vec_push(&calls, call);
	struct stretches stretches = {0};
	cut_code(method, subprogram->inlined_calls, &stretches);
	const struct line_table *table = subprogram->unit->lines;
	while (calls.len) { // outer calls first
		const struct debug_inlined_call *call = vec_pop(&calls);
		struct inlinee callee = {
			.name = arena_strdup(&info->inlinees.texts, call->name),
			.file = table ? line_table_file(table, call->call_file) : NULL,
			.line = (uint32_t)call->call_line,
		};
		add_call(method, &call->extent, callee, &stretches, &info->inlinees);
	}
	if (stretches.steps <= STEPS_MAX)
		merge_positions(&stretches, &info->positions);
	else
		info->inlinees.len = 0;
	vec_deinit(&calls);
	vec_deinit(&stretches.starts);
	free(stretches.inlinees);
}

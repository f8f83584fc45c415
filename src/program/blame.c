#include "program/blame.h"

#include "runtime/inlinees.h"

// The name that the method's author would know: that of the call, or else of the outermost frame
// below it that is no wrapper or stub.
static const char *callee_of(const struct samples *samples, const struct sample_stack *stack,
			     uint32_t caller)
{
	for (uint32_t depth = caller; depth--;) {
		const struct sample_frame *frame = sample_frame_at(samples, stack, depth);
		const char *called = sample_frame_at(samples, stack, depth + 1)->calls;
		if (frame->name && frame->kind != KIND_WRAPPER && frame->kind != KIND_STUB)
			return frame->name;
		if (called && !sample_frame_is_managed(frame))
			return called;
		if (!frame->name && frame->kind != KIND_STUB)
			return NULL;
	}
	return caller ? sample_frame_at(samples, stack, caller - 1)->name : NULL;
}

static struct reason reason_of(const struct samples *samples, const struct sample_stack *stack,
			       struct cause cause)
{
	static const char *const activities[CATEGORY_COUNT] = {
		[CATEGORY_MANAGED] = "in the framework",
		[CATEGORY_GC] = "allocating",
		[CATEGORY_JIT] = "compiling",
		[CATEGORY_EXCEPTION] = "throwing",
		[CATEGORY_LOCK] = "locking",
		[CATEGORY_RUNTIME] = "in the runtime",
		[CATEGORY_NATIVE] = "in native code",
		[CATEGORY_KERNEL] = "in the kernel",
		[CATEGORY_UNKNOWN] = "in unknown code",
	};
	struct reason reason = {cause.activity ? cause.activity : activities[cause.category],
				.samples = stack->count};
	if (category_is_service(cause.category))
		return reason;
	if (cause.culprit != NO_CULPRIT)
		reason.callee = callee_of(samples, stack, cause.culprit);
	if (stack->waiting)
		reason.activity = "waiting";
	else if (reason.callee)
		reason.activity = NULL;
	return reason;
}

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

static void add_reason(struct blame *blame, struct reason reason)
{
	vec_each (known, &blame->reasons) {
		if (strcmp(or_empty(known->activity), or_empty(reason.activity)) == 0 &&
		    known->callee == reason.callee) {
			known->samples += reason.samples;
			return;
		}
	}
	vec_push(&blame->reasons, reason);
}

static int compare_reasons(const void *left, const void *right)
{
	const struct reason *a = left;
	const struct reason *b = right;
	if (a->samples != b->samples)
		return COMPARE(b->samples, a->samples);
	int order = strcmp(or_empty(a->activity), or_empty(b->activity));
	return order ? order : strcmp(or_empty(a->callee), or_empty(b->callee));
}

// An instruction of some version of the method.
struct place {
	uint32_t method, offset;
	uint32_t inlined; // how many of the calls that are inlined there lie within the method
	uint64_t samples;
};

struct places {
	VEC_OF(struct place);
};

static int by_method(const void *left, const void *right)
{
	return COMPARE(((const struct place *)left)->method, ((const struct place *)right)->method);
}

static void find_version(struct program *program, const struct places *places, struct blame *blame)
{
	struct map versions = {0};
	uint64_t most = 0;
	vec_each (place, places) {
		uint64_t sum = map_insert(&versions, place->method, NULL)->number += place->samples;
		if (sum > most)
			blame->method = program_method_by_id(program, place->method);
		most = MAX(most, sum);
	}
	map_deinit(&versions);
	vec_each (place, places)
		if (blame->method && place->method == blame->method->id)
			map_insert(&blame->offsets, place->offset, NULL)->number += place->samples;
}

static struct code_position line_of(const struct method_info *info, const struct place *place)
{
	const struct code_position *at = code_position_at(&info->positions, place->offset);
	struct code_position found = at ? *at : (struct code_position){0};
	uint32_t left = place->inlined;
	each_inlinee (call, info, at)
		if (left && !--left)
			found = (struct code_position){.file = call->file, .line = call->line};
	return found;
}

// The places of one version are next to each other.
static void find_line(struct program *program, const struct places *places, struct blame *blame)
{
	struct map lines = {0};
	struct method_info info = {0};
	uint64_t most = 0;
	vec_each (place, places) {
		if (place == places->items || place[-1].method != place->method)
			program_method_info(program, program_method_by_id(program, place->method),
					    (struct method_query){.parts = INFO_INLINEES}, &info);
		struct code_position at = line_of(&info, place);
		if (!at.line || !at.file)
			continue;
		uint64_t sum = map_insert(&lines, at.line, NULL)->number += place->samples;
		if (sum <= most)
			continue;
		most = sum;
		blame->file = source_file_copy(&blame->texts, at.file);
		blame->line = at.line;
	}
	method_info_deinit(&info);
	map_deinit(&lines);
}

static struct place place_of(const struct samples *samples, const struct sample_stack *stack,
			     uint32_t depth)
{
	const struct sample_frame *frame = sample_frame_at(samples, stack, depth);
	struct place place = {frame->method, frame->offset, .samples = stack->count};
	while (place.inlined < depth &&
	       sample_frame_at(samples, stack, depth - place.inlined - 1)->inlined)
		place.inlined++;
	// A caller is in the call that lies just before its address.
	place.offset -= place.offset && place.inlined < depth;
	return place;
}

void blame_explain(const struct shares *shares, const struct share *share, struct blame *out)
{
	const struct samples *samples = shares->samples;
	struct places places = {0};
	for (size_t i = 0; i < samples->stacks.len; i++) {
		const struct sample_stack *stack = &samples->stacks.items[i];
		struct cause cause = shares->stacks[i].cause;
		bool is_blamed = cause.culprit != NO_CULPRIT;
		if (share !=
		    (is_blamed ? shares->stacks[i].frames[cause.culprit] : &shares->unblamed))
			continue;
		if (cause.culprit || cause.category != CATEGORY_MANAGED)
			add_reason(out, reason_of(samples, stack, cause));
		if (is_blamed &&
		    sample_frame_at(samples, stack, cause.culprit)->method != SAMPLE_NO_METHOD)
			vec_push(&places, place_of(samples, stack, cause.culprit));
	}
	vec_sort(&out->reasons, compare_reasons);
	vec_sort(&places, by_method);
	find_version(shares->program, &places, out);
	find_line(shares->program, &places, out);
	vec_deinit(&places);
}

uint64_t blame_samples_at(const struct blame *blame, uint32_t offset, uint32_t length)
{
	uint64_t sum = 0;
	for (uint32_t inside = 0; inside < length; inside++) {
		const union map_value *count = map_find(&blame->offsets, offset + inside);
		sum += count ? count->number : 0;
	}
	return sum;
}

void blame_deinit(struct blame *blame)
{
	vec_deinit(&blame->reasons);
	map_deinit(&blame->offsets);
	arena_deinit(&blame->texts);
}

// The shares on one side of a method.
struct tally {
	struct neighbours *neighbours;
	struct map indexes;	  // by a share's number
	VEC(size_t) last_counted; // for each neighbour: the index of a stack
};

static void count_once(struct tally *tally, const struct share *share, size_t stack, uint64_t count)
{
	bool is_new;
	union map_value *index = map_insert(&tally->indexes, share->number, &is_new);
	if (is_new) {
		index->number = tally->neighbours->len;
		vec_push(tally->neighbours, (struct neighbour){share, count});
		vec_push(&tally->last_counted, stack);
	} else if (tally->last_counted.items[index->number] != stack) {
		tally->neighbours->items[index->number].samples += count;
		tally->last_counted.items[index->number] = stack;
	}
}

static int compare_neighbours(const void *left, const void *right)
{
	const struct neighbour *a = left;
	const struct neighbour *b = right;
	return a->samples != b->samples ? COMPARE(b->samples, a->samples)
					: COMPARE(a->share->number, b->share->number);
}

static void finish_tally(struct tally *tally)
{
	vec_sort(tally->neighbours, compare_neighbours);
	map_deinit(&tally->indexes);
	vec_deinit(&tally->last_counted);
}

void calls_of_share(const struct shares *shares, const struct share *share, struct calls *out)
{
	struct tally callers = {.neighbours = &out->callers},
		     callees = {.neighbours = &out->callees};
	vec_each (index, &share->stacks) {
		const struct sample_stack *stack = &shares->samples->stacks.items[*index];
		struct share *const *frames = shares->stacks[*index].frames;
		for (uint32_t depth = 0; depth < stack->depth; depth++) {
			if (frames[depth] != share)
				continue;
			if (depth + 1 < stack->depth)
				count_once(&callers, frames[depth + 1], *index, stack->count);
			if (depth)
				count_once(&callees, frames[depth - 1], *index, stack->count);
		}
		out->categories[shares->stacks[*index].cause.category] += stack->count;
	}
	finish_tally(&callers);
	finish_tally(&callees);
}

void calls_deinit(struct calls *calls)
{
	vec_deinit(&calls->callers);
	vec_deinit(&calls->callees);
}

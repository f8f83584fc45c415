#include "program/shares.h"

struct grouping {
	struct shares *shares;
	const struct causes *causes;
	struct bytemap groups;
	struct share **named; // for each frame that has a name, once it was met
};

static struct share *share_of(struct grouping *grouping, uint32_t index, const char *under)
{
	if (grouping->named[index])
		return grouping->named[index];
	struct shares *shares = grouping->shares;
	const struct sample_frame *frame = &shares->samples->frames.items[index];
	under = frame->name ? NULL : under;
	// A method is the same before and after it is compiled.
	bool is_method =
		frame->name && (frame->kind == KIND_INTERPRETED || frame->kind == KIND_WRAPPER);
	const uint64_t key[] = {is_method ? KIND_JIT : frame->kind, (uintptr_t)frame->name,
				(uintptr_t)frame->module, frame->function, (uintptr_t)under};
	union map_value *group = &bytemap_insert(&grouping->groups, key, sizeof(key), NULL)->value;
	if (!group->pointer) {
		struct share *share = group->pointer = arena_new(&shares->arena, struct share);
		*share = (struct share){frame->name,
					frame->module,
					frame->kind,
					frame->function,
					under,
					.hottest_method = SAMPLE_NO_METHOD,
					.number = shares->list.len};
		vec_push(&shares->list, share);
	}
	struct share *share = group->pointer;
	if (share->kind == KIND_INTERPRETED)
		share->kind = frame->kind;
	share->is_own |= grouping->causes->frames[index].is_own;
	if (samples_in(shares->samples, frame->method) >
	    samples_in(shares->samples, share->hottest_method))
		share->hottest_method = frame->method;
	if (frame->name)
		grouping->named[index] = share;
	return share;
}

static void add_caused(struct share *share, const struct sample_stack *stack,
		       enum category category)
{
	share->caused += stack->count;
	share->caused_by_category[category] += stack->count;
}

static void add_stack(struct grouping *grouping, size_t index)
{
	struct shares *shares = grouping->shares;
	const struct sample_stack *stack = &shares->samples->stacks.items[index];
	struct share **frames = arena_alloc(&shares->arena, stack->depth, sizeof(struct share *));
	const char *under = NULL;
	for (uint32_t depth = stack->depth; depth--;) {
		struct share *share = frames[depth] =
			share_of(grouping, stack->frames[depth], under);
		if (!share->stacks.len || *vec_last(&share->stacks) != index) {
			share->total += stack->count;
			vec_push(&share->stacks, index);
		}
		const struct sample_frame *frame = sample_frame_at(shares->samples, stack, depth);
		under = frame->calls ? frame->calls : frame->name ? frame->name : under;
	}
	struct cause cause = cause_of(grouping->causes, stack);
	shares->stacks[index] = (struct shared_stack){cause, frames};
	shares->categories[cause.category] += stack->count;
	frames[0]->self += stack->count;
	struct share *culprit =
		cause.culprit == NO_CULPRIT ? &shares->unblamed : frames[cause.culprit];
	add_caused(culprit, stack, cause.category);
	if (culprit != frames[0])
		add_caused(frames[0], stack, cause.category);
}

void shares_init(struct shares *shares, struct program *program, const struct samples *samples)
{
	*shares = (struct shares){
		.program = program,
		.samples = samples,
		.stacks = xcalloc(samples->stacks.len + 1, sizeof(*shares->stacks)),
	};
	struct causes causes;
	causes_init(&causes, program, samples);
	struct grouping grouping = {
		shares, &causes,
		.named = (struct share **)xcalloc(samples->frames.len + 1, sizeof(struct share *))};
	for (size_t i = 0; i < samples->stacks.len; i++)
		add_stack(&grouping, i);
	free((void *)grouping.named);
	bytemap_deinit(&grouping.groups);
	causes_deinit(&causes);
}

void shares_deinit(struct shares *shares)
{
	vec_each (share, &shares->list)
		vec_deinit(&(*share)->stacks);
	vec_deinit(&shares->list);
	free(shares->stacks);
	arena_deinit(&shares->arena);
}

uint64_t share_count(const struct share *share, enum share_order order)
{
	return order == SORT_SELF    ? share->self
	       : order == SORT_TOTAL ? share->total
				     : share->caused;
}

static int compare_shares(const void *left, const void *right, void *arg)
{
	const struct share *a = *(struct share *const *)left;
	const struct share *b = *(struct share *const *)right;
	enum share_order order = *(enum share_order *)arg;
	if (share_count(a, order) != share_count(b, order))
		return COMPARE(share_count(b, order), share_count(a, order));
	if (order == SORT_CAUSED && a->is_own != b->is_own)
		return COMPARE(b->is_own, a->is_own);
	if (a->total != b->total)
		return COMPARE(b->total, a->total);
	int by_name = strcmp(a->name ? a->name : "", b->name ? b->name : "");
	return by_name ? by_name : COMPARE(a->number, b->number);
}

void shares_sort(struct shares *shares, enum share_order order)
{
	if (shares->list.len)
		qsort_r((void *)shares->list.items, shares->list.len, sizeof(struct share *),
			compare_shares, &order);
}

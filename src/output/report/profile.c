#include "output/report/profile.h"

#include "base/clock.h"
#include "output/profile/profile.h"
#include "program/sampled_threads.h"

// Where the code of a share is: in a body of its own, or inlined into another.
enum { OWN_BODY, HOST_BODY, BODY_ROLES };

struct best_body {
	uint32_t number;
	uint64_t weight;
};

static bool is_named_alike(struct program *program, struct program_method *method,
			   const struct share *share)
{
	const char *name = program_method_name(program, method);
	return name && share->name ? strcmp(name, share->name) == 0 : name == share->name;
}

// Gives BODY_ROLES for each share, by its number. The version that ran or caused the most is
// better than one that only stood on stacks. The caller frees the result.
static struct best_body *find_bodies(const struct contents *contents, const struct shares *shares)
{
	enum { AT_WORK_WEIGHT = 1000 };
	struct best_body *best = xcalloc(BODY_ROLES * shares->list.len + 1, sizeof(*best));
	struct map weights = {0};
	for (size_t i = 0; i < shares->samples->stacks.len; i++) {
		const struct sample_stack *stack = &shares->samples->stacks.items[i];
		for (uint32_t depth = 0; depth < stack->depth; depth++) {
			const struct sample_frame *frame =
				sample_frame_at(shares->samples, stack, depth);
			const struct share *share = shares->stacks[i].frames[depth];
			struct program_method *method =
				program_method_by_id(shares->program, frame->method);
			if (!method ||
			    (!frame->inlined && !is_named_alike(shares->program, method, share)))
				continue;
			uint64_t slot = BODY_ROLES * share->number +
					(frame->inlined ? HOST_BODY : OWN_BODY);
			bool is_at_work = !depth || depth == shares->stacks[i].cause.culprit;
			union map_value *weight =
				map_insert(&weights, slot << 32 | method->id, NULL);
			weight->number += stack->count * (is_at_work ? AT_WORK_WEIGHT : 1);
			if (weight->number > best[slot].weight)
				best[slot] = (struct best_body){contents_number(contents, method),
								weight->number};
		}
	}
	map_deinit(&weights);
	return best;
}

// The list is still in the order of the shares' numbers.
static void put_shares(struct pack *pack, const struct contents *contents,
		       const struct shares *shares)
{
	struct best_body *best = find_bodies(contents, shares);
	struct table table = {0};
	vec_each (each, &shares->list) {
		const struct share *share = *each;
		const struct best_body *bodies = &best[BODY_ROLES * share->number];
		uint32_t own = bodies[OWN_BODY].number;
		// A body has the name already.
		table_add_text(&table, "name", own ? NULL : share->name);
		table_add_text(&table, "module", share->module);
		table_add_text(&table, "kind", code_kind_name(share->kind));
		table_add_number(&table, "start", (int64_t)share->function);
		table_add_text(&table, "under", share->under);
		table_add_number(&table, "own", share->is_own);
		table_add_number(&table, "self", (int64_t)share->self);
		table_add_number(&table, "total", (int64_t)share->total);
		table_add_number(&table, "caused", (int64_t)share->caused);
		table_add_number(&table, "body", own);
		table_add_number(&table, "host", bodies[HOST_BODY].number);
	}
	pack_put_table(pack, "shares", &table);
	free(best);
}

enum { SHARE_INCOMPLETE = -1 };

struct tree_node {
	size_t parent; // from 1; 0 is the root
	int64_t share;
	uint64_t samples;
};

struct tree {
	VEC_OF(struct tree_node);
	struct bytemap children;
};

// `share` is NULL for the node above the stacks that stop early. The nameless functions of one
// library are one node.
static size_t descend(struct tree *tree, size_t parent, const struct share *share, uint64_t count)
{
	const void *identity = share && !share->name ? (const void *)share->module : share;
	const uint64_t key[] = {parent, (uintptr_t)identity, share ? share->kind + 1 : 0};
	bool is_new;
	union map_value *node = &bytemap_insert(&tree->children, key, sizeof(key), &is_new)->value;
	if (is_new) {
		vec_push(tree,
			 (struct tree_node){parent,
					    share ? (int64_t)share->number : SHARE_INCOMPLETE, 0});
		node->number = tree->len;
	}
	tree->items[node->number - 1].samples += count;
	return node->number;
}

static void put_tree(struct pack *pack, const struct shares *shares)
{
	struct tree tree = {0};
	for (size_t i = 0; i < shares->samples->stacks.len; i++) {
		const struct sample_stack *stack = &shares->samples->stacks.items[i];
		size_t node = stack->complete ? 0 : descend(&tree, 0, NULL, stack->count);
		const struct share *caller = NULL;
		for (uint32_t depth = stack->depth; depth--;) {
			const struct share *share = shares->stacks[i].frames[depth];
			// A run of nameless frames in one library says no more than one does.
			if (!caller || caller->name || share->name ||
			    caller->module != share->module)
				node = descend(&tree, node, share, stack->count);
			caller = share;
		}
	}
	struct table table = {0};
	for (size_t i = 0; i < tree.len; i++) {
		table_add_number(&table, "up", (int64_t)(i + 1 - tree.items[i].parent));
		table_add_number(&table, "share", tree.items[i].share);
		table_add_number(&table, "samples", (int64_t)tree.items[i].samples);
	}
	pack_put_table(pack, "tree", &table);
	bytemap_deinit(&tree.children);
	vec_deinit(&tree);
}

static void put_blame(struct json *json, const struct contents *contents, const struct share *share,
		      const struct blame *blame)
{
	json_begin_object(json, NULL);
	json_put_int_if(json, "share", share->is_own, (int64_t)share->number);
	json_put_int(json, "caused", (int64_t)share->caused);
	json_put_int(json, "body", contents_number(contents, blame->method));
	json_put_string(json, "file", blame->file ? source_file_name(blame->file) : NULL);
	json_put_int(json, "line", blame->line);
	json_begin_array(json, "reasons");
	vec_each (reason, &blame->reasons) {
		json_begin_object(json, NULL);
		json_put_string(json, "activity", reason->activity);
		json_put_string(json, "callee", reason->callee);
		json_put_int(json, "samples", (int64_t)reason->samples);
		json_end(json);
	}
	json_end(json);
	json_end(json);
}

static void put_blames(struct json *json, const struct contents *contents, struct shares *shares,
		       struct report_blames *ret)
{
	struct share_list culprits = {0};
	shares_sort(shares, SORT_CAUSED);
	vec_each (share, &shares->list)
		if ((*share)->is_own && (*share)->caused)
			vec_push(&culprits, *share);
	if (shares->unblamed.caused)
		vec_push(&culprits, &shares->unblamed);
	json_begin_array(json, "blames");
	for (size_t i = 0; shares->samples->rate_hz && i < culprits.len; i++) {
		vec_push(ret, (struct blame){0});
		blame_explain(shares, culprits.items[i], vec_last(ret));
		put_blame(json, contents, culprits.items[i], vec_last(ret));
	}
	json_end(json);
	vec_deinit(&culprits);
}

static void put_totals(struct json *json, const struct shares *shares)
{
	const struct samples *samples = shares->samples;
	json_put_int(json, "rate", samples->rate_hz);
	json_put_double(json, "seconds", (double)samples->duration_ns / NS_PER_SECOND);
	json_put_bool(json, "wall", samples->wall);
	json_put_int(json, "total", (int64_t)samples->total);
	json_put_int(json, "complete", (int64_t)profile_totals(samples).complete);
	json_put_int(json, "lost", (int64_t)samples->lost);
	json_put_int(json, "idleThreads", (int64_t)program_idle_threads(shares->program));
	categories_put(json, "categories", shares->categories);
}

// A call has the same samples as seen from either end, so the callees tell all.
static void write_neighbours(struct out *out, const struct shares *shares)
{
	struct table table = {0};
	vec_each (share, &shares->list) {
		struct calls calls = {0};
		calls_of_share(shares, *share, &calls);
		vec_each (callee, &calls.callees) {
			table_add_number(&table, "caller", (int64_t)(*share)->number);
			table_add_number(&table, "callee", (int64_t)callee->share->number);
			table_add_number(&table, "samples", (int64_t)callee->samples);
		}
		calls_deinit(&calls);
	}
	struct pack pack;
	pack_begin(&pack);
	pack_put_table(&pack, "calls", &table);
	pack_finish(&pack, "neighbours", out);
}

void report_write_profile(struct out *out, const struct contents *contents,
			  const struct samples *samples, struct report_blames *ret)
{
	struct shares shares;
	shares_init(&shares, contents->program, samples);
	write_neighbours(out, &shares);
	struct pack pack;
	pack_begin(&pack);
	put_totals(&pack.json, &shares);
	put_shares(&pack, contents, &shares);
	put_blames(&pack.json, contents, &shares, ret);
	pack_finish(&pack, "profile", out);
	pack_begin(&pack);
	put_tree(&pack, &shares);
	pack_finish(&pack, "tree", out);
	shares_deinit(&shares);
}

void report_blames_deinit(struct report_blames *blames)
{
	vec_each (blame, blames)
		blame_deinit(blame);
	vec_deinit(blames);
}

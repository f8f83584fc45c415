#include "program/awaits.h"

#include "program/categories.h"
#include "program/source.h"

// Tasks that are shared at every level multiply the chains without end.
enum { STEPS_MAX = 1 << 26, PATHS_MAX = 1 << 20, SITES_MAX = 1 << 22 };

#define NONE UINT32_MAX

struct node {
	const struct await_site *site;
	uint32_t first_edge;
	uint32_t step; // counted from 1, while it is on the path that is followed
	uint8_t rank;  // the enum await_fact_kind that gave its site
	bool is_awaited, is_reached, is_claimed;
};

struct edge {
	uint32_t to, next;
};

// The sites from the start of a chain up to some node. Equal ones are one path.
struct path {
	const struct await_site *site;
	uint32_t outer, depth;
	uint64_t ends; // chains that end here
};

struct visit {
	uint32_t node, next_edge, path;
	uint32_t last_open; // the step, counted from 1, that last had another way to end; or 0
};

struct follower {
	struct await_chains *out;
	struct map indexes; // of nodes, by object
	VEC(struct node) nodes;
	VEC(struct edge) edges;
	struct bytemap path_indexes;
	VEC(struct path) paths;
	VEC(struct visit) steps;
	size_t steps_taken;
};

static uint32_t node_of(struct follower *follower, uint64_t object)
{
	bool is_new;
	union map_value *index = map_insert(&follower->indexes, object, &is_new);
	if (is_new) {
		index->number = follower->nodes.len;
		vec_push(&follower->nodes, (struct node){.first_edge = NONE});
	}
	return (uint32_t)index->number;
}

static void add_nodes(struct follower *follower)
{
	vec_each (fact, &follower->out->graph)
		if (fact->kind == FACT_ALIAS) {
			uint32_t index = node_of(follower, fact->other);
			map_insert(&follower->indexes, fact->object, NULL)->number = index;
		}
	vec_each (fact, &follower->out->graph) {
		if (!fact->site)
			continue;
		uint32_t index = node_of(follower, fact->object);
		struct node *node = &follower->nodes.items[index];
		if (!node->site || fact->kind > node->rank) {
			node->site = fact->site;
			node->rank = (uint8_t)fact->kind;
		}
	}
}

static void add_edges(struct follower *follower)
{
	struct map known = {0};
	vec_each (fact, &follower->out->graph) {
		if (fact->kind != FACT_SUSPENDED && fact->kind != FACT_NEEDS)
			continue;
		uint32_t from = node_of(follower, fact->object),
			 to = node_of(follower, fact->other);
		struct node *node = &follower->nodes.items[from];
		bool is_new = node->first_edge == NONE;
		if (fact->kind == FACT_NEEDS)
			map_insert(&known, (uint64_t)from << 32 | to, &is_new);
		if (!is_new || (fact->kind == FACT_NEEDS && node->rank >= FACT_COMPLETED))
			continue;
		vec_push(&follower->edges, (struct edge){to, node->first_edge});
		node->first_edge = (uint32_t)follower->edges.len - 1;
	}
	map_deinit(&known);
}

static bool is_method(const struct node *node)
{
	return node->rank == FACT_SUSPENDED;
}

// Marks what methods await, directly or through WhenAll() and its like. One of those that no method
// awaits does not count, so that the methods behind it start chains of their own.
static void mark_awaited(struct follower *follower)
{
	VEC(const struct node *) pending = {0};
	vec_each (node, &follower->nodes)
		if (is_method(node))
			vec_push(&pending, node);
	follower->out->suspended += pending.len;
	while (pending.len) {
		const struct node *from = vec_pop(&pending);
		for (uint32_t at = from->first_edge; at != NONE;
		     at = follower->edges.items[at].next) {
			struct node *to = &follower->nodes.items[follower->edges.items[at].to];
			if (!to->is_awaited && !is_method(to))
				vec_push(&pending, to);
			to->is_awaited = true;
		}
	}
	vec_deinit(&pending);
}

static uint32_t extend(struct follower *follower, uint32_t outer, const struct await_site *site)
{
	const uint64_t key[] = {outer, (uintptr_t)site};
	bool is_new;
	struct bytemap_entry *index =
		bytemap_insert(&follower->path_indexes, key, sizeof(key), &is_new);
	if (is_new) {
		uint32_t depth = outer == NONE ? 1 : follower->paths.items[outer].depth + 1;
		index->value.number = follower->paths.len;
		vec_push(&follower->paths, (struct path){site, outer, depth, 0});
	}
	return (uint32_t)index->value.number;
}

// By another task, a time limit or a cancellation. A wrapper without a name has none of those.
static bool may_end_otherwise(const struct await_site *site)
{
	return site->kind == AWAIT_ANY || (site->kind == AWAIT_WRAPPER && site->name);
}

static void enter(struct follower *follower, uint32_t index, uint32_t path)
{
	struct node *node = &follower->nodes.items[index];
	struct await_graph *graph = &follower->out->graph;
	const struct await_site *site =
		node->site ? node->site : await_graph_site(graph, (struct await_site){0});
	uint32_t last_open = follower->steps.len ? vec_last(&follower->steps)->last_open : 0;
	if (node->step)
		site = await_graph_site(
			graph, (struct await_site){last_open >= node->step ? AWAIT_OPEN_CYCLE
									   : AWAIT_CYCLE,
						   site->name, site->module, NULL, 0});
	node->is_reached = true;
	bool ends = node->step || node->first_edge == NONE;
	if (site->name || ends)
		path = extend(follower, path, site);
	if (ends) {
		follower->paths.items[path].ends++;
		return;
	}
	node->step = (uint32_t)follower->steps.len + 1;
	vec_push(&follower->steps,
		 (struct visit){index, node->first_edge, path,
				may_end_otherwise(site) ? node->step : last_open});
}

// False at a limit.
static bool follow_from(struct follower *follower, uint32_t root)
{
	enter(follower, root, NONE);
	while (follower->steps.len) {
		if (++follower->steps_taken > STEPS_MAX || follower->paths.len > PATHS_MAX)
			return false;
		struct visit *step = vec_last(&follower->steps);
		if (step->next_edge == NONE) {
			follower->nodes.items[vec_pop(&follower->steps).node].step = 0;
			continue;
		}
		struct edge edge = follower->edges.items[step->next_edge];
		step->next_edge = edge.next;
		enter(follower, edge.to, step->path);
	}
	return true;
}

static int compare_sites(const struct await_site *a, const struct await_site *b)
{
	int order = a == b ? 0 : strcmp(a->name ? a->name : "", b->name ? b->name : "");
	return order ? order : COMPARE(a->line, b->line);
}

static int by_site(const void *left, const void *right)
{
	return compare_sites((*(const struct node *const *)left)->site,
			     (*(const struct node *const *)right)->site);
}

// Marks all that a node leads to.
static void claim(struct follower *follower, struct node *start)
{
	VEC(const struct node *) pending = {0};
	start->is_claimed = true;
	vec_push(&pending, start);
	while (pending.len)
		for (uint32_t at = vec_pop(&pending)->first_edge; at != NONE;
		     at = follower->edges.items[at].next) {
			struct node *to = &follower->nodes.items[follower->edges.items[at].to];
			if (!to->is_claimed)
				vec_push(&pending, to);
			to->is_claimed = true;
		}
	vec_deinit(&pending);
}

// What is left after the methods that none awaits is in a cycle, or is awaited from one. Starts are
// tried in the order of their names, so that equal cycles give equal chains. None leads to a later
// one, so the last is in a cycle, and so is each before it that those have not reached.
static bool follow_all(struct follower *follower)
{
	struct node *nodes = follower->nodes.items;
	vec_each (node, &follower->nodes)
		if (is_method(node) && !node->is_awaited &&
		    !follow_from(follower, (uint32_t)(node - nodes)))
			return false;
	VEC(struct node *) starts = {0};
	vec_each (node, &follower->nodes)
		if (is_method(node) && !node->is_reached)
			vec_push(&starts, node);
	vec_sort(&starts, by_site);
	size_t count = 0;
	vec_each (start, &starts)
		if (!(*start)->is_claimed) {
			claim(follower, *start);
			starts.items[count++] = *start;
		}
	bool is_whole = true;
	while (is_whole && count--)
		if (!starts.items[count]->is_reached)
			is_whole = follow_from(follower, (uint32_t)(starts.items[count] - nodes));
	vec_deinit(&starts);
	return is_whole;
}

static bool add_chains(struct follower *follower)
{
	size_t total = 0;
	vec_each (path, &follower->paths) {
		if (!path->ends)
			continue;
		if ((total += path->depth) > SITES_MAX)
			return false;
		const struct await_site **sites =
			arena_alloc(&follower->out->arena, path->depth, sizeof(void *));
		const struct path *at = path;
		for (uint32_t i = 0; i < path->depth; i++) {
			sites[i] = at->site;
			at = at->outer == NONE ? at : &follower->paths.items[at->outer];
		}
		vec_push(follower->out, (struct await_chain){path->ends, sites, path->depth});
	}
	return true;
}

void await_chains_follow(struct await_chains *out, struct diagnostics *diagnostics)
{
	struct follower follower = {.out = out};
	add_nodes(&follower);
	add_edges(&follower);
	vec_deinit(&out->graph);
	map_deinit(&follower.indexes);
	mark_awaited(&follower);
	bool is_whole = follow_all(&follower);
	if (!add_chains(&follower) || !is_whole)
		diagnostics_partial(diagnostics,
				    "there are too many chains of awaits to list them all");
	vec_deinit(&follower.nodes);
	vec_deinit(&follower.edges);
	bytemap_deinit(&follower.path_indexes);
	vec_deinit(&follower.paths);
	vec_deinit(&follower.steps);
}

void await_chains_add(struct await_chains *chains, struct await_chain chain)
{
	const struct await_site **sites = arena_alloc(&chains->arena, chain.depth, sizeof(void *));
	for (uint32_t i = 0; i < chain.depth; i++)
		sites[i] = await_graph_site(&chains->graph, *chain.sites[i]);
	chain.sites = sites;
	vec_push(chains, chain);
}

static int by_importance(const void *left, const void *right)
{
	const struct await_chain *a = left, *b = right;
	int order = COMPARE(b->sites[0]->kind == AWAIT_CYCLE, a->sites[0]->kind == AWAIT_CYCLE);
	if (!order)
		order = COMPARE(b->count, a->count);
	for (uint32_t i = 1; !order && i <= MIN(a->depth, b->depth); i++)
		order = compare_sites(a->sites[a->depth - i], b->sites[b->depth - i]);
	return order ? order : COMPARE(a->depth, b->depth);
}

struct error *program_awaits(struct program *program, struct await_chains *out)
{
	TRY(program->source->awaits(program, out));
	vec_sort(out, by_importance);
	return NULL;
}

void await_chains_keep_own(struct await_chains *chains, struct program *program)
{
	struct bytemap indexes = {0};
	VEC(const struct await_site *) sites = {0};
	size_t kept = 0;
	vec_each (chain, chains) {
		bool has_own = false;
		sites.len = 0;
		for (uint32_t i = 0; i < chain->depth; i++) {
			const struct await_site *site = chain->sites[i];
			struct code_label code = {site->name, site->module, KIND_JIT, NULL};
			bool is_own =
				site->kind == AWAIT_METHOD && program_is_own_code(program, code);
			if (is_own || site->kind != AWAIT_METHOD)
				vec_push(&sites, site);
			has_own |= is_own;
		}
		if (!has_own || sites.len < 2)
			continue;
		bool is_new;
		size_t size = sites.len * sizeof(void *);
		struct bytemap_entry *index = bytemap_insert(&indexes, sites.items, size, &is_new);
		if (!is_new) {
			chains->items[index->value.number].count += chain->count;
			continue;
		}
		index->value.number = kept;
		chains->items[kept++] = (struct await_chain){
			chain->count, arena_memdup(&chains->arena, sites.items, size),
			(uint32_t)sites.len};
	}
	chains->len = kept;
	vec_sort(chains, by_importance);
	vec_deinit(&sites);
	bytemap_deinit(&indexes);
}

void await_chains_deinit(struct await_chains *chains)
{
	vec_deinit(chains);
	await_graph_deinit(&chains->graph);
	arena_deinit(&chains->arena);
}

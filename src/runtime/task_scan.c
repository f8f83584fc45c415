// A scan first walks the heap for candidates, and then reads each of them. Addresses hold only
// until the next collection, so an attempt counts as far as it got before one. The old part is the
// large one and changes rarely, so its candidates serve for several attempts.
#include "runtime/task_scan.h"

#include "base/clock.h"
#include "runtime/task_facts.h"

enum {
	ATTEMPTS_MAX = 40,
	OLD_WALKS_MAX = 4,
	BATCH_SIZE = 1024, // candidates between two looks at the collector
	CANDIDATES_MAX = 1 << 23,
};

#define COLLECTION_WAIT_NS (10 * NS_PER_SECOND)
#define RETRY_TIME_NS (5 * NS_PER_SECOND) // after the first attempt

struct candidates {
	VEC_OF(uint64_t);
	struct heap_epoch epoch; // at the start of their walk
	bool is_whole;		 // the walk saw all of its part
};

struct suspension {
	uint64_t box;
	size_t fact;
};

struct scan {
	struct heap *heap;
	struct target *target;
	struct task_types *types;
	struct task_reader reader;
	struct candidates parts[HEAP_PARTS], *filling;
	VEC(struct suspension) batch;
	struct map read_boxes; // in this attempt, as is the next
	size_t suspended;
	bool is_too_large, has_unknown_types, is_stuck;
};

static const void *choose(void *arg, uint64_t object)
{
	struct scan *scan = arg;
	const struct object_type *type = object_type_at(scan->heap->rt, object);
	scan->has_unknown_types |= type && type->kind == TYPE_OPAQUE;
	return type ? task_type_of(scan->types, type) : NULL;
}

static void visit(void *arg, const void *type, uint64_t object, struct bytes bytes)
{
	struct scan *scan = arg;
	if (!task_may_matter(type, bytes, target_word_size(scan->target)))
		return;
	if (scan->filling->len < CANDIDATES_MAX)
		vec_push(scan->filling, object);
	else
		scan->is_too_large = true;
}

// Waits for the end of a collection. What is read afterwards is at least as new as the epoch.
static struct heap_epoch settled_epoch(struct scan *scan)
{
	for (uint64_t deadline = clock_now_ns() + COLLECTION_WAIT_NS;; clock_sleep_ns(NS_PER_MS)) {
		target_flush(scan->target);
		struct heap_epoch epoch = scan->heap->read_epoch(scan->heap);
		bool can_wait = target_is_running(scan->target) && clock_now_ns() < deadline;
		if (can_wait && (epoch.is_collecting || epoch.is_sweeping))
			continue;
		scan->is_stuck |= epoch.is_collecting;
		return epoch;
	}
}

static bool is_still(struct scan *scan, struct heap_epoch epoch)
{
	return settled_epoch(scan).any == epoch.any && !scan->is_stuck;
}

static void walk_part(struct scan *scan, enum heap_part part)
{
	struct candidates *found = scan->filling = &scan->parts[part];
	found->len = 0;
	found->epoch = settled_epoch(scan);
	found->is_whole = !scan->is_stuck && heap_walk_run(scan->reader.walk, part);
}

// A machine's fields may be read at two moments, so it is read twice. One that has changed
// meanwhile was running.
static void confirm_batch(struct scan *scan)
{
	target_flush(scan->target);
	vec_each (suspension, &scan->batch) {
		struct await_fact *fact = &scan->reader.graph->items[suspension->fact];
		if (target_is_running(scan->target) &&
		    !task_still_awaits(&scan->reader, suspension->box, fact))
			*fact = (struct await_fact){
				FACT_IS, fact->object, 0,
				await_graph_site(scan->reader.graph,
						 (struct await_site){AWAIT_RUNNING,
								     fact->site->name,
								     fact->site->module, NULL, 0})};
	}
}

// Adds the facts of a candidate, and of the methods that it awaits.
static void read_candidate(struct scan *scan, uint64_t candidate, bool doubtful)
{
	struct task_reader *reader = &scan->reader;
	vec_push(&reader->awaited_boxes, candidate);
	for (size_t i = 0; i < reader->awaited_boxes.len; i++) {
		uint64_t object = reader->awaited_boxes.items[i];
		if (task_is_box(reader, object)) {
			bool is_new;
			map_insert(&scan->read_boxes, object, &is_new);
			if (!is_new)
				continue;
		}
		size_t fact = reader->graph->len;
		task_add_facts(reader, object, doubtful && object == candidate);
		for (; fact < reader->graph->len; fact++)
			if (reader->graph->items[fact].kind == FACT_SUSPENDED)
				vec_push(&scan->batch, (struct suspension){object, fact});
	}
	reader->awaited_boxes.len = 0;
}

// False if a collection has ended the attempt. The facts from before it stay.
static bool read_candidates(struct scan *scan, const struct candidates *candidates, bool doubtful,
			    struct heap_epoch epoch)
{
	struct await_graph *graph = scan->reader.graph;
	for (size_t first = 0; first < candidates->len; first += BATCH_SIZE) {
		diagnostics_progress(scan->heap->rt->env->diagnostics, "tasks read", first,
				     candidates->len);
		size_t facts_before = graph->len;
		scan->batch.len = 0;
		for (size_t i = first; i < MIN(first + BATCH_SIZE, candidates->len); i++)
			read_candidate(scan, candidates->items[i], doubtful);
		confirm_batch(scan);
		if (!is_still(scan, epoch)) {
			graph->len = facts_before;
			return false;
		}
		scan->suspended += scan->batch.len;
	}
	return true;
}

// Fills the graph anew. True if no collection has disturbed that.
static bool attempt(struct scan *scan)
{
	struct candidates *old = &scan->parts[HEAP_OLD], *young = &scan->parts[HEAP_YOUNG];
	scan->reader.graph->len = scan->reader.unreadable = scan->suspended = 0;
	map_deinit(&scan->read_boxes);
	walk_part(scan, HEAP_YOUNG);
	struct heap_epoch epoch = settled_epoch(scan);
	bool has_young = epoch.any == young->epoch.any;
	bool has_old = epoch.old == old->epoch.old && !epoch.is_sweeping;
	return !scan->is_stuck && read_candidates(scan, old, !has_old, epoch) && has_young &&
	       read_candidates(scan, young, false, epoch) && has_old;
}

// Leaves the best attempt in the graph.
static bool try_until_undisturbed(struct scan *scan)
{
	struct await_graph *graph = scan->reader.graph;
	struct candidates *old = &scan->parts[HEAP_OLD];
	VEC(struct await_fact) best = {0};
	size_t most = 0;
	bool is_undisturbed = false;
	uint64_t deadline = UINT64_MAX;
	for (int attempts = 0, old_walks = 0;
	     attempts < ATTEMPTS_MAX && clock_now_ns() < deadline && !scan->is_stuck; attempts++) {
		if (!attempts || (old_walks < OLD_WALKS_MAX &&
				  (!old->is_whole || settled_epoch(scan).old != old->epoch.old))) {
			walk_part(scan, HEAP_OLD);
			old_walks++;
		}
		is_undisturbed = attempt(scan);
		if (!target_is_running(scan->target))
			return is_undisturbed;
		if (is_undisturbed && (old->is_whole || old_walks == OLD_WALKS_MAX))
			break;
		if (!is_undisturbed && scan->suspended > most) {
			most = scan->suspended;
			best.len = 0;
			vec_each (fact, graph)
				vec_push(&best, *fact);
		}
		deadline = MIN(deadline, clock_now_ns() + RETRY_TIME_NS);
	}
	if (!is_undisturbed) {
		graph->len = 0;
		vec_each (fact, &best)
			vec_push(graph, *fact);
	}
	vec_deinit(&best);
	return is_undisturbed;
}

static void explain_gaps(const struct scan *scan, bool is_undisturbed)
{
	struct diagnostics *diagnostics = scan->heap->rt->env->diagnostics;
	if (!is_undisturbed && !target_is_running(scan->target))
		diagnostics_partial(diagnostics, "the collector was sweeping the heap, so awaits "
						 "may be missing and chains cut short");
	else if (!is_undisturbed)
		diagnostics_partial(
			diagnostics,
			"the collector ran during every scan of the heap, so awaits may "
			"be missing and chains cut short; a core of the process has "
			"them all");
	else if (!scan->parts[HEAP_OLD].is_whole || !scan->parts[HEAP_YOUNG].is_whole)
		diagnostics_partial(diagnostics,
				    "some of the heap cannot be read, or is being swept, so awaits "
				    "may be missing and chains cut short");
	if (scan->is_too_large)
		diagnostics_partial(diagnostics, "only the first %d unfinished tasks were read",
				    CANDIDATES_MAX);
	if (scan->has_unknown_types)
		diagnostics_partial(diagnostics, "the types of some objects cannot be read, so "
						 "awaits may be missing");
	if (scan->reader.unreadable)
		diagnostics_partial(diagnostics,
				    "%zu unfinished async method%s left out: only the state "
				    "machines of C# and Visual Basic can be read, from their IL",
				    scan->reader.unreadable,
				    scan->reader.unreadable == 1 ? " is" : "s are");
}

struct error *task_scan_heap(struct heap *heap, struct await_graph *out)
{
	struct scan scan = {.heap = heap, .target = heap->rt->env->target};
	scan.types = task_types_create(heap->rt, out);
	scan.reader = (struct task_reader){
		.rt = heap->rt,
		.walk = heap_walk_create(heap, (struct heap_visitor){choose, visit, &scan}),
		.graph = out,
	};
	bool is_undisturbed = try_until_undisturbed(&scan);
	struct error *err = target_check_reads(scan.target);
	if (!err && scan.is_stuck && !out->len)
		err = error_hint(error_new(ERR_UNAVAILABLE,
					   "the heap of %s cannot be scanned in the middle of a "
					   "collection",
					   target_title(scan.target)),
				 "Try again, or write another core.");
	if (!err)
		explain_gaps(&scan, is_undisturbed);
	heap_walk_destroy(scan.reader.walk);
	task_types_destroy(scan.types);
	for (size_t i = 0; i < HEAP_PARTS; i++)
		vec_deinit(&scan.parts[i]);
	vec_deinit(&scan.batch);
	vec_deinit(&scan.reader.awaited_boxes);
	map_deinit(&scan.read_boxes);
	return err;
}

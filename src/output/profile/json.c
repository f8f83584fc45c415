// A profile as JSON.
#include "base/clock.h"
#include "output/listing.h"
#include "output/method.h"
#include "output/profile/profile.h"
#include "program/sampled_threads.h"

struct sample_totals profile_totals(const struct samples *samples)
{
	struct sample_totals totals = {0};
	vec_each (stack, &samples->stacks) {
		bool is_unknown = samples->frames.items[stack->frames[0]].kind == KIND_UNKNOWN;
		totals.complete += stack->complete ? stack->count : 0;
		totals.unknown += is_unknown ? stack->count : 0;
		totals.waiting += stack->waiting ? stack->count : 0;
	}
	return totals;
}

void categories_put(struct json *json, const char *key, const uint64_t *counts)
{
	json_begin_array(json, key);
	for (enum category category = CATEGORY_MANAGED; category < CATEGORY_COUNT; category++) {
		json_begin_object(json, NULL);
		json_put_string(json, "name", category_name(category));
		json_put_int(json, "samples", (int64_t)counts[category]);
		json_end(json);
	}
	json_end(json);
}

static void put_hot_code(struct json *json, struct program *program, struct program_method *method)
{
	struct listing listing = {0};
	if (method && profile_build_listing(program, method, &listing)) {
		json_begin_object(json, "hottest");
		method_put_keys(json, program, method);
		listing_put_keys(json, &listing);
		json_end(json);
	} else {
		json_put_null(json, "hottest");
	}
	listing_deinit(&listing);
}

static void put_threads(struct json *json, const struct samples *samples)
{
	uint64_t *counts = xcalloc(samples->threads.len + 1, sizeof(*counts));
	vec_each (stack, &samples->stacks)
		counts[stack->thread] += stack->count;
	json_begin_array(json, "threads");
	for (size_t i = 0; i < samples->threads.len; i++) {
		const struct sample_thread *thread = &samples->threads.items[i];
		if (thread->standing != THREAD_COUNTED)
			continue;
		json_begin_object(json, NULL);
		json_put_int(json, "tid", thread->tid);
		json_put_string(json, "name", *thread->name ? thread->name : NULL);
		json_put_int(json, "samples", (int64_t)counts[i]);
		json_end(json);
	}
	json_end(json);
	free(counts);
}

static void put_identity(struct json *json, const struct share *share)
{
	json_put_string(json, "name", share->name);
	json_put_string(json, "kind", code_kind_name(share->kind));
	json_put_string(json, "module", share->module);
	if (!share->name) {
		json_put_address_or_null(json, "function", share->function);
		json_put_string(json, "under", share->under);
	}
}

static void put_share_keys(struct json *json, const struct share *share)
{
	put_identity(json, share);
	json_put_bool(json, "own", share->is_own);
	json_put_int(json, "self", (int64_t)share->self);
	json_put_int(json, "total", (int64_t)share->total);
	json_put_int(json, "caused", (int64_t)share->caused);
	if (share->is_own && share->caused)
		categories_put(json, "categories", share->caused_by_category);
}

static void put_neighbours(struct json *json, const char *key, const struct neighbours *neighbours)
{
	json_begin_array(json, key);
	vec_each (neighbour, neighbours) {
		json_begin_object(json, NULL);
		put_identity(json, neighbour->share);
		json_put_int(json, "samples", (int64_t)neighbour->samples);
		json_end(json);
	}
	json_end(json);
}

static void put_focus(struct json *json, const struct profile_view *view)
{
	json_begin_array(json, "focus");
	vec_each (share, &view->focus) {
		struct calls calls = {0};
		calls_of_share(view->shares, *share, &calls);
		json_begin_object(json, NULL);
		put_share_keys(json, *share);
		put_neighbours(json, "callers", &calls.callers);
		put_neighbours(json, "callees", &calls.callees);
		json_end(json);
		calls_deinit(&calls);
	}
	json_end(json);
}

void profile_put_keys(struct json *json, const struct profile_view *view)
{
	struct program *program = view->shares->program;
	const struct samples *samples = view->shares->samples;
	struct sample_totals totals = profile_totals(samples);
	json_put_int(json, "pid", program_info(program)->pid);
	json_put_int(json, "samples", (int64_t)samples->total);
	json_put_int(json, "lost", (int64_t)samples->lost);
	json_put_int(json, "complete", (int64_t)totals.complete);
	json_put_int(json, "unknown", (int64_t)totals.unknown);
	json_put_int(json, "waiting", (int64_t)totals.waiting);
	json_put_int(json, "rate", samples->rate_hz);
	json_put_double(json, "duration", (double)samples->duration_ns / NS_PER_SECOND);
	json_put_string(json, "sampler", samples->by_pausing ? "pause" : "perf");
	put_threads(json, samples);
	json_put_int(json, "idle_threads", (int64_t)program_idle_threads(program));
	categories_put(json, "categories", view->shares->categories);

	shares_sort(view->shares, view->order);
	json_begin_array(json, "methods");
	vec_each (share, &view->shares->list) {
		json_begin_object(json, NULL);
		put_share_keys(json, *share);
		json_end(json);
	}
	json_end(json);
	if (view->focus.len)
		put_focus(json, view);
	put_hot_code(json, program, profile_hottest(view->shares));
}

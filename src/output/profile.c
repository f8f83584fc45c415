// A profile's summary, in text and in JSON.
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/listing.h"
#include "output/method.h"
#include "output/results.h"
#include "program/program.h"
#include "program/samples.h"

enum { HOT_ROWS = 8, WHOLE_ROWS_MAX = 30, CONTEXT_ROWS = 3, KIND_COLUMN = 25, NAME_COLUMN = 38 };

struct totals {
	uint64_t complete, unknown, waiting;
};

static struct totals add_up(const struct samples *samples)
{
	struct totals totals = {0};
	vec_each (stack, &samples->stacks) {
		bool is_unknown = samples->frames.items[stack->frames[0]].kind == KIND_UNKNOWN;
		totals.complete += stack->complete ? stack->count : 0;
		totals.unknown += is_unknown ? stack->count : 0;
		totals.waiting += stack->waiting ? stack->count : 0;
	}
	return totals;
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void print_summary(struct out *out, struct program *program, const struct samples *samples)
{
	struct totals totals = add_up(samples);
	out_printf(out, STYLE_HEADING, "%" PRIu64 " sample%s of %s", samples->total,
		   text_plural(samples->total), program_info(program)->title);
	out_line(out, STYLE_PLAIN, "   %.1f s at %u Hz, %s time, %zu thread%s",
		 (double)samples->duration_ns / NS_PER_SECOND, samples->rate_hz,
		 samples->wall ? "wall" : "CPU", samples->threads.len,
		 text_plural(samples->threads.len));
	if (samples->total)
		out_line(out, STYLE_DIM,
			 "%.1f%% with complete stacks, %" PRIu64 " in unknown code, %" PRIu64
			 " lost",
			 percent(totals.complete, samples->total), totals.unknown, samples->lost);
}

static void print_share(struct out *out, const struct sample_share *share, uint64_t all)
{
	out_printf(out, STYLE_PLAIN, "%6.1f%% %6.1f%% %7" PRIu64, percent(share->self, all),
		   percent(share->total, all), share->self);
	out_pad_to(out, KIND_COLUMN);
	out_text(out, STYLE_DIM, code_kind_name(share->kind));
	out_pad_to(out, NAME_COLUMN);
	out_text(out, STYLE_NAME, share->name ? share->name : "?");
	if (share->module)
		out_printf(out, STYLE_DIM, "   %s", share->module);
	out_newline(out);
}

// The first method that has samples and whose code is known; NULL if there is none.
static struct program_method *find_hottest(struct program *program,
					   const struct sample_shares *shares)
{
	vec_each (share, shares)
		if (share->hottest_method != SAMPLE_NO_METHOD)
			return program_method_by_id(program, share->hottest_method);
	return NULL;
}

static int most_first(const void *left, const void *right)
{
	const struct listing_row *a = *(const struct listing_row *const *)left;
	const struct listing_row *b = *(const struct listing_row *const *)right;
	return a->samples != b->samples ? COMPARE(b->samples, a->samples)
					: COMPARE(a->offset, b->offset);
}

// Marks the rows with the most samples, and those around them. The caller frees the marks.
static bool *mark_hot_rows(const struct listing *listing)
{
	VEC(const struct listing_row *) sampled = {0};
	vec_each (row, &listing->rows)
		if (row->samples)
			vec_push(&sampled, row);
	vec_sort(&sampled, most_first);
	bool *shown = xcalloc(listing->rows.len + CONTEXT_ROWS + 1, sizeof(*shown));
	for (size_t rank = 0; rank < MIN(sampled.len, HOT_ROWS); rank++) {
		size_t hot = (size_t)(sampled.items[rank] - listing->rows.items);
		for (size_t i = hot - MIN(hot, CONTEXT_ROWS); i <= hot + CONTEXT_ROWS; i++)
			shown[i] = true;
	}
	vec_deinit(&sampled);
	return shown;
}

static bool build_listing(struct program *program, struct program_method *method,
			  struct listing *listing)
{
	struct error *err =
		listing_build(listing, program, method,
			      &(struct listing_options){.with_lines = true, .with_inlinees = true});
	bool built = !err;
	diagnostics_warn_error(program_info(program)->diagnostics, err);
	return built;
}

static void print_hot_code(struct out *out, struct program *program, struct program_method *method)
{
	struct listing listing = {0};
	if (build_listing(program, method, &listing)) {
		struct source_lines source = {0};
		bool *shown = listing.rows.len > WHOLE_ROWS_MAX ? mark_hot_rows(&listing) : NULL;
		out_newline(out);
		method_print_heading(out, program, method, false);
		listing_print(out, program, &listing,
			      &(struct listing_view){.source = &source, .shown_rows = shown});
		free(shown);
		source_lines_deinit(&source);
	}
	listing_deinit(&listing);
}

void profile_print(struct out *out, struct program *program, size_t top)
{
	const struct samples *samples = program_samples(program);
	print_summary(out, program, samples);
	if (!samples->total)
		return;
	struct sample_shares shares = {0};
	samples_share_out(samples, &shares);
	out_newline(out);
	out_line(out, STYLE_HEADING, "   self   total samples  kind         method");
	size_t count = 0;
	while (count < shares.len && shares.items[count].self)
		count++;
	for (size_t i = 0; i < MIN(count, top); i++)
		print_share(out, &shares.items[i], samples->total);
	if (count > top)
		out_line(out, STYLE_DIM, "and %zu more: see --top", count - top);
	struct program_method *hottest = find_hottest(program, &shares);
	if (hottest)
		print_hot_code(out, program, hottest);
	vec_deinit(&shares);
}

static void put_hot_code(struct json *json, struct program *program, struct program_method *method)
{
	struct listing listing = {0};
	if (method && build_listing(program, method, &listing)) {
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
		json_begin_object(json, NULL);
		json_put_int(json, "tid", thread->tid);
		json_put_string(json, "name", *thread->name ? thread->name : NULL);
		json_put_int(json, "samples", (int64_t)counts[i]);
		json_end(json);
	}
	json_end(json);
	free(counts);
}

void profile_put_keys(struct json *json, struct program *program)
{
	const struct samples *samples = program_samples(program);
	struct totals totals = add_up(samples);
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

	struct sample_shares shares = {0};
	samples_share_out(samples, &shares);
	json_begin_array(json, "methods");
	vec_each (share, &shares) {
		json_begin_object(json, NULL);
		json_put_string(json, "name", share->name);
		json_put_string(json, "kind", code_kind_name(share->kind));
		json_put_string(json, "module", share->module);
		json_put_int(json, "self", (int64_t)share->self);
		json_put_int(json, "total", (int64_t)share->total);
		json_end(json);
	}
	json_end(json);
	put_hot_code(json, program, find_hottest(program, &shares));
	vec_deinit(&shares);
}

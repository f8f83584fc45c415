// The hot instructions below a profile's table.
#include "output/listing.h"
#include "output/method.h"
#include "output/profile/profile.h"

// How much of a method is shown.
struct excerpt {
	size_t whole_max; // rows, up to which it is all of them
	size_t hot_rows, rows_before, rows_after;
	unsigned percent_min; // of a hot row
};

struct program_method *profile_hottest(const struct shares *shares)
{
	const struct share *hottest = NULL;
	vec_each (share, &shares->list)
		if ((*share)->hottest_method != SAMPLE_NO_METHOD &&
		    (!hottest || (*share)->self > hottest->self))
			hottest = *share;
	return hottest ? program_method_by_id(shares->program, hottest->hottest_method) : NULL;
}

static int most_first(const void *left, const void *right)
{
	const struct listing_row *a = *(const struct listing_row *const *)left;
	const struct listing_row *b = *(const struct listing_row *const *)right;
	return a->samples != b->samples ? COMPARE(b->samples, a->samples)
					: COMPARE(a->offset, b->offset);
}

// Marks the rows with the most samples, and those around them. The caller frees the marks.
static bool *mark_hot_rows(const struct listing *listing, struct excerpt excerpt)
{
	VEC(const struct listing_row *) sampled = {0};
	vec_each (row, &listing->rows)
		if (row->samples)
			vec_push(&sampled, row);
	vec_sort(&sampled, most_first);
	bool *shown = xcalloc(listing->rows.len + excerpt.rows_after + 1, sizeof(*shown));
	for (size_t rank = 0; rank < MIN(sampled.len, excerpt.hot_rows); rank++) {
		if (rank &&
		    100 * sampled.items[rank]->samples < excerpt.percent_min * listing->samples)
			break;
		size_t hot = (size_t)(sampled.items[rank] - listing->rows.items);
		for (size_t i = hot - MIN(hot, excerpt.rows_before); i <= hot + excerpt.rows_after;
		     i++)
			shown[i] = true;
	}
	vec_deinit(&sampled);
	return shown;
}

bool profile_build_listing(struct program *program, struct program_method *method,
			   struct listing *listing)
{
	struct error *err =
		listing_build(listing, program, method,
			      &(struct listing_options){.with_lines = true, .with_inlinees = true});
	bool built = !err;
	diagnostics_warn_error(program_info(program)->diagnostics, err);
	return built;
}

static void print_excerpt(struct out *out, struct program *program, const struct listing *listing,
			  struct excerpt excerpt)
{
	struct source_lines source = {0};
	bool *shown =
		listing->rows.len > excerpt.whole_max ? mark_hot_rows(listing, excerpt) : NULL;
	out_newline(out);
	method_print_heading(out, program, listing->method, false);
	listing_print(out, program, listing,
		      &(struct listing_view){.source = listing->method->runtime ? &source : NULL,
					     .shown_rows = shown});
	free(shown);
	source_lines_deinit(&source);
}

void profile_print_hot_code(struct out *out, struct program *program, struct program_method *method)
{
	struct listing listing = {0};
	if (method && profile_build_listing(program, method, &listing))
		print_excerpt(
			out, program, &listing,
			(struct excerpt){
				.whole_max = 30, .hot_rows = 8, .rows_before = 3, .rows_after = 3});
	listing_deinit(&listing);
}

static void count_caused(struct listing *listing, const struct blame *blame)
{
	listing->samples = 0;
	vec_each (row, &listing->rows) {
		row->samples = blame_samples_at(blame, row->offset, row->insn.length);
		listing->samples += row->samples;
	}
}

void profile_print_blamed_code(struct out *out, struct program *program, const struct blame *blame)
{
	struct listing listing = {0};
	if (blame->method && profile_build_listing(program, blame->method, &listing)) {
		count_caused(&listing, blame);
		print_excerpt(out, program, &listing,
			      (struct excerpt){.whole_max = 12,
					       .hot_rows = 3,
					       .rows_before = 2,
					       .rows_after = 1,
					       .percent_min = 5});
	}
	listing_deinit(&listing);
}

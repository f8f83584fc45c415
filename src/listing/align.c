// Myers's greedy algorithm, keeping every round so that the path can be walked back.
#include "listing/align.h"

#include <stdbool.h>

#include "base/vec.h"

enum { EDITS_MAX = 4000 }; // the rounds then take 32 MB

struct search {
	const uint64_t *before, *after;
	int32_t before_len, after_len;
	// For each number of edits, and each diagonal that they can reach: how far into `before`.
	VEC(int32_t) reach;
};

static int32_t reach_of(const struct search *search, int32_t edits, int32_t diagonal)
{
	return search->reach.items[edits * (edits + 1) / 2 + (diagonal + edits) / 2];
}

static bool comes_by_insertion(const struct search *search, int32_t edits, int32_t diagonal)
{
	return diagonal == -edits ||
	       (diagonal != edits && reach_of(search, edits - 1, diagonal - 1) <
					     reach_of(search, edits - 1, diagonal + 1));
}

// Where the run of equal items starts that the last edit leads to.
static int32_t run_start(const struct search *search, int32_t edits, int32_t diagonal)
{
	if (!edits)
		return 0;
	return comes_by_insertion(search, edits, diagonal)
		       ? reach_of(search, edits - 1, diagonal + 1)
		       : reach_of(search, edits - 1, diagonal - 1) + 1;
}

// The least number of edits, or -1 if it is over the limit.
static int32_t count_edits(struct search *search)
{
	for (int32_t edits = 0; edits <= EDITS_MAX; edits++) {
		for (int32_t diagonal = -edits; diagonal <= edits; diagonal += 2) {
			int32_t x = run_start(search, edits, diagonal);
			while (x < search->before_len && x - diagonal < search->after_len &&
			       search->before[x] == search->after[x - diagonal])
				x++;
			vec_push(&search->reach, x);
			if (x == search->before_len && x - diagonal == search->after_len)
				return edits;
		}
	}
	return -1;
}

void align_sequences(const uint64_t *before, size_t before_len, const uint64_t *after,
		     size_t after_len, int32_t *partner)
{
	for (size_t i = 0; i < before_len; i++)
		partner[i] = UNMATCHED;
	while (before_len && after_len && before[before_len - 1] == after[after_len - 1])
		partner[--before_len] = (int32_t)--after_len;
	struct search search = {before, after, (int32_t)before_len, (int32_t)after_len, {0}};
	int32_t edits = count_edits(&search);
	for (int32_t x = 0; x < reach_of(&search, 0, 0); x++)
		partner[x] = x;
	for (int32_t diagonal = search.before_len - search.after_len; edits > 0; edits--) {
		for (int32_t x = run_start(&search, edits, diagonal);
		     x < reach_of(&search, edits, diagonal); x++)
			partner[x] = x - diagonal;
		diagonal += comes_by_insertion(&search, edits, diagonal) ? 1 : -1;
	}
	vec_deinit(&search.reach);
}

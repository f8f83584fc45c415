#include "select/shares.h"

#include "select/pattern.h"

static struct error *explain_miss(const struct shares *shares, struct pattern *pattern,
				  const char *text)
{
	const char *nearest = NULL;
	size_t least = SIZE_MAX;
	vec_each (share, &shares->list) {
		size_t distance =
			(*share)->name ? pattern_distance(pattern, (*share)->name) : SIZE_MAX;
		if (distance < least)
			nearest = (*share)->name;
		least = MIN(least, distance);
	}
	struct error *err = error_new(ERR_NO_MATCH, "no method with samples matches '%s'", text);
	return nearest ? error_hint(err, "Did you mean %s?", nearest)
		       : error_hint(err, "`--sort total` lists those that have samples.");
}

struct error *select_shares(struct shares *shares, const char *text, struct share_list *out)
{
	struct pattern *pattern = pattern_create(text);
	shares_sort(shares, SORT_TOTAL);
	vec_each (share, &shares->list)
		if ((*share)->name && pattern_match(pattern, (*share)->name) >= MATCH_GENERATED)
			vec_push(out, *share);
	bool ignores_case = !out->len;
	vec_each (share, &shares->list)
		if (ignores_case && (*share)->name && pattern_match(pattern, (*share)->name))
			vec_push(out, *share);
	struct error *err = out->len ? NULL : explain_miss(shares, pattern, text);
	pattern_destroy(pattern);
	return err;
}

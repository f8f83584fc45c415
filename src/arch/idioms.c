#include "arch/idioms.h"

// A call's arguments are set within this many instructions.
enum { CALL_DISTANCE_MAX = 4 };

static const struct code_step nowhere;

struct idiom_site idiom_move(struct idiom_site site, int distance)
{
	bool is_inside = site.step != &nowhere && distance >= site.first - site.step &&
			 distance < site.end - site.step;
	site.step = is_inside ? site.step + distance : &nowhere;
	return site;
}

struct idiom_site idiom_follow(struct idiom_site site)
{
	site.step = site.step->target ? site.step->target : &nowhere;
	return site;
}

const char *idiom_helper_called(struct idiom_site site, const struct idiom_helper *helpers)
{
	const struct code_step *step = site.step;
	if (!step->name || step->target || !insn_calls_or_jumps(&step->insn))
		return NULL;
	while (helpers->part && !strcasestr(step->name, helpers->part))
		helpers++;
	return helpers->meaning;
}

const char *idiom_helper_ahead(struct idiom_site site, const struct idiom_helper *helpers)
{
	for (int i = 0; i < CALL_DISTANCE_MAX && site.step->insn.flow == FLOW_NEXT; i++)
		site = idiom_move(site, 1);
	return idiom_helper_called(site, helpers);
}

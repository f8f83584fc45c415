#include "select/versions.h"

static bool is_same_method(const struct program_method *a, const struct program_method *b)
{
	// A freed method's handle is given to another, so the name counts too.
	return a->runtime == b->runtime && a->code.handle == b->code.handle && a->name && b->name &&
	       strcmp(a->name, b->name) == 0;
}

static bool is_older(struct program *program, struct program_method *a, struct program_method *b)
{
	unsigned a_tier = tier_order(program_method_version(program, a).tier);
	unsigned b_tier = tier_order(program_method_version(program, b).tier);
	return a_tier != b_tier ? a_tier < b_tier : a->code.born_ns < b->code.born_ns;
}

// A list from the selector is by name, so a method's versions are never far apart.
void versions_sort(struct program *program, struct method_list *methods)
{
	enum { DISTANCE_MAX = 64 };
	struct program_method **items = methods->items;
	for (size_t i = 0; i < methods->len; i++) {
		struct program_method *method = items[i];
		const char *name = program_method_name(program, method);
		size_t place = i;
		bool seen = false;
		for (size_t j = i; name && j-- > 0 && i - j <= DISTANCE_MAX;) {
			if (!items[j]->name || strcmp(items[j]->name, name) != 0)
				break;
			if (!is_same_method(items[j], method))
				continue;
			if (!seen)
				place = j + 1;
			seen = true;
			if (is_older(program, method, items[j]))
				place = j;
		}
		memmove(items + place + 1, items + place, (i - place) * VEC_ITEM_SIZE(methods));
		items[place] = method;
	}
}

size_t versions_count(const struct method_list *methods, size_t first)
{
	size_t end = first + 1;
	while (end < methods->len && is_same_method(methods->items[first], methods->items[end]))
		end++;
	return end - first;
}

bool version_runs_now(struct program *program, struct program_method *const *versions, size_t count,
		      size_t index)
{
	if (count == 1)
		return true;
	struct method_version version = program_method_version(program, versions[index]);
	if (version.current != ANSWER_NO)
		return true;
	for (size_t i = 0; i < count; i++) {
		struct method_version other = program_method_version(program, versions[i]);
		// Unoptimised code hands its hot loops to the OSR version.
		if (other.current != ANSWER_NO)
			return tier_is_osr(version.tier) && version.tier->is_optimised &&
			       tier_order(other.tier) < version.tier->order;
	}
	return index == count - 1;
}

size_t versions_newest_running(struct program *program, struct program_method *const *versions,
			       size_t count)
{
	size_t index = count - 1;
	while (index && !version_runs_now(program, versions, count, index))
		index--;
	return index;
}

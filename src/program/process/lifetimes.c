// Code has a lifetime. This follows what is where while a target runs on, and keeps what is freed.
#include "base/clock.h"
#include "program/process/live.h"

// What was last seen at an address.
struct sighting {
	struct program_method *method;
	uint64_t since_ns;   // from when on the address is known to have held it
	uint64_t checked_ns; // the last look that found it there
	bool remembered;
};

void lifetimes_deinit(struct lifetimes *lifetimes)
{
	vec_deinit(&lifetimes->remembered);
	kept_list_deinit(&lifetimes->copies);
	map_deinit(&lifetimes->sightings);
}

void live_revise_runtimes(struct live_program *live, runtime_revise_fn *revise, void *arg)
{
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++) {
		const struct live_runtime *known = live_find_runtime(live, *ops);
		struct runtime *rt = revise(arg, *ops, &live->env, known ? known->rt : NULL);
		if (rt && !known)
			live_add_runtime(live, rt);
	}
}

static void take_copy(struct program_method *method, const struct kept_code *copy)
{
	method->kept_info = &copy->info;
	method->kept_code = copy->bytes;
	method->name = copy->name;
	method->module = copy->module;
	method->named = true;
	method->summary = copy->info.summary;
	method->summary_parts = INFO_SUMMARY & INFO_KEPT;
}

static void mark_freed(struct program_method *method)
{
	method->code.freed = true;
	method->summary.version.current = ANSWER_NO;
}

void live_adopt_freed(struct live_program *live, const struct kept_list *freed)
{
	vec_each (copy, freed) {
		const struct live_runtime *runtime = live_find_runtime(live, (*copy)->ops);
		if (!runtime)
			continue;
		struct program_method *method =
			program_add_method(&live->base, &(*copy)->method, &runtime->base);
		take_copy(method, *copy);
		mark_freed(method);
		vec_push(&live->lifetimes.remembered, method);
	}
	if (freed->full)
		diagnostics_partial(live->env.diagnostics, "%s freed more code than jitglass keeps",
				    live->base.info.title);
}

void live_look_again(struct live_program *live)
{
	target_flush(live->env.target);
	live->lifetimes.look_ns = clock_now_ns();
	live->lifetimes.mappings_fresh = false;
}

static void read_mappings(struct live_program *live)
{
	if (target_alive(live->env.target))
		target_refresh(live->env.target);
	live->lifetimes.mappings_fresh = true;
}

void live_look_afresh(struct live_program *live)
{
	live_look_again(live);
	read_mappings(live);
	if (target_alive(live->env.target))
		live_open_runtimes(live);
}

static struct sighting *sighting_at(struct live_program *live, uint64_t address)
{
	union map_value *slot = map_insert(&live->lifetimes.sightings, address, NULL);
	if (!slot->pointer)
		slot->pointer = arena_new(&live->base.arena, struct sighting);
	return slot->pointer;
}

void live_watch_code(struct live_program *live)
{
	struct method_list methods = {0};
	live_look_again(live);
	error_destroy(program_list_methods(&live->base, false, &methods));
	size_t dynamic = 0;
	vec_each (method, &methods) {
		if ((*method)->code.identity)
			sighting_at(live, (*method)->code.address)->method = *method;
		else if ((*method)->code.dynamic && !(*method)->code.freed)
			methods.items[dynamic++] = *method;
	}
	methods.len = dynamic;
	program_confirm_methods(&live->base, &methods);
	vec_each (method, &methods)
		*sighting_at(live, (*method)->code.address) = (struct sighting){.method = *method};
	vec_deinit(&methods);
}

// A runtime reuses address, size and handle all at once, and programs reuse names.
static bool is_unchanged(struct live_program *live, struct program_method *method)
{
	bool bytes_are_fixed = method->code.dynamic && !method->code.identity &&
			       !method->runtime->ops->patches_calls;
	return live_method_is_there(live, method) &&
	       (!bytes_are_fixed || live_has_kept_code(live, method));
}

static void retire(struct live_program *live, struct program_method *method)
{
	live_forget_method(live, method);
	mark_freed(method);
	method->code.died_ns = live->lifetimes.look_ns;
}

struct program_method *live_method_now(struct live_program *live, struct program_method *found)
{
	if (!found->code.dynamic || found->code.identity)
		return found;
	if (found->named && !is_unchanged(live, found)) {
		retire(live, found);
		found = program_method_at(&live->base, found->code.address);
	}
	if (found)
		live_keep_method(&live->base, found);
	return found;
}

// Only now, with its name and bytes read, is it known which method this is.
static struct sighting first_sighting(struct live_program *live, struct program_method *method,
				      bool address_was_used)
{
	struct sighting seen = {.method = method, .since_ns = method->code.born_ns};
	// Other code gets addresses that nothing has had.
	if (!method->code.identity &&
	    (seen.since_ns || !(method->code.dynamic || address_was_used)))
		return seen;
	live_keep_method(&live->base, method);
	seen.since_ns = clock_now_ns() - TOO_SOON_TO_REPLACE_NS;
	return seen;
}

// The rest is slower to read, and may by then be a successor's.
static bool is_copy_of(const struct kept_code *copy, const struct program_method *method)
{
	return !method->code.dynamic || !method->kept_code ||
	       (copy->name && method->name && strcmp(copy->name, method->name) == 0 &&
		(!copy->bytes || memcmp(copy->bytes, method->kept_code, method->code.size) == 0));
}

static void remember(struct live_program *live, struct program_method *method)
{
	// New code may come from an assembly that was mapped a moment ago.
	if (!live->lifetimes.mappings_fresh && !method->code.dynamic)
		read_mappings(live);
	const struct kept_code *copy =
		kept_list_copy(&live->lifetimes.copies, live_runtime_of(method), &method->code);
	if (copy && is_copy_of(copy, method))
		take_copy(method, copy);
	vec_push(&live->lifetimes.remembered, method);
}

struct program_method *live_method_then(struct live_program *live, struct program_method *found,
					uint64_t time_ns)
{
	if (!found->runtime) {
		live_keep_method(&live->base, found);
		return found;
	}
	struct sighting *seen = sighting_at(live, found->code.address);
	bool checked = seen->method == found && seen->checked_ns == live->lifetimes.look_ns;
	if (!checked && found->code.dynamic && !found->code.identity && found->named &&
	    !is_unchanged(live, found)) {
		retire(live, found);
		found = program_method_at(&live->base, found->code.address);
		if (!found)
			return NULL;
		seen = sighting_at(live, found->code.address);
	}
	if (seen->method != found) {
		// Code with an identity may only have moved away.
		if (seen->method && !seen->method->code.identity)
			retire(live, seen->method);
		*seen = first_sighting(live, found, seen->method);
	}
	seen->checked_ns = live->lifetimes.look_ns;
	if (!seen->remembered)
		remember(live, found);
	seen->remembered = true;
	return time_ns >= seen->since_ns ? found : NULL;
}

// Listing the methods tells the program where each is now.
static void follow_moved_code(struct live_program *live)
{
	bool may_move = false;
	vec_each (method, &live->lifetimes.remembered)
		may_move |= (*method)->code.identity != 0;
	struct method_list methods = {0};
	if (may_move)
		error_destroy(program_list_methods(&live->base, false, &methods));
	vec_deinit(&methods);
}

void live_stop_watching(struct live_program *live)
{
	live_look_afresh(live);
	if (!target_alive(live->env.target))
		return;
	program_forget_references(&live->base);
	follow_moved_code(live);
	const struct map *sightings = &live->lifetimes.sightings;
	for (size_t i = 0; i < sightings->cap; i++) {
		const struct sighting *seen =
			sightings->slots[i].used ? sightings->slots[i].value.pointer : NULL;
		if (!seen || !seen->method || (seen->method->code.identity && !seen->remembered))
			continue;
		if (is_unchanged(live, seen->method))
			seen->method->summary_parts &=
				(uint16_t)~INFO_VERSION; // a later tier may have taken over
		else
			retire(live, seen->method);
	}
}

#include "program/lifetimes.h"

#include "base/clock.h"
#include "program/live.h"

// Code that is first seen this soon after a sample is the code that was sampled: to replace it, a
// runtime has to collect garbage, run finalizers and compile, which takes longer.
#define TOO_SOON_TO_REPLACE_NS NS_PER_MS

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

void program_revise_runtimes(struct program *program, runtime_revise_fn *revise, void *arg)
{
	struct live_program *live = live_program_of(program);
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++) {
		const struct live_runtime *known = live_find_runtime(live, *ops);
		struct runtime *rt = revise(arg, *ops, &live->env, known ? known->rt : NULL);
		if (rt && !known)
			live_add_runtime(live, rt);
	}
}

static void take_copy(struct program_method *method, const struct kept_code *copy)
{
	method->kept = copy;
	method->kept_code = copy->bytes;
	method->name = copy->name;
	method->module = copy->module;
	method->version = copy->version;
	method->named = method->versioned = true;
}

static void mark_freed(struct program_method *method)
{
	method->code.freed = true;
	method->version.current = ANSWER_NO;
}

void program_adopt_freed(struct program *program, const struct kept_list *freed)
{
	struct live_program *live = live_program_of(program);
	vec_each (copy, freed) {
		const struct live_runtime *runtime = live_find_runtime(live, (*copy)->ops);
		if (!runtime)
			continue;
		struct program_method *method =
			program_add_method(program, &(*copy)->method, &runtime->base);
		take_copy(method, *copy);
		mark_freed(method);
		vec_push(&live->lifetimes.remembered, method);
	}
	if (freed->full)
		notices_partial(live->env.notices, "%s freed more code than jitglass keeps",
				program->info.title);
}

void program_look_again(struct program *program)
{
	struct live_program *live = live_program_of(program);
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

void program_look_afresh(struct program *program)
{
	struct live_program *live = live_program_of(program);
	program_look_again(program);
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

void program_watch_code(struct program *program)
{
	struct live_program *live = live_program_of(program);
	struct method_list methods = {0};
	program_look_again(program);
	error_destroy(program_list_methods(program, false, &methods));
	program_confirm_methods(program, &methods);
	vec_each (method, &methods)
		if ((*method)->code.dynamic && !(*method)->code.freed)
			*sighting_at(live, (*method)->code.address) =
				(struct sighting){.method = *method};
	vec_deinit(&methods);
}

// A runtime reuses address, size and handle all at once, and programs reuse names.
static bool is_unchanged(struct live_program *live, struct program_method *method)
{
	if (!live_method_is_there(live, method))
		return false;
	if (!method->kept_code || !method->code.dynamic)
		return true;
	uint8_t *now = xmalloc((size_t)method->code.size + 1);
	struct error *err = live_read_code(&live->base, method, now);
	bool same = !err && memcmp(now, method->kept_code, method->code.size) == 0;
	error_destroy(err);
	free(now);
	return same;
}

static void retire(struct live_program *live, struct program_method *method)
{
	live_forget_method(live, method);
	mark_freed(method);
	method->code.died_ns = live->lifetimes.look_ns;
}

static void keep_native_code(struct live_program *live, struct program_method *function)
{
	enum { FUNCTION_SIZE_MAX = 1 << 20 };
	if (function->kept_code || function->code.size > FUNCTION_SIZE_MAX)
		return;
	uint8_t *code = arena_alloc(&live->base.arena, function->code.size, 1);
	if (target_read(live->env.target, function->code.address, code, function->code.size))
		function->kept_code = code;
}

static void remember(struct live_program *live, struct sighting *seen)
{
	struct program_method *method = seen->method;
	// New code may come from an assembly that was mapped a moment ago.
	if (!live->lifetimes.mappings_fresh)
		read_mappings(live);
	const struct kept_code *copy =
		kept_list_copy(&live->lifetimes.copies, live_runtime_of(method), &method->code);
	if (copy)
		take_copy(method, copy);
	seen->remembered = true;
	vec_push(&live->lifetimes.remembered, method);
}

struct program_method *program_method_then(struct program *program, struct program_method *found,
					   uint64_t time_ns)
{
	struct live_program *live = live_program_of(program);
	if (!found->runtime) {
		keep_native_code(live, found);
		return found;
	}
	uint64_t now = live->lifetimes.look_ns;
	struct sighting *seen = sighting_at(live, found->code.address);
	struct program_method *before = seen->method;
	if (before == found && found->code.dynamic && seen->checked_ns != now &&
	    !is_unchanged(live, found)) {
		retire(live, found);
		*seen = (struct sighting){0};
		found = program_method_at(program, found->code.address);
		return found && found->code.dynamic ? program_method_then(program, found, time_ns)
						    : NULL;
	}
	if (before != found) {
		if (before)
			retire(live, before);
		// Other code gets addresses that nothing has had, unless we saw otherwise.
		bool may_be_new = found->code.dynamic || before;
		*seen = (struct sighting){
			.method = found, .since_ns = may_be_new ? now - TOO_SOON_TO_REPLACE_NS : 0};
		if (found->code.born_ns)
			seen->since_ns = found->code.born_ns;
	}
	seen->checked_ns = now;
	if (!seen->remembered)
		remember(live, seen);
	return time_ns >= seen->since_ns ? found : NULL;
}

void program_stop_watching(struct program *program)
{
	struct live_program *live = live_program_of(program);
	program_look_afresh(program);
	if (!target_alive(live->env.target))
		return;
	program_forget_references(program);
	const struct map *sightings = &live->lifetimes.sightings;
	for (size_t i = 0; i < sightings->cap; i++) {
		const struct sighting *seen =
			sightings->slots[i].used ? sightings->slots[i].value.pointer : NULL;
		if (!seen || !seen->method)
			continue;
		if (is_unchanged(live, seen->method))
			seen->method->versioned = false; // a later tier may have taken over
		else
			retire(live, seen->method);
	}
}

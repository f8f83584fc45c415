// Gathers pins, awaits and artifacts from each runtime that has them.
#include "program/awaits.h"
#include "program/process/live.h"
#include "runtime/artifacts.h"
#include "runtime/objects.h"

static void collect_pin(void *arg, const struct pin *pin)
{
	pins_add(arg, pin);
}

struct error *live_require_run(const struct program *program)
{
	if (!program->only.len)
		return NULL;
	return error_hint(error_new(ERR_UNSUPPORTED,
				    "%s is an assembly, and has no threads and no heap",
				    program->info.title),
			  "Give a process id or a core, or start it after `--`.");
}

struct error *live_pins(struct program *program, struct pins *out)
{
	TRY(live_require_run(program));
	TRY(program_require_runtime(program));
	bool any = false;
	vec_each (runtime, &live_of(program)->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		if (rt->ops->pins)
			TRY(rt->ops->pins->each_pin(rt, collect_pin, out));
		any |= rt->ops->pins != NULL;
	}
	if (any)
		return NULL;
	return error_new(ERR_UNAVAILABLE, "%s has no runtime whose GC handles jitglass can read",
			 program->info.title);
}

struct error *live_awaits(struct program *program, struct await_chains *out)
{
	TRY(live_require_run(program));
	TRY(program_require_runtime(program));
	bool any = false;
	vec_each (runtime, &live_of(program)->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		if (!rt->ops->objects || !rt->ops->objects->find_awaits)
			continue;
		TRY(rt->ops->objects->find_awaits(rt, &out->graph));
		await_chains_follow(out, program->info.diagnostics);
		any = true;
	}
	if (any)
		return NULL;
	return error_new(ERR_UNAVAILABLE, "%s has no runtime whose async methods jitglass can read",
			 program->info.title);
}

struct error *live_collect_artifacts(struct program *program, struct artifacts *out)
{
	struct live_program *live = live_of(program);
	out->env = &live->env;
	TRY(program_require_runtime(program));
	bool is_published = false;
	vec_each (runtime, &live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		if (rt->ops->artifacts)
			TRY(rt->ops->artifacts->collect(rt, out));
		is_published |= rt->ops->artifacts != NULL;
	}
	if (is_published)
		return NULL;
	return error_new(
		ERR_NO_JIT,
		"%s (%s) has registered no object with the GDB JIT interface, and writes no "
		"jitdump or perf map",
		program->info.title, program->info.command);
}

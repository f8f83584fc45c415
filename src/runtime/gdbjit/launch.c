// In a program that jitglass started, follows the calls to the hook as a debugger does, and keeps
// each object with its code, which may be gone by the end.
#include "base/clock.h"
#include "runtime/debug.h"
#include "runtime/gdbjit/state.h"

enum { KEPT_CODE_MAX = 256 << 20 }; // of one object

struct watcher {
	struct registry registry;
	struct descriptors descriptors;
	struct map hooks; // by module: the index of the descriptor that its hook announces
};

// A library's references may be bound to a copy in another module, which leaves its own unused.
static const struct descriptor *descriptor_for(struct watcher *watcher,
					       const struct runtime_env *env,
					       const struct module *hook_module)
{
	const union map_value *known = map_find(&watcher->hooks, (uintptr_t)hook_module);
	if (known)
		return &watcher->descriptors.items[known->number];
	struct descriptors found = {0};
	descriptors_find_named(env, &found);
	const struct descriptor *best = NULL;
	vec_each (descriptor, &found)
		if (descriptor_read(env->target, descriptor->address).relevant_entry &&
		    (!best || descriptor->module == hook_module))
			best = descriptor;
	if (best) {
		map_insert(&watcher->hooks, (uintptr_t)hook_module, NULL)->number =
			watcher->descriptors.len;
		vec_push(&watcher->descriptors, *best);
	}
	vec_deinit(&found);
	return best ? vec_last(&watcher->descriptors) : NULL;
}

static void keep_code(struct registry *registry, struct target *target, struct jit_object *object)
{
	struct description description;
	error_destroy(description_read(object->artifact.image, &description));
	struct artifact_code *kept =
		arena_alloc(&registry->arena, description.functions.len, sizeof(*kept));
	object->artifact.code = kept;
	uint64_t total = 0;
	vec_each (function, &description.functions) {
		uint64_t size = function->range.end - function->range.start;
		if (size > KEPT_CODE_MAX - total)
			break;
		uint8_t *code = arena_alloc(&registry->arena, size, 1);
		total += size;
		if (target_read(target, function->range.start, code, size))
			kept[object->artifact.code_count++] =
				(struct artifact_code){function->range.start, {code, size}};
	}
	registry->kept_bytes += total;
	description_deinit(&description);
}

// A JIT may relocate its code after it has registered it, so the last sight is the better one.
static void renew_code(struct target *target, const struct jit_object *object)
{
	for (size_t i = 0; i < object->artifact.code_count; i++) {
		const struct artifact_code *code = &object->artifact.code[i];
		target_read_some(target, code->address, (void *)code->bytes.data, code->bytes.len);
	}
}

static void follow_call(struct registry *registry, struct target *target,
			struct descriptor_state state)
{
	struct copied_entry entry;
	const union map_value *known = map_find(&registry->current, state.relevant_entry);
	if (state.action == ACTION_UNREGISTER) {
		if (known)
			renew_code(target, known->pointer);
		registry_withdraw(registry, state.relevant_entry, clock_now_ns());
		return;
	}
	if (state.action == ACTION_NONE && known)
		return;
	if (state.action != ACTION_REGISTER && !registry->had_bad_action) {
		registry->had_bad_action = true;
		registry->bad_action = state.action;
	}
	if (!list_copy_entry(target, state.relevant_entry, &entry))
		return;
	if (entry.image && !object_has_magic((struct bytes){entry.image, entry.fields.size}))
		target_refresh(target); // to tell a foreign format by the new code that it names
	struct jit_object *object = registry_add(registry, target, &entry, clock_now_ns());
	if (object) {
		object->was_announced = true;
		keep_code(registry, target, object);
	}
}

static enum stop_verdict stopped(struct launch_watch *watch, const struct launch_stop *stop)
{
	if (!watch->state)
		watch->state = xcalloc(1, sizeof(struct watcher));
	struct watcher *watcher = watch->state;
	struct target *target = watch->env->target;
	const struct descriptor *descriptor = descriptor_for(watcher, watch->env, stop->module);
	if (descriptor)
		follow_call(&watcher->registry, target,
			    descriptor_read(target, descriptor->address));
	return STOP_GO_ON;
}

static void hand_over(struct launch_watch *watch, struct runtime *rt)
{
	struct gdbjit *jit = (struct gdbjit *)rt;
	jit->saw_every_call = !watch->forked;
	if (watch->state)
		jit->registry = &((struct watcher *)watch->state)->registry;
}

// By the end a JIT has often emptied its list.
static struct runtime *revive(struct launch_watch *watch, const struct runtime_env *env)
{
	const struct watcher *watcher = watch->state;
	if (!watcher)
		return NULL;
	vec_each (object, &watcher->registry.objects) {
		if ((*object)->artifact.is_foreign)
			continue;
		struct gdbjit *jit = gdbjit_create(env);
		descriptors_find_named(env, &jit->descriptors);
		hand_over(watch, &jit->code_map.base);
		return &jit->code_map.base;
	}
	return NULL;
}

static void forget(struct launch_watch *watch)
{
	struct watcher *watcher = watch->state;
	if (!watcher)
		return;
	registry_deinit(&watcher->registry);
	vec_deinit(&watcher->descriptors);
	map_deinit(&watcher->hooks);
	free(watcher);
}

static const char *const STOP_FUNCTIONS[] = {HOOK_SYMBOL, NULL};

const struct runtime_launch_ops gdbjit_launch_ops = {
	.debug = &(const struct runtime_debug_ops){.informs_debuggers = true},
	.stop_functions = STOP_FUNCTIONS,
	.stopped = stopped,
	.revive = revive,
	.hand_over = hand_over,
	.forget = forget,
};

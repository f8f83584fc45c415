// Mono 6.8 and 6.12, stand-alone or embedded, read with no symbols but the exported ones.
#include "runtime/mono/mono.h"

#include "arch/isa.h"
#include "runtime/mono/backend.h"
#include "runtime/mono/cpu.h"
#include "runtime/mono/describe.h"
#include "runtime/mono/il.h"
#include "runtime/mono/methods.h"
#include "runtime/mono/object_types.h"
#include "runtime/mono/references.h"
#include "runtime/mono/roots.h"
#include "runtime/mono/stubs.h"
#include "runtime/mono/threads.h"

static void close_mono(struct runtime *rt)
{
	struct mono *mono = mono_of(rt);
	cil_objects_destroy(mono->objects);
	mono_il_destroy(mono->il);
	cil_context_destroy(mono->context);
	mono_references_destroy(mono->references);
	vec_deinit(&mono->known_threads);
	seeds_deinit(&mono->seeds);
	vec_deinit(&mono->loaded_images);
	mono_aot_deinit(mono);
	mono_images_deinit(mono);
	if (mono->decoded)
		mono->cpu->arch->isa->free_cache(mono->decoded);
	free(mono->last_lookup);
	map_deinit(&mono->instances);
	map_deinit(&mono->pooled_floats);
	map_deinit(&mono->class_names);
	bytemap_deinit(&mono->texts);
	strbuf_deinit(&mono->scratch);
	arena_deinit(&mono->arena);
	free(mono);
}

static struct error *open_mono(const struct runtime_env *env, struct runtime **ret)
{
	*ret = NULL;
	const struct module *module = mono_find_module(env);
	if (!module)
		return NULL;
	const struct mono_cpu *cpu = mono_cpu_for(target_arch(env->target));
	if (!cpu)
		return error_new(ERR_UNSUPPORTED, "Mono on %s is not supported",
				 target_arch(env->target)->name);
	struct mono *mono = xcalloc(1, sizeof(*mono));
	mono->base = (struct runtime){.ops = &mono_ops, .env = env, .module = module};
	mono->target = env->target;
	mono->cpu = cpu;
	mono->at = cpu->arch->word_size == 8 ? mono_offsets_64 : mono_offsets_32;
	struct error *err = mono_find_roots(mono);
	if (err)
		close_mono(&mono->base);
	else
		*ret = &mono->base;
	return err;
}

const struct runtime_ops mono_ops = {
	.name = "mono",
	.title = "Mono",
	.patches_calls = true,
	.idioms = mono_idioms_for,
	.open = open_mono,
	.close = close_mono,
	.each_method = mono_each_method,
	.method_at = mono_method_at,
	.name_method = mono_name_code,
	.owns = mono_owns,
	.each_method_with = mono_each_method_with,
	.each_precompiled = mono_each_precompiled,
	.each_declared = mono_each_declared,
	.describe = mono_describe,
	.read_bytecode = runtime_read_cil_as_text,
	.embedded_source = mono_embedded_source,
	.follow = mono_follow,
	.each_stub = mono_each_stub,
	.name_reference = mono_name_reference,
	.find_constant = mono_find_constant,
	.tiers = mono_tiers,
	.il = &mono_il_ops,
	.objects = &mono_object_ops,
	.stack = &mono_stack_ops,
	.pins = &mono_pin_ops,
	.launch = &mono_launch_ops,
	.categories = &mono_categories,
};

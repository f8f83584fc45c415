// The table of callbacks, and the life of the state behind it.
#include "runtime/dotnet/backend.h"
#include "runtime/dotnet/code.h"
#include "runtime/dotnet/context.h"
#include "runtime/dotnet/cpu.h"
#include "runtime/dotnet/describe.h"
#include "runtime/dotnet/frames.h"
#include "runtime/dotnet/handles.h"
#include "runtime/dotnet/helpers.h"
#include "runtime/dotnet/il.h"
#include "runtime/dotnet/library.h"
#include "runtime/dotnet/object_types.h"
#include "runtime/dotnet/statics.h"
#include "runtime/dotnet/stubs.h"

struct dotnet *dotnet_create(const struct runtime_env *env, struct dotnet_layout layout,
			     uint64_t globals)
{
	struct dotnet *dn = xcalloc(1, sizeof(*dn));
	const char *min_opts = target_getenv(env->target, "DOTNET_JITMinOpts");
	if (!min_opts)
		min_opts = target_getenv(env->target, "COMPlus_JITMinOpts");
	*dn = (struct dotnet){
		.base = {.ops = &dotnet_ops, .env = env},
		.target = env->target,
		.cpu = dotnet_cpu_for(target_arch(env->target)),
		.diagnostics = env->diagnostics,
		.layout = layout,
		.globals = globals,
		.never_optimises = min_opts && strtoul(min_opts, NULL, 16),
	};
	return dn;
}

static void close_runtime(struct runtime *rt)
{
	struct dotnet *dn = dotnet_of(rt);
	cil_objects_destroy(dn->objects);
	dotnet_il_destroy(dn->il);
	dotnet_statics_destroy(dn->statics);
	seeds_deinit(&dn->seeds);
	dotnet_helpers_destroy(dn->helpers);
	dotnet_qcalls_destroy(dn->qcalls);
	dotnet_library_destroy(dn->library);
	vec_each (module, &dn->modules)
		dotnet_module_destroy(*module);
	vec_deinit(&dn->modules);
	bytemap_deinit(&dn->member_offsets);
	bytemap_deinit(&dn->texts);
	free(dn->recent_code);
	map_deinit(&dn->modules_by_address);
	map_deinit(&dn->fcalls);
	vec_deinit(&dn->fcall_rows);
	map_deinit(&dn->threads);
	vec_deinit(&dn->known_threads);
	strbuf_deinit(&dn->scratch);
	method_name_deinit(&dn->name);
	free(dn);
}

// Stubs that are in no section still come from the runtime's one allocator of executable memory.
// .NET 10 logs some under the address of a view, through which it wrote them, that is gone.
static bool owns(struct runtime *rt, uint64_t address)
{
	struct dotnet_section section;
	const struct mapping *mapping = target_mapping_at(rt->env->target, address);
	return !target_is_executable(dotnet_of(rt)->target, address) ||
	       strstr(mapping->path, "memfd:doublemapper") ||
	       dotnet_section_at(dotnet_of(rt), address, &section);
}

const struct runtime_ops dotnet_ops = {
	.name = "dotnet",
	.title = ".NET",
	.idioms = dotnet_idioms_for,
	.open = dotnet_open,
	.close = close_runtime,
	.each_method = dotnet_each_method,
	.method_at = dotnet_method_at,
	.name_method = dotnet_name_code,
	.owns = owns,
	.each_method_with = dotnet_each_method_with,
	.each_precompiled = dotnet_each_precompiled,
	.each_declared = dotnet_each_declared,
	.describe = dotnet_describe,
	.read_bytecode = runtime_read_cil_as_text,
	.embedded_source = dotnet_embedded_source,
	.follow = dotnet_follow,
	.each_stub = dotnet_each_stub,
	.name_reference = dotnet_name_reference,
	.find_constant = dotnet_find_constant,
	.tiers = dotnet_tiers,
	.stack = &dotnet_stack_ops,
	.il = &dotnet_il_ops,
	.objects = &dotnet_object_ops,
	.pins = &dotnet_pin_ops,
	.launch = &dotnet_launch_ops,
	.categories = &dotnet_categories,
};

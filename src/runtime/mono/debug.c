// Mono under a debugger.
#include "runtime/debug.h"

#include <signal.h>

#include "runtime/mono/backend.h"
#include "runtime/mono/object_types.h"
#include "runtime/mono/roots.h"

// It suspends, resumes and aborts threads with the first free real-time signals
// (utils/mono-threads-posix-signals.c), or else with SIGPWR and SIGXCPU.
static const int own_signals[] = {35, 36, 37, 38, SIGPWR, SIGXCPU, SIGPIPE, 0};

// The compiler frees its memory pool just after it has published the code, whose address its caller
// still has to return (mono_jit_compile_method_inner in mini/mini.c).
static void find_hooks(const struct runtime_env *env, struct code_hooks *out)
{
	const struct module *module = mono_find_module(env);
	struct native_symbol symbol;
	if (module && native_find_symbol(env->native, module, "mono_mempool_destroy", &symbol))
		vec_push(out, symbol.address);
}

static void expect_new_types(struct runtime *rt)
{
	if (mono_of(rt)->objects)
		cil_objects_expect_new_types(mono_of(rt)->objects);
}

const struct runtime_debug_ops mono_debug_ops = {
	.own_signals = own_signals,
	.regions_are_handlers = true,
	.has_own_struct_results = true,
	.expect_new_types = expect_new_types,
	.find_hooks = find_hooks,
};

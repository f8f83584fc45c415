// .NET under a debugger.
#include "runtime/debug.h"

#include <signal.h>

#include "arch/stack_effect.h"
#include "runtime/dotnet/backend.h"
#include "runtime/dotnet/object_types.h"
#include "target/capture.h"

enum {
	SIGNAL_ACTIVATION = 34, // SIGRTMIN, with which it stops a thread for the collector
	NULL_AREA_SIZE = 1 << 16,
	GLOBALS_MAX = 256,
	PROLOGUE_MAX = 32, // instructions
};

// The table of globals lists variables, then functions, of which DACNotifyCompilationFinished is
// the first (inc/gfunc_list.h). 0 until the runtime has filled the table.
static uint64_t find_notification(struct target *target, uint64_t globals)
{
	for (uint64_t i = 0; i < GLOBALS_MAX; i++) {
		uint64_t address = target_u64(target, globals + i * WORD_SIZE);
		if (target_is_executable(target, address))
			return address;
	}
	return 0;
}

static uint64_t first_callee(struct target *target, uint64_t pc)
{
	struct stack_effect effect;
	for (int i = 0; i < PROLOGUE_MAX && target_stack_effect(target, pc, &effect);
	     i++, pc += effect.length)
		if (effect.flow == FLOW_CALL && effect.has_target)
			return effect.target;
	return 0;
}

// The prestub gives that notification for each body that it has compiled, or has found in an image
// (vm/prestub.cpp). It is inlined there, but each copy starts by calling the constructor of
// JITNotifications.
static void find_hooks(const struct runtime_env *env, struct code_hooks *out)
{
	const struct module *module = dotnet_find_runtime(env);
	struct native_symbol symbol;
	if (!module || !native_find_symbol(env->native, module, DOTNET_GLOBALS_SYMBOL, &symbol))
		return;
	uint64_t notification = find_notification(env->target, symbol.address);
	if (notification) {
		uint64_t constructor = first_callee(env->target, notification);
		vec_push(out, constructor ? constructor : notification);
		return;
	}
	// A single-file program loads no further library, but the runtime starts threads.
	const struct module *libc = target_module_named(env->target, "libc.so.6");
	if (module->is_program && libc &&
	    native_find_export(env->native, libc, "pthread_create", &symbol)) {
		vec_push(out, symbol.address);
		out->are_provisional = true;
	}
}

static void expect_new_types(struct runtime *rt)
{
	if (dotnet_of(rt)->objects)
		cil_objects_expect_new_types(dotnet_of(rt)->objects);
}

const struct runtime_debug_ops dotnet_debug_ops = {
	.own_signals = (const int[]){SIGNAL_ACTIVATION, SIGPIPE, 0},
	.null_page_size = NULL_AREA_SIZE,
	.regions_are_handlers = true,
	.expect_new_types = expect_new_types,
	.find_hooks = find_hooks,
};

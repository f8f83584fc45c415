// HotSpot under a debugger.
#include "runtime/debug.h"

#include <signal.h>

#include "runtime/hotspot/nmethod.h"

// The JVM calls one of these on each nmethod that it has just installed.
static void find_hooks(const struct runtime_env *env, struct code_hooks *out)
{
	static const char *const names[] = {
		"_ZN7nmethod20post_compiled_methodEP11CompileTask",
		"_ZN7nmethod31post_compiled_method_load_eventEP16JvmtiThreadState",
	};
	const struct module *module = jvm_find_module(env);
	struct native_symbol symbol;
	for (size_t i = 0; module && i < ARRAY_LEN(names); i++) {
		if (native_find_symbol(env->native, module, names[i], &symbol)) {
			vec_push(out, symbol.address);
			return;
		}
	}
}

static uint64_t code_at_hook(struct runtime *rt, uint64_t word)
{
	struct jvm *jvm = jvm_of(rt);
	struct blob blob;
	return jvm_owns(rt, word) &&
			       blob_at(jvm, blob_place(jvm, word, jvm->at.blob_code), &blob) &&
			       blob.address == word
		       ? blob.code
		       : word;
}

// A method has two entries, and the JVM writes over one of them when it retires the code. Both lead
// through the prologue, which leaves the arguments where they are.
static uint32_t stop_offset(struct runtime *rt, const struct method *method)
{
	struct blob blob;
	uint64_t complete = method->kind != KIND_STUB && blob_of(jvm_of(rt), method, &blob)
				    ? blob_frame_complete(jvm_of(rt), &blob)
				    : 0;
	return complete - method->address < method->size ? (uint32_t)(complete - method->address)
							 : 0;
}

// Its code faults for null references, polls and stack overflows, and the JVM itself to probe the
// CPU and memory. If it did not mean a fault, it aborts.
static bool expects_fault(const struct runtime_env *env, uint64_t pc)
{
	const struct module *jvm = jvm_find_module(env),
			    *module = target_module_at(env->target, pc);
	return jvm && (module == jvm || !module_is_native(module));
}

const struct runtime_debug_ops jvm_debug_ops = {
	.own_signals = (const int[]){SIGUSR2, SIGPIPE, 0},
	.find_hooks = find_hooks,
	.code_at_hook = code_at_hook,
	.stop_offset = stop_offset,
	.expects_fault = expects_fault,
};

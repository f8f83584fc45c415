// What Mono's code and threads stand for, and which methods are those of its class libraries.
#include "runtime/framework.h"
#include "runtime/mono/describe.h"
#include "runtime/mono/methods.h"

// A stripped runtime is known by the wrappers and trampolines that lead into it. Those of its
// helpers and internal calls have the name of what they wrap at their end.
static const struct category_rule functions[] = {
	{"*mono_gc_wbarrier_*", CATEGORY_NONE, NULL},
	{"(alloc) *", CATEGORY_GC, NULL},
	{"*mono_gc_alloc_*", CATEGORY_GC, NULL},
	{"*ves_icall_object_new*", CATEGORY_GC, NULL},
	{"*ves_icall_array_new*", CATEGORY_GC, NULL},
	{"*ves_icall_string_alloc*", CATEGORY_GC, NULL},
	{"*mono_object_new*", CATEGORY_GC, NULL},
	{"*mono_array_new*", CATEGORY_GC, NULL},
	{"*mono_threads_state_poll*", CATEGORY_GC, "stopped for a collection"},
	{"sgen_alloc_obj*", CATEGORY_GC, NULL},
	{"sgen_perform_collection*", CATEGORY_GC, NULL},

	{"(trampoline) generic_trampoline_jit", CATEGORY_JIT, NULL},
	{"(trampoline) generic_trampoline_jump", CATEGORY_JIT, NULL},
	{"(trampoline) generic_trampoline_vcall", CATEGORY_JIT, NULL},
	{"*mono_compile_method*", CATEGORY_JIT, NULL},
	{"*mono_jit_compile_method*", CATEGORY_JIT, NULL},
	{"*System.RuntimeMethodHandle.GetFunctionPointer(*", CATEGORY_JIT, NULL},
	{"mini_method_compile", CATEGORY_JIT, NULL},

	{"(trampoline) *throw_*exception*", CATEGORY_EXCEPTION, NULL},
	{"*mono_create_corlib_exception*", CATEGORY_EXCEPTION, NULL},
	{"mono_handle_exception*", CATEGORY_EXCEPTION, NULL},

	{"*mono_monitor_*enter*", CATEGORY_LOCK, NULL},
	{"*System.Threading.Monitor.try_enter*", CATEGORY_LOCK, NULL},
	{0},
};

static const struct category_rule threads[] = {
	{"SGen worker", CATEGORY_GC, NULL},
	{0},
};

static const char *const framework_names[] = {"Mono",
					      "I18N",
					      "Commons.Xml.Relaxng",
					      "CustomMarshalers",
					      "Novell.Directory.Ldap",
					      "SMDiagnostics",
					      "WebMatrix.Data",
					      NULL};

static bool is_framework(const char *name, const char *module)
{
	return framework_has_name(name, module, framework_names);
}

const struct runtime_categories mono_categories = {
	.functions = functions,
	.library = framework_rules,
	.threads = threads,
	.is_framework = is_framework,
};

enum certainty mono_is_framework(struct runtime *rt, const struct method *method)
{
	struct mono *mono = mono_of(rt);
	struct mono_code code;
	if (!mono_code_of(mono, method, &code))
		return ANSWER_UNKNOWN;
	return framework_has_assembly(
		mono_image_metadata(mono, mono_code_origin(mono, &code).image), framework_names);
}

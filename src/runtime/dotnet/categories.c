// What .NET's code and threads stand for, and which methods are the framework's.
#include "runtime/dotnet/code.h"
#include "runtime/dotnet/describe.h"
#include "runtime/framework.h"

// The runtime is stripped, so these are its entrances: helpers, FCalls and QCalls.
static const struct category_rule functions[] = {
	{"CORINFO_HELP_NEW*", CATEGORY_GC, NULL},
	{"CORINFO_HELP_READYTORUN_NEW*", CATEGORY_GC, NULL},
	{"CORINFO_HELP_BOX*", CATEGORY_GC, NULL},
	{"CORINFO_HELP_POLL_GC", CATEGORY_GC, "stopped for a collection"},
	{"CORINFO_HELP_STOP_FOR_GC", CATEGORY_GC, "stopped for a collection"},
	{"new delegate for *", CATEGORY_NONE, NULL},
	{"new *", CATEGORY_GC, NULL}, // an import of precompiled code
	{"GCInterface_Collect", CATEGORY_GC, "forcing collections"},
	{"GCInterface_Allocate*", CATEGORY_GC, NULL},
	{"GCInterface_*", CATEGORY_GC, "calling the collector"},
	{"System.Array.InternalCreate*", CATEGORY_GC, NULL},
	{"System.RuntimeTypeHandle.InternalAlloc*", CATEGORY_GC, NULL},
	{"System.Runtime.CompilerServices.*Helpers.Box*", CATEGORY_GC, NULL},
	{"System.Runtime.CompilerServices.RuntimeHelpers.AllocateUninitializedClone*", CATEGORY_GC,
	 NULL},
	{"System.Threading.Thread.*PollGC*", CATEGORY_GC, "stopped for a collection"},

	{"ThePreStub", CATEGORY_JIT, NULL},
	{"System.Runtime.CompilerServices.RuntimeHelpers.*CompileMethod(*", CATEGORY_JIT, NULL},
	{"System.Runtime.CompilerServices.RuntimeHelpers.PrepareMethod(*", CATEGORY_JIT, NULL},
	{"ReflectionInvocation_CompileMethod", CATEGORY_JIT, NULL},
	{"ReflectionInvocation_PrepareMethod", CATEGORY_JIT, NULL},

	{"CORINFO_HELP_*THROW*", CATEGORY_EXCEPTION, NULL},
	{"CORINFO_HELP_RNGCHKFAIL", CATEGORY_EXCEPTION, NULL},
	{"CORINFO_HELP_OVERFLOW", CATEGORY_EXCEPTION, NULL},
	{"System.Runtime.EH.*", CATEGORY_EXCEPTION, NULL},
	{"Internal.Runtime.CompilerHelpers.ThrowHelpers.*", CATEGORY_EXCEPTION, NULL},

	{"CORINFO_HELP_MON_*", CATEGORY_LOCK, NULL},
	{"System.Threading.Lock.*", CATEGORY_LOCK, NULL},
	{"System.Threading.Monitor.Reliable*Enter*", CATEGORY_LOCK, NULL},
	{"Monitor_*Enter*", CATEGORY_LOCK, NULL},
	{"Monitor_Exit*", CATEGORY_LOCK, NULL},
	{0},
};

static const struct category_rule modules[] = {
	{"libclrjit.so", CATEGORY_JIT, NULL},
	{"libclrgc*.so", CATEGORY_GC, NULL},
	{0},
};

static const struct category_rule threads[] = {
	{".NET Server GC", CATEGORY_GC, NULL},
	{".NET BGC", CATEGORY_GC, NULL},
	{".NET Tiered*", CATEGORY_JIT, NULL},
	{0},
};

static const char *const framework_names[] = {"Internal.Runtime",	    "Microsoft.JSInterop",
					      "Microsoft.Net.Http.Headers", "PresentationCore",
					      "PresentationFramework",	    NULL};

static bool is_framework(const char *name, const char *module)
{
	return framework_has_name(name, module, framework_names);
}

const struct runtime_categories dotnet_categories = {
	.functions = functions,
	.library = framework_rules,
	.modules = modules,
	.threads = threads,
	.is_framework = is_framework,
};

enum certainty dotnet_is_framework(struct runtime *rt, const struct method *method)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_code code;
	struct dotnet_module *module;
	uint32_t row;
	if (!dotnet_find_code(dn, method, &code) || !dotnet_definition_of(dn, &code, &module, &row))
		return ANSWER_UNKNOWN;
	return framework_has_assembly(dotnet_module_load(dn, module), framework_names);
}

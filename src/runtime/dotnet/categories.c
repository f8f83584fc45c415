// What .NET's code and threads stand for, and which methods are the framework's.
#include "runtime/dotnet/code.h"
#include "runtime/dotnet/describe.h"
#include "runtime/framework.h"

static const struct category_rule modules[] = {
	{"libclrjit.so", CATEGORY_JIT},
	{"libclrgc*.so", CATEGORY_GC},
	{0},
};

static const struct category_rule threads[] = {
	{".NET Server GC", CATEGORY_GC},
	{".NET BGC", CATEGORY_GC},
	{".NET Tiered*", CATEGORY_JIT},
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

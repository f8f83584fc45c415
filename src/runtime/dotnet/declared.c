// Methods that the program has, though they may have no code, and why.
#include "runtime/dotnet/backend.h"
#include "runtime/dotnet/resolver.h"

enum { IMPL_NO_INLINING = 8 };

struct search {
	struct dotnet *dn;
	bool (*wanted)(void *arg, const char *method);
	name_visit_fn *visit;
	void *arg;
	struct method_name name;
};

static const char *why_no_code(struct dotnet *dn, const struct dotnet_module *module, uint32_t row)
{
	uint32_t flags = metadata_cell(&module->md, COL_METHOD_FLAGS, row);
	uint32_t implementation = metadata_cell(&module->md, COL_METHOD_IMPL_FLAGS, row);
	if (flags & METHOD_ABSTRACT)
		return "it is abstract";
	if (flags & METHOD_PINVOKE)
		return "it is a P/Invoke, whose code is in a native library";
	if (implementation & (IMPL_INTERNAL_CALL | IMPL_CODE_TYPE_MASK))
		return "the runtime itself implements it";
	if ((implementation & IMPL_NO_INLINING) || !dotnet_method_of_row(dn, module, row))
		return "it was never called";
	return "it was never called, or was inlined into its callers";
}

static void search_module(void *arg, struct dotnet_module *module)
{
	struct search *search = arg;
	const struct metadata *md = dotnet_module_load(search->dn, module);
	for (uint32_t row = 1; md && row <= metadata_rows(md, TABLE_METHOD); row++) {
		if (!search->wanted(search->arg, metadata_string(md, COL_METHOD_NAME, row)))
			continue;
		method_name_clear(&search->name);
		dotnet_name_row(module, row, (struct formatted_arguments){0},
				(struct formatted_arguments){0}, &search->name);
		search->visit(search->arg, &search->name, why_no_code(search->dn, module, row));
	}
}

// A DynamicMethod that the JIT refused is in no code map, but its resolver lives on.
static void search_dynamic_methods(struct search *search)
{
	struct dotnet *dn = search->dn;
	struct dotnet_handle_list resolvers = {0};
	error_destroy(dotnet_find_resolvers(dn, &resolvers));
	vec_each (handle, &resolvers) {
		struct method_desc desc;
		method_name_clear(&search->name);
		if (dotnet_read_method(dn, dotnet_resolver_method(dn, *handle), &desc) &&
		    dotnet_name_method(dn, &desc, &search->name) &&
		    search->wanted(search->arg, strbuf_text(&search->name.method)))
			search->visit(search->arg, &search->name,
				      "it is not compiled yet, or the JIT refused it; `jitglass "
				      "verify` checks its IL");
	}
	vec_deinit(&resolvers);
}

void dotnet_each_declared(struct runtime *rt, bool (*wanted)(void *arg, const char *method),
			  name_visit_fn *visit, void *arg)
{
	struct search search = {.dn = dotnet_of(rt), .wanted = wanted, .visit = visit, .arg = arg};
	dotnet_each_module(search.dn, search_module, &search);
	search_dynamic_methods(&search);
	method_name_deinit(&search.name);
}

#include "runtime/dotnet/il.h"

#include "runtime/dotnet/backend.h"
#include "runtime/dotnet/code.h"
#include "runtime/dotnet/resolver.h"

enum { REWRITTEN_BODY_MAX = 1 << 26 };

// In .NET 8 and 9 the first body that is emitted has the address 0, which elsewhere means none.
static bool has_emitted_code(const struct metadata *md, uint32_t row)
{
	return !(metadata_cell(md, COL_METHOD_FLAGS, row) & (METHOD_ABSTRACT | METHOD_PINVOKE)) &&
	       !(metadata_cell(md, COL_METHOD_IMPL_FLAGS, row) &
		 (IMPL_CODE_TYPE_MASK | IMPL_INTERNAL_CALL));
}

static struct error *read_row(struct dotnet *dn, struct dotnet_module *module, uint32_t row,
			      struct cil_code *code)
{
	struct cil_module *cil = dotnet_cil_module(dn, module);
	bool is_emitted = module->origin == MODULE_EMITTED;
	if (is_emitted ? !has_emitted_code(&module->md, row) : !cil_has_code(cil, row))
		return error_new(ERR_UNAVAILABLE,
				 "the runtime supplies its body, and does not keep it");
	if (!is_emitted)
		return cil_code_read(cil, row, code);
	struct strbuf *body = &dn->il->body;
	strbuf_truncate(body, 0);
	if (!dotnet_read_emitted_body(dn, module, metadata_cell(&module->md, COL_METHOD_RVA, row),
				      body))
		return error_new(ERR_UNREADABLE, "the memory that holds its IL cannot be read");
	TRY(cil_code_read_body(cil, row, bytes_of(body), code));
	code->is_from_generator = true;
	return NULL;
}

static struct error *read_rewritten(struct dotnet *dn, struct dotnet_module *module, uint32_t row,
				    uint64_t address, struct cil_code *code)
{
	struct cil_module *cil = dotnet_cil_module(dn, module);
	struct strbuf *body = &dn->il->body;
	// Only the body itself tells its size, so more is read until it is whole.
	for (size_t size = TARGET_PAGE_SIZE;; size *= 2) {
		uint8_t *bytes = xmalloc(size);
		size_t got = target_read_some(dn->target, address, bytes, size);
		strbuf_truncate(body, 0);
		strbuf_add_bytes(body, bytes, got);
		free(bytes);
		struct error *err = cil_code_read_body(cil, row, bytes_of(body), code);
		if (!err || got < size || size >= REWRITTEN_BODY_MAX)
			return err ? error_wrap(err, "cannot read the IL that a profiler gave it")
				   : NULL;
		error_destroy(err);
	}
}

static struct error *read_il(struct runtime *rt, const struct method *method, struct cil_code *out)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_code code;
	struct dotnet_module *module = NULL;
	uint32_t row;
	if (!dotnet_find_code(dn, method, &code))
		return error_new(ERR_UNAVAILABLE, "it has been freed");
	if (code.desc.is_il_stub)
		return error_new(ERR_UNAVAILABLE, "the runtime discards the IL of its own stubs");
	if (code.desc.kind == DESC_DYNAMIC) {
		uint64_t resolver = dotnet_word(dn, code.desc.address + dn->layout.method_resolver);
		return dotnet_read_resolver(
			dn, dotnet_word(dn, resolver + dn->layout.resolver_handle), out);
	}
	uint64_t rewritten = code.image ? 0 : dotnet_rewritten_il(dn, &code.desc, method->address);
	if (dotnet_definition_of(dn, &code, &module, &row))
		return rewritten ? read_rewritten(dn, module, row, rewritten, out)
				 : read_row(dn, module, row, out);
	return module && module->problem ? error_copy(module->problem)
					 : error_new(ERR_UNAVAILABLE, "its module is not loaded");
}

struct dynamic_walk {
	struct dotnet *dn;
	il_visit_fn *visit;
	void *arg;
	struct method_name name;
	struct cil_code code;
};

// Consumes `err`.
static void report(struct dynamic_walk *walk, struct error *err)
{
	walk->visit(walk->arg, &walk->name, err ? NULL : &walk->code, err);
	method_name_clear(&walk->name);
	error_destroy(err);
}

static void visit_resolver(struct dynamic_walk *walk, uint64_t handle)
{
	struct dotnet *dn = walk->dn;
	struct error *err = dotnet_read_resolver(dn, handle, &walk->code);
	struct method_desc desc;
	if (err && err->code == ERR_UNAVAILABLE) { // it was collected meanwhile
		error_destroy(err);
		return;
	}
	if (!dotnet_read_method(dn, dotnet_resolver_method(dn, handle), &desc) ||
	    !dotnet_name_method(dn, &desc, &walk->name)) {
		method_name_clear(&walk->name);
		strbuf_add(&walk->name.type, DYNAMIC_CLASS);
		strbuf_add(&walk->name.method, walk->code.method ? walk->code.method->name : "?");
	}
	report(walk, err);
}

// A type gets its bodies when it is created, and only then is it loaded.
static void visit_emitted(void *arg, struct dotnet_module *module)
{
	struct dynamic_walk *walk = arg;
	struct dotnet *dn = walk->dn;
	const struct metadata *md =
		module->origin == MODULE_EMITTED ? dotnet_module_load(dn, module) : NULL;
	for (uint32_t row = 1; md && row <= metadata_rows(md, TABLE_METHOD); row++) {
		bool is_baked = metadata_cell(md, COL_METHOD_RVA, row) ||
				dotnet_method_of_row(dn, module, row);
		if (!is_baked || !has_emitted_code(md, row))
			continue;
		dotnet_name_row(module, row, (struct formatted_arguments){0},
				(struct formatted_arguments){0}, &walk->name);
		report(walk, read_row(dn, module, row, &walk->code));
	}
}

static struct error *each_emitted(struct runtime *rt, il_visit_fn *visit, void *arg)
{
	struct dynamic_walk walk = {.dn = dotnet_of(rt), .visit = visit, .arg = arg};
	dotnet_each_module(walk.dn, visit_emitted, &walk);
	method_name_deinit(&walk.name);
	cil_code_deinit(&walk.code);
	return NULL;
}

static struct error *each_dynamic(struct runtime *rt, il_visit_fn *visit, void *arg)
{
	struct dynamic_walk walk = {.dn = dotnet_of(rt), .visit = visit, .arg = arg};
	struct dotnet_handle_list resolvers = {0};
	// The resolvers are objects of the core library, and cannot be read without its names.
	struct dotnet_module *core = dotnet_module_named(walk.dn, DOTNET_CORE_LIBRARY);
	if (!dotnet_module_load(walk.dn, core))
		return core ? error_copy(core->problem)
			    : error_new(ERR_UNREADABLE, "the core library cannot be read");
	struct error *err = dotnet_find_resolvers(walk.dn, &resolvers);
	vec_each (handle, &resolvers)
		visit_resolver(&walk, *handle);
	vec_deinit(&resolvers);
	method_name_deinit(&walk.name);
	cil_code_deinit(&walk.code);
	each_emitted(rt, visit, arg);
	return err;
}

struct module_walk {
	struct dotnet *dn;
	il_module_visit_fn *visit;
	void *arg;
};

static void visit_image(void *arg, struct dotnet_module *module)
{
	const struct module_walk *walk = arg;
	if (module->origin != MODULE_EMITTED && dotnet_module_load(walk->dn, module))
		walk->visit(walk->arg, dotnet_cil_module(walk->dn, module));
}

static struct error *each_module(struct runtime *rt, il_module_visit_fn *visit, void *arg)
{
	struct module_walk walk = {dotnet_of(rt), visit, arg};
	dotnet_each_module(walk.dn, visit_image, &walk);
	return NULL;
}

const struct runtime_il_ops dotnet_il_ops = {
	.read = read_il,
	.each_dynamic = each_dynamic,
	.each_emitted = each_emitted,
	.each_module = each_module,
	.each_static = dotnet_each_static,
	.each_draft = dotnet_each_draft,
};

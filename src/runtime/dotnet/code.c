#include "runtime/dotnet/code.h"

#include <inttypes.h>

#include "runtime/dotnet/r2r/fixups.h"

static bool is_dynamic(struct dotnet *dn, const struct method_desc *desc)
{
	if (desc->kind == DESC_DYNAMIC)
		return !desc->is_il_stub;
	const struct dotnet_module *module = dotnet_method_module(dn, desc);
	return module && module->origin == MODULE_EMITTED;
}

static bool method_of_body(struct dotnet *dn, const struct dotnet_body *body, struct method *ret)
{
	struct method_desc desc;
	if (!dotnet_read_method(dn, body->method_desc, &desc))
		return false;
	*ret = (struct method){
		.address = body->address,
		.size = body->size,
		.kind = desc.is_il_stub ? KIND_WRAPPER : KIND_JIT,
		.dynamic = is_dynamic(dn, &desc),
		.handle = desc.address,
		.detail = desc.address,
	};
	return true;
}

struct listing {
	struct dotnet *dn;
	method_visit_fn *visit;
	void *arg;
	size_t listed, unreadable;
	uint64_t first_unreadable;
};

static void visit_body(void *arg, const struct dotnet_body *body)
{
	struct listing *listing = arg;
	struct method method;
	if (method_of_body(listing->dn, body, &method)) {
		listing->visit(listing->arg, &method);
		diagnostics_progress(listing->dn->diagnostics, "listing methods", ++listing->listed,
				     0);
	} else if (!listing->unreadable++) {
		listing->first_unreadable = body->method_desc;
	}
}

// In a running process a heap may vanish with its assembly, and a method with its code.
static bool is_gone(struct dotnet *dn, const struct dotnet_section *heap)
{
	struct dotnet_section now;
	target_flush(dn->target);
	return target_is_running(dn->target) && target_alive(dn->target) &&
	       (!dotnet_section_at(dn, heap->begin, &now) || now.heap != heap->heap);
}

static struct error *read_sections(struct dotnet *dn, struct dotnet_sections *out)
{
	enum { ATTEMPTS = 3 };
	struct error *err = dotnet_read_sections(dn, out);
	for (int i = 1; err && i < ATTEMPTS && target_is_running(dn->target); i++) {
		error_destroy(err);
		target_flush(dn->target);
		out->len = 0;
		err = dotnet_read_sections(dn, out);
	}
	return err;
}

struct error *dotnet_each_method(struct runtime *rt, method_visit_fn *visit, void *arg)
{
	struct dotnet *dn = dotnet_of(rt);
	struct listing listing = {.dn = dn, .visit = visit, .arg = arg};
	struct dotnet_sections sections = {0};
	struct error *failure = read_sections(dn, &sections);
	vec_each (section, &sections) {
		struct error *err = section->kind == SECTION_CODE_HEAP
					    ? dotnet_each_body(dn, section, visit_body, &listing)
					    : NULL;
		if (err && !failure && !is_gone(dn, section))
			failure = error_wrap(err, "cannot read .NET's code map at 0x%" PRIx64,
					     section->begin);
		else
			error_destroy(err);
	}
	vec_deinit(&sections);
	dotnet_advise_on_core(dn, failure);
	if (!failure && listing.unreadable && !target_is_running(dn->target))
		failure = error_new(
			ERR_UNREADABLE,
			"%zu methods are left out: their descriptions, such as the one at "
			"0x%" PRIx64 ", cannot be read",
			listing.unreadable, listing.first_unreadable);
	return failure;
}

struct error *dotnet_each_precompiled(struct runtime *rt, method_visit_fn *visit, void *arg)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_sections sections = {0};
	struct error *err = read_sections(dn, &sections);
	vec_each (section, &sections) {
		struct dotnet_image *image = dotnet_image_of(dn, section);
		if (image)
			image_each_method(dn, image, visit, arg);
	}
	vec_deinit(&sections);
	return err;
}

bool dotnet_method_at(struct runtime *rt, uint64_t address, struct method *ret)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_body body;
	if (dotnet_body_at(dn, address, &body))
		return method_of_body(dn, &body, ret);
	struct dotnet_image *image = dotnet_image_at(dn, address);
	const struct image_entry *entry = image ? image_entry_at(dn, image, address) : NULL;
	if (entry)
		*ret = image_method(dn, image, entry);
	return entry;
}

bool dotnet_find_code(struct dotnet *dn, const struct method *method, struct dotnet_code *ret)
{
	*ret = (struct dotnet_code){0};
	if (method->kind == KIND_PRECOMPILED) {
		ret->image = dotnet_image_at(dn, method->address);
		ret->entry = ret->image ? image_entry_at(dn, ret->image, method->address) : NULL;
		return ret->entry;
	}
	return !method->freed && dotnet_body_at(dn, method->address, &ret->body) &&
	       ret->body.address == method->address &&
	       dotnet_read_method(dn, ret->body.method_desc, &ret->desc) &&
	       ret->desc.address == method->detail;
}

bool dotnet_definition_of(struct dotnet *dn, const struct dotnet_code *code,
			  struct dotnet_module **module, uint32_t *row)
{
	if (code->image)
		return fixup_find_definition(dn, code->image, code->entry, module, row);
	*module = dotnet_method_module(dn, &code->desc);
	*row = code->desc.row;
	return code->desc.kind != DESC_DYNAMIC && code->desc.kind != DESC_ARRAY &&
	       dotnet_module_load(dn, *module);
}

bool dotnet_name_code(struct runtime *rt, const struct method *method, struct method_name *name)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_code code;
	if (method->kind == KIND_PRECOMPILED)
		return dotnet_find_code(dn, method, &code) &&
		       fixup_name_entry(dn, code.image, code.entry, name);
	return dotnet_read_method(dn, method->detail, &code.desc) &&

	       dotnet_name_method(dn, &code.desc, name);
}

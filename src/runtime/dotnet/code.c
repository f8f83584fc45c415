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

static struct method method_of(struct dotnet *dn, const struct dotnet_body *body,
			       const struct method_desc *desc)
{
	return (struct method){
		.address = body->address,
		.size = body->size,
		.kind = desc->is_il_stub ? KIND_WRAPPER : KIND_JIT,
		.dynamic = is_dynamic(dn, desc),
		.handle = desc->address,
		.detail = desc->address,
	};
}

struct listing {
	struct dotnet *dn;
	method_visit_fn *visit;
	void *arg;
	const struct name_words *words; // may be NULL
	struct map types;		// by MethodTable: whether its name has one of them
	struct method_name name;	// scratch
	size_t listed, unreadable;
	uint64_t first_unreadable;
};

// One method of each type is named in full, and the others only by their own part.
static bool type_has_word(struct listing *listing, const struct method_desc *desc)
{
	bool is_new;
	union map_value *known = map_insert(&listing->types, desc->owner, &is_new);
	if (is_new) {
		method_name_clear(&listing->name);
		known->number =
			!dotnet_name_method(listing->dn, desc, &listing->name) ||
			name_part_has_word(strbuf_text(&listing->name.type), listing->words);
	}
	return known->number;
}

static bool may_have_word(struct listing *listing, const struct method_desc *desc)
{
	struct dotnet *dn = listing->dn;
	bool is_plain = desc->kind == DESC_IL || (desc->kind == DESC_DYNAMIC && !desc->is_il_stub);
	if (!is_plain || type_has_word(listing, desc))
		return true;
	if (desc->kind == DESC_DYNAMIC) {
		strbuf_truncate(&dn->scratch, 0);
		return !dotnet_read_dynamic_name(dn, desc, &dn->scratch) ||
		       name_part_has_word(strbuf_text(&dn->scratch), listing->words);
	}
	const struct metadata *md = dotnet_module_load(dn, dotnet_method_module(dn, desc));
	return !md ||
	       name_part_has_word(metadata_string(md, COL_METHOD_NAME, desc->row), listing->words);
}

static void visit_body(void *arg, const struct dotnet_body *body)
{
	struct listing *listing = arg;
	struct method_desc desc;
	if (listing->words)
		target_trim(listing->dn->target);
	if (!dotnet_read_method(listing->dn, body->method_desc, &desc)) {
		if (!listing->unreadable++)
			listing->first_unreadable = body->method_desc;
		return;
	}
	if (!listing->words || may_have_word(listing, &desc)) {
		struct method method = method_of(listing->dn, body, &desc);
		listing->visit(listing->arg, &method);
	}
	diagnostics_progress(listing->dn->diagnostics, "listing methods", ++listing->listed, 0);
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

struct error *dotnet_each_method_with(struct runtime *rt, const struct name_words *words,
				      method_visit_fn *visit, void *arg)
{
	struct dotnet *dn = dotnet_of(rt);
	struct listing listing = {.dn = dn, .visit = visit, .arg = arg, .words = words};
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
	map_deinit(&listing.types);
	method_name_deinit(&listing.name);
	dotnet_advise_on_core(dn, failure);
	if (!failure && listing.unreadable && !target_is_running(dn->target))
		failure = error_new(
			ERR_UNREADABLE,
			"%zu methods are left out: their descriptions, such as the one at "
			"0x%" PRIx64 ", cannot be read",
			listing.unreadable, listing.first_unreadable);
	return failure;
}

struct error *dotnet_each_method(struct runtime *rt, method_visit_fn *visit, void *arg)
{
	return dotnet_each_method_with(rt, NULL, visit, arg);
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
	if (dotnet_body_at(dn, address, &body)) {
		struct method_desc desc;
		if (!dotnet_read_method(dn, body.method_desc, &desc))
			return false;
		*ret = method_of(dn, &body, &desc);
		return true;
	}
	struct dotnet_image *image = dotnet_image_at(dn, address);
	const struct image_entry *entry = image ? image_entry_at(image, address) : NULL;
	if (entry)
		*ret = image_method(dn, image, entry);
	return entry;
}

bool dotnet_find_code(struct dotnet *dn, const struct method *method, struct dotnet_code *ret)
{
	*ret = (struct dotnet_code){0};
	if (method->kind == KIND_PRECOMPILED) {
		ret->image = dotnet_image_at(dn, method->address);
		ret->entry = ret->image ? image_entry_at(ret->image, method->address) : NULL;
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

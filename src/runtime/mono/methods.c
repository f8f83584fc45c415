// A method's `detail` is its MonoJitInfo, or 0 in an image. Its `handle` is its MonoMethod or
// MonoTrampInfo, or in an image its address.
#include "runtime/mono/methods.h"

#include <limits.h>
#include <sys/mman.h>

#include "runtime/mono/describe.h"
#include "runtime/mono/names.h"
#include "runtime/mono/records.h"
#include "runtime/mono/roots.h"
#include "runtime/mono/stubs.h"

enum { ADDRESS_BITS = 48 };

// The records and the code of a freed DynamicMethod are soon reused by another, all at the same
// addresses. A hash of its name in the spare bits of the handle tells the two apart.
static uint64_t handle_of(struct mono *mono, const struct mono_entry *entry)
{
	if ((entry->flags & JIT_IS_TRAMPOLINE) ||
	    !mono_method_is(mono, entry->owner, MONO_IS_DYNAMIC))
		return entry->owner;
	struct memo_key key = {entry->owner, 0, target_generation(mono->target)};
	const union map_value *known = memo_find(&mono->handles, key);
	if (known)
		return known->number;
	struct strbuf *name = &mono->scratch;
	strbuf_truncate(name, 0);
	mono_text(mono, entry->owner, mono->at.method_name, name);
	uint64_t hash = hash_bytes(strbuf_text(name), name->len) | 1;
	uint64_t handle = entry->owner | hash << ADDRESS_BITS;
	memo_put(&mono->handles, key, (union map_value){handle});
	return handle;
}

static bool can_be_freed(const struct method *method)
{
	return method->handle >> ADDRESS_BITS;
}

static struct method method_of_entry(struct mono *mono, const struct mono_entry *entry)
{
	struct method method = {.address = entry->start,
				.size = entry->size,
				.kind = KIND_STUB,
				.handle = handle_of(mono, entry),
				.detail = entry->info};
	if (entry->flags & JIT_IS_TRAMPOLINE)
		return method;
	enum mono_wrapper wrapper = mono_wrapper_of(mono, entry->owner);
	bool is_own = wrapper == WRAPPER_NONE || wrapper == WRAPPER_DYNAMIC_METHOD;
	method.kind = is_own ? KIND_JIT : KIND_WRAPPER;
	if (wrapper == WRAPPER_NONE) {
		const struct mono_image *image =
			mono_image_of_class(mono, mono_word(mono, entry->owner, MONO_METHOD_CLASS));
		method.dynamic = image && image->emitted;
	} else {
		method.dynamic = is_own;
	}
	return method;
}

static bool entry_still_is(struct mono *mono, const struct method *method, struct mono_entry *ret)
{
	return mono_read_entry(mono, method->detail, ret) && ret->start == method->address &&
	       ret->size == method->size && handle_of(mono, ret) == method->handle;
}

struct listed {
	VEC_OF(struct method);
};

// What was freed while the entries were read may have been read as garbage: keep only what a second
// look at the table confirms.
static void drop_freed(struct mono *mono, struct listed *listed)
{
	size_t kept = 0;
	target_flush(mono->target);
	vec_each (method, listed) {
		struct mono_entry entry;
		if (!can_be_freed(method) ||
		    (mono_entry_at(mono, method->address, &entry) && entry.info == method->detail &&
		     entry_still_is(mono, method, &entry)))
			listed->items[kept++] = *method;
	}
	listed->len = kept;
}

// An image's methods and its PLT have entries too.
static bool is_compiled_here(struct mono *mono, const struct mono_entry *entry)
{
	if (entry->flags & JIT_IS_TRAMPOLINE)
		return !mono_aot_at(mono, entry->start);
	return !(entry->flags & JIT_FROM_AOT) && mono_is_method(mono, entry->owner);
}

// `owners` says, by class and kind of wrapper, whether those parts of a name have a word.
static bool may_have_word(struct mono *mono, const struct mono_entry *entry,
			  const struct name_words *words, struct map *owners)
{
	uint64_t method = entry->owner;
	enum mono_wrapper wrapper = mono_wrapper_of(mono, method);
	if ((entry->flags & JIT_IS_TRAMPOLINE) ||
	    mono_method_is(mono, method, MONO_IS_INSTANCE | MONO_IS_GENERIC))
		return true;
	struct strbuf *text = &mono->scratch;
	uint64_t class = mono_word(mono, method, MONO_METHOD_CLASS);
	bool is_new;
	union map_value *has_word = map_insert(owners, class << CHAR_BIT | wrapper, &is_new);
	if (is_new) {
		strbuf_truncate(text, 0);
		strbuf_add(text, mono_wrapper_name(wrapper));
		strbuf_add_char(text, ' ');
		mono_format_owner(mono, class, text);
		has_word->number = name_part_has_word(text->data, words);
	}
	strbuf_truncate(text, 0);
	return has_word->number || !mono_text(mono, method, mono->at.method_name, text) ||
	       name_part_has_word(strbuf_text(text), words);
}

struct error *mono_each_method_with(struct runtime *rt, const struct name_words *words,
				    method_visit_fn *visit, void *arg)
{
	struct mono *mono = mono_of(rt);
	struct mono_words infos = {0};
	struct listed listed = {0};
	struct map owners = {0};
	mono_warn_of_interpreter(mono);
	map_deinit(&mono->class_names); // a domain may have been unloaded since
	struct error *err = mono_copy_tables(mono, &infos);
	vec_each (info, &infos) {
		struct mono_entry entry;
		if (words)
			target_trim(mono->target);
		if (!mono_read_entry(mono, *info, &entry) || !is_compiled_here(mono, &entry) ||
		    (words && !may_have_word(mono, &entry, words, &owners)))
			continue;
		struct method method = method_of_entry(mono, &entry);
		vec_push(&listed, method);
	}
	// A few are looked up more quickly than the whole table is compared.
	if (!err && target_is_running(mono->target) && (words || !mono_tables_are(mono, &infos)))
		drop_freed(mono, &listed);
	for (size_t i = 0; !err && i < listed.len; i++)
		visit(arg, &listed.items[i]);
	vec_deinit(&infos);
	vec_deinit(&listed);
	map_deinit(&owners);
	return err;
}

struct error *mono_each_method(struct runtime *rt, method_visit_fn *visit, void *arg)
{
	return mono_each_method_with(rt, NULL, visit, arg);
}

static struct method method_of_start(const struct mono_aot *aot, const struct mono_aot_start *start)
{
	struct mono_aot_details details;
	mono_aot_read_details(aot, start, NULL, &details);
	bool wraps = mono_aot_wrapper_of(aot, start->index) != WRAPPER_NONE;
	return (struct method){.address = start->address,
			       .size = details.size,
			       .kind = wraps ? KIND_WRAPPER : KIND_PRECOMPILED,
			       .handle = start->address};
}

struct error *mono_each_precompiled(struct runtime *rt, method_visit_fn *visit, void *arg)
{
	struct mono *mono = mono_of(rt);
	TRY(mono_require_started(mono));
	mono_aot_discover(mono);
	for (size_t i = 0; i < mono->aot_modules.len; i++) {
		struct mono_aot *aot = mono->aot_modules.items[i];
		mono_aot_index(mono, aot);
		vec_each (start, &aot->starts) {
			struct method method = method_of_start(aot, start);
			visit(arg, &method);
		}
	}
	return NULL;
}

// Pages that were read at different times can hide an entry without looking damaged, so a miss is
// believed only on fresh ones.
static bool find_entry(struct mono *mono, uint64_t address, struct mono_entry *ret)
{
	if (mono_entry_at(mono, address, ret))
		return true;
	const struct mapping *mapping = target_mapping_at(mono->target, address);
	bool may_be_code = !mapping || (~mapping->prot & (PROT_WRITE | PROT_EXEC)) == 0;
	if (!target_is_running(mono->target) || !may_be_code || mono_is_bare_stub(mono, address))
		return false;
	target_flush(mono->target);
	return mono_entry_at(mono, address, ret);
}

bool mono_method_at(struct runtime *rt, uint64_t address, struct method *ret)
{
	struct mono *mono = mono_of(rt);
	const struct mono_aot *aot = mono_aot_at(mono, address);
	if (aot) {
		const struct mono_aot_start *start = mono_aot_start_at(aot, address);
		if (start)
			*ret = method_of_start(aot, start);
		return start && address - ret->address < ret->size;
	}
	const struct module *module = target_module_at(mono->target, address);
	struct mono_entry entry;
	if (module_is_native(module) || !find_entry(mono, address, &entry))
		return false;
	*ret = method_of_entry(mono, &entry);
	return true;
}

bool mono_code_of(struct mono *mono, const struct method *method, struct mono_code *ret)
{
	*ret = (struct mono_code){0};
	if (!method->detail) {
		ret->aot = mono_aot_at(mono, method->address);
		ret->start = ret->aot ? mono_aot_start_at(ret->aot, method->address) : NULL;
		return ret->start;
	}
	if (!entry_still_is(mono, method, &ret->entry))
		return false;
	ret->method = ret->entry.flags & JIT_IS_TRAMPOLINE ? 0 : ret->entry.owner;
	return true;
}

struct mono_origin mono_code_origin(struct mono *mono, const struct mono_code *code)
{
	struct mono_origin origin = {0};
	if (code->aot) {
		origin = mono_aot_origin(mono, code->aot, code->start->index);
	} else if (code->method && mono_wrapper_of(mono, code->method) == WRAPPER_NONE) {
		origin.image =
			mono_image_of_class(mono, mono_word(mono, code->method, MONO_METHOD_CLASS));
		origin.row = TOKEN_ROW(mono_u32(mono, code->method, MONO_METHOD_TOKEN));
	}
	return origin.image && !origin.image->emitted ? origin : (struct mono_origin){0};
}

bool mono_name_code(struct runtime *rt, const struct method *method, struct method_name *name)
{
	struct mono *mono = mono_of(rt);
	struct mono_code code;
	if (!mono_code_of(mono, method, &code))
		return false;
	if (code.aot)
		return mono_aot_name_method(mono, code.aot, code.start->index, name);
	if (code.method)
		return mono_name_method(mono, code.method, name);
	strbuf_add(&name->qualifier, "trampoline");
	mono_name_trampoline(mono, &code.entry, &name->method);
	return true;
}

enum { TIER_PRECOMPILED, TIER_MINOPTS, TIER_FULL, TIER_COUNT };

const struct tier mono_tiers[TIER_COUNT + 1] = {
	[TIER_PRECOMPILED] = {"precompiled", "precompiled", 1, .is_precompiled = true,
			      .is_optimised = true},
	[TIER_MINOPTS] = {"minopts", "not optimised (minopts)", 2, .may_replace_precompiled = true},
	[TIER_FULL] = {"full", "optimised", 3, .is_optimised = true},
};

// Mono compiles a method once for each domain, and never again.
void mono_read_version(struct runtime *rt, const struct method *method, struct method_version *ret)
{
	static const struct tier *const tiers[] = {
		[ANSWER_NO] = &mono_tiers[TIER_MINOPTS], [ANSWER_YES] = &mono_tiers[TIER_FULL]};
	const struct tier *tier = method->detail && method->kind != KIND_PRECOMPILED
					  ? tiers[mono_optimises(mono_of(rt))]
					  : &mono_tiers[TIER_PRECOMPILED];
	*ret = (struct method_version){method->kind == KIND_STUB ? NULL : tier, ANSWER_YES};
}

static uint64_t find_precompiled(struct mono *mono, uint64_t method)
{
	const struct mono_image *image =
		mono_image_of_class(mono, mono_word(mono, method, MONO_METHOD_CLASS));
	if (!image || mono_wrapper_of(mono, method) != WRAPPER_NONE ||
	    (mono_method_is(mono, method, MONO_IS_INSTANCE) &&
	     !mono_takes_only_references(mono, method)))
		return 0;
	return mono_aot_code_of(mono, image, TOKEN_ROW(mono_u32(mono, method, MONO_METHOD_TOKEN)));
}

// A page of code belongs to one domain. 0 if there are several, and no entry on the page tells.
static uint64_t domain_of_code(struct mono *mono, uint64_t address)
{
	uint64_t only = mono_only_domain(mono), page = address - address % TARGET_PAGE_SIZE;
	struct mono_entry entry;
	return only || !mono_entry_within(mono, page, page + TARGET_PAGE_SIZE, &entry)
		       ? only
		       : entry.domain;
}

uint64_t mono_find_code(struct mono *mono, uint64_t method, uint64_t caller)
{
	return mono_code_in_domain(mono, method, domain_of_code(mono, caller));
}

uint64_t mono_code_in_domain(struct mono *mono, uint64_t method, uint64_t domain)
{
	struct mono_entry entry;
	if (mono_entry_of_method(mono, domain, method, &entry))
		return entry.start;
	uint64_t shared = mono_method_is(mono, method, MONO_IS_INSTANCE)
				  ? mono_find_shared_code(mono, domain, method)
				  : 0;
	if (shared)
		return shared;
	// Only the root domain runs precompiled code.
	return domain == target_word(mono->target, mono->root_domain)
		       ? find_precompiled(mono, method)
		       : 0;
}

static const char *reason_for_no_code(struct mono *mono, const struct metadata *md, uint32_t row)
{
	uint32_t flags = metadata_cell(md, COL_METHOD_FLAGS, row);
	uint32_t impl_flags = metadata_cell(md, COL_METHOD_IMPL_FLAGS, row);
	if (flags & METHOD_ABSTRACT)
		return "it is abstract";
	if (flags & METHOD_PINVOKE)
		return "it is a P/Invoke, whose wrapper is made at its first call";
	if (impl_flags & (IMPL_INTERNAL_CALL | IMPL_CODE_TYPE_MASK))
		return "the runtime implements it, and makes its wrapper at its first call";
	return mono_is_interpreting(mono) ? "it is interpreted, or was never called"
					  : "it was never called, or only inlined";
}

void mono_each_declared(struct runtime *rt, bool (*wanted)(void *arg, const char *method),
			name_visit_fn *visit, void *arg)
{
	struct mono *mono = mono_of(rt);
	struct mono_images images = {0};
	struct method_name name = {0};
	mono_list_images(mono, &images);
	vec_each (image, &images) {
		const struct metadata *md = mono_image_metadata(mono, *image);
		for (uint32_t row = 1; md && row <= metadata_rows(md, TABLE_METHOD); row++) {
			if (!wanted(arg, metadata_string(md, COL_METHOD_NAME, row)))
				continue;
			method_name_clear(&name);
			format_method(&(struct formatter){.md = md}, row, mono_parts_of(&name));
			strbuf_add(&name.module, (*image)->name);
			visit(arg, &name, reason_for_no_code(mono, md, row));
		}
	}
	method_name_deinit(&name);
	vec_deinit(&images);
}

// Mono keeps no list of its code pages, but they are writable, and hold entries of its table.
bool mono_owns(struct runtime *rt, uint64_t address)
{
	struct mono *mono = mono_of(rt);
	const struct mapping *mapping = target_mapping_at(mono->target, address);
	struct mono_entry entry;
	if (mono_aot_at(mono, address))
		return true;
	return mapping && (mapping->prot & PROT_WRITE) &&
	       mono_entry_within(mono, mapping->start, mapping->end, &entry);
}

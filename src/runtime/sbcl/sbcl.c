// Recognises SBCL, and checks that its heap is as this reader expects.
#include "runtime/sbcl/sbcl.h"

#include <ctype.h>
#include <stdio.h>
#include <zstd.h>

#include "runtime/launch.h"
#include "runtime/sbcl/cpu.h"

enum { READINGS_MAX = 12, CONSTANTS_SEARCHED = 16, PAGE_SIZE_MAX = 1 << 20 };

#define AS_NAME(id, name) name,
static const char *const global_names[] = {SBCL_GLOBALS(AS_NAME)};
#undef AS_NAME

uint64_t sbcl_global(struct sbcl *sbcl, enum sbcl_global global)
{
	return sbcl->globals[global] ? target_u64(sbcl->target, sbcl->globals[global]) : 0;
}

uint32_t sbcl_collections(struct sbcl *sbcl)
{
	return target_u32(sbcl->target, sbcl->globals[GLOBAL_OLD_COLLECTIONS] |
						sbcl->globals[GLOBAL_COLLECTIONS]);
}

// The count goes up just before a collection, and the next trigger is set at its end.
uint64_t sbcl_epoch(struct sbcl *sbcl)
{
	const uint64_t state[] = {sbcl_collections(sbcl),
				  sbcl_global(sbcl, GLOBAL_NEXT_COLLECTION)};
	return target_u8(sbcl->target, sbcl->globals[GLOBAL_COLLECTING])
		       ? 0
		       : hash_bytes(state, sizeof(state)) | 1;
}

bool sbcl_read_steadily(struct sbcl *sbcl, heap_read_fn *read, void *arg)
{
	struct strbuf digests[2] = {0};
	bool is_steady = false, is_running = target_is_running(sbcl->target);
	if (is_running)
		target_flush(sbcl->target);
	for (int reading = 0; !is_steady && reading < READINGS_MAX; reading++) {
		struct strbuf *digest = &digests[reading % 2], *last = &digests[!(reading % 2)];
		uint64_t epoch = sbcl_epoch(sbcl);
		strbuf_truncate(digest, 0);
		read(sbcl, arg, digest);
		if (is_running)
			target_flush(sbcl->target);
		is_steady = !is_running || (epoch && epoch == sbcl_epoch(sbcl)) ||
			    (reading && digest->len == last->len &&
			     memcmp(strbuf_text(digest), strbuf_text(last), digest->len) == 0);
	}
	strbuf_deinit(&digests[0]);
	strbuf_deinit(&digests[1]);
	return is_steady;
}

static const struct module *find_module(const struct runtime_env *env)
{
	size_t count;
	const struct module *const *modules = target_modules(env->target, &count);
	struct native_symbol symbol;
	for (size_t i = 0; i < count; i++)
		if (module_is_native(modules[i]) &&
		    native_find_export(env->native, modules[i], "sbcl_runtime", &symbol))
			return modules[i];
	return NULL;
}

static struct error *refuse(const char *why)
{
	return error_hint(error_new(ERR_UNSUPPORTED, "this SBCL cannot be read: %s", why),
			  "SBCL 2.2.9 to 2.6 can, as they are built by default for x86-64.");
}

static struct error *find_globals(struct sbcl *sbcl)
{
	for (size_t i = 0; i < GLOBAL_COUNT; i++) {
		struct native_symbol symbol;
		if (native_find_export(sbcl->base.env->native, sbcl->base.module, global_names[i],
				       &symbol))
			sbcl->globals[i] = symbol.address;
		else if (i < GLOBAL_OLD_COLLECTIONS)
			return error_wrap(refuse("it lacks a variable"), "%s", global_names[i]);
	}
	return NULL;
}

struct heap_check {
	bool has_structures, has_routines;
};

// The assembly routines begin text space, and their debug info is a hash table.
static void check_heap(struct sbcl *sbcl, void *arg, struct strbuf *digest)
{
	struct heap_check *check = arg;
	uint64_t routines = sbcl_global(sbcl, GLOBAL_TEXT_START) | LOWTAG_OTHER;
	*check = (struct heap_check){0};
	bytemap_deinit(&sbcl->slot_words);
	check->has_structures =
		sbcl_learn_structures(sbcl, sbcl_item(sbcl, sbcl_global(sbcl, GLOBAL_PACKAGES), 1));
	for (unsigned word = 2; check->has_structures && !check->has_routines && word < 4; word++) {
		uint64_t info = sbcl_word(sbcl, routines, word);
		sbcl->debug_info_word = word;
		check->has_routines =
			sbcl_widetag(sbcl, routines) == WIDETAG_CODE &&
			sbcl_slot(sbcl, sbcl_is_cons(sbcl, info) ? sbcl_car(sbcl, info) : info,
				  "PAIRS");
	}
	strbuf_add_bytes(digest, check, sizeof(*check));
}

// It is a constant of the function that gives it.
static void read_version(struct sbcl *sbcl)
{
	uint64_t function = sbcl_function_of(
		sbcl, sbcl_find_symbol(sbcl, "COMMON-LISP", "LISP-IMPLEMENTATION-VERSION"));
	const struct component *component = sbcl_component_at(sbcl, function);
	struct strbuf text = {0};
	for (uint64_t word = 0;
	     component && word < MIN(component->text_start / LISP_WORD, CONSTANTS_SEARCHED);
	     word++) {
		strbuf_truncate(&text, 0);
		if (sbcl_read_string(sbcl, sbcl_word(sbcl, component->address | LOWTAG_OTHER, word),
				     &text) &&
		    isdigit((uint8_t)*strbuf_text(&text)))
			snprintf(sbcl->base.version, sizeof(sbcl->base.version), "%s", text.data);
	}
	strbuf_deinit(&text);
}

static struct error *check(struct sbcl *sbcl)
{
	if (!sbcl->cpu)
		return refuse("its CPU is not supported");
	TRY(find_globals(sbcl));
	uint64_t packages = sbcl_global(sbcl, GLOBAL_PACKAGES);
	if (!packages)
		return error_new(ERR_UNAVAILABLE, "SBCL has not loaded its image yet");
	if (!target_read(sbcl->target, untagged(packages), &(uint64_t){0}, LISP_WORD))
		return error_wrap(target_explain_unreadable(sbcl->target, packages),
				  "cannot read SBCL's heap");
	uint64_t pages = target_u32(sbcl->target, sbcl->globals[GLOBAL_PAGE_COUNT]);
	sbcl->page_size = sbcl_global(sbcl, GLOBAL_DYNAMIC_SIZE) / MAX(pages, 1);
	struct native_symbol unused;
	if (!sbcl->page_size || sbcl->page_size % TARGET_PAGE_SIZE ||
	    sbcl->page_size > PAGE_SIZE_MAX ||
	    native_find_export(sbcl->base.env->native, sbcl->base.module, "line_bytemap", &unused))
		return refuse("its garbage collector is not gencgc");
	struct heap_check found;
	sbcl_read_steadily(sbcl, check_heap, &found);
	if (!found.has_structures)
		return refuse("its symbols and structures have an unknown layout");
	const struct component *routines =
		found.has_routines ? sbcl_component_at(sbcl, sbcl_global(sbcl, GLOBAL_TEXT_START) +
								     TARGET_PAGE_SIZE)
				   : NULL;
	if (!routines)
		return refuse("its code objects have an unknown layout");
	read_version(sbcl);
	return *sbcl->base.version ? NULL : refuse("its debug info has an unknown layout");
}

static void sbcl_close(struct runtime *rt)
{
	struct sbcl *sbcl = sbcl_of(rt);
	sbcl_drop_view(sbcl);
	ZSTD_freeDCtx(sbcl->decompressor);
	bytemap_deinit(&sbcl->slot_words);
	bytemap_deinit(&sbcl->known_symbols);
	bytemap_deinit(&sbcl->exported);
	bytemap_deinit(&sbcl->source_files);
	map_deinit(&sbcl->packages);
	map_deinit(&sbcl->components);
	map_deinit(&sbcl->component_at);
	map_deinit(&sbcl->thread_variables);
	arena_deinit(&sbcl->arena);
	free(sbcl);
}

static struct error *sbcl_open(const struct runtime_env *env, struct runtime **ret)
{
	const struct module *module = find_module(env);
	*ret = NULL;
	if (!module)
		return NULL;
	struct sbcl *sbcl = xcalloc(1, sizeof(*sbcl));
	sbcl->base = (struct runtime){.ops = &sbcl_ops, .env = env, .module = module};
	sbcl->target = env->target;
	sbcl->cpu = sbcl_cpu_for(target_arch(env->target));
	struct error *err = check(sbcl);
	if (err)
		sbcl_close(&sbcl->base);
	else
		*ret = &sbcl->base;
	return err;
}

static bool handles_traps(struct launch_watch *watch)
{
	return find_module(watch->env);
}

static const struct runtime_launch_ops launch_ops = {.handles_traps = handles_traps};

const struct runtime_ops sbcl_ops = {
	.name = "sbcl",
	.title = "SBCL",
	.patches_calls = true,
	.keeps_copies = true,
	.has_lisp_names = true,
	.open = sbcl_open,
	.close = sbcl_close,
	.each_method = sbcl_each_method,
	.method_at = sbcl_method_at,
	.name_method = sbcl_name_method,
	.each_precompiled = sbcl_each_precompiled,
	.describe = sbcl_describe,
	.read_code = sbcl_read_code,
	.follow = sbcl_follow,
	.name_reference = sbcl_name_reference,
	.find_constant = sbcl_find_constant,
	.stack = &sbcl_stack_ops,
	.launch = &launch_ops,
	.categories = &sbcl_categories,
	.idioms = sbcl_idioms_for,
};

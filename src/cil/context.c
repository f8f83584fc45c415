#include "cil/context.h"

#include <dirent.h>
#include <strings.h>

#include "base/file.h"
#include "base/text.h"

// The cached result of the search for one assembly.
struct search_result {
	struct cil_module *module;
	const struct cil_flaw *flaw;
};

struct cil_context *cil_context_create(const struct cil_loader *loader)
{
	struct cil_context *context = xcalloc(1, sizeof(*context));
	if (loader)
		context->loader = *loader;
	return context;
}

void cil_context_destroy(struct cil_context *context)
{
	if (!context)
		return;
	vec_each (module, &context->modules) {
		for (size_t i = 0; i < TABLE_COUNT; i++)
			free((void *)(*module)->resolved[i]);
		map_deinit(&(*module)->type_names);
		map_deinit(&(*module)->signatures);
	}
	vec_each (mapping, &context->mappings)
		file_unmap(mapping);
	vec_deinit(&context->modules);
	vec_deinit(&context->search_path);
	vec_deinit(&context->mappings);
	bytemap_deinit(&context->assemblies);
	bytemap_deinit(&context->interned);
	map_deinit(&context->described_classes);
	arena_deinit(&context->arena);
	free(context);
}

void cil_context_search(struct cil_context *context, const char *path)
{
	const char *copy = arena_strdup(&context->arena, path);
	vec_push(&context->search_path, copy);
}

const struct cil_flaw *cil_flaw_new(struct cil_context *context, enum flaw_kind kind,
				    const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	struct cil_flaw *flaw = arena_new(&context->arena, struct cil_flaw);
	*flaw = (struct cil_flaw){kind, arena_strdup(&context->arena, text)};
	free(text);
	return flaw;
}

static bool defines_object(const struct metadata *md)
{
	for (uint32_t row = 1; row <= metadata_rows(md, TABLE_TYPE_DEF); row++)
		if (!metadata_token(md, COL_TYPE_DEF_EXTENDS, row) &&
		    primitive_named(metadata_string(md, COL_TYPE_DEF_NAMESPACE, row),
				    metadata_string(md, COL_TYPE_DEF_NAME, row)) == ELEMENT_OBJECT)
			return true;
	return false;
}

struct cil_module *cil_context_add_metadata(struct cil_context *context, const struct metadata *md,
					    const char *name)
{
	struct cil_module *module = arena_new(&context->arena, struct cil_module);
	module->context = context;
	if (md)
		module->md = *md;
	md = &module->md;
	module->name = name ? arena_strdup(&context->arena, name)
			    : metadata_string(md, COL_MODULE_NAME, 1);
	module->assembly = metadata_rows(md, TABLE_ASSEMBLY)
				   ? metadata_string(md, COL_ASSEMBLY_NAME, 1)
				   : module->name;
	module->is_core = defines_object(md);
	if (module->is_core && !context->core)
		context->core = module;
	vec_push(&context->modules, module);
	return module;
}

struct cil_module *cil_context_add_image(struct cil_context *context, const struct cil_image *image,
					 const struct metadata *md, const char *path)
{
	struct cil_module *module =
		cil_context_add_metadata(context, md, path ? path_basename(path) : NULL);
	module->image = *image;
	module->path = arena_strdup(&context->arena, path);
	return module;
}

struct error *cil_context_add_file(struct cil_context *context, const char *path,
				   struct cil_module **ret)
{
	struct bytes file;
	if (!context->loader.map_file) {
		TRY(file_map(path, &file));
		vec_push(&context->mappings, file);
	} else if (!context->loader.map_file(context->loader.arg, path, &file)) {
		return error_new(ERR_NOT_FOUND, "cannot open %s", path);
	}
	struct cil_image image;
	struct metadata md;
	TRY(error_wrap(cil_image_open(file, IMAGE_FLAT, &image, &md), "cannot read %s", path));
	*ret = cil_context_add_image(context, &image, &md, path);
	return NULL;
}

// A module that is only a part of an assembly goes by its file's name.
static bool answers_to(const struct cil_module *module, const char *name)
{
	return strcasecmp(module->assembly, name) == 0 || strcmp(module->name, name) == 0;
}

static struct cil_module *find_loaded(struct cil_context *context, const char *name)
{
	vec_each (module, &context->modules)
		if (answers_to(*module, name))
			return *module;
	return NULL;
}

static bool names_a_file(const char *path)
{
	return text_ends_with(path, ".dll") || text_ends_with(path, ".exe");
}

static void try_file(struct cil_context *context, const char *path, const char *name,
		     struct search_result *result)
{
	vec_each (module, &context->modules)
		if ((*module)->path && strcmp((*module)->path, path) == 0)
			return;
	struct cil_module *module;
	struct error *err = cil_context_add_file(context, path, &module);
	if (!err && answers_to(module, name))
		result->module = module;
	else if (err && (err->code == ERR_MALFORMED || err->code == ERR_TRUNCATED ||
			 err->code == ERR_DENIED))
		result->flaw = cil_flaw_new(context, FLAW_NO_ASSEMBLY,
					    "the assembly %s is unusable (%s)", name, err->message);
	error_destroy(err);
}

static void try_folder(struct cil_context *context, const char *folder, const char *name,
		       struct search_result *result)
{
	static const char *const endings[] = {".dll", ".exe", ""};
	for (size_t i = 0; !result->module && i < ARRAY_LEN(endings); i++) {
		char *path = xasprintf("%s/%s%s", folder, name, endings[i]);
		try_file(context, path, name, result);
		free(path);
	}
}

static void try_cache(struct cil_context *context, const char *cache, const char *name,
		      struct search_result *result)
{
	char *folder = xasprintf("%s/%s", cache, name);
	struct dirent **versions = NULL;
	for (int i = scandir(folder, &versions, NULL, versionsort); i-- > 0;) {
		char *version = xasprintf("%s/%s", folder, versions[i]->d_name);
		try_folder(context, version, name, result);
		free(version);
		free(versions[i]);
	}
	free((void *)versions);
	free(folder);
}

static struct search_result search(struct cil_context *context, const char *name)
{
	struct search_result result = {.module = find_loaded(context, name)};
	// The name comes from the file under examination, and must not lead out of the folders.
	bool is_plain = !strchr(name, '/') && name[0] != '.';
	for (size_t i = 0; !result.module && is_plain && i < context->search_path.len; i++) {
		const char *place = context->search_path.items[i];
		if (names_a_file(place))
			try_file(context, place, name, &result);
		else if (text_ends_with(place, "/gac"))
			try_cache(context, place, name, &result);
		try_folder(context, place, name, &result);
	}
	if (!result.module && !result.flaw)
		result.flaw = cil_flaw_new(context, FLAW_NO_ASSEMBLY,
					   "the assembly %s is not found", name);
	return result;
}

struct cil_module *cil_find_assembly(const struct cil_module *from, const char *name,
				     const struct cil_flaw **flaw)
{
	struct cil_context *context = from->context;
	if (context->loader.find_assembly) {
		struct cil_module *loaded =
			context->loader.find_assembly(context->loader.arg, from, name);
		if (loaded)
			return loaded;
	}
	bool added;
	struct bytemap_entry *entry =
		bytemap_insert(&context->assemblies, name, strlen(name), &added);
	if (added) {
		struct search_result found = search(context, name);
		entry->value.pointer = arena_memdup(&context->arena, &found, sizeof(found));
	}
	const struct search_result *result = entry->value.pointer;
	if (!result->module)
		*flaw = result->flaw;
	return result->module;
}

void **cil_module_slot(struct cil_module *module, uint32_t token)
{
	enum table table = TOKEN_TABLE(token);
	if (!module->resolved[table])
		module->resolved[table] =
			(void **)xcalloc(metadata_rows(&module->md, table), sizeof(void *));
	return &module->resolved[table][TOKEN_ROW(token) - 1];
}

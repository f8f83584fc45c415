#include "cil/world.h"

#include <dirent.h>
#include <strings.h>

#include "base/file.h"
#include "base/text.h"

// What became of the search for one name.
struct search_result {
	struct cil_module *module;
	const struct cil_flaw *flaw;
};

struct cil_world *cil_world_create(const struct cil_loader *loader)
{
	struct cil_world *world = xcalloc(1, sizeof(*world));
	if (loader)
		world->loader = *loader;
	return world;
}

void cil_world_destroy(struct cil_world *world)
{
	if (!world)
		return;
	vec_each (module, &world->modules) {
		for (size_t i = 0; i < TABLE_COUNT; i++)
			free((void *)(*module)->resolved[i]);
		map_deinit(&(*module)->type_names);
		map_deinit(&(*module)->signatures);
	}
	vec_each (mapping, &world->mappings)
		file_unmap(mapping);
	vec_deinit(&world->modules);
	vec_deinit(&world->search_path);
	vec_deinit(&world->mappings);
	bytemap_deinit(&world->assemblies);
	bytemap_deinit(&world->interned);
	map_deinit(&world->described_classes);
	arena_deinit(&world->arena);
	free(world);
}

void cil_world_search(struct cil_world *world, const char *path)
{
	const char *copy = arena_strdup(&world->arena, path);
	vec_push(&world->search_path, copy);
}

const struct cil_flaw *cil_flaw_new(struct cil_world *world, enum flaw_kind kind,
				    const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	struct cil_flaw *flaw = arena_new(&world->arena, struct cil_flaw);
	*flaw = (struct cil_flaw){kind, arena_strdup(&world->arena, text)};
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

struct cil_module *cil_world_add_metadata(struct cil_world *world, const struct metadata *md,
					  const char *name)
{
	struct cil_module *module = arena_new(&world->arena, struct cil_module);
	module->world = world;
	if (md)
		module->md = *md;
	md = &module->md;
	module->name =
		name ? arena_strdup(&world->arena, name) : metadata_string(md, COL_MODULE_NAME, 1);
	module->assembly = metadata_rows(md, TABLE_ASSEMBLY)
				   ? metadata_string(md, COL_ASSEMBLY_NAME, 1)
				   : module->name;
	module->is_core = defines_object(md);
	if (module->is_core && !world->core)
		world->core = module;
	vec_push(&world->modules, module);
	return module;
}

struct error *cil_world_add_image(struct cil_world *world, struct bytes image,
				  enum pe_layout layout, const char *path, struct cil_module **ret)
{
	struct pe_image pe;
	struct metadata md;
	TRY(pe_open(image, layout, &pe));
	TRY(metadata_open(pe_directory_bytes(&pe, pe.metadata), &md));
	struct cil_module *module =
		cil_world_add_metadata(world, &md, path ? path_basename(path) : NULL);
	module->pe = pe;
	module->path = arena_strdup(&world->arena, path);
	*ret = module;
	return NULL;
}

struct error *cil_world_add_file(struct cil_world *world, const char *path, struct cil_module **ret)
{
	struct bytes file;
	if (!world->loader.map_file) {
		TRY(file_map(path, &file));
		vec_push(&world->mappings, file);
	} else if (!world->loader.map_file(world->loader.arg, path, &file)) {
		return error_new(ERR_NOT_FOUND, "cannot open %s", path);
	}
	return error_wrap(cil_world_add_image(world, file, PE_FILE, path, ret), "cannot read %s",
			  path);
}

// A module that is only a part of an assembly goes by its file's name.
static bool answers_to(const struct cil_module *module, const char *name)
{
	return strcasecmp(module->assembly, name) == 0 || strcmp(module->name, name) == 0;
}

static struct cil_module *find_loaded(struct cil_world *world, const char *name)
{
	vec_each (module, &world->modules)
		if (answers_to(*module, name))
			return *module;
	return NULL;
}

static bool names_a_file(const char *path)
{
	return text_ends_with(path, ".dll") || text_ends_with(path, ".exe");
}

static void try_file(struct cil_world *world, const char *path, const char *name,
		     struct search_result *result)
{
	vec_each (module, &world->modules)
		if ((*module)->path && strcmp((*module)->path, path) == 0)
			return;
	struct cil_module *module;
	struct error *err = cil_world_add_file(world, path, &module);
	if (!err && answers_to(module, name))
		result->module = module;
	else if (err && (err->code == ERR_MALFORMED || err->code == ERR_TRUNCATED ||
			 err->code == ERR_DENIED))
		result->flaw = cil_flaw_new(world, FLAW_NO_ASSEMBLY,
					    "the assembly %s is unusable (%s)", name, err->message);
	error_destroy(err);
}

static void try_folder(struct cil_world *world, const char *folder, const char *name,
		       struct search_result *result)
{
	static const char *const endings[] = {".dll", ".exe", ""};
	for (size_t i = 0; !result->module && i < ARRAY_LEN(endings); i++) {
		char *path = xasprintf("%s/%s%s", folder, name, endings[i]);
		try_file(world, path, name, result);
		free(path);
	}
}

static void try_cache(struct cil_world *world, const char *cache, const char *name,
		      struct search_result *result)
{
	char *folder = xasprintf("%s/%s", cache, name);
	struct dirent **versions = NULL;
	for (int i = scandir(folder, &versions, NULL, versionsort); i-- > 0;) {
		char *version = xasprintf("%s/%s", folder, versions[i]->d_name);
		try_folder(world, version, name, result);
		free(version);
		free(versions[i]);
	}
	free((void *)versions);
	free(folder);
}

static struct search_result search(struct cil_world *world, const char *name)
{
	struct search_result result = {.module = find_loaded(world, name)};
	// The name comes from the file under examination, and must not lead out of the folders.
	bool is_plain = !strchr(name, '/') && name[0] != '.';
	for (size_t i = 0; !result.module && is_plain && i < world->search_path.len; i++) {
		const char *place = world->search_path.items[i];
		if (names_a_file(place))
			try_file(world, place, name, &result);
		else if (text_ends_with(place, "/gac"))
			try_cache(world, place, name, &result);
		try_folder(world, place, name, &result);
	}
	if (!result.module && !result.flaw)
		result.flaw =
			cil_flaw_new(world, FLAW_NO_ASSEMBLY, "the assembly %s is not found", name);
	return result;
}

struct cil_module *cil_find_assembly(const struct cil_module *from, const char *name,
				     const struct cil_flaw **flaw)
{
	struct cil_world *world = from->world;
	if (world->loader.find_assembly) {
		struct cil_module *loaded =
			world->loader.find_assembly(world->loader.arg, from, name);
		if (loaded)
			return loaded;
	}
	bool added;
	struct bytemap_entry *entry =
		bytemap_insert(&world->assemblies, name, strlen(name), &added);
	if (added) {
		struct search_result found = search(world, name);
		entry->value.pointer = arena_memdup(&world->arena, &found, sizeof(found));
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

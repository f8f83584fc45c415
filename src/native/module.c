// Finds the files behind a module: its own, and the debug file that a package may have installed.
#include "native/module.h"

#include <zlib.h>

#include "base/file.h"
#include "native/elf/debug_info.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum { VDSO_MAX = 1 << 20, BUILD_ID_MAX = 64 };

struct native *native_create(struct target *target)
{
	struct native *native = xcalloc(1, sizeof(*native));
	native->target = target;
	return native;
}

void native_destroy(struct native *native)
{
	if (!native)
		return;
	native_await_unpacking(native);
	for (size_t i = 0; i < native->modules.cap; i++) {
		if (!native->modules.slots[i].used)
			continue;
		struct native_module *module = native->modules.slots[i].value.pointer;
		vec_deinit(&module->symbols);
		for (size_t n = 0; n < ARRAY_LEN(module->frames); n++)
			vec_deinit(&module->frames[n].index);
		map_deinit(&module->rows);
		debug_info_destroy(module->debug_info);
	}
	map_deinit(&native->modules);
	vec_each (file, &native->own_mappings)
		file_unmap(file);
	vec_deinit(&native->own_mappings);
	demangler_destroy(native->demangler);
	arena_deinit(&native->arena);
	free(native);
}

// The kernel maps the vDSO's whole file, so memory serves as its file.
static struct bytes file_of(struct native *native, const struct module *module)
{
	struct bytes file = {0};
	if (module->path[0] == '/') {
		error_destroy(target_module_file(native->target, module, &file));
		return file;
	}
	size_t len = MIN(module->end - module->start, VDSO_MAX);
	uint8_t *copy = arena_alloc(&native->arena, len, 1);
	return (struct bytes){copy, target_read_some(native->target, module->start, copy, len)};
}

struct native_module *native_module_of(struct native *native, const struct module *module)
{
	if (!module_is_native(module))
		return NULL;
	union map_value *slot = map_insert(&native->modules, (uintptr_t)module, NULL);
	if (slot->pointer)
		return slot->pointer;
	struct native_module *loaded = arena_new(&native->arena, struct native_module);
	slot->pointer = loaded;
	loaded->module = module;
	loaded->has_file = elf_view_init(&loaded->file, file_of(native, module));
	if (!loaded->has_file || loaded->file.section_count == 0)
		loaded->loaded_symbols = native_read_loaded_symbols(native, module);
	return loaded;
}

// The id alone says that a file fits, so this machine's debug files serve a container or core too.
bool native_find_by_build_id(struct native *native, struct bytes id, struct elf_view *ret)
{
	if (id.len < 2 || id.len > BUILD_ID_MAX)
		return false;
	struct strbuf path = {0};
	strbuf_add(&path, DEBUG_FOLDER "/.build-id/");
	for (size_t i = 0; i < id.len; i++) {
		strbuf_add_hex(&path, id.data[i], 2);
		strbuf_add(&path, i == 0 ? "/" : "");
	}
	strbuf_add(&path, ".debug");
	struct bytes file = {0};
	error_destroy(target_map_file(native->target, path.data, &file));
	if (!file.len) {
		error_destroy(file_map(path.data, &file));
		vec_push(&native->own_mappings, file);
	}
	strbuf_deinit(&path);
	return elf_view_init(ret, file);
}

static bool fits_link(const struct elf_view *debug, struct bytes id, uint32_t checksum)
{
	struct bytes debug_id = elf_view_build_id(debug);
	if (id.len && debug_id.len)
		return id.len == debug_id.len && memcmp(id.data, debug_id.data, id.len) == 0;
	return crc32_z(0, debug->file.data, debug->file.len) == checksum;
}

// .gnu_debuglink holds a file name and a checksum. The places are those that gdb tries.
static bool find_by_link(struct native *native, const struct native_module *module,
			 struct elf_view *ret)
{
	static const struct {
		const char *before, *after;
	} places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
	Elf64_Shdr section;
	if (!elf_view_find_section(&module->file, ".gnu_debuglink", &section))
		return false;
	struct bytes contents = elf_view_contents(&module->file, &section);
	struct reader link = reader_of(contents.data, contents.len);
	const char *name = reader_string(&link);
	reader_take(&link, -link.pos % 4);
	uint32_t checksum = reader_u32(&link);
	if (link.failed || strchr(name, '/'))
		return false;
	const struct module *where = module->module;
	for (size_t i = 0; i < ARRAY_LEN(places); i++) {
		char *path =
			xasprintf("%s%.*s%s%s", places[i].before, (int)(where->name - where->path),
				  where->path, places[i].after, name);
		struct bytes file = {0};
		if (strcmp(path, where->path) != 0)
			error_destroy(target_map_file(native->target, path, &file));
		free(path);
		if (elf_view_init(ret, file) &&
		    fits_link(ret, elf_view_build_id(&module->file), checksum))
			return true;
	}
	return false;
}

const struct elf_view *native_debug_file(struct native *native, struct native_module *module)
{
	if (!module->debug_file_sought) {
		module->debug_file_sought = true;
		uint8_t page[TARGET_PAGE_SIZE];
		struct elf_view head = module->file;
		if (!module->has_file)
			native_loaded_head(native, module->module, page, &head);
		module->has_debug_file = native_find_by_build_id(native, elf_view_build_id(&head),
								 &module->debug_file) ||
					 find_by_link(native, module, &module->debug_file);
	}
	return module->has_debug_file ? &module->debug_file : NULL;
}

// Finds the files behind a module: its own, and the debug file that a package may have installed.
#include "native/elf/module.h"

#include <zlib.h>

#include "base/file.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum { VDSO_MAX = 1 << 20, BUILD_ID_MAX = 64 };

static void init(struct native_module *base)
{
	struct elf_module *module = elf_module_of(base);
	const struct module *mapped = base->module;
	struct target *target = base->native->target;
	struct bytes file = {0};
	// The kernel maps the vDSO's whole file, so memory serves as its file.
	module->file_is_copy = mapped->path[0] != '/';
	if (module->file_is_copy) {
		size_t len = MIN(mapped->end - mapped->start, VDSO_MAX);
		uint8_t *copy = arena_alloc(&base->native->arena, len, 1);
		file = (struct bytes){copy, target_read_some(target, mapped->start, copy, len)};
	} else {
		error_destroy(target_module_file(target, mapped, &file));
	}
	module->has_file = elf_view_init(&module->file, file);
	if (!module->has_file || module->file.section_count == 0)
		module->loaded_symbols = elf_read_loaded_symbols(module);
}

static void deinit(struct native_module *base)
{
	struct elf_module *module = elf_module_of(base);
	module_dwarf_destroy(module->dwarf);
	for (size_t i = 0; i < ARRAY_LEN(module->frames); i++)
		vec_deinit(&module->frames[i].index);
	map_deinit(&module->rows);
	vec_each (file, &module->own_mappings)
		file_unmap(file);
	vec_deinit(&module->own_mappings);
}

const struct native_format elf_native_format = {
	.module_format = &elf_module_format,
	.state_size = sizeof(struct elf_module),
	.init = init,
	.deinit = deinit,
	.find_symbol = elf_find_symbol,
	.list_symbols = elf_list_symbols,
	.line_at = elf_line_at,
	.function_lines = elf_function_lines,
	.expect_lines = elf_expect_lines,
	.cfi_at = elf_cfi_at,
	.step = elf_step,
};

// The id alone says that a file fits, so this machine's debug files serve a container or core too.
bool elf_find_by_build_id(struct elf_module *module, struct bytes id, struct elf_view *ret)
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
	error_destroy(target_map_file(module->base.native->target, path.data, &file));
	if (!file.len) {
		error_destroy(file_map(path.data, &file));
		vec_push(&module->own_mappings, file);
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
static bool find_by_link(const struct elf_module *module, struct elf_view *ret)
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
	const struct module *where = module->base.module;
	for (size_t i = 0; i < ARRAY_LEN(places); i++) {
		char *path =
			xasprintf("%s%.*s%s%s", places[i].before, (int)(where->name - where->path),
				  where->path, places[i].after, name);
		struct bytes file = {0};
		if (strcmp(path, where->path) != 0)
			error_destroy(target_map_file(module->base.native->target, path, &file));
		free(path);
		if (elf_view_init(ret, file) &&
		    fits_link(ret, elf_view_build_id(&module->file), checksum))
			return true;
	}
	return false;
}

const struct elf_view *elf_debug_file(struct elf_module *module)
{
	if (!module->debug_file_sought) {
		module->debug_file_sought = true;
		uint8_t page[TARGET_PAGE_SIZE];
		struct elf_view head = {0};
		elf_headers(module, page, &head);
		module->has_debug_file = elf_find_by_build_id(module, elf_view_build_id(&head),
							      &module->debug_file) ||
					 find_by_link(module, &module->debug_file);
	}
	return module->has_debug_file ? &module->debug_file : NULL;
}

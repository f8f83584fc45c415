#include "verify/symbols.h"

#include "base/file.h"

// `arg` is the struct symbols, or NULL to find no file.
static bool map_local_file(void *arg, const char *path, struct bytes *ret)
{
	struct symbols *symbols = arg;
	*ret = (struct bytes){0};
	if (symbols)
		error_destroy(file_map(path, ret));
	if (symbols && ret->len)
		vec_push(&symbols->mappings, *ret);
	return ret->len;
}

struct error *symbols_read(struct symbols *symbols, const struct cil_module *module, uint32_t row,
			   bool is_local)
{
	symbols->lines.len = 0;
	if (!module)
		return NULL;
	if (module != symbols->module)
		symbols_deinit(symbols);
	symbols->module = module;
	TRY(cil_symbols_seek(&symbols->file, &module->image, &module->md, module->path,
			     map_local_file, is_local ? symbols : NULL));
	cil_symbols_read_lines(&symbols->file, row, &symbols->lines);
	return NULL;
}

void symbols_deinit(struct symbols *symbols)
{
	cil_symbols_deinit(&symbols->file);
	vec_each (mapping, &symbols->mappings)
		file_unmap(mapping);
	vec_deinit(&symbols->mappings);
	vec_deinit(&symbols->lines);
	*symbols = (struct symbols){0};
}

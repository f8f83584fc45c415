#include "verify/symbols.h"

#include "base/file.h"

static bool map_nothing(void *arg, const char *path, struct bytes *ret)
{
	(void)arg;
	(void)path;
	(void)ret;
	return false;
}

static struct error *open_mdb(struct symbols *symbols, const struct cil_module *module)
{
	char *path = xasprintf("%s.mdb", module->path);
	error_destroy(file_map(path, &symbols->mdb_file));
	struct error *err = NULL;
	if (symbols->mdb_file.len)
		err = error_wrap(mdb_open(symbols->mdb_file,
					  metadata_guid(&module->md, COL_MODULE_MVID, 1),
					  &symbols->mdb),
				 "cannot take source lines from %s", path);
	free(path);
	return err;
}

struct error *symbols_read(struct symbols *symbols, const struct cil_module *module, uint32_t row,
			   bool is_local)
{
	symbols->lines.len = 0;
	if (!module)
		return NULL;
	if (module != symbols->module) {
		symbols_deinit(symbols);
		symbols->module = module;
		TRY(pdb_find(&module->pe, module->path, is_local ? NULL : map_nothing, NULL,
			     &symbols->pdb));
		if (!symbols->pdb && is_local)
			TRY(open_mdb(symbols, module));
	}
	if (symbols->pdb)
		pdb_read_lines(symbols->pdb, row, &symbols->lines);
	else if (symbols->mdb)
		mdb_read_lines(symbols->mdb, row, &symbols->lines);
	return NULL;
}

void symbols_deinit(struct symbols *symbols)
{
	pdb_destroy(symbols->pdb);
	mdb_destroy(symbols->mdb);
	file_unmap(&symbols->mdb_file);
	vec_deinit(&symbols->lines);
	*symbols = (struct symbols){0};
}

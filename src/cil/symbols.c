#include "cil/symbols.h"

struct error *cil_symbols_seek(struct cil_symbols *symbols, const struct cil_image *image,
			       const struct metadata *md, const char *path, pdb_map_fn *map,
			       void *arg)
{
	if (symbols->was_sought)
		return NULL;
	symbols->was_sought = true;
	struct error *err = pdb_find(image, path, map, arg, &symbols->pdb);
	if (symbols->pdb || !path)
		return err;
	char *mdb_path = xasprintf("%s.mdb", path);
	struct bytes file;
	if (map(arg, mdb_path, &file)) {
		error_destroy(err); // an .mdb often stands in for a Windows PDB
		err = error_wrap(
			mdb_open(file, metadata_guid(md, COL_MODULE_MVID, 1), &symbols->mdb),
			"cannot take source lines from %s", mdb_path);
	}
	free(mdb_path);
	return err;
}

void cil_symbols_read_lines(const struct cil_symbols *symbols, uint32_t row, struct il_lines *out)
{
	out->len = 0;
	if (symbols->pdb)
		pdb_read_lines(symbols->pdb, row, out);
	else if (symbols->mdb)
		mdb_read_lines(symbols->mdb, row, out);
}

bool cil_symbols_read_locals(const struct cil_symbols *symbols, uint32_t row, struct il_locals *out)
{
	if (symbols->pdb)
		pdb_read_locals(symbols->pdb, row, out);
	else if (symbols->mdb)
		mdb_read_locals(symbols->mdb, row, out);
	return symbols->pdb || symbols->mdb;
}

struct bytes cil_symbols_embedded_source(const struct cil_symbols *symbols,
					 const struct source_file *file)
{
	return symbols->pdb ? pdb_embedded_source(symbols->pdb, file) : (struct bytes){0};
}

void cil_symbols_deinit(struct cil_symbols *symbols)
{
	pdb_destroy(symbols->pdb);
	mdb_destroy(symbols->mdb);
	*symbols = (struct cil_symbols){0};
}

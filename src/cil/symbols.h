// An assembly's symbol file maps its IL to source lines. It is a portable PDB, or else the .mdb
// that Mono's compiler writes, and struct cil_symbols hides which. The caller owns the struct, and
// keeps the image and the files that its `map` callback gave until cil_symbols_deinit().
#pragma once

#include "cil/mdb.h"
#include "cil/metadata.h"
#include "cil/pdb.h"

// Zero has not been sought yet. Lines and source last until cil_symbols_deinit().
struct cil_symbols {
	bool was_sought;
	struct pdb *pdb; // at most one of the two is set
	struct mdb *mdb;
};

// Finds the symbol file of the assembly at `path`, which is NULL if it has no file, unless it
// `was_sought` before. To find none is success; to find one that cannot be used is an error.
struct error *cil_symbols_seek(struct cil_symbols *symbols, const struct cil_image *image,
			       const struct metadata *md, const char *path, pdb_map_fn *map,
			       void *arg);
// Replaces the contents of `out` with the lines of a MethodDef row.
void cil_symbols_read_lines(const struct cil_symbols *symbols, uint32_t row, struct il_lines *out);
// Fills the empty `out`. False if there is no symbol file.
bool cil_symbols_read_locals(const struct cil_symbols *symbols, uint32_t row,
			     struct il_locals *out);
// Empty unless the symbol file holds the text of that very file.
struct bytes cil_symbols_embedded_source(const struct cil_symbols *symbols,
					 const struct source_file *file);
void cil_symbols_deinit(struct cil_symbols *symbols);

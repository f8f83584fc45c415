// A portable PDB is the symbol file of a .NET assembly. It maps IL offsets to source lines, and may
// embed the source itself (dotnet/runtime, docs/design/specs/PortablePdb-Metadata.md and
// PE-COFF.md). The caller owns the struct pdb, which owns the source files that its lines point to.
#pragma once

#include "cil/image.h"
#include "cil/lines.h"
#include "cil/locals.h"

struct pdb;

// Gives the bytes of a file, which must outlive the PDB.
typedef bool pdb_map_fn(void *arg, const char *path, struct bytes *ret);

// Finds the PDB that is embedded in the image, or lies beside it at `path` (which may be NULL), or
// where the compiler wrote it. If there is none, it succeeds with *ret == NULL. A PDB of another
// build is ERR_MISMATCH, and a Windows PDB is ERR_UNSUPPORTED.
struct error *pdb_find(const struct cil_image *image, const char *path, pdb_map_fn *map, void *arg,
		       struct pdb **ret);
// `file` must outlive the PDB.
struct error *pdb_open(struct bytes file, struct pdb **ret);
void pdb_destroy(struct pdb *pdb);

// Replaces the contents of `out` with the lines of a MethodDef row.
void pdb_read_lines(struct pdb *pdb, uint32_t row, struct il_lines *out);
// Fills the empty `out`.
void pdb_read_locals(struct pdb *pdb, uint32_t row, struct il_locals *out);
// The text of a document, which lasts as long as the PDB; empty unless it is embedded.
struct bytes pdb_embedded_source(struct pdb *pdb, const struct source_file *file);

// An .mdb is the symbol file that Mono's compiler, mcs, writes beside an assembly. This reads the
// source lines of version 50.0 (Mono.CompilerServices.SymbolWriter, MonoSymbolTable.cs). The caller
// owns the struct mdb, which owns the source files that its lines point to.
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "cil/lines.h"
#include "cil/locals.h"

struct mdb;

// `file` must outlive the result. `module_id` is the MVID of the assembly, or NULL to take any;
// a file of another build is ERR_MISMATCH.
struct error *mdb_open(struct bytes file, const uint8_t *module_id, struct mdb **ret);
void mdb_destroy(struct mdb *mdb);

// Replaces the contents of `out` with the lines of a MethodDef row. A damaged table gives none.
void mdb_read_lines(struct mdb *mdb, uint32_t row, struct il_lines *out);
// Fills the empty `out`, as far as the tables are sound.
void mdb_read_locals(struct mdb *mdb, uint32_t row, struct il_locals *out);

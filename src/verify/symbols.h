// Source lines for findings, from a module's symbol file.
#pragma once

#include "cil/context.h"
#include "cil/symbols.h"

// Keeps the symbol file of the latest module open. Zero is empty.
struct symbols {
	struct il_lines lines;
	const struct cil_module *module;
	struct cil_symbols file;
	VEC(struct bytes) mappings;
};

// Sets `lines`, which are empty if none are known. `module` may be NULL. Unless it `is_local`, its
// path is a target's, and only an embedded PDB is used. An error is given once for a module.
struct error *symbols_read(struct symbols *symbols, const struct cil_module *module, uint32_t row,
			   bool is_local);
void symbols_deinit(struct symbols *symbols);

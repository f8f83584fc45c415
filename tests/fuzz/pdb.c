// A portable PDB: the lines and locals of each method, and the source that it embeds.
#include "cil/pdb.h"

enum { METHODS_MAX = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pdb *pdb = NULL;
	struct il_lines lines = {0};
	error_destroy(pdb_open((struct bytes){data, size}, &pdb));
	for (uint32_t row = 1; pdb && row <= METHODS_MAX; row++) {
		pdb_read_lines(pdb, row, &lines);
		struct il_locals locals = {0};
		pdb_read_locals(pdb, row, &locals);
		il_locals_deinit(&locals);
		const struct il_line *line = il_line_at(&lines, row);
		if (line)
			pdb_embedded_source(pdb, line->file);
	}
	vec_deinit(&lines);
	pdb_destroy(pdb);
	return 0;
}

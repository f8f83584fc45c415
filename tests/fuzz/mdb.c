// Mono's .mdb symbol files.
#include "cil/mdb.h"

enum { ROWS_MAX = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct mdb *mdb = NULL;
	struct il_lines lines = {0};
	error_destroy(mdb_open((struct bytes){data, size}, NULL, &mdb));
	for (uint32_t row = 0; mdb && row < ROWS_MAX; row++) {
		mdb_read_lines(mdb, row, &lines);
		struct il_locals locals = {0};
		mdb_read_locals(mdb, row, &locals);
		il_locals_deinit(&locals);
	}
	vec_deinit(&lines);
	mdb_destroy(mdb);
	return 0;
}

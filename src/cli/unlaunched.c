// Keeps the tool linking while launching.c is not there.
#include "cli/launching.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

__attribute__((weak)) struct error *launching_visit(struct invocation *call, const char *list_key,
						    subject_visit_fn *visit, void *arg)
{
	return error_new(ERR_UNSUPPORTED, "this build cannot start programs");
}

__attribute__((weak)) struct error *launching_open_assembly(struct invocation *call,
							    const char *path,
							    struct subject_words wanted,
							    struct program **ret)
{
	return error_new(ERR_UNSUPPORTED, "this build cannot compile assemblies");
}

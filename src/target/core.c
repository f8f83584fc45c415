#include "target/backend.h"

struct error *target_open_core(const char *path, const struct target_options *options,
			       struct target **ret)
{
	(void)options, (void)ret;
	return error_new(ERR_UNSUPPORTED, "%s: cores cannot be read yet", path);
}

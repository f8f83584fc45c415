#include "cli/reference_option.h"

#include <errno.h>
#include <unistd.h>

struct error *option_references(const struct invocation *call, struct reference_list *out)
{
	const char *path;
	for (size_t cursor = 0; (path = option_next(call, "reference", &cursor));) {
		if (access(path, R_OK) < 0)
			return error_errno(errno, "cannot use the reference %s", path);
		vec_push(out, path);
	}
	return NULL;
}

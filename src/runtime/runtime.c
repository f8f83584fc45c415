// The one place that names the runtimes.
#include "runtime/runtime.h"

#include "runtime/dotnet/dotnet.h"
#include "runtime/mono/mono.h"

const struct runtime_ops *const runtime_list[] = {
	&dotnet_ops,
	&mono_ops,
	NULL,
};

const struct runtime_ops *runtime_named(const char *name)
{
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++)
		if (strcmp((*ops)->name, name) == 0)
			return *ops;
	return NULL;
}

// The one place that names the runtimes.
#include "runtime/runtime.h"

#include "runtime/dotnet/dotnet.h"
#include "runtime/gdbjit/gdbjit.h"
#include "runtime/jitdump/jitdump.h"
#include "runtime/mono/mono.h"
#include "runtime/perfmap/perfmap.h"

const struct runtime_ops *const runtime_list[] = {
	// clang-format off
	&dotnet_ops,
	&mono_ops,
	&gdbjit_ops,
	&jitdump_ops,
	&perfmap_ops,
	NULL,
	// clang-format on
};

const struct runtime_ops *runtime_named(const char *name)
{
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++)
		if (strcmp((*ops)->name, name) == 0)
			return *ops;
	return NULL;
}

void hop_deinit(struct hop *hop)
{
	strbuf_deinit(&hop->what);
	strbuf_deinit(&hop->destination);
	vec_deinit(&hop->branches);
}

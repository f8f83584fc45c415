// The one place that names the runtimes.
#include "runtime/runtime.h"

#include <fnmatch.h>

#include "runtime/dotnet/dotnet.h"
#include "runtime/gdbjit/gdbjit.h"
#include "runtime/hotspot/hotspot.h"
#include "runtime/jitdump/jitdump.h"
#include "runtime/mono/mono.h"
#include "runtime/perfmap/perfmap.h"
#include "runtime/sbcl/sbcl.h"

const struct runtime_ops *const runtime_list[] = {
	// clang-format off
	&dotnet_ops,
	&mono_ops,
	&hotspot_ops,
	&sbcl_ops,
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

static const struct tier *find_tier(const struct runtime_ops *ops, const char *name)
{
	for (const struct tier *tier = ops->tiers; name && tier && tier->name; tier++)
		if (strcmp(tier->name, name) == 0)
			return tier;
	return NULL;
}

const struct tier *runtime_tier_named(const struct runtime_ops *ops, const char *name)
{
	const struct tier *tier = ops ? find_tier(ops, name) : NULL;
	for (const struct runtime_ops *const *other = runtime_list; *other && !tier; other++)
		tier = find_tier(*other, name);
	return tier;
}

const struct runtime_host *runtime_host_named(const char *name)
{
	static const struct runtime_host hosts[] = {
		{"dotnet?(.exe)", "*.@(dll|exe)", "exec", "", ""},
		{"mono?(-sgen|-boehm)", "*.@(dll|exe)", "", "", ""},
		{"java", "*.@(jar|war)", "", "@(-m|--module)", "!(-jar)"},
		{"sbcl", "*.@(lisp|fasl|core)", "", "--eval", ""},
		{"node?(js)", "*.?([cm])[jt]s", "", "@(-|-e|-p|-pe|--eval*|--print*)",
		 "@(-r|--require|--import|--*loader|--env-file*|--title)"},
		{"python*([0-9.])", "*.py", "", "@(-|-*([A-Za-z])[cm]|-[cm]*)", ""},
		{"php*([0-9.])", "*.@(php|phar)", "", "@(--|-r)", "-d"},
		{"lua?(jit)*([-0-9.])", "*.lua", "", "@(-|-e*)", ""},
		{"lli*([-0-9])", "*.@(ll|bc)", "", "", "?(-)-extra-module"},
	};
	for (size_t i = 0; i < ARRAY_LEN(hosts); i++)
		if (fnmatch(hosts[i].name, name, FNM_EXTMATCH) == 0)
			return &hosts[i];
	return NULL;
}

void hop_deinit(struct hop *hop)
{
	strbuf_deinit(&hop->what);
	strbuf_deinit(&hop->destination);
	vec_deinit(&hop->branches);
}

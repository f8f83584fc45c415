#include "runtime/categories.h"

#include <fnmatch.h>
#include <stddef.h>

const char *category_name(enum category category)
{
	static const char *const names[CATEGORY_COUNT] = {
		[CATEGORY_MANAGED] = "managed", [CATEGORY_GC] = "gc",
		[CATEGORY_JIT] = "jit",		[CATEGORY_EXCEPTION] = "exception",
		[CATEGORY_LOCK] = "lock",	[CATEGORY_RUNTIME] = "runtime",
		[CATEGORY_NATIVE] = "native",	[CATEGORY_KERNEL] = "kernel",
		[CATEGORY_UNKNOWN] = "unknown",
	};
	return names[category];
}

struct category_rule category_rule_for(const struct category_rule *rules, const char *name)
{
	for (; rules && name && rules->pattern; rules++)
		if (fnmatch(rules->pattern, name, 0) == 0)
			return *rules;
	return (struct category_rule){0};
}

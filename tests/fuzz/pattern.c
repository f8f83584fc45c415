// The first line is a pattern, and the rest a method's name.
#include "select/pattern.h"

#include <string.h>

#include "base/strbuf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = xstrndup(size ? (const char *)data : "", size);
	char *name = text + strcspn(text, "\n");
	if (*name)
		*name++ = '\0';
	struct pattern *pattern = pattern_create(text);
	pattern_match(pattern, name);
	pattern_distance(pattern, name);
	pattern_may_match_method(pattern, name);
	pattern_destroy(pattern);
	free(text);
	return 0;
}

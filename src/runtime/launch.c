#include "runtime/launch.h"

#include <unistd.h>

static char **find_variable(const struct launch_setup *setup, const char *name)
{
	size_t len = strlen(name);
	vec_each (entry, &setup->environment)
		if (strncmp(*entry, name, len) == 0 && (*entry)[len] == '=')
			return entry;
	return NULL;
}

const char *launch_setup_get(const struct launch_setup *setup, const char *name)
{
	char **entry = find_variable(setup, name);
	return entry ? *entry + strlen(name) + 1 : NULL;
}

void launch_setup_set(struct launch_setup *setup, const char *name, const char *value)
{
	char **entry = find_variable(setup, name);
	char *text = xasprintf("%s=%s", name, value);
	if (entry) {
		free(*entry);
		*entry = text;
	} else {
		word_list_take(&setup->environment, text);
	}
}

void launch_setup_init(struct launch_setup *setup, const char *folder)
{
	*setup = (struct launch_setup){.folder = folder};
	vec_reserve(&setup->environment, 1);
	setup->environment.items[0] = NULL;
	for (char **entry = environ; *entry; entry++)
		word_list_take(&setup->environment, xstrdup(*entry));
}

void launch_setup_deinit(struct launch_setup *setup)
{
	word_list_deinit(&setup->environment);
}

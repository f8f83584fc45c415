// C++ names, through libstdc++. It is loaded only for the first such name, as that takes longer
// than all the rest of our start-up.
#include <dlfcn.h>

#include "base/text.h"
#include "native/module.h"

enum { MANGLED_MAX = 4096 }; // the demangler recurses, and allocates on the stack

struct demangler {
	char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);
};

static struct demangler *demangler_create(void)
{
	struct demangler *demangler = xcalloc(1, sizeof(*demangler));
	void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
	if (library)
		*(void **)&demangler->demangle = dlsym(library, "__cxa_demangle");
	return demangler;
}

void demangler_destroy(struct demangler *demangler)
{
	free(demangler);
}

const char *native_demangle(struct native *native, const char *name)
{
	if (!text_starts_with(name, "_Z") || strlen(name) > MANGLED_MAX)
		return name;
	if (!native->demangler)
		native->demangler = demangler_create();
	int status;
	char *plain = native->demangler->demangle
			      ? native->demangler->demangle(name, NULL, NULL, &status)
			      : NULL;
	if (plain)
		name = arena_strdup(&native->arena, plain);
	free(plain);
	return name;
}

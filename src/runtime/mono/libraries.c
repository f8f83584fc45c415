// The class library of a Mono that is installed on this machine.
#include "base/file.h"
#include "runtime/mono/backend.h"

#define LIBRARY_ROOT "/lib/mono/"

static void add_matches(const char *prefix, const char *rest, struct word_list *folders)
{
	word_list_add_paths(folders, GLOB_ONLYDIR | GLOB_TILDE, "%s" LIBRARY_ROOT "%s", prefix,
			    rest);
}

// The installation is what comes before `end` in `path`.
static bool try_prefix(const char *path, const char *end, struct word_list *folders)
{
	if (!end)
		return false;
	char *prefix = xstrndup(path, (size_t)(end - path));
	size_t before = folders->len;
	add_matches(prefix, "4.5", folders);
	bool found = folders->len > before;
	if (found) {
		add_matches(prefix, "4.5/Facades", folders);
		add_matches(prefix, "gac", folders);
	}
	free(prefix);
	return found;
}

void mono_find_libraries(const struct compile_session *session, struct word_list *folders)
{
	// The last is where scripts/setup installs.
	static const char *const usual[] = {"/usr", "/usr/local", "~/.cache/jitglass/mono612"};
	char *program = file_find_program("mono");
	bool found = try_prefix(session->path, strstr(session->path, LIBRARY_ROOT), folders) ||
		     (program && try_prefix(program, strstr(program, "/bin/mono"), folders));
	for (size_t i = 0; !found && i < ARRAY_LEN(usual); i++)
		found = try_prefix(usual[i], strchr(usual[i], '\0'), folders);
	free(program);
}

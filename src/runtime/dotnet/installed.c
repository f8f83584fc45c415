#include "runtime/dotnet/installed.h"

#include <glob.h>

#include "base/file.h"
#include "base/text.h"

#define RUNTIME_FRAMEWORK "Microsoft.NETCore.App"

static unsigned major_of(const char *folder)
{
	return (unsigned)strtoul(path_basename(folder), NULL, 10);
}

// The newest version in `framework` of exactly `major` if there is one, else of any later.
static char *choose_version(const char *framework, unsigned major)
{
	char *pattern = xasprintf("%s/[0-9]*", framework);
	glob_t found = {0};
	glob(pattern, GLOB_ONLYDIR, NULL, &found);
	const char *best = NULL;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *folder = found.gl_pathv[i];
		if (major_of(folder) < MAX(major, DOTNET_OLDEST_SUPPORTED))
			continue;
		int exactness = best ? (major_of(folder) == major) - (major_of(best) == major) : 1;
		if (exactness > 0 || (exactness == 0 && strverscmp(folder, best) > 0))
			best = folder;
	}
	char *chosen = best ? xstrdup(best) : NULL;
	globfree(&found);
	free(pattern);
	return chosen;
}

static void add_other_frameworks(struct dotnet_installation *installation)
{
	char *pattern = xasprintf("%s/shared/*", installation->root);
	glob_t found = {0};
	glob(pattern, GLOB_ONLYDIR, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (text_ends_with(found.gl_pathv[i], RUNTIME_FRAMEWORK))
			continue;
		char *folder = choose_version(found.gl_pathv[i], major_of(installation->version));
		if (folder)
			vec_push(&installation->frameworks, folder);
	}
	globfree(&found);
	free(pattern);
}

// Takes over both texts; `folder` may be NULL.
static bool settle_on(char *root, char *folder, struct dotnet_installation *ret)
{
	if (!folder) {
		free(root);
		return false;
	}
	*ret = (struct dotnet_installation){.root = root,
					    .version = xstrdup(path_basename(folder))};
	vec_push(&ret->frameworks, folder);
	add_other_frameworks(ret);
	return true;
}

static bool try_root(const char *root, unsigned major, struct dotnet_installation *ret)
{
	if (!root || !*root)
		return false;
	char *framework = xasprintf("%s/shared/" RUNTIME_FRAMEWORK, root);
	char *folder = choose_version(framework, major);
	free(framework);
	return settle_on(xstrdup(root), folder, ret);
}

static bool try_owner_of(const char *path, struct dotnet_installation *ret)
{
	const char *shared = path ? strstr(path, "/shared/" RUNTIME_FRAMEWORK "/") : NULL;
	return shared && settle_on(xstrndup(path, (size_t)(shared - path)),
				   xstrndup(path, (size_t)(path_basename(path) - 1 - path)), ret);
}

static bool try_path(unsigned major, struct dotnet_installation *ret)
{
	char *host = file_find_program("dotnet");
	if (!host)
		return false;
	*strrchr(host, '/') = '\0';
	bool found = try_root(host, major, ret);
	free(host);
	return found;
}

static bool try_usual_places(unsigned major, struct dotnet_installation *ret)
{
	// The last two are where scripts/setup installs.
	char *own_version = xasprintf("~/.cache/jitglass/dotnet%u/lib/dotnet", major);
	const char *const places[] = {
		"/usr/lib/dotnet",   "/usr/lib64/dotnet",
		"/usr/share/dotnet", "/usr/local/share/dotnet",
		"/opt/dotnet",	     "~/.dotnet",
		own_version,	     "~/.cache/jitglass/dotnet*/lib/dotnet",
	};
	glob_t found = {0};
	for (size_t i = 0; i < ARRAY_LEN(places); i++)
		glob(places[i], GLOB_TILDE | (i ? GLOB_APPEND : 0), NULL, &found);
	bool settled = false;
	for (size_t i = 0; i < found.gl_pathc && !settled; i++)
		settled = try_root(found.gl_pathv[i], major, ret);
	globfree(&found);
	free(own_version);
	return settled;
}

bool dotnet_installation_find(unsigned major, const char *path, struct dotnet_installation *ret)
{
	return try_owner_of(path, ret) || try_root(getenv("DOTNET_ROOT"), major, ret) ||
	       try_path(major, ret) || try_usual_places(major, ret);
}

void dotnet_installation_deinit(struct dotnet_installation *installation)
{
	vec_each (folder, &installation->frameworks)
		free(*folder);
	vec_deinit(&installation->frameworks);
	free(installation->root);
	free(installation->version);
}

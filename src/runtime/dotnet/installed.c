#include "runtime/dotnet/installed.h"

#include "base/file.h"
#include "base/text.h"
#include "runtime/dotnet/layout.h"

#define RUNTIME_FRAMEWORK "Microsoft.NETCore.App"

struct majors {
	unsigned wanted, newest;
};

static unsigned major_of(const char *folder)
{
	return (unsigned)strtoul(path_basename(folder), NULL, 10);
}

// The newest version in `framework` of the wanted major if there is one, else of a later.
static char *choose_version(const char *framework, struct majors majors)
{
	unsigned major = majors.wanted;
	struct word_list versions = {0};
	word_list_add_paths(&versions, GLOB_ONLYDIR, "%s/[0-9]*", framework);
	const char *best = NULL;
	vec_each (version, &versions) {
		const char *folder = *version;
		if (major_of(folder) < MAX(major, DOTNET_OLDEST) ||
		    major_of(folder) > majors.newest)
			continue;
		int exactness = best ? (major_of(folder) == major) - (major_of(best) == major) : 1;
		if (exactness > 0 || (exactness == 0 && strverscmp(folder, best) > 0))
			best = folder;
	}
	char *chosen = best ? xstrdup(best) : NULL;
	word_list_deinit(&versions);
	return chosen;
}

static void add_other_frameworks(struct dotnet_installation *installation)
{
	struct word_list frameworks = {0};
	word_list_add_paths(&frameworks, GLOB_ONLYDIR, "%s/shared/*", installation->root);
	vec_each (framework, &frameworks) {
		if (text_ends_with(*framework, RUNTIME_FRAMEWORK))
			continue;
		unsigned major = major_of(installation->version);
		char *folder = choose_version(*framework, (struct majors){major, major});
		if (folder)
			word_list_take(&installation->frameworks, folder);
	}
	word_list_deinit(&frameworks);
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
	word_list_take(&ret->frameworks, folder);
	add_other_frameworks(ret);
	return true;
}

static bool try_root(const char *root, struct majors majors, struct dotnet_installation *ret)
{
	if (!root || !*root)
		return false;
	char *framework = xasprintf("%s/shared/" RUNTIME_FRAMEWORK, root);
	char *folder = choose_version(framework, majors);
	free(framework);
	return settle_on(xstrdup(root), folder, ret);
}

static bool try_owner_of(const char *path, struct dotnet_installation *ret)
{
	const char *shared = path ? strstr(path, "/shared/" RUNTIME_FRAMEWORK "/") : NULL;
	return shared && settle_on(xstrndup(path, (size_t)(shared - path)),
				   xstrndup(path, (size_t)(path_basename(path) - 1 - path)), ret);
}

static bool try_path(struct majors majors, struct dotnet_installation *ret)
{
	char *host = file_find_program("dotnet");
	if (!host)
		return false;
	*strrchr(host, '/') = '\0';
	bool found = try_root(host, majors, ret);
	free(host);
	return found;
}

static bool try_usual_places(struct majors majors, struct dotnet_installation *ret)
{
	// The last two are where scripts/setup installs.
	char *own_version = xasprintf("~/.cache/jitglass/dotnet%u/lib/dotnet", majors.wanted);
	const char *const places[] = {
		"/usr/lib/dotnet",   "/usr/lib64/dotnet",
		"/usr/share/dotnet", "/usr/local/share/dotnet",
		"/opt/dotnet",	     "~/.dotnet",
		own_version,	     "~/.cache/jitglass/dotnet*/lib/dotnet",
	};
	struct word_list roots = {0};
	for (size_t i = 0; i < ARRAY_LEN(places); i++)
		word_list_add_paths(&roots, GLOB_TILDE, "%s", places[i]);
	bool settled = false;
	for (size_t i = 0; i < roots.len && !settled; i++)
		settled = try_root(roots.items[i], majors, ret);
	word_list_deinit(&roots);
	free(own_version);
	return settled;
}

bool dotnet_installation_find(unsigned major, unsigned newest, const char *path,
			      struct dotnet_installation *ret)
{
	struct majors majors = {major, newest};
	return try_owner_of(path, ret) || try_root(getenv("DOTNET_ROOT"), majors, ret) ||
	       try_path(majors, ret) || try_usual_places(majors, ret);
}

void dotnet_installation_deinit(struct dotnet_installation *installation)
{
	word_list_deinit(&installation->frameworks);
	free(installation->root);
	free(installation->version);
}

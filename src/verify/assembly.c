#include "verify/assembly.h"

#include "base/text.h"
#include "launch/assembly.h"

static void search_beside(struct cil_world *world, const char *path)
{
	char *folder = xasprintf("%.*s", (int)(path_basename(path) - path), path);
	if (strlen(folder) > 1)
		folder[strlen(folder) - 1] = '\0';
	cil_world_search(world, *folder ? folder : ".");
	free(folder);
}

static bool shares_a_folder(const struct cil_world *world, const struct word_list *folders)
{
	vec_each (folder, folders)
		vec_each (place, &world->search_path)
			if (strcmp(*folder, *place) == 0)
				return true;
	return false;
}

// One runtime only, since two would make two of every type. Best is one that the file lies in or
// that -r names; next, the one that the file was built for.
static void search_libraries(struct cil_world *world, const struct compile_subject *subject)
{
	struct word_list best = {0};
	int best_rank = 0;
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++) {
		const struct runtime_launch_ops *launch = (*ops)->launch;
		if (!launch || !launch->find_libraries)
			continue;
		struct word_list folders = {0}, worse = best;
		launch->find_libraries(subject, &folders);
		int rank = !folders.len			      ? 0
			   : shares_a_folder(world, &folders) ? 3
							      : 1 + launch->is_home_of(subject);
		if (rank > best_rank) {
			best = folders;
			best_rank = rank;
		} else {
			worse = folders;
		}
		word_list_deinit(&worse);
	}
	vec_each (folder, &best)
		cil_world_search(world, *folder);
	word_list_deinit(&best);
}

struct error *assembly_open(const char *path, const struct reference_list *references,
			    struct cil_module **ret)
{
	struct cil_world *world = cil_world_create(NULL);
	struct error *err = cil_world_add_file(world, path, ret);
	if (err) {
		cil_world_destroy(world);
		return err;
	}
	vec_each (reference, references)
		cil_world_search(world, *reference);
	search_beside(world, path);
	char *real_path = realpath(path, NULL);
	struct assembly_file file = {.path = real_path ? real_path : xstrdup(path),
				     .md = (*ret)->md};
	search_beside(world, file.path);
	struct compile_subject subject = assembly_file_describe(&file);
	search_libraries(world, &subject);
	free(file.path);
	return NULL;
}

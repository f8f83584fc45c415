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

// One runtime only: two core libraries would make two of every type.
static void search_libraries(struct cil_world *world, const struct compile_subject *subject)
{
	struct word_list folders = {0};
	for (int any = 0; any <= 1; any++) {
		for (const struct runtime_ops *const *ops = runtime_list; *ops && !folders.len;
		     ops++) {
			const struct runtime_launch_ops *launch = (*ops)->launch;
			if (launch && launch->find_libraries &&
			    (any || launch->is_home_of(subject)))
				launch->find_libraries(subject, &folders);
		}
	}
	vec_each (folder, &folders)
		cil_world_search(world, *folder);
	word_list_deinit(&folders);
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

#include "verify/assembly.h"

#include "base/text.h"
#include "launch/assembly.h"

static void search_beside(struct cil_context *context, const char *path)
{
	char *folder = xasprintf("%.*s", (int)(path_basename(path) - path), path);
	if (strlen(folder) > 1)
		folder[strlen(folder) - 1] = '\0';
	cil_context_search(context, *folder ? folder : ".");
	free(folder);
}

static bool shares_a_folder(const struct cil_context *context, const struct word_list *folders)
{
	vec_each (folder, folders)
		vec_each (place, &context->search_path)
			if (strcmp(*folder, *place) == 0)
				return true;
	return false;
}

// Searches the libraries of only one runtime, since two would define every type twice. It prefers
// the runtime that the file lies in or that -r names, then the one that the file was built for.
static void search_libraries(struct cil_context *context, const struct compile_session *session)
{
	struct word_list best = {0};
	int best_rank = 0;
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++) {
		const struct runtime_launch_ops *launch = (*ops)->launch;
		if (!launch || !launch->find_libraries)
			continue;
		struct word_list folders = {0}, worse = best;
		launch->find_libraries(session, &folders);
		int rank = !folders.len				? 0
			   : shares_a_folder(context, &folders) ? 3
								: 1 + launch->is_home_of(session);
		if (rank > best_rank) {
			best = folders;
			best_rank = rank;
		} else {
			worse = folders;
		}
		word_list_deinit(&worse);
	}
	vec_each (folder, &best)
		cil_context_search(context, *folder);
	word_list_deinit(&best);
}

struct error *assembly_open(const char *path, const struct reference_list *references,
			    struct cil_module **ret)
{
	struct cil_context *context = cil_context_create(NULL);
	struct error *err = cil_context_add_file(context, path, ret);
	if (err) {
		cil_context_destroy(context);
		return err;
	}
	vec_each (reference, references)
		cil_context_search(context, *reference);
	search_beside(context, path);
	char *real_path = realpath(path, NULL);
	struct assembly_file file = {.path = real_path ? real_path : xstrdup(path),
				     .md = (*ret)->md};
	search_beside(context, file.path);
	struct compile_session session = assembly_file_describe(&file);
	search_libraries(context, &session);
	free(file.path);
	return NULL;
}

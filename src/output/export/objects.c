// The objects of the GDB JIT interface, each in a file of its own.
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/export/formats.h"
#include "output/out.h"
#include "runtime/artifacts.h"

struct object_files {
	VEC_OF(struct out);
};

static struct error *write_object(const struct artifact_object *object, const char *folder,
				  struct object_files *files)
{
	char *path = xasprintf("%s/object-%06u.o", folder, object->number);
	struct out file;
	struct error *err = out_open(&file, path);
	free(path);
	if (err)
		return err;
	out_write(&file, object->image.data, object->image.len);
	err = out_complete(&file);
	vec_push(files, file);
	return err;
}

// No object takes its name until all are written, so that a failure leaves the folder as it was.
static struct error *write_objects(struct diagnostics *diagnostics,
				   const struct artifacts *artifacts, const char *folder,
				   size_t *written)
{
	struct object_files files = {0};
	struct error *err = NULL;
	for (size_t i = 0; i < artifacts->objects.len && !err; i++) {
		const struct artifact_object *object = &artifacts->objects.items[i];
		if (object->image.len)
			err = write_object(object, folder, &files);
		else
			diagnostics_partial(diagnostics,
					    "objects that are empty or cannot be read are "
					    "left out; `jitglass lint` tells more");
		diagnostics_progress(diagnostics, "objects", i + 1, artifacts->objects.len);
	}
	vec_each (file, &files)
		err = out_finish(file, err);
	*written = files.len;
	vec_deinit(&files);
	return err;
}

static struct error *write_all(const struct program_info *info, const struct artifacts *artifacts,
			       const char *folder, size_t *written)
{
	if (!artifacts->objects.len)
		return error_new(ERR_NO_JIT,
				 "%s has registered no object with the GDB JIT interface",
				 info->title);
	bool is_new = mkdir(folder, S_IRWXU | S_IRWXG | S_IRWXO) == 0;
	if (!is_new && errno != EEXIST)
		return error_errno(errno, "cannot make the folder %s", folder);
	if (artifacts->flaws[FLAW_LIST_BROKEN].count || artifacts->flaws[FLAW_LIST_CYCLE].count)
		diagnostics_partial(info->diagnostics,
				    "the list of objects is broken; `jitglass lint` tells more");
	struct error *err = write_objects(info->diagnostics, artifacts, folder, written);
	if (err && is_new)
		rmdir(folder);
	return err;
}

struct error *objects_write(struct program *program, const char *folder, size_t *written)
{
	struct artifacts artifacts = {0};
	struct error *err = program_collect_artifacts(program, &artifacts);
	if (!err)
		err = write_all(program_info(program), &artifacts, folder, written);
	artifacts_deinit(&artifacts);
	return err;
}

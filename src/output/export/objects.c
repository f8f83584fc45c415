#include "output/export/objects.h"

#include <errno.h>
#include <sys/stat.h>

#include "output/out.h"
#include "program/artifacts.h"

static struct error *write_object(const struct artifact_object *object, const char *folder)
{
	char *path = xasprintf("%s/object-%06u.o", folder, object->number);
	struct out file;
	struct error *err = out_open(&file, path);
	free(path);
	if (err)
		return err;
	out_write(&file, object->image.data, object->image.len);
	return out_close(&file);
}

static struct error *write_all(const struct program_info *info, const struct artifacts *artifacts,
			       const char *folder, size_t *written)
{
	if (!artifacts->objects.len)
		return error_new(ERR_NO_JIT,
				 "%s has registered no object with the GDB JIT interface",
				 info->title);
	if (mkdir(folder, S_IRWXU | S_IRWXG | S_IRWXO) < 0 && errno != EEXIST)
		return error_errno(errno, "cannot make the folder %s", folder);
	if (artifacts->flaws[FLAW_LIST_BROKEN].count || artifacts->flaws[FLAW_LIST_CYCLE].count)
		notices_partial(info->notices,
				"the list of objects is broken; `jitglass lint` tells more");
	*written = 0;
	vec_each (object, &artifacts->objects) {
		if (!object->image.len) {
			notices_partial(info->notices,
					"objects that are empty or cannot be read are "
					"left out; `jitglass lint` tells more");
			continue;
		}
		TRY(write_object(object, folder));
		notices_progress(info->notices, "objects", ++*written, artifacts->objects.len);
	}
	return NULL;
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

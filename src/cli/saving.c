#include "cli/saving.h"

#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;
	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

struct error *saving_begin(struct saving *saving, const struct invocation *call, const char *path)
{
	if (!call->launch && call->words.len && is_same_file(call->words.items[0], path))
		return usage_error(call, "the snapshot would replace its own target, %s", path);
	if (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
		return error_hint(
			error_new(ERR_USAGE, "a snapshot cannot be written to a terminal"),
			"Redirect it, and give `kubectl exec` or `ssh` no -t.");
	TRY(out_open(&saving->file, path));
	saving->path = path;
	saving->is_open = true;
	return NULL;
}

struct error *saving_write(struct saving *saving, struct program *program,
			   const struct snapshot_options *options, struct snapshot *ret)
{
	TRY(snapshot_create(program, options, ret));
	out_write(&saving->file, ret->file.data, ret->file.len);
	snapshot_deinit(ret);
	ret->file.data = NULL;
	saving->is_open = false;
	return out_close(&saving->file);
}

void saving_deinit(struct saving *saving)
{
	if (saving->is_open)
		out_abandon(&saving->file);
}

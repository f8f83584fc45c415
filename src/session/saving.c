#include "session/saving.h"

#include <unistd.h>

struct error *saving_begin(struct saving *saving, const char *path)
{
	if (out_is_standard(path) && isatty(STDOUT_FILENO))
		return error_hint(
			error_new(ERR_USAGE, "a snapshot cannot be written to a terminal"),
			"Redirect it, and give `kubectl exec` or `ssh` no -t.");
	TRY(out_open(&saving->file, path));
	saving->path = path;
	saving->is_open = true;
	return NULL;
}

struct error *saving_write(struct saving *saving, struct program *program, struct snapshot *ret)
{
	TRY(snapshot_create(program, saving->withholding, saving->with_awaits, ret));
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

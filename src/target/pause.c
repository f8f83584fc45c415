#include "target/backend.h"

struct error *target_while_paused(struct target *target, void (*read)(void *arg), void *arg)
{
	if (target_kind(target) == TARGET_PROCESS)
		return error_new(ERR_UNSUPPORTED, "%s cannot be paused yet", target->title);
	read(arg);
	return NULL;
}

#include "runtime/threads.h"

#define AS_NAME(id, name, ...) [id] = (name),

const char *thread_role_name(enum thread_role role)
{
	static const char *const names[] = {THREAD_ROLES(AS_NAME)};
	return names[role];
}

const char *wait_kind_name(enum wait_kind kind)
{
	static const char *const names[] = {WAIT_KINDS(AS_NAME)};
	return names[kind];
}

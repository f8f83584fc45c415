#include "base/error.h"

#include <errno.h>
#include <string.h>

#define FORMAT_ARGUMENTS(text, format)                                                             \
	do {                                                                                       \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		(text) = xvasprintf(format, args);                                                 \
		va_end(args);                                                                      \
	} while (0)

struct error *error_new(enum error_code code, const char *format, ...)
{
	struct error *err = xcalloc(1, sizeof(*err));
	err->code = code;
	FORMAT_ARGUMENTS(err->message, format);
	return err;
}

static enum error_code code_of_errno(int number)
{
	switch (number) {
	case ENOENT:
		return ERR_NOT_FOUND;
	case ESRCH:
		return ERR_NO_PROCESS;
	case EACCES:
	case EPERM:
		return ERR_DENIED;
	default:
		return ERR_SYSTEM;
	}
}

struct error *error_errno(int number, const char *format, ...)
{
	char *what;
	FORMAT_ARGUMENTS(what, format);
	struct error *err = error_new(code_of_errno(number), "%s: %s", what, strerror(number));
	free(what);
	return err;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
	if (!cause)
		return NULL;
	char *what;
	FORMAT_ARGUMENTS(what, format);
	char *message = xasprintf("%s: %s", what, cause->message);
	free(what);
	free(cause->message);
	cause->message = message;
	return cause;
}

struct error *error_hint(struct error *err, const char *format, ...)
{
	char *hint;
	FORMAT_ARGUMENTS(hint, format);
	free(err->hint);
	err->hint = hint;
	return err;
}

struct error *error_copy(const struct error *err)
{
	if (!err)
		return NULL;
	struct error *copy = error_new(err->code, "%s", err->message);
	return err->hint ? error_hint(copy, "%s", err->hint) : copy;
}

void error_destroy(struct error *err)
{
	if (!err)
		return;
	free(err->message);
	free(err->hint);
	free(err);
}

const char *error_code_name(enum error_code code)
{
#define AS_NAME(id, name) [id] = (name),
	static const char *const names[] = {ERROR_CODES(AS_NAME)};
#undef AS_NAME
	return names[code];
}

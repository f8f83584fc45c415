#include "failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <jitglass/jitglass.h>

static _Thread_local char reason[320];

const char *jitglass_error(void)
{
	return reason;
}

int jg_fail(int code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	return -code;
}

int jg_fail_file(const char *verb, const char *path)
{
	return jg_fail(errno, "cannot %s %.200s: %m", verb, path);
}

int jg_fail_memory(void)
{
	return jg_fail(ENOMEM, "out of memory");
}

int jg_fail_about(int status, const char *subject)
{
	char detail[sizeof(reason)];
	memcpy(detail, reason, sizeof(detail));
	return jg_fail(-status, "%.80s: %s", subject, detail);
}

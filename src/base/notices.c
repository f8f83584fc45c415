#include "base/notices.h"

#include <string.h>

enum { WARNINGS_MAX = 100 }; // a damaged target could otherwise give one for each method

static void add(struct notices *notices, const char *format, va_list args)
{
	if (notices->warnings.len > WARNINGS_MAX)
		return;
	char *text = xvasprintf(format, args);
	vec_each (known, &notices->warnings) {
		if (strcmp(*known, text) == 0) {
			free(text);
			return;
		}
	}
	if (notices->warnings.len == WARNINGS_MAX) {
		free(text);
		text = xstrdup("further warnings are left out");
	}
	vec_push(&notices->warnings, text);
}

void notices_warn(struct notices *notices, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	add(notices, format, args);
	va_end(args);
}

void notices_partial(struct notices *notices, const char *format, ...)
{
	notices->partial = true;
	va_list args;
	va_start(args, format);
	add(notices, format, args);
	va_end(args);
}

void notices_warn_error(struct notices *notices, struct error *err)
{
	if (err && err->hint)
		notices_warn(notices, "%s. %s", err->message, err->hint);
	else if (err)
		notices_warn(notices, "%s", err->message);
	error_destroy(err);
}

void notices_partial_error(struct notices *notices, struct error *err)
{
	notices->partial |= err != NULL;
	notices_warn_error(notices, err);
}

void notices_keep_first(struct notices *notices, struct error **first, struct error *err)
{
	if (*first)
		notices_partial_error(notices, err);
	else
		*first = err;
}

void notices_progress(struct notices *notices, const char *what, size_t done, size_t total)
{
	if (notices->show_progress)
		notices->show_progress(what, done, total);
}

void notices_deinit(struct notices *notices)
{
	vec_each (text, &notices->warnings)
		free(*text);
	vec_deinit(&notices->warnings);
}

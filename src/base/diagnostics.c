#include "base/diagnostics.h"

#include <string.h>

enum { WARNINGS_MAX = 100 }; // a damaged target could otherwise give one for each method

static void add(struct diagnostics *diagnostics, const char *format, va_list args)
{
	if (diagnostics->warnings.len > WARNINGS_MAX)
		return;
	char *text = xvasprintf(format, args);
	vec_each (known, &diagnostics->warnings) {
		if (strcmp(*known, text) == 0) {
			free(text);
			return;
		}
	}
	if (diagnostics->warnings.len == WARNINGS_MAX) {
		free(text);
		text = xstrdup("further warnings are left out");
	}
	vec_push(&diagnostics->warnings, text);
}

void diagnostics_warn(struct diagnostics *diagnostics, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	add(diagnostics, format, args);
	va_end(args);
}

void diagnostics_partial(struct diagnostics *diagnostics, const char *format, ...)
{
	diagnostics->partial = true;
	va_list args;
	va_start(args, format);
	add(diagnostics, format, args);
	va_end(args);
}

void diagnostics_warn_error(struct diagnostics *diagnostics, struct error *err)
{
	if (err && err->hint)
		diagnostics_warn(diagnostics, "%s. %s", err->message, err->hint);
	else if (err)
		diagnostics_warn(diagnostics, "%s", err->message);
	error_destroy(err);
}

void diagnostics_partial_error(struct diagnostics *diagnostics, struct error *err)
{
	diagnostics->partial |= err != NULL;
	diagnostics_warn_error(diagnostics, err);
}

void diagnostics_keep_first(struct diagnostics *diagnostics, struct error **first,
			    struct error *err)
{
	if (*first)
		diagnostics_partial_error(diagnostics, err);
	else
		*first = err;
}

void diagnostics_progress(struct diagnostics *diagnostics, const char *what, size_t done,
			  size_t total)
{
	if (diagnostics->show_progress)
		diagnostics->show_progress(what, done, total);
}

void diagnostics_deinit(struct diagnostics *diagnostics)
{
	vec_each (text, &diagnostics->warnings)
		free(*text);
	vec_deinit(&diagnostics->warnings);
}

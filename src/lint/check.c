#include "lint/check.h"

static void report(struct findings *findings, const struct lint_verdict *verdict,
		   const struct site *site, const char *format, va_list args) PRINTF_LIKE(4, 0);

static void report(struct findings *findings, const struct lint_verdict *verdict,
		   const struct site *site, const char *format, va_list args)
{
	char *cause = xvasprintf(format, args);
	findings_add(findings, verdict, site, 1, cause);
	free(cause);
}

void report_object(struct object_check *check, struct lint_verdict verdict, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	report(check->findings, &verdict, &check->site, format, args);
	va_end(args);
}

void report_function(struct function_check *check, struct lint_verdict verdict, const char *format,
		     ...)
{
	const struct debug_subprogram *subprogram = check->function->subprogram;
	if (subprogram && !subprogram->variables) {
		verdict.gdb &= ~(unsigned)LOSS_VARS;
		verdict.lldb &= ~(unsigned)LOSS_VARS;
	}
	struct site site = check->in->site;
	site.function = check->name;
	va_list args;
	va_start(args, format);
	report(check->in->findings, &verdict, &site, format, args);
	va_end(args);
}

struct lint_verdict mending(const struct object_check *check, struct lint_verdict verdict,
			    const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *mend = xvasprintf(format, args);
	va_end(args);
	verdict.mend = bytemap_intern(&check->findings->mends, mend);
	free(mend);
	return verdict;
}

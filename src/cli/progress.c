// The line of progress on a terminal.
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/console.h"

static uint64_t next_update_ns;
static bool shown;

static void show(const char *what, size_t done, size_t total)
{
	uint64_t now = clock_now_ns();
	if (now < next_update_ns)
		return;
	next_update_ns = now + 100 * NS_PER_MS;
	shown = true;
	if (total)
		fprintf(stderr, "\r\033[K%s: %zu of %zu", what, done, total);
	else
		fprintf(stderr, "\r\033[K%s: %zu", what, done);
}

void progress_start(struct diagnostics *diagnostics)
{
	next_update_ns = clock_now_ns() + NS_PER_SECOND;
	if (isatty(STDERR_FILENO))
		diagnostics->show_progress = show;
}

void progress_clear(void)
{
	if (shown)
		fputs("\r\033[K", stderr);
	shown = false;
}

// Ends the run after a failure that cannot be returned to a caller.
#include <jansson.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/console.h"

static const struct invocation *running;

// Allocates nothing. The texts need no escaping; `path`, which may, is left out of the JSON.
static _Noreturn void exit_saying(enum error_code code, const char *message, const char *path,
				  const char *hint)
{
	static atomic_flag taken = ATOMIC_FLAG_INIT;
	while (atomic_flag_test_and_set(&taken)) // another thread is saying it
		pause();
	char text[1024];
	const struct out *out = running->out;
	if (running->json && (out->temporary_path || !out->written)) {
		snprintf(text, sizeof(text),
			 "{\"schema\": %d, \"partial\": false, \"warnings\": [], \"error\": "
			 "{\"code\": \"%s\", \"message\": \"%s\", \"hint\": \"%s\"}}\n",
			 JSON_SCHEMA, error_code_name(code), message, hint);
		file_write_all(out->temporary_path ? STDOUT_FILENO : out->fd, text, strlen(text));
	}
	if (out->temporary_exists)
		unlink(out->temporary_path);
	progress_clear();
	snprintf(text, sizeof(text), "jitglass: %s%s%.800s\n  %s\n", message, *path ? ": " : "",
		 path, hint);
	file_write_all(STDERR_FILENO, text, strlen(text));
	_exit(EXIT_FAILED);
}

static void on_out_of_memory(void)
{
	exit_saying(ERR_LIMIT, "out of memory", "", "Select fewer methods, or raise `ulimit -v`.");
}

static void add_path_mapped_at(struct strbuf *path, uintptr_t address)
{
	struct strbuf maps = {0};
	error_destroy(file_read("/proc/self/maps", SIZE_MAX, &maps));
	char *rest = maps.data;
	for (char *line; (line = strsep(&rest, "\n"));) {
		char *dash;
		if (strtoull(line, &dash, 16) <= address && *dash == '-' &&
		    address < strtoull(dash + 1, NULL, 16) && strchr(line, '/'))
			text_add_escaped(path, strchr(line, '/'));
	}
	strbuf_deinit(&maps);
}

// It may allocate: the fault comes from reading a file, which the allocator never does.
static void on_bus_error(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (info->si_code != BUS_ADRERR) {
		signal(number, SIG_DFL);
		raise(number);
		return;
	}
	struct strbuf path = {0};
	add_path_mapped_at(&path, (uintptr_t)info->si_addr);
	exit_saying(ERR_TRUNCATED, "a file was cut, or its disk failed, while it was read",
		    strbuf_text(&path), "Run this again once nothing is writing the file.");
}

// The C library reserves 64 MB of addresses for each thread's allocations.
static void spare_limited_addresses(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
		mallopt(M_ARENA_MAX, 1);
}

void fatal_install_handlers(const struct invocation *call)
{
	running = call;
	alloc_set_failure_handler(on_out_of_memory);
	json_set_alloc_funcs(xmalloc, free); // or Jansson would call sound JSON malformed
	sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
		  NULL);
	spare_limited_addresses();
}

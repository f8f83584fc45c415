// Has Graphviz lay out control-flow graphs.
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "output/report/report.h"

enum { BLOCKS_MAX = 200, GRAPHS_MAX = 1000, SECONDS_MAX = 10 };
// The page draws its text to these measures, in points.
enum {
	CHARACTER_WIDTH = 7,
	LINE_HEIGHT = 14,
	PADDING = 12,
	COLUMNS_MAX = 72,
	POINTS_PER_INCH = 72
};

static void add_box(struct strbuf *source, const struct listing *listing,
		    const struct flow_block *block, size_t index)
{
	size_t columns = 0;
	for (uint32_t i = block->first_row; i < block->end_row; i++) {
		const struct listing_row *row = &listing->rows.items[i];
		size_t len = strlen(row->text) + (row->refers_to ? 2 + strlen(row->refers_to) : 0);
		columns = MAX(columns, MIN(len, COLUMNS_MAX));
	}
	size_t lines = 1 + block->end_row - block->first_row;
	strbuf_printf(source, "%zu[width=%.3f,height=%.3f];", index,
		      (double)(MAX(columns, 12) * CHARACTER_WIDTH + PADDING) / POINTS_PER_INCH,
		      (double)(lines * LINE_HEIGHT + PADDING) / POINTS_PER_INCH);
}

void graph_request_add(struct graph_requests *requests, const struct listing *listing,
		       const struct flow *flow, uint64_t priority)
{
	if (flow->len < 2 || flow->len > BLOCKS_MAX)
		return;
	struct strbuf source = {0};
	strbuf_add(&source, "digraph{ranksep=.35;node[shape=box,label=\"\",fixedsize=true];"
			    "edge[arrowhead=none];");
	for (size_t i = 0; i < flow->len; i++)
		add_box(&source, listing, &flow->items[i], i);
	for (size_t i = 0; i < flow->len; i++) {
		const struct flow_block *block = &flow->items[i];
		if (block->next != NO_BLOCK)
			strbuf_printf(&source, "%zu->%d[weight=3];", i, block->next);
		if (block->target != NO_BLOCK && block->target != block->next)
			strbuf_printf(&source, "%zu->%d;", i, block->target);
		for (uint32_t j = block->first_case; j < block->end_case; j++)
			strbuf_printf(&source, "%zu->%d;", i, flow->cases.items[j]);
	}
	strbuf_add(&source, "}\n");
	vec_push(requests,
		 (struct graph_request){listing->method->id, priority, strbuf_take(&source), NULL});
}

static int highest_priority_first(const void *left, const void *right)
{
	const struct graph_request *a = left;
	const struct graph_request *b = right;
	return a->priority != b->priority ? COMPARE(b->priority, a->priority)
					  : COMPARE(a->method, b->method);
}

static bool start_dot(int input, int output, pid_t *ret)
{
	char *const words[] = {"dot", "-Tplain", NULL};
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	bool started = posix_spawnp(ret, words[0], &actions, NULL, words, environ) == 0;
	posix_spawn_file_actions_destroy(&actions);
	return started;
}

static void read_until_deadline(int fd, struct diagnostics *diagnostics, struct strbuf *out)
{
	uint64_t deadline = clock_now_ns() + SECONDS_MAX * NS_PER_SECOND;
	for (uint64_t now; (now = clock_now_ns()) < deadline;) {
		struct pollfd wanted = {.fd = fd, .events = POLLIN};
		if (poll(&wanted, 1, (int)((deadline - now) / NS_PER_MS) + 1) <= 0)
			continue;
		char chunk[16 * 1024];
		ssize_t got = read(fd, chunk, sizeof(chunk));
		if (got <= 0)
			return;
		strbuf_add_bytes(out, chunk, (size_t)got);
		diagnostics_progress(diagnostics, "bytes of graph layout", out->len, 0);
	}
}

// Its input is a file, so that neither of us waits for the other.
static bool run_dot(const struct strbuf *source, struct diagnostics *diagnostics,
		    struct strbuf *out)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return false;
	int input = memfd_create("graphs", MFD_CLOEXEC);
	pid_t dot = 0;
	bool started = input >= 0 && file_write_all(input, source->data, source->len) == 0 &&
		       lseek(input, 0, SEEK_SET) == 0 && start_dot(input, ends[1], &dot);
	close(ends[1]);
	if (started) {
		read_until_deadline(ends[0], diagnostics, out);
		kill(dot, SIGKILL);
		waitpid(dot, NULL, 0);
	}
	close(ends[0]);
	if (input >= 0)
		close(input);
	return started;
}

bool graph_requests_run(struct graph_requests *requests, struct diagnostics *diagnostics)
{
	static const char end_mark[] = "\nstop\n";
	struct strbuf source = {0};
	struct strbuf layouts = {0};
	vec_sort(requests, highest_priority_first);
	for (size_t i = 0; i < MIN(requests->len, GRAPHS_MAX); i++)
		strbuf_add(&source, requests->items[i].source);
	bool has_graphviz = !requests->len || run_dot(&source, diagnostics, &layouts);
	const char *rest = strbuf_text(&layouts);
	vec_each (request, requests) {
		const char *end = strstr(rest, end_mark);
		if (!end)
			break;
		request->layout = xstrndup(rest, (size_t)(end - rest));
		rest = end + strlen(end_mark);
	}
	strbuf_deinit(&source);
	strbuf_deinit(&layouts);
	return has_graphviz;
}

void graph_requests_deinit(struct graph_requests *requests)
{
	vec_each (request, requests) {
		free(request->source);
		free(request->layout);
	}
	vec_deinit(requests);
}

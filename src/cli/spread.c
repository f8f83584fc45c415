#include "cli/spread.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	RUN_ITEMS = 64,
	RUNS_MIN = 16, // with fewer, making a copy costs more than it saves
	CORES_MAX = 4,
	PIPE_SIZE = 1 << 20,
	END_OF_RUN = '\0', // text and JSON have it only as an escape
};

struct copy {
	pid_t pid;
	FILE *output; // NULL if the original has this turn
};

struct spread {
	struct invocation *call;
	struct program *program;
	size_t count, runs;
	print_item_fn *print;
	void *arg;
	size_t cores;
	struct copy copies[CORES_MAX]; // run N is for number N % cores
	char *received;
	size_t received_cap;
};

static bool print_run(const struct spread *spread, size_t run)
{
	bool printed_all = true;
	size_t end = MIN((run + 1) * RUN_ITEMS, spread->count);
	for (size_t i = run * RUN_ITEMS; i < end && !spread->call->out->failure; i++)
		printed_all &= spread->print(spread->arg, i);
	return printed_all;
}

// It leaves a run to the original if that has more to say than the text, as when the run has read
// the file that is to be written. It ends by itself if the original does, since its pipe breaks.
static _Noreturn void work_as_copy(struct spread *spread, size_t first_run, int fd)
{
	struct out *out = spread->call->out;
	struct diagnostics *diagnostics = spread->call->diagnostics;
	*out = (struct out){.fd = fd, .colour = out->colour};
	diagnostics->show_progress = NULL;
	close(STDERR_FILENO);
	const struct diagnostics before = *diagnostics;
	for (size_t run = first_run; run < spread->runs; run += spread->cores) {
		if (!print_run(spread, run) || out->failure || file_check_uses() ||
		    program_check_reads(spread->program) ||
		    diagnostics->warnings.len != before.warnings.len ||
		    diagnostics->partial != before.partial)
			break;
		out_write(out, &(char){END_OF_RUN}, 1);
		out_flush(out);
	}
	_exit(0);
}

static void start_copy(struct spread *spread, size_t number)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	fcntl(ends[1], F_SETPIPE_SZ, PIPE_SIZE);
	pid_t pid = fork();
	if (pid == 0) {
		close(ends[0]);
		for (size_t i = 0; i < number; i++)
			if (spread->copies[i].output)
				close(fileno(spread->copies[i].output));
		work_as_copy(spread, number, ends[1]);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return;
	}
	spread->copies[number] = (struct copy){pid, fdopen(ends[0], "r")};
	if (!spread->copies[number].output)
		alloc_fail();
}

static void end_copy(struct copy *copy)
{
	if (!copy->output)
		return;
	fclose(copy->output);
	waitpid(copy->pid, NULL, 0);
	copy->output = NULL;
}

static bool pass_on_run(struct spread *spread, struct copy *copy)
{
	ssize_t len = getdelim(&spread->received, &spread->received_cap, END_OF_RUN, copy->output);
	if (len <= 0 || spread->received[len - 1] != END_OF_RUN)
		return false;
	out_write(spread->call->out, spread->received, (size_t)len - 1);
	return true;
}

// A copy would lack our other threads, our place as a tracer, and a connection to a snapshot.
static size_t cores_to_use(const struct spread *spread)
{
	cpu_set_t allowed;
	if (spread->runs < RUNS_MIN || !__libc_single_threaded || spread->call->launch ||
	    program_info(spread->program)->is_saved ||
	    sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		return 1;
	return (size_t)MIN(CPU_COUNT(&allowed), CORES_MAX);
}

void spread_printing(struct invocation *call, struct program *program, size_t count,
		     print_item_fn *print, void *arg)
{
	struct spread spread = {call,  program,	  count, (count + RUN_ITEMS - 1) / RUN_ITEMS,
				print, .arg = arg};
	// The first run comes first, so that the copies start with items before theirs.
	spread.cores = print_run(&spread, 0) ? cores_to_use(&spread) : 1;
	for (size_t number = 1; number < spread.cores; number++)
		start_copy(&spread, number);
	for (size_t run = 1; run < spread.runs && !call->out->failure; run++) {
		struct copy *copy = &spread.copies[run % spread.cores];
		if (copy->output && !pass_on_run(&spread, copy))
			end_copy(copy);
		if (!copy->output)
			print_run(&spread, run);
	}
	for (size_t number = 0; number < spread.cores; number++)
		end_copy(&spread.copies[number]);
	free(spread.received);
}

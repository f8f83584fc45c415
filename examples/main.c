// Runs a program's Main, and gives it a few functions in C to call.
#include <execinfo.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "miniil.h"

enum { FRAMES_MAX = 64 };

static const char usage[] =
	"usage: miniil [--wait] [--trace] [--jitdump] [--perf-map] PROGRAM.il [NUMBER]\n"
	"  --wait      at checkpoint(), print `ready PID` and wait for a line of input\n"
	"  --trace     at checkpoint(), print the JIT's frames that backtrace() finds\n"
	"  --jitdump   write jit-PID.dump, in $JITDUMPDIR or /tmp\n"
	"  --perf-map  write /tmp/perf-PID.map\n"
	"  NUMBER      the argument of Main; by default 10\n";

static struct jitglass_publisher *publisher;
static bool waits, traces;

static int64_t print(int64_t value)
{
	printf("%" PRId64 "\n", value);
	return value;
}

static int64_t sum_over(int64_t (*callback)(int64_t), int64_t count)
{
	int64_t sum = 0;
	for (int64_t i = 1; i <= count; i++)
		sum += callback(i);
	return sum;
}

// A crash handler could do the same.
static void print_trace(void)
{
	void *frames[FRAMES_MAX];
	int count = backtrace(frames, FRAMES_MAX);
	for (int i = 0; i < count; i++) {
		struct jitglass_location where = {.struct_size = sizeof(where)};
		if (jitglass_lookup(publisher, (char *)frames[i] - 1, &where) < 0)
			continue;
		if (where.line)
			printf("at %s (%s:%u)\n", where.name, where.file, where.line);
		else
			printf("at %s\n", where.name);
	}
}

static int64_t checkpoint(void)
{
	if (traces)
		print_trace();
	if (waits) {
		// Lets a debugger attach under Yama's restrictions too.
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		printf("ready %d\n", getpid());
		fflush(stdout);
		for (int c = 0; c != '\n' && c != EOF;)
			c = getchar();
	}
	traces = waits = false;
	return 0;
}

static const struct native natives[] = {
	{"print", 1, (void (*)(void))print},
	{"sum_over", 2, (void (*)(void))sum_over},
	{"checkpoint", 0, (void (*)(void))checkpoint},
	{0},
};

static bool take_option(const char *option, struct jitglass_options *options)
{
	if (strcmp(option, "--wait") == 0)
		waits = true;
	else if (strcmp(option, "--trace") == 0)
		traces = true;
	else if (strcmp(option, "--jitdump") == 0)
		options->outputs |= JITGLASS_OUTPUT_JITDUMP;
	else if (strcmp(option, "--perf-map") == 0)
		options->outputs |= JITGLASS_OUTPUT_PERF_MAP;
	else
		return false;
	return true;
}

int main(int argc, char **argv)
{
	struct jitglass_options options = {
		.struct_size = sizeof(options),
		.outputs = JITGLASS_OUTPUT_GDB | JITGLASS_OUTPUT_UNWINDER,
	};
	int next = 1;
	while (next < argc && take_option(argv[next], &options))
		next++;
	char *rest = "";
	int64_t argument = next + 1 < argc ? strtoll(argv[next + 1], &rest, 0) : 10;
	if (next == argc || argv[next][0] == '-' || next + 2 < argc || *rest) {
		fputs(usage, stderr);
		return 2;
	}

	// With the whole path, debuggers find the source from any folder.
	static struct program program;
	const char *path = realpath(argv[next], NULL);
	program.file = path ? path : argv[next];
	parse(&program);
	const struct method *start = find_method(&program, "Main");
	if (!start)
		fail(&program, 0, "there is no method 'Main'");
	if (jitglass_create(&options, &publisher) < 0)
		fail(&program, 0, "%s", jitglass_error());
	compile(&program, natives, publisher);

	// The publisher stays to the end, for the sake of `jitglass COMMAND -- miniil`.
	return (int)((int64_t(*)(int64_t))start->callback)(argument);
}

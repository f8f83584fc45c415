// A core, plain or compressed: opened, searched for runtimes, and walked.
#include "program/process/process.h"
#include "support/input_file.h"

static void walk(struct target *target, struct diagnostics *diagnostics)
{
	target_getenv(target, "HOME");
	struct program *program = live_program(live_open(target, "none", diagnostics));
	struct stacks stacks = {0};
	error_destroy(program_stacks(program, 0, &stacks));
	stacks_deinit(&stacks);
	program_destroy(program);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input_file input = input_file_of(data, size);
	struct diagnostics diagnostics = {0};
	// The files that the core names are looked for among the seeds, and nowhere else.
	struct target_options options = {TESTS_DIR "/fuzz/corpus/native_module", &diagnostics};
	struct target *target = NULL;
	struct error *err = target_open_dump(input.path, &options, &target);
	if (!err)
		walk(target, &diagnostics);
	error_destroy(err);
	diagnostics_deinit(&diagnostics);
	close(input.fd);
	return 0;
}

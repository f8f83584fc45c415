#include "support/windows_dump.h"

#include "native/unwind.h"
#include "program/process/live.h"
#include "program/process/process.h"
#include "support/input_file.h"

enum { MAPPINGS_MAX = 16, ADDRESSES = 64, STEP = 3 };

static void ask_about_code(struct live_program *live, uint64_t start)
{
	struct target *target = live->env.target;
	struct native_symbol symbol;
	if (target_module_at(target, start))
		native_find_symbol(live->env.native, target_module_at(target, start), "outer",
				   &symbol);
	for (size_t i = 0; i < ADDRESSES; i++) {
		struct capture capture = {.arch = target_arch(target), .still = target};
		struct frame_state frame = {.after_call = i % 2}, caller;
		registers_set(&frame.registers, REGISTER_PC, start + i * STEP);
		registers_set(&frame.registers, REGISTER_SP, start);
		registers_set(&frame.registers, REGISTER_FP, start);
		native_step(live->env.native, &capture, &frame, &caller);
		program_function_at(&live->base, frame_pc(&frame));
	}
	error_destroy(target_explain_unreadable(target, start));
}

static void walk(struct target *target, struct diagnostics *diagnostics)
{
	target_getenv(target, "PATH");
	struct live_program *live = live_open(target, "none", diagnostics);
	struct stacks stacks = {0};
	error_destroy(program_stacks(&live->base, 0, &stacks));
	stacks_deinit(&stacks);
	size_t count;
	const struct mapping *mappings = target_mappings(target, &count);
	for (size_t i = 0; i < MIN(count, MAPPINGS_MAX); i++)
		ask_about_code(live, mappings[i].start);
	program_destroy(&live->base);
}

void exercise_windows_dump(struct bytes file)
{
	struct input_file input = input_file_of(file.data, file.len);
	struct diagnostics diagnostics = {0};
	// The files that the dump names are looked for among the seeds, and nowhere else.
	struct target_options options = {TESTS_DIR "/fuzz/corpus/pe_module", &diagnostics};
	struct target *target = NULL;
	struct error *err = target_open_dump(input.path, &options, &target);
	if (!err)
		walk(target, &diagnostics);
	error_destroy(err);
	diagnostics_deinit(&diagnostics);
	close(input.fd);
}

#include "support/saved_program.h"

#include <fcntl.h>
#include <unistd.h>

#include "listing/changes.h"
#include "output/export/formats.h"
#include "output/listing.h"
#include "output/method.h"
#include "output/profile/profile.h"
#include "output/report/report.h"
#include "output/results.h"
#include "output/stacks.h"
#include "program/pins.h"
#include "program/program.h"
#include "program/stacks.h"
#include "snapshot/snapshot.h"
#include "verify/verify.h"

enum { SAMPLES_PRINTED_MAX = 1000 };

struct subject {
	struct program *program;
	struct out *out;
	struct method_list methods;
	struct stacks stacks;
	struct pins pins;
};

static void print_methods(struct subject *subject)
{
	struct program *program = subject->program;
	struct listing listing = {0};
	struct source_lines source = {0};
	struct il_text il = {0};
	const struct listing_options options = {
		.with_positions = true, .with_lines = true, .explained = true};
	struct program_method *method;
	for (uint32_t id = 0; (method = program_method_by_id(program, id)); id++) {
		method_print_heading(subject->out, program, method, false);
		struct error *no_il = program_method_il(program, method, &il);
		if (!no_il)
			il_print(subject->out, &(struct il_view){.text = &il});
		struct error *err = listing_build(&listing, program, method, &options);
		struct listing_view view = {.source = &source, .il = no_il ? NULL : &il};
		if (!err)
			listing_print(subject->out, program, &listing, &view);
		error_destroy(err);
		error_destroy(no_il);
	}
	il_text_deinit(&il);
	source_lines_deinit(&source);
	listing_deinit(&listing);
}

static void print_stub(void *arg, uint64_t address, uint32_t size)
{
	const struct subject *subject = arg;
	struct address_info info;
	struct error *err = program_address_info(subject->program, address + size - 1, &info);
	if (!err)
		address_info_print(subject->out, subject->program, &info);
	error_destroy(err);
}

static void print_profile(struct subject *subject)
{
	struct shares shares;
	shares_init(&shares, subject->program, program_samples(subject->program));
	struct profile_view view = {.shares = &shares, .order = SORT_CAUSED};
	profile_print(subject->out, &view);
	view.order = SORT_SELF;
	profile_print(subject->out, &view);
	if (shares.list.len)
		vec_push(&view.focus, shares.list.items[0]);
	profile_print(subject->out, &view);
	vec_deinit(&view.focus);
	shares_deinit(&shares);
}

static void print_texts(struct subject *subject)
{
	method_print_table(subject->out, subject->program, &subject->methods);
	print_methods(subject);
	program_each_stub(subject->program, print_stub, subject);
	stacks_print(subject->out, &subject->stacks, true);
	stacks_print(subject->out, &subject->stacks, false);
	pins_print(subject->out, &subject->pins, false);
	if (program_samples(subject->program))
		print_profile(subject);
}

static void write_files(struct subject *subject)
{
	struct out *out = subject->out;
	struct program *program = subject->program;
	static const struct samples none = {0};
	const struct samples *samples = program_samples(program) ? program_samples(program) : &none;
	error_destroy(folded_write(out, program, samples));
	error_destroy(pprof_write(out, program, samples));
	if (samples->total <= SAMPLES_PRINTED_MAX)
		error_destroy(perf_script_write(out, program, samples));
	error_destroy(perfmap_write(out, program, &subject->methods));
	error_destroy(symbol_file_write(out, program, &subject->methods));
	error_destroy(dot_write_flow(out, program, &subject->methods));
	error_destroy(dot_write_calls(out, program, &subject->methods));

	report_write(out, &(struct report){program, &subject->methods, "att", true, samples,
					   &subject->stacks, &subject->pins, NULL});

	struct snapshot again = {0};
	error_destroy(snapshot_create(program, (struct withholding){0}, true, &again));
	snapshot_deinit(&again);
}

static void print_changes(struct subject *subject, struct program *before)
{
	struct selector *all = selector_create(
		NULL, 0, (struct selector_options){.precompiled = PRECOMPILED_ALWAYS});
	struct changes changes = {.programs = {before, subject->program}};
	error_destroy(changes_find(&changes, all, false));
	changes_print_summary(subject->out, &changes);
	vec_each (method, &changes.methods) {
		if (!method->versions[BEFORE] || !method->versions[AFTER])
			continue;
		struct error *err = changes_compare(&changes, method);
		if (!err)
			changes_print_method(subject->out, &changes, method, 1);
		error_destroy(err);
	}
	changes_deinit(&changes);
	selector_destroy(all);
}

static void exercise(struct program *program, struct program *earlier)
{
	struct out out;
	int fd = open("/dev/null", O_WRONLY);
	out_init(&out, fd);
	struct subject subject = {.program = program, .out = &out};
	error_destroy(program_list_methods(program, true, &subject.methods));
	error_destroy(program_stacks(program, 0, &subject.stacks));
	error_destroy(program_pins(program, &subject.pins));
	print_texts(&subject);
	write_files(&subject);
	print_changes(&subject, program);
	if (earlier)
		print_changes(&subject, earlier);
	pins_deinit(&subject.pins);
	stacks_deinit(&subject.stacks);
	vec_deinit(&subject.methods);
	out_abandon(&out);
	close(fd);
}

void exercise_snapshot(struct bytes file, struct bytes earlier)
{
	struct diagnostics diagnostics = {0};
	struct program *program = NULL;
	struct program *before = NULL;
	error_destroy(
		snapshot_open_bytes(file, "input", CHECKSUMS_IGNORED, &diagnostics, &program));
	if (program) {
		error_destroy(snapshot_open_bytes(earlier, "earlier", CHECKSUMS_CHECKED,
						  &diagnostics, &before));
		exercise(program, before);
	}
	program_destroy(before);
	program_destroy(program);
	diagnostics_deinit(&diagnostics);
}

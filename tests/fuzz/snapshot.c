// A snapshot, and all that the commands go on to ask of it.
#include <fcntl.h>
#include <unistd.h>

#include "output/listing.h"
#include "output/method.h"
#include "output/profile.h"
#include "output/stacks.h"
#include "snapshot/snapshot.h"

static void print_methods(struct out *out, struct program *program)
{
	struct listing listing = {0};
	struct source_lines source = {0};
	const struct listing_options options = {.with_positions = true, .with_lines = true};
	struct program_method *method;
	for (uint32_t id = 0; (method = program_method_by_id(program, id)); id++) {
		method_print_heading(out, program, method, false);
		struct error *err = listing_build(&listing, program, method, &options);
		if (!err)
			listing_print(out, program, &listing,
				      &(struct listing_view){.source = &source});
		error_destroy(err);
	}
	source_lines_deinit(&source);
	listing_deinit(&listing);
}

struct printing {
	struct out *out;
	struct program *program;
};

static void print_stub(void *arg, uint64_t address, uint32_t size)
{
	const struct printing *to = arg;
	struct place place;
	struct error *err = program_place_at(to->program, address + size - 1, &place);
	if (!err)
		place_print(to->out, to->program, &place);
	error_destroy(err);
}

static void use(struct program *program)
{
	struct out out;
	out_init(&out, open("/dev/null", O_WRONLY));
	print_methods(&out, program);
	program_each_stub(program, print_stub, &(struct printing){&out, program});
	struct stacks stacks = {0};
	error_destroy(program_stacks(program, 0, &stacks));
	stacks_print(&out, &stacks, true);
	stacks_deinit(&stacks);
	if (program_samples(program))
		profile_print(&out, program, 20);
	int fd = out.fd;
	out_abandon(&out);
	close(fd);

	// Saving it again reads all the rest.
	struct snapshot again = {0};
	error_destroy(snapshot_create(program, &(struct snapshot_options){0}, &again));
	snapshot_deinit(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct notices notices = {0};
	struct program *program = NULL;
	error_destroy(snapshot_open_bytes((struct bytes){data, size}, "input", &notices, &program));
	if (program)
		use(program);
	program_destroy(program);
	notices_deinit(&notices);
	return 0;
}

#include "session/session.h"

#include <stdio.h>

#include "target/target.h"

void session_adopt_program(const struct session_options *options, struct program *program)
{
	const struct program_info *info = program_info(program);
	if (options->platform && !options->platform->arch) {
		options->platform->arch = info->arch;
		snprintf(options->platform->os, sizeof(options->platform->os), "%s", info->os);
	}
	vec_each (folder, &options->source_folders)
		program_add_source_folder(program, *folder);
}

struct live_program *session_adopt_target(const struct session_options *options,
					  struct target *target)
{
	struct live_program *live = (options->shows_stacks ? live_open_for_stacks : live_open)(
		target, options->debug_library, options->diagnostics);
	session_adopt_program(options, live_program(live));
	return live;
}

struct error *session_open_live(const struct session_options *options, pid_t pid,
				struct live_program **ret)
{
	struct target *target = NULL;
	TRY(target_open_process(
		pid, &(struct target_options){options->sysroot, options->diagnostics}, &target));
	struct error *err = target_check_cpu(target);
	if (err)
		target_destroy(target);
	else
		*ret = session_adopt_target(options, target);
	return err;
}

struct error *session_open_process(const struct session_options *options, pid_t pid,
				   struct program **ret)
{
	struct live_program *live = NULL;
	TRY(session_open_live(options, pid, &live));
	*ret = live_program(live);
	return NULL;
}

struct error *session_close(struct program *program, struct error *err)
{
	struct error *lost = program ? program_check_reads(program) : NULL;
	if (lost) {
		diagnostics_partial(program_info(program)->diagnostics,
				    "what could no longer be read of %s is missing",
				    program_info(program)->title);
		error_destroy(err);
	}
	program_destroy(program);
	return lost ? lost : err;
}

#include "cli/visit.h"

#include "base/clock.h"
#include "session/launch.h"

void visit_read_options(struct invocation *call)
{
	const struct command *command = call->command;
	const char *runtime = command->compiles ? option_text(call, &opt_runtime) : NULL;
	call->session = (struct session_options){
		.command = command->name,
		.diagnostics = call->diagnostics,
		.sysroot = option_text(call, &opt_sysroot),
		.debug_library = option_text(call, &opt_dac),
		.platform = &call->platform,
		.can_launch = command->launches,
		.compiles = command->compiles,
		.runtime = runtime ? runtime_named(runtime) : NULL,
		.exact = command_takes(command, &opt_exact) && option_given(call, &opt_exact),
	};
	const char *folder;
	for (size_t cursor = 0; (folder = option_next(call, &opt_source_dir, &cursor));)
		vec_push(&call->session.source_folders, folder);
}

struct session_words words_after_target(const struct invocation *call)
{
	if (call->launch || !call->words.len)
		return (struct session_words){call->words.items, call->words.len};
	return (struct session_words){call->words.items + 1, call->words.len - 1};
}

struct error *visit_start_launch(struct invocation *call, struct launch_options options,
				 double seconds, struct session_launch *run)
{
	double after = 0;
	TRY(option_seconds(call, &opt_after, &after));
	after = after > 0 && seconds > 0 ? MIN(after, seconds) : MAX(after, seconds);
	options.words = call->launch;
	// `--after 0` means at once, but to the launch 0 means no limit.
	options.after_ns = MAX((uint64_t)(after * NS_PER_SECOND), option_given(call, &opt_after));
	options.keep_running = option_given(call, &opt_keep_running);
	options.process_filter = option_text(call, &opt_process);
	options.watches_mappings = call->command->watches_mappings;
	return session_launch_start(run, &call->session, &options);
}

static void put_outcome(struct json *json, const struct launch_outcome *outcome)
{
	json_end_to(json, 1);
	json_begin_object(json, "program");
	json_put_int(json, "pid", outcome->pid);
	json_put_string(json, "stopped_by", launch_reason_name(outcome->reason));
	json_put_int_if(json, "exit_code", outcome->exit_code >= 0, outcome->exit_code);
	json_put_int_if(json, "signal", outcome->signal, outcome->signal);
	json_put_bool(json, "running", outcome->left_running);
	json_end(json);
}

struct error *visit_finish_launch(struct invocation *call, struct session_launch *run)
{
	struct error *err = session_launch_finish(run);
	if (call->json && run->outcome.pid)
		put_outcome(call->json, &run->outcome);
	return err;
}

struct error *visit_launch(struct invocation *call, const char *list_key, visit_fn *visit,
			   visit_fn *refused, void *arg)
{
	struct session_launch run = {.wants_one = !list_key,
				     .needs_code = call->command->makes_file};
	if (command_takes(call->command, &opt_method) && option_given(call, &opt_method))
		run.needs_code = false; // it may name precompiled code
	TRY(visit_start_launch(call, (struct launch_options){.at_refusals = refused != NULL}, 0,
			       &run));
	if (call->json && list_key)
		json_begin_array(call->json, list_key);
	while (!call->out->failure && session_launch_next(&run)) {
		visit_fn *look = refused && run.stop.at_refusal ? refused : visit;
		session_launch_answer(&run, look(call, run.program, arg));
		if (!call->json)
			out_flush(call->out);
	}
	return visit_finish_launch(call, &run);
}

struct error *visit_lacks_target(struct invocation *call)
{
	return usage_error(call, "%s needs a target: a process id, a file, or `-- PROGRAM`",
			   call->command->name);
}

struct error *visit_programs(struct invocation *call, const char *list_key, visit_fn *visit,
			     void *arg)
{
	if (call->launch)
		return visit_launch(call, list_key, visit, NULL, arg);
	if (!call->words.len)
		return visit_lacks_target(call);
	struct program *program = NULL;
	TRY(session_open(&call->session, call->words.items[0], words_after_target(call), &program));
	if (call->json && list_key)
		json_begin_array(call->json, list_key);
	struct error *err = file_check_uses();
	if (!err)
		err = visit(call, program, arg);
	if (call->json)
		json_end_to(call->json, 1);
	return session_close(program, err);
}

void visit_print_process(struct invocation *call, struct program *program)
{
	const struct program_info *info = program_info(program);
	if (call->launch && !call->json)
		out_line(call->out, STYLE_DIM, "Process %d: %s", info->pid, info->command);
}

void visit_put_process(struct invocation *call, struct program *program)
{
	if (!call->json)
		return;
	json_begin_object(call->json, NULL);
	json_put_int(call->json, "pid", program_info(program)->pid);
	json_put_string(call->json, "command", program_info(program)->command);
	json_end(call->json);
}

void method_option_init(struct method_option *option, const struct invocation *call,
			enum precompiled_use precompiled)
{
	*option = (struct method_option){0};
	const char *word;
	for (size_t cursor = 0; (word = option_next(call, &opt_method, &cursor));)
		vec_push(&option->words, word);
	struct selector_options options = {.precompiled = precompiled,
					   .exact = option_given(call, &opt_exact)};
	option->selector = selector_create(option->words.items, option->words.len, options);
}

void method_option_deinit(struct method_option *option)
{
	selector_destroy(option->selector);
	vec_deinit(&option->words);
}

struct session_words method_option_words(const struct method_option *option)
{
	return (struct session_words){option->words.items, option->words.len};
}

struct error *method_option_visit(const struct method_option *option, struct invocation *call,
				  visit_fn *visit, void *arg)
{
	if (call->launch || !call->words.len)
		return visit_programs(call, NULL, visit, arg);
	struct program *program = NULL;
	TRY(session_open(&call->session, *vec_last(&call->words), method_option_words(option),
			 &program));
	struct error *err = visit(call, program, arg);
	return session_close(program, err);
}

struct error *method_option_select(const struct method_option *option, struct program *program,
				   struct method_list *out)
{
	TRY(program_require_runtime(program));
	TRY(selector_apply(option->selector, program, out));
	method_list_sort_by_address(out);
	return selector_check(option->selector);
}

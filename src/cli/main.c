// Finds the command, runs it, and reports its warnings and its error in text or JSON.
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/visit.h"

enum { TYPO_DISTANCE_MAX = 2 };
enum colour_choice { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER };

static void on_write_signal(int number)
{
	(void)number;
}

// Failed writes are to be errors and not deaths, so that a started program is cleaned up. Unlike
// SIG_IGN, a handler is not inherited by that program.
static void survive_failed_writes(void)
{
	struct sigaction action = {.sa_handler = on_write_signal, .sa_flags = SA_RESTART};
	sigaction(SIGPIPE, &action, NULL);
	sigaction(SIGXFSZ, &action, NULL);
}

static void prepare_output(const struct invocation *call, struct out *out)
{
	const char *no_colour = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");
	int choice = option_choice(call, &opt_color, COLOUR_AUTO);
	out->colour = choice == COLOUR_ALWAYS ||
		      (choice == COLOUR_AUTO && isatty(out->fd) && !(no_colour && *no_colour) &&
		       !(terminal && strcmp(terminal, "dumb") == 0));
	out->before_write = isatty(out->fd) ? progress_clear : NULL;
}

static bool takes_value(const char *word)
{
	each_option (spec, &no_command)
		if (spec->value && word[0] == '-' &&
		    (word[1] == '-' ? strcmp(word + 2, spec->name) == 0
				    : word[1] && word[1] == spec->letter && !word[2]))
			return true;
	return false;
}

// Removes the first word that is no option, and returns it.
static const char *take_command_word(char **words)
{
	while (*words && (*words)[0] == '-' && strcmp(*words, "--") != 0)
		words += takes_value(*words) && words[1] ? 2 : 1;
	const char *word = *words;
	if (!word || word[0] == '-')
		return NULL;
	for (; *words; words++)
		words[0] = words[1];
	return word;
}

static struct error *find_command(const char *word, const struct command **ret)
{
	const struct command *nearest = NULL;
	for (const struct command *const *command = command_list; *command; command++) {
		if (strcmp((*command)->name, word) == 0) {
			*ret = *command;
			return NULL;
		}
		if (!nearest ||
		    text_distance((*command)->name, word) < text_distance(nearest->name, word))
			nearest = *command;
	}
	struct error *err = error_new(ERR_USAGE, "there is no command '%s'", word);
	if (nearest && text_distance(nearest->name, word) <= TYPO_DISTANCE_MAX)
		return error_hint(err, "Did you mean `jitglass %s`?", nearest->name);
	return error_hint(err, "`jitglass --help` lists the commands.");
}

static void print_problems(const struct invocation *call, const struct error *err)
{
	struct out out;
	out_init(&out, STDERR_FILENO);
	prepare_output(call, &out);
	vec_each (warning, &call->diagnostics->warnings) {
		out_text(&out, STYLE_WARNING, "jitglass: warning:");
		out_line(&out, STYLE_PLAIN, " %s", *warning);
	}
	if (call->diagnostics->partial && !err)
		out_line(&out, STYLE_WARNING, "jitglass: the result is partial");
	if (err) {
		out_text(&out, STYLE_ERROR, "jitglass:");
		out_line(&out, STYLE_PLAIN, " %s", err->message);
	}
	if (err && err->hint)
		out_line(&out, STYLE_PLAIN, "  %s", err->hint);
	out_abandon(&out);
}

static void begin_json(struct json *json)
{
	*json = (struct json){.out = json->out};
	json_begin_object(json, NULL);
	json_put_int(json, "schema", JSON_SCHEMA);
}

static void finish_json(const struct invocation *call, const struct error *err)
{
	struct json *json = call->json;
	json_end_to(json, 1);
	if (call->platform.arch) {
		json_put_string(json, "arch", call->platform.arch->name);
		json_put_string(json, "os", call->platform.os);
	}
	json_put_bool(json, "partial", call->diagnostics->partial);
	json_begin_array(json, "warnings");
	vec_each (warning, &call->diagnostics->warnings)
		json_put_string(json, NULL, *warning);
	json_end(json);
	if (err) {
		json_begin_object(json, "error");
		json_put_string(json, "code", error_code_name(err->code));
		json_put_string(json, "message", err->message);
		json_put_string(json, "hint", err->hint);
	}
	json_end_to(json, 0);
}

// What the command line names as input counts as such from the start, and even if only a started
// program opens it. The command's own words cannot be told from names of methods here.
static void note_named_inputs(const struct invocation *call)
{
	vec_each (given, &call->options) {
		const struct option_spec *spec = given->spec;
		bool is_output = spec == &opt_output || spec == &opt_save;
		if (given->value && !is_output &&
		    (text_starts_with(spec->value, "FILE") ||
		     text_starts_with(spec->value, "PATH")))
			file_note_input_path(given->value);
	}
	if (!call->launch)
		return;
	file_note_input(STDIN_FILENO, "standard input");
	bool is_in_path = !strchr(call->launch[0], '/');
	char *program = is_in_path ? file_find_program(call->launch[0]) : NULL;
	if (program)
		file_note_input_path(program);
	free(program);
	for (char **word = call->launch + is_in_path; *word; word++) {
		const char *value = strchr(*word, '='); // --config=FILE
		// The program's standard output is not ours.
		if (!out_is_standard(*word))
			file_note_input_path(*word);
		if (value && !out_is_standard(value + 1))
			file_note_input_path(value + 1);
	}
}

static struct error *open_output(struct invocation *call)
{
	const char *path = option_text(call, &opt_output);
	note_named_inputs(call);
	if (!call->command->makes_file)
		return out_open(call->out, path);
	if (!out_is_standard(path))
		return out_open(call->out, NULL);
	out_init(call->out, path ? STDERR_FILENO : STDOUT_FILENO);
	return NULL;
}

// A failure leaves an older file alone, so the JSON that reports it goes to standard output.
static struct error *close_output(struct invocation *call, struct error *err)
{
	// The failure may have come before the targets were opened, and must not be added to one.
	for (size_t i = 0; err && call->json && i < call->words.len; i++)
		file_note_input_path(call->words.items[i]);
	bool is_file = call->out->temporary_path;
	if (err && call->json && is_file && !out_divert(call->out))
		begin_json(call->json);
	if (call->json)
		finish_json(call, err);
	if (err)
		return out_finish(call->out, err);
	err = out_close(call->out);
	if (err && call->json && is_file) {
		error_destroy(out_open(call->out, NULL));
		begin_json(call->json);
		finish_json(call, err);
		out_abandon(call->out);
	}
	return err;
}

// `err` is what went wrong before the command could run, or NULL.
static enum exit_status run(struct invocation *call, struct error *err)
{
	if (!err)
		err = open_output(call);
	if (err)
		error_destroy(out_open(call->out, NULL));
	prepare_output(call, call->out);
	struct json json = {.out = call->out};
	if (option_given(call, &opt_json)) {
		call->json = &json;
		begin_json(&json);
	}
	visit_read_options(call);
	progress_start(call->diagnostics);
	if (!err)
		err = call->command->run(call);
	progress_clear();
	if (file_map_lacked_addresses())
		diagnostics_partial(
			call->diagnostics,
			"there was too little memory to read every file; raise `ulimit -v`");
	// An output that is also an input may have caused any other failure, so it comes first.
	struct error *clash = file_check_uses();
	if (clash) {
		error_destroy(err);
		err = clash;
	}
	err = close_output(call, err);
	print_problems(call, err);
	if (err)
		call->status = err->code == ERR_NO_MATCH ? EXIT_ANSWER_NO : EXIT_FAILED;
	error_destroy(err);
	call->json = NULL;
	return call->status;
}

static enum exit_status finish_text(struct invocation *call, enum exit_status status)
{
	struct error *err = out_close(call->out);
	if (!err)
		return status;
	print_problems(call, err);
	error_destroy(err);
	return EXIT_FAILED;
}

static enum exit_status show_help(struct invocation *call, int fd)
{
	out_init(call->out, fd);
	prepare_output(call, call->out);
	if (call->command == &no_command)
		help_print_overview(call->out);
	else
		help_print_command(call->out, call->command);
	return finish_text(call, fd == STDOUT_FILENO ? EXIT_DONE : EXIT_FAILED);
}

static enum exit_status dispatch(struct invocation *call, char **words)
{
	const char *word = take_command_word(words);
	bool wants_help = word && strcmp(word, "help") == 0;
	if (wants_help)
		word = take_command_word(words);
	struct error *unknown = word ? find_command(word, &call->command) : NULL;
	struct error *err = options_parse(call, words);
	wants_help |= option_given(call, &opt_help);
	if (unknown || wants_help || !word) {
		error_destroy(err);
		err = unknown;
	}
	if (!err && !word && !wants_help && option_given(call, &opt_json))
		err = error_new(ERR_USAGE, "no command was given");
	if (!err && (wants_help || !word))
		return show_help(call, wants_help ? STDOUT_FILENO : STDERR_FILENO);
	return run(call, err);
}

// The options that stand in place of a command. False if `words` begins with none of them.
static bool describe_self(struct out *out, char **words)
{
	if (!words[1] && (strcmp(words[0], "--version") == 0 || strcmp(words[0], "-V") == 0))
		out_raw(out, "jitglass " JITGLASS_VERSION "\n");
	else if (!words[1] && strcmp(words[0], "--manual") == 0)
		manual_print(out, JITGLASS_VERSION);
	else if (words[1] && strcmp(words[0], "--complete") == 0)
		complete_print(out, words + 1);
	else
		return false;
	return true;
}

int main(int argc, char **argv)
{
	survive_failed_writes();
	struct out out;
	out_init(&out, STDOUT_FILENO);
	struct diagnostics diagnostics = {0};
	struct invocation call = {.command = &no_command, .out = &out, .diagnostics = &diagnostics};
	fatal_install_handlers(&call);
	enum exit_status status = argc > 1 && describe_self(&out, argv + 1)
					  ? finish_text(&call, EXIT_DONE)
					  : dispatch(&call, argv + (argc > 0));
	vec_deinit(&call.words);
	vec_deinit(&call.options);
	vec_deinit(&call.session.source_folders);
	diagnostics_deinit(&diagnostics);
	return (int)status;
}

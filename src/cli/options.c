#include "cli/options.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "verify/assembly.h"

enum { SECONDS_MAX = 365 * 24 * 3600, TYPO_DISTANCE_MAX = 2 };

static const struct option_spec *const no_options[] = {NULL};

const struct option_spec opt_after = {"after", "SECONDS",
				      "look at PROGRAM after this long, not when it ends", 0};
const struct option_spec opt_keep_running = {"keep-running", NULL,
					     "let PROGRAM run on after a break or --after", 0};
const struct option_spec opt_process = {
	"process", "TEXT", "look only at processes whose command line contains TEXT", 0};
static const struct option_spec *const launch_options[] = {&opt_after, &opt_keep_running,
							   &opt_process, NULL};

const struct option_spec opt_runtime = {
	"runtime", "dotnet|mono", "the runtime that compiles it; by default, the one it is for", 0};
static const struct option_spec *const compile_options[] = {&opt_runtime, NULL};

const struct option_spec opt_json = {"json", NULL, "print one JSON object", 0};
const struct option_spec opt_output = {"output", "FILE",
				       "where the output goes; - is standard output", 'o'};
const struct option_spec opt_color = {"color", "auto|always|never",
				      "when to use colour; NO_COLOR is honoured", 0};
const struct option_spec opt_sysroot = {"sysroot", "DIR",
					"where a core's libraries and assemblies are", 0};
const struct option_spec opt_source_dir = {"source-dir", "DIR",
					   "where to look for source files; may be repeated", 0};
const struct option_spec opt_dac = {
	"dac", "PATH|none", ".NET's debugging library: only read, for the names of helpers", 0};
const struct option_spec opt_help = {"help", NULL, "show this help", 'h'};
static const struct option_spec *const common_options[] = {
	&opt_json,	 &opt_output, &opt_color, &opt_sysroot,
	&opt_source_dir, &opt_dac,    &opt_help,  NULL};

const struct option_spec opt_method = {"method", "WHAT", "only these methods; may be repeated",
				       'm'};
const struct option_spec opt_exact = {
	"exact", NULL, "leave out a method's state machine, lambdas and local functions", 0};
const struct option_spec opt_reference = {
	"reference", "PATH",
	"an assembly that the IL refers to, or a folder of them; may be repeated", 'r'};
const struct option_spec opt_explain = {"explain", NULL, "say in words what each instruction does",
					0};
// The choices are names of a CPU's syntaxes (arch/isa.h).
const struct option_spec opt_syntax = {"syntax", "intel|att|ccl|arm",
				       "of the code; only x86 has more than one", 0};
const struct option_spec opt_save = {"save", "FILE", "write a snapshot with the samples", 0};
const struct option_spec opt_sampled_thread = {
	"thread", "THREAD", "count only the threads with this id or name, which may be a glob",
	't'};
const struct option_spec opt_with_data = {
	"with-data", NULL, "keep the program's arguments, run-time strings and fields' values", 0};
const struct option_spec opt_no_source = {"no-source", NULL, "leave out the text of source lines",
					  0};

const struct option_spec *const *options_of(const struct command *command, enum option_group group)
{
	if (group == OPTIONS_COMMON)
		return common_options;
	if (group == OPTIONS_LAUNCH)
		return command->launches ? launch_options : no_options;
	if (group == OPTIONS_COMPILE)
		return command->compiles ? compile_options : no_options;
	return command->options ? command->options : no_options;
}

struct error *usage_error(const struct invocation *call, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *message = xvasprintf(format, args);
	va_end(args);
	struct error *err = error_new(ERR_USAGE, "%s", message);
	free(message);
	return error_hint(err, "Usage: jitglass %s %s. `jitglass %s --help` has examples.",
			  call->command->name, call->command->arguments, call->command->name);
}

static int choice_index(const char *choices, const char *value)
{
	for (int index = 0;; index++) {
		size_t len = strcspn(choices, "|");
		if (len == strlen(value) && strncmp(choices, value, len) == 0)
			return index;
		if (!choices[len])
			return -1;
		choices += len + 1;
	}
}

static struct error *find_option(const struct invocation *call, const char *typed,
				 const struct option_spec **ret)
{
	const struct option_spec *nearest = NULL;
	size_t best = TYPO_DISTANCE_MAX + 1;
	bool is_long = typed[1] == '-';
	each_option (spec, call->command) {
		if (is_long ? strcmp(spec->name, typed + 2) == 0 : spec->letter == typed[1]) {
			*ret = spec;
			return NULL;
		}
		size_t distance = text_distance(spec->name, typed + 2);
		if (is_long && distance < best) {
			best = distance;
			nearest = spec;
		}
	}
	struct error *err = usage_error(call, "%s has no option %s", call->command->name, typed);
	return nearest ? error_hint(err, "Did you mean --%s?", nearest->name) : err;
}

// Takes `--name`, `--name=value`, `--name value`, `-n value` or `-nvalue` from *words.
static struct error *parse_option(struct invocation *call, char ***words)
{
	const char *word = *(*words)++;
	size_t name_len = word[1] == '-' ? strcspn(word, "=") : 2;
	const char *value = word[name_len] ? word + name_len + (word[name_len] == '=') : NULL;
	char *typed = xstrndup(word, name_len);
	const struct option_spec *spec = NULL;
	struct error *err = find_option(call, typed, &spec);
	free(typed);
	if (err)
		return err;
	if (value && !spec->value)
		return usage_error(call, "--%s takes no value", spec->name);
	if (!value && spec->value) {
		if (!**words || strcmp(**words, "--") == 0)
			return usage_error(call, "--%s needs a value: %s", spec->name, spec->value);
		value = *(*words)++;
	}
	// Placeholders are in upper case; a choice that has one, such as TIER|all, is open.
	if (value && islower((uint8_t)spec->value[0]) + isdigit((uint8_t)spec->value[0]) &&
	    choice_index(spec->value, value) < 0)
		return usage_error(call, "--%s takes %s, not '%s'", spec->name, spec->value, value);
	vec_push(&call->options, (struct given_option){spec, value});
	return NULL;
}

struct error *options_parse(struct invocation *call, char **words)
{
	struct error *first = NULL;
	while (*words && strcmp(*words, "--") != 0) {
		if ((*words)[0] != '-' || !(*words)[1]) {
			vec_push(&call->words, *words++);
			continue;
		}
		struct error *err = parse_option(call, &words);
		if (first)
			error_destroy(err);
		else
			first = err;
	}
	if (first)
		return first;
	if (*words && !call->command->launches)
		return usage_error(call, "%s does not start programs, so it takes no `--`",
				   call->command->name);
	if (*words && !words[1])
		return usage_error(call, "`--` must be followed by the program to start");
	call->launch = *words ? words + 1 : NULL;
	struct stat status;
	const char *folder;
	for (size_t cursor = 0; (folder = option_next(call, &opt_source_dir, &cursor));)
		if (stat(folder, &status) < 0 || !S_ISDIR(status.st_mode))
			return usage_error(call, "--source-dir takes a folder, and '%s' is none",
					   folder);
	each_option_in (spec, options_of(call->command, OPTIONS_LAUNCH))
		if (!call->launch && option_given(call, spec))
			return usage_error(call, "--%s applies only to `-- PROGRAM`", spec->name);
	return NULL;
}

bool command_takes(const struct command *command, const struct option_spec *option)
{
	each_option (spec, command)
		if (spec == option)
			return true;
	return false;
}

static const struct given_option *last_given(const struct invocation *call,
					     const struct option_spec *option)
{
	assert(command_takes(call->command, option));
	for (size_t i = call->options.len; i--;)
		if (call->options.items[i].spec == option)
			return &call->options.items[i];
	return NULL;
}

bool option_given(const struct invocation *call, const struct option_spec *option)
{
	return last_given(call, option) != NULL;
}

const char *option_text(const struct invocation *call, const struct option_spec *option)
{
	const struct given_option *given = last_given(call, option);
	return given ? given->value : NULL;
}

int option_choice(const struct invocation *call, const struct option_spec *option, int absent)
{
	const struct given_option *given = last_given(call, option);
	return given ? choice_index(given->spec->value, given->value) : absent;
}

struct error *option_integer(const struct invocation *call, const struct option_spec *option,
			     long min, long max, long *value)
{
	const char *text = option_text(call, option);
	if (!text)
		return NULL;
	char *end;
	errno = 0;
	long parsed = strtol(text, &end, 10);
	if (errno || end == text || *end || parsed < min || parsed > max)
		return usage_error(call, "--%s takes a whole number from %ld to %ld, not '%s'",
				   option->name, min, max, text);
	*value = parsed;
	return NULL;
}

struct error *option_seconds(const struct invocation *call, const struct option_spec *option,
			     double *value)
{
	static const struct {
		const char *suffix;
		double seconds;
	} units[] = {{"", 1}, {"s", 1}, {"ms", 0.001}, {"m", 60}, {"h", 3600}};
	const char *text = option_text(call, option);
	if (!text)
		return NULL;
	char *end;
	double number = strtod(text, &end);
	for (size_t i = 0; end != text && i < ARRAY_LEN(units); i++) {
		double seconds = number * units[i].seconds;
		if (strcmp(end, units[i].suffix) == 0 && seconds >= 0 && seconds <= SECONDS_MAX) {
			*value = seconds;
			return NULL;
		}
	}
	return usage_error(call, "--%s takes seconds, such as 5 or 0.5, not '%s'", option->name,
			   text);
}

const char *option_next(const struct invocation *call, const struct option_spec *option,
			size_t *cursor)
{
	assert(command_takes(call->command, option));
	while (*cursor < call->options.len) {
		const struct given_option *given = &call->options.items[(*cursor)++];
		if (given->spec == option)
			return given->value;
	}
	return NULL;
}

struct error *option_references(const struct invocation *call, struct reference_list *out)
{
	const char *path;
	for (size_t cursor = 0; (path = option_next(call, &opt_reference, &cursor));) {
		if (access(path, R_OK) < 0)
			return error_errno(errno, "cannot use the reference %s", path);
		vec_push(out, path);
	}
	return NULL;
}

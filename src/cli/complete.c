// Answers the scripts in packaging/completions.
#include <ctype.h>

#include "base/text.h"
#include "cli/help.h"

// What the words before the cursor leave open.
struct context {
	const struct command *command;
	const struct option_spec *awaits_value;
	bool wants_help, in_program;
};

// The option that the first `len` characters of `word` spell, or NULL.
static const struct option_spec *option_spelled(const struct command *command, const char *word,
						size_t len)
{
	if (len < 2 || word[0] != '-')
		return NULL;
	each_option (spec, command) {
		if (word[1] == '-' ? strlen(spec->name) == len - 2 &&
					     text_starts_with(word + 2, spec->name)
				   : len == 2 && word[1] == spec->letter)
			return spec;
	}
	return NULL;
}

static void take_word(struct context *context, const char *word)
{
	if (context->awaits_value) {
		context->awaits_value = NULL;
	} else if (word[0] == '-') {
		const struct option_spec *spec =
			option_spelled(context->command, word, strlen(word));
		context->awaits_value = spec && spec->value ? spec : NULL;
		context->in_program |= strcmp(word, "--") == 0;
	} else if (context->command == &no_command) {
		context->wants_help |= strcmp(word, "help") == 0;
		for (const struct command *const *command = command_list; *command; command++)
			if (strcmp((*command)->name, word) == 0)
				context->command = *command;
	}
}

// The first `kept` characters of `word` are the option itself, as in --syntax=att.
static void print_values(struct out *out, const struct option_spec *spec, const char *word,
			 size_t kept)
{
	bool is_file = strstr(spec->value, "FILE") || strstr(spec->value, "PATH");
	out_raw(out, strstr(spec->value, "DIR") ? "folder\n" : is_file ? "file\n" : "words\n");
	for (const char *choice = spec->value; *choice && !is_file;) {
		int len = (int)strcspn(choice, "|");
		if (!isupper((uint8_t)*choice)) {
			out_printf(out, STYLE_PLAIN, "%.*s%.*s", (int)kept, word, len, choice);
			out_raw(out, "\t\n");
		}
		choice += len + (choice[len] == '|');
	}
}

static void print_word(struct out *out, const char *dashes, const char *name, const char *meaning)
{
	out_printf(out, STYLE_PLAIN, "%s%s", dashes, name);
	out_raw(out, "\t");
	out_line(out, STYLE_PLAIN, "%.*s", (int)strcspn(meaning, "\n"), meaning);
}

static void print_options(struct out *out, const struct command *command)
{
	out_raw(out, "words\n");
	each_option (spec, command)
		print_word(out, "--", spec->name, spec->help);
	if (command == &no_command)
		print_word(out, "--", "version", "show the version");
}

static void print_commands(struct out *out)
{
	out_raw(out, "words\n");
	for (const struct command *const *command = command_list; *command; command++)
		print_word(out, "", (*command)->name, (*command)->summary);
}

static const char *argument_kind(const struct context *context)
{
	const char *arguments = context->command->arguments;
	if (context->wants_help)
		return "words";
	if (strstr(arguments, "TARGET"))
		return "target";
	return strstr(arguments, "PID") ? "process" : "file";
}

void complete_print(struct out *out, char **words)
{
	struct context context = {.command = &no_command};
	for (; words[1]; words++)
		take_word(&context, *words);
	const char *word = *words;
	size_t name_len = strcspn(word, "=");
	const struct option_spec *joined =
		word[name_len] ? option_spelled(context.command, word, name_len) : NULL;

	if (context.in_program)
		out_raw(out, "program\n");
	else if (context.awaits_value)
		print_values(out, context.awaits_value, word, 0);
	else if (joined && joined->value)
		print_values(out, joined, word, name_len + 1);
	else if (word[0] == '-')
		print_options(out, context.command);
	else if (context.command == &no_command)
		print_commands(out);
	else
		out_line(out, STYLE_PLAIN, "%s", argument_kind(&context));
}

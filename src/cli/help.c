#include "cli/help.h"

enum { SUMMARY_COLUMN = 13, OPTION_HELP_COLUMN = 26 };

const struct help_overview help_overview = {
	.summary = "shows what a JIT did, from outside its process or core",
	.usage = "jitglass COMMAND [OPTIONS] TARGET [WHAT...]\n"
		 "jitglass COMMAND [OPTIONS] [WHAT...] -- PROGRAM [ARGUMENT...]",
	.words = "TARGET is a process id, a core, a Windows dump, a snapshot, an assembly, a\n"
		 "jitdump, a perf map or a JIT's ELF object. WHAT is an address, or a name\n"
		 "such as Add, Calc.Add(int, int) or 'Shop.*'.",
	.examples = "jitglass ps\n"
		    "jitglass disasm 4711 Add\n"
		    "jitglass disasm Add -- dotnet App.dll\n"
		    "jitglass stack core.4711",
	.exit_codes = "0 done; 1 done, and the answer is no; 2 could not do it.",
};

const char *const help_group_headings[OPTION_GROUPS] = {
	[OPTIONS_OWN] = "Options:",
	[OPTIONS_LAUNCH] = "With `-- PROGRAM` in place of TARGET:",
	[OPTIONS_COMPILE] = "With an assembly as TARGET:",
	[OPTIONS_COMMON] = "Common options:",
};

static void print_lines(struct out *out, size_t indent, const char *text)
{
	while (*text) {
		size_t len = strcspn(text, "\n");
		out_pad_to(out, len ? indent : 0);
		out_line(out, STYLE_PLAIN, "%.*s", (int)len, text);
		text += len + (text[len] == '\n');
	}
}

static void print_heading(struct out *out, const char *heading)
{
	out_newline(out);
	out_line(out, STYLE_HEADING, "%s", heading);
}

void help_print_overview(struct out *out)
{
	out_line(out, STYLE_PLAIN, "jitglass %s.", help_overview.summary);
	print_heading(out, "Usage:");
	print_lines(out, 2, help_overview.usage);
	out_newline(out);
	print_lines(out, 2, help_overview.words);
	print_heading(out, "Commands:");
	for (const struct command *const *command = command_list; *command; command++) {
		out_pad_to(out, 2);
		out_text(out, STYLE_NAME, (*command)->name);
		out_pad_to(out, SUMMARY_COLUMN);
		out_line(out, STYLE_PLAIN, "%s", (*command)->summary);
	}
	print_heading(out, "Examples:");
	print_lines(out, 2, help_overview.examples);
	out_newline(out);
	out_line(out, STYLE_PLAIN, "Exit codes: %s", help_overview.exit_codes);
	out_line(out, STYLE_PLAIN,
		 "`jitglass COMMAND --help` has each command's options; --version, the version.");
}

static void print_option(struct out *out, const struct option_spec *spec)
{
	out_pad_to(out, 2);
	if (spec->letter)
		out_printf(out, STYLE_NAME, "-%c, ", spec->letter);
	out_printf(out, STYLE_NAME, "--%s", spec->name);
	if (spec->value)
		out_printf(out, STYLE_PLAIN, " %s", spec->value);
	if (out->column + 2 > OPTION_HELP_COLUMN)
		out_newline(out);
	print_lines(out, OPTION_HELP_COLUMN, spec->help);
}

void help_print_command(struct out *out, const struct command *command)
{
	out_text(out, STYLE_HEADING, "Usage:");
	out_line(out, STYLE_PLAIN, " jitglass %s [OPTIONS] %s", command->name, command->arguments);
	out_newline(out);
	print_lines(out, 0, command->description);
	for (enum option_group group = OPTIONS_OWN; group < OPTION_GROUPS; group++) {
		if (*options_of(command, group))
			print_heading(out, help_group_headings[group]);
		each_option_in (spec, options_of(command, group))
			print_option(out, spec);
	}
	print_heading(out, "Examples:");
	print_lines(out, 2, command->examples);
}

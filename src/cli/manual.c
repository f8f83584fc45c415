// The manual page, in roff with the man macros.
#include "cli/help.h"

static const char closing_sections[] =
	".SH ENVIRONMENT\n"
	".TP\n.B NO_COLOR\nTurns colour off, unless \\-\\-color asks for it.\n"
	".TP\n.B TMPDIR\nWhere temporary files go, such as an unpacked core.\n"
	".TP\n.B DOTNET_ROOT\nA .NET that may compile an assembly's methods.\n"
	".SH SEE ALSO\n"
	".BR objdump (1),\n.BR gdb (1),\n.BR perf (1)\n"
	".PP\nThe whole manual starts at share/doc/jitglass/README.md, under the prefix that\n"
	"jitglass is installed in.\n";

// Keeps roff from reading requests into `text`, and from prettifying what a user would copy.
static void print_escaped(struct out *out, const char *text)
{
	static const char *const escapes[UINT8_MAX + 1] = {
		['-'] = "\\-",	 ['\\'] = "\\e",  ['\''] = "\\(aq", ['`'] = "\\(ga",
		['"'] = "\\(dq", ['^'] = "\\(ha", ['~'] = "\\(ti",
	};
	for (const char *at = text; *at; at++) {
		if (*at == '.' && (at == text || at[-1] == '\n'))
			out_raw(out, "\\&");
		if (escapes[(uint8_t)*at])
			out_raw(out, escapes[(uint8_t)*at]);
		else
			out_write(out, at, 1);
	}
}

static void print_between(struct out *out, const char *before, const char *text, const char *after)
{
	out_raw(out, before);
	print_escaped(out, text);
	out_raw(out, after);
}

static void print_verbatim(struct out *out, const char *text)
{
	print_between(out, ".PP\n.RS 2\n.nf\n", text, "\n.fi\n.RE\n");
}

// Paragraphs are filled, but an indented one is a table.
static void print_paragraphs(struct out *out, const char *text)
{
	while (*text) {
		const char *gap = strstr(text, "\n\n");
		char *paragraph = xstrndup(text, gap ? (size_t)(gap - text) : strlen(text));
		if (paragraph[0] == ' ' || strstr(paragraph, "\n "))
			print_verbatim(out, paragraph);
		else
			print_between(out, ".PP\n", paragraph, "\n");
		text = gap ? gap + 2 : "";
		free(paragraph);
	}
}

static void print_options(struct out *out, const struct option_spec *const *specs)
{
	each_option_in (spec, specs) {
		out_raw(out, ".TP\n");
		if (spec->letter)
			print_between(out, "\\fB\\-", (char[]){spec->letter, 0}, "\\fR, ");
		print_between(out, "\\fB\\-\\-", spec->name, "\\fR");
		if (spec->value)
			print_between(out, " \\fI", spec->value, "\\fR");
		print_between(out, "\n", spec->help, "\n");
	}
}

static void print_command(struct out *out, const struct command *command)
{
	print_between(out, ".SS jitglass ", command->name, " [OPTIONS] ");
	print_between(out, "", command->arguments, "\n");
	print_paragraphs(out, command->description);
	print_options(out, options_of(command, OPTIONS_OWN));
	print_verbatim(out, command->examples);
}

// Options that several commands take are told once, with the names of those commands.
static void print_shared_options(struct out *out, enum option_group group)
{
	const struct option_spec *const *specs = NULL;
	print_between(out, ".SS ", help_group_headings[group], "\n");
	for (const struct command *const *command = command_list; *command; command++) {
		if (!*options_of(*command, group))
			continue;
		print_between(out, specs ? ", " : "For ", (*command)->name, "");
		specs = options_of(*command, group);
	}
	out_raw(out, ".\n");
	if (specs)
		print_options(out, specs);
}

void manual_print(struct out *out, const char *version)
{
	print_between(out, ".TH JITGLASS 1 \"\" \"jitglass ", version, "\"\n.nh\n.ad l\n");
	print_between(out, ".SH NAME\njitglass \\- ", help_overview.summary, "\n");
	print_between(out, ".SH SYNOPSIS\n.nf\n", help_overview.usage,
		      "\njitglass \\-\\-version\n.fi\n");
	out_raw(out, ".SH DESCRIPTION\n");
	print_paragraphs(out, help_overview.words);
	for (const struct command *const *command = command_list; *command; command++) {
		print_between(out, ".TP 11\n.B ", (*command)->name, "\n");
		print_between(out, "", (*command)->summary, "\n");
	}
	out_raw(out, ".SH COMMANDS\n");
	for (const struct command *const *command = command_list; *command; command++)
		print_command(out, *command);
	out_raw(out, ".SH OPTIONS\n");
	print_options(out, options_of(&no_command, OPTIONS_COMMON));
	print_shared_options(out, OPTIONS_LAUNCH);
	print_shared_options(out, OPTIONS_COMPILE);
	print_between(out, ".SH EXIT STATUS\n", help_overview.exit_codes, "\n.SH EXAMPLES\n");
	print_verbatim(out, help_overview.examples);
	out_raw(out, closing_sections);
}

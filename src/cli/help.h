// What jitglass says of itself: the help, the manual page and the shell's completions. All three
// are made from the commands' descriptions, so they cannot disagree with the parser.
#pragma once

#include "cli/command.h"

// What the help and the manual page both say of jitglass as a whole.
extern const struct help_overview {
	const char *summary, *usage, *words, *examples, *exit_codes;
} help_overview;
extern const char *const help_group_headings[OPTION_GROUPS];

void help_print_overview(struct out *out);
void help_print_command(struct out *out, const struct command *command);
// In roff, with the man macros.
void manual_print(struct out *out, const char *version);

// `words` are those after "jitglass", up to the one under the cursor, which may be empty.
// The first line says what that word is:
//   words    one of the lines that follow, each a word, a tab and its meaning
//   file     a file
//   folder   a folder
//   process  a process id
//   target   a process id or a file
//   program  part of the command line after `--`
void complete_print(struct out *out, char **words);

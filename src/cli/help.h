// Help texts, made from the commands' descriptions.
#pragma once

#include "cli/options.h"

// What the help and the manual page both say of jitglass as a whole.
extern const struct help_overview {
	const char *summary, *usage, *words, *examples, *exit_codes;
} help_overview;
extern const char *const help_group_headings[OPTION_GROUPS];

void help_print_overview(struct out *out);
void help_print_command(struct out *out, const struct command *command);

// Parses a command's words against its description.
#pragma once

#include "cli/command.h"

// A command's own options, those that come with the subjects it takes, and the common ones.
enum option_group { OPTIONS_OWN, OPTIONS_LAUNCH, OPTIONS_COMPILE, OPTIONS_COMMON, OPTION_GROUPS };

// An empty list, not NULL, where the command has none.
const struct option_spec *options_of(const struct command *command, enum option_group group);

#define each_option(spec, command)                                                                 \
	for (enum option_group group = OPTIONS_OWN; group < OPTION_GROUPS; group++)                \
		for (const struct option_spec *(spec) = options_of(command, group); (spec)->name;  \
		     (spec)++)

// Goes on after an error and returns the first, so that a later --json still takes effect.
struct error *options_parse(struct invocation *call, char **words);

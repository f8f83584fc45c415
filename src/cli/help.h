// Help texts, made from the commands' descriptions.
#pragma once

#include "cli/command.h"

void help_print_overview(struct out *out);
void help_print_command(struct out *out, const struct command *command);

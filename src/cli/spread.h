// Spreads the printing of a long list over several cores. A program is not thread-safe, so the
// other cores get copies of this process, which take turns at printing runs of items into a
// pipe. A copy stops at anything but plain success, such as a warning, and the original then prints
// its runs. So the output and the messages are those of printing the items one after another.
#pragma once

#include "cli/command.h"
#include "program/program.h"

// Prints one item to call->out or call->json; false if that failed. What else it changes is lost
// if a copy ran it. Its output may depend on whether any item came before, but not on which.
typedef bool print_item_fn(void *arg, size_t index);

void spread_printing(struct invocation *call, struct program *program, size_t count,
		     print_item_fn *print, void *arg);

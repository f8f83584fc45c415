// What goes to standard error apart from a command's result: progress, and fatal failures.
#pragma once

#include "cli/command.h"

// Shows one line of progress for work that takes over a second, and only on a terminal.
void progress_start(struct diagnostics *diagnostics);
void progress_clear(void);

// Two failures cannot be returned to a caller: memory runs out, or a mapped file shrinks. These
// handlers end the run at once with a message and EXIT_FAILED. The kernel then lets paused threads
// go, and drops the file that was being written. `call` must last until the end of the run.
void fatal_install_handlers(const struct invocation *call);

// Failures that no caller can be told of: memory that runs out, and a mapped file that shrinks.
// They end the run at once with a message and EXIT_FAILED. The kernel then lets paused threads go,
// and drops the file that was being written.
#pragma once

#include "cli/command.h"

// `call` must last until the end of the run.
void fatal_install_handlers(const struct invocation *call);

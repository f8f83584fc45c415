// One line of progress on standard error, for work of over a second, on a terminal only.
#pragma once

#include "base/diagnostics.h"

void progress_start(struct diagnostics *diagnostics);
void progress_clear(void);

// One line of progress on standard error, for work of over a second, on a terminal only.
#pragma once

#include "base/notices.h"

void progress_start(struct notices *notices);
void progress_clear(void);

// The manual page, made from the commands' descriptions.
#pragma once

#include "output/out.h"

// In roff, with the man macros.
void manual_print(struct out *out, const char *version);

// Refuses descriptions that make no sense. frame.c judges what the steps do.
#pragma once

#include <jitglass/jitglass.h>

// `function` has a name.
int jg_check_function(const struct jitglass_function *function);

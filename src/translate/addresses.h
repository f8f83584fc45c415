// Gives each entry its address, joins names to labels, and completes the bytes that depend on them.
#pragma once

#include "translate/translate.h"

void place_entries(struct translation *translation);
// The end of the section that starts at `first`.
size_t section_end(const struct translation *translation, size_t first);

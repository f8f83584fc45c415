// Explanations for a pasted listing, whose runtime and convention only its text can show.
#pragma once

#include "translate/translate.h"

void annotate_entries(struct translation *translation, const struct translate_options *options);

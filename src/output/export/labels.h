// Names as the exports write them: on one line, and safe on the terminals of the tools that read
// them.
#pragma once

#include "program/program.h"
#include "program/samples.h"

// Both replace `out` and return its text. What has no name gets perf's `[unknown]`.
const char *label_of_text(const char *text, struct strbuf *out);
// A frame with no name is labelled by its module, and by where its function starts in that.
const char *label_of_sample(const struct sample_frame *frame, struct strbuf *out);
// Whether the method is what its address holds now, so that it can be named by address alone.
bool is_in_place(const struct program_method *method);

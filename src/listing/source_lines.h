// Single lines of a program's source files.
#pragma once

#include "base/map.h"
#include "program/program.h"

// Lines this near to one that has code go with it, so that the source reads as a whole.
enum { SOURCE_GAP_MAX = 6 };

// Zero is empty.
struct source_lines {
	bool keeps_indentation;
	struct bytemap files; // the starts of each file's lines
	struct arena starts;
	struct strbuf line;
};

// The line, counted from 1; NULL if it cannot be had. It lasts until the
// next call.
const char *source_line(struct source_lines *lines, struct program *program,
			const struct source_file *file, uint32_t number);
void source_lines_deinit(struct source_lines *lines);

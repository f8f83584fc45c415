// Single lines of a program's source files.
#pragma once

#include "base/map.h"
#include "program/program.h"

// Zero is empty.
struct source_lines {
	bool keeps_indentation;
	struct bytemap files; // the starts of each file's lines
	struct arena starts;
	struct strbuf line;
};

// The line, counted from 1; NULL if it cannot be had. It lasts until the
// next call.
const char *source_line(struct source_lines *lines, struct program *program, const char *file,
			uint32_t number);
void source_lines_deinit(struct source_lines *lines);

// This gives single lines of a program's source files by number. The program owns the files' texts;
// this keeps only an index of where each line starts, and must not outlive the program.
#pragma once

#include "base/map.h"
#include "program/program.h"

// Two lines with code that are at most this far apart are shown with all the lines between them.
enum { SOURCE_GAP_MAX = 6 };

// Zero is empty.
struct source_lines {
	bool keeps_indentation;
	bool is_optional;     // a missing file is worth no warning
	struct bytemap files; // the starts of each file's lines
	struct arena starts;
	struct strbuf line;
};

// The line, counted from 1; NULL if it cannot be had. It lasts until the next call.
const char *source_line(struct source_lines *lines, struct program *program,
			const struct source_file *file, uint32_t number);
void source_lines_deinit(struct source_lines *lines);

// What will a debugger or a profiler fail to show of a JIT's code, why, and how is it mended?
#pragma once

#include "lint/neighbours.h"
#include "program/program.h"

// One run, over any number of programs. Zero is empty.
struct lint {
	struct findings findings;
	size_t program_count, object_count, function_count; // that were examined
	size_t record_count;	    // of code, in files that hold no objects
	struct neighbourhood files; // object files count as registered together
};

// ERR_NO_JIT if the program has nothing to examine.
struct error *lint_program(struct lint *lint, struct program *program);
// Judges the object files together, and puts errors before warnings.
void lint_finish(struct lint *lint);
void lint_deinit(struct lint *lint);

// Not every thread of a profile is counted. The user may choose some, and in wall time those that
// idle throughout would only hide the others. The rest are set aside (program/samples.h).
#pragma once

#include "program/program.h"

// Call one of these two, once, before anything reads the program's samples.

// `which` is a thread's id, a glob for its name, or NULL for all. If it matches no thread, that is
// an error, and nothing is set aside.
struct error *program_choose_threads(struct program *program, const char *which);
void program_set_aside_idle_threads(struct program *program);

// How many were set aside as idle.
size_t program_idle_threads(const struct program *program);

// What a program's JITs publish for debuggers and profilers, and the memory that it speaks of.
#pragma once

#include "program/program.h"
#include "runtime/artifacts.h"

// Fills the empty `out`. ERR_NO_JIT, with the remedy, if nothing is published.
struct error *program_collect_artifacts(struct program *program, struct artifacts *out);

// The rest is for a program whose artifacts could be collected.

// Whether it is a file of a JIT's own, with no process behind it.
bool program_is_record(struct program *program);

enum memory_kind { MEMORY_UNKNOWN, MEMORY_UNMAPPED, MEMORY_DATA, MEMORY_CODE };

enum memory_kind program_memory_at(struct program *program, uint64_t address);
// Replaces the contents of `out`.
bool program_read_memory(struct program *program, uint64_t address, size_t size,
			 struct strbuf *out);
// A C++ name as its source spells it, and any other as it is.
const char *program_demangle(struct program *program, const char *name);

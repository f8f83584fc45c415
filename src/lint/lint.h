// Lint examines what a JIT publishes about its code (ELF objects, a jitdump or a perf map), and
// says what gdb, lldb and perf will fail to show, why, and how to mend it. Give each program to
// lint_program(), call lint_finish(), and read `findings`. Those own their texts, so a program may
// be closed as soon as it has been examined.
#pragma once

#include "jitobject/description.h"
#include "lint/findings.h"
#include "program/program.h"
#include "runtime/artifacts.h"

// The rules across objects: what one object claims can mislead gdb about another's code.

// The objects of one process, or the object files of one run. Zero is empty.
struct neighbourhood {
	VEC(struct neighbour *) objects;
	struct range_index functions, units, sections;
	struct map stale; // the numbers of objects whose code has been replaced
	struct arena arena;
};

// Add them in the order of registration. `unregistered_after` is as in struct artifact_object.
void neighbourhood_add(struct neighbourhood *hood, const struct site *site,
		       uint32_t unregistered_after, const struct description *description);
// Call it once, after the last has been added.
void neighbourhood_check(struct neighbourhood *hood, struct findings *findings);
void neighbourhood_deinit(struct neighbourhood *hood);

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

// For this folder: adds a finding for each flaw in how code was published.
// `site` names the target.
void judge_flaws(const struct artifacts *artifacts, struct site site, struct findings *findings);

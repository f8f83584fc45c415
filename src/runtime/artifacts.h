// Artifacts are what a JIT publishes for debuggers and profilers, raw, and even when it is broken:
// the objects that it registered, and the flaws in how it published them. lint/ judges what each
// flaw costs. The caller owns the struct artifacts, which must not outlive the runtimes that filled
// it.
#pragma once

#include "runtime/runtime.h"

// Machine code as it was when its object was registered.
struct artifact_code {
	uint64_t address;
	struct bytes bytes;
};

// The bytes last as long as the runtime.
struct artifact_object {
	uint32_t number; // from 1, in the order of registration
	struct bytes image;
	bool is_foreign; // in a format of the JIT's own, for a debugger's plug-in
	// The objects that were registered when this one was unregistered; 0 if it still is.
	uint32_t unregistered_after;
	const struct artifact_code *code; // by address; only where registration was watched
	size_t code_count;
};

// Empty unless a function with just this range was kept.
struct bytes artifact_code_at(const struct artifact_object *object, uint64_t address,
			      uint64_t size);

enum artifact_flaw_kind {
	FLAW_DESCRIPTOR_HIDDEN,
	FLAW_DESCRIPTOR_SHADOWED, // debuggers read another copy than the JIT writes
	FLAW_DESCRIPTOR_DOUBLED,
	FLAW_DESCRIPTOR_ALSO_IN_LIBRARY,
	FLAW_DESCRIPTOR_IN_LIBRARY,
	FLAW_DESCRIPTOR_VERSION,
	FLAW_ACTION,
	FLAW_ACTION_CLEARED,
	FLAW_LIST_CYCLE,
	FLAW_LIST_BROKEN,
	FLAW_BACK_LINK,
	FLAW_NOT_LINKED,
	FLAW_NOT_ANNOUNCED,
	FLAW_OBJECT_GONE,
	FLAW_DUMP_HEADER,
	FLAW_DUMP_NOT_MAPPED,
	FLAW_DUMP_NAME,
	FLAW_DUMP_CLOSED_EARLY,
	FLAW_DUMP_DAMAGED,
	FLAW_DUMP_CUT_OFF,
	FLAW_DUMP_INDEX,
	FLAW_DUMP_CLOCK,
	FLAW_DUMP_NO_LINES,
	FLAW_DUMP_LINES_DAMAGED,
	FLAW_DUMP_LINES_ORDER,
	FLAW_DUMP_LINES_OUTSIDE,
	FLAW_DUMP_LINES_STRAY, // only some rows are outside
	FLAW_DUMP_LINES_NAME,
	FLAW_DUMP_LINES_BIASED,
	FLAW_DUMP_LINES_UNENDED,
	FLAW_DUMP_LINES_UNSORTED,
	FLAW_MAP_SYNTAX,
	FLAW_MAP_CUT_OFF,
	FLAW_MAP_SHORT_NAME,
	FLAW_MAP_NOT_CODE,
	FLAW_MAP_OVERLAP,
	FLAW_KIND_COUNT,
};

// All the occurrences of one kind, described by the first.
struct artifact_flaw {
	size_t count;
	uint32_t object;      // its number; 0 if the flaw is no object's
	const char *file;     // NULL unless the flaw is in a file
	const char *function; // NULL if the flaw is no function's
	const char *cause;
};

// Zero is empty.
struct artifacts {
	// The target that they speak of, which lasts as long as the program. Set by the collector.
	const struct runtime_env *env;
	VEC(struct artifact_object) objects;
	size_t record_count; // of code, in files that hold no objects
	struct artifact_flaw flaws[FLAW_KIND_COUNT];
	struct arena texts;
};

// Counts the flaw. Of the first of its kind it copies `place` and formats the cause.
void artifacts_flaw(struct artifacts *artifacts, enum artifact_flaw_kind kind,
		    struct artifact_flaw place, const char *format, ...) PRINTF_LIKE(4, 5);
void artifacts_deinit(struct artifacts *artifacts);

enum memory_kind { MEMORY_UNKNOWN, MEMORY_UNMAPPED, MEMORY_DATA, MEMORY_CODE };

// What is really at an address that they name.
enum memory_kind artifacts_memory_at(const struct artifacts *artifacts, uint64_t address);

struct runtime_artifact_ops {
	// Adds to `out`. An error means that they could not be read, not that they are broken.
	struct error *(*collect)(struct runtime *rt, struct artifacts *out);
};

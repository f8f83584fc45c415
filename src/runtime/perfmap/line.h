// One line of a perf map (Linux, tools/perf/Documentation/jit-interface.txt).
#pragma once

#include "base/reader.h"

// perf 6.1 skips a line with a shorter name (tools/perf/util/symbol.c). Blanks may fill it up.
enum { PERFMAP_NAME_MIN = 3 };

struct perfmap_line {
	uint64_t address, size;
	struct bytes name;
	bool is_too_short; // for perf
};

// `text` is without its newline. Either number may have the prefix 0x.
bool perfmap_read_line(struct bytes text, struct perfmap_line *ret);

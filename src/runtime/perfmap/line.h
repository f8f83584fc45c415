// One line of a perf map (Linux, tools/perf/Documentation/jit-interface.txt).
#pragma once

#include "base/reader.h"

struct perfmap_line {
	uint64_t address, size;
	struct bytes name;
};

// `text` is without its newline. Either number may have the prefix 0x.
bool perfmap_read_line(struct bytes text, struct perfmap_line *ret);

// Puts untrusted bytes through all that reads what a JIT publishes.
#pragma once

#include "base/reader.h"

// As a file: an ELF object, a jitdump or a perf map. Returns the number of methods found.
size_t exercise_record(struct bytes file);

enum { LIST_IMAGE_BASE = 0x500000 };

// As memory at LIST_IMAGE_BASE that starts with a descriptor of the GDB JIT interface. Likewise.
size_t exercise_list(struct bytes memory);

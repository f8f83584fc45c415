// The constant data of the runtime's native libraries.
#pragma once

#include "runtime/dotnet/dotnet.h"

// A library as it lies in the target, without its code. What cannot be read is zero.
struct library_copy {
	uint8_t *data;
	size_t len;
	uint64_t base;
};

// `module` may be NULL, for an empty copy. The caller frees `data`.
struct library_copy dotnet_copy_library(struct dotnet *dn, const struct module *module);
// 0 outside the copy.
uint64_t library_word(const struct library_copy *library, uint64_t address);
// "" outside the copy.
const char *library_string(const struct library_copy *library, uint64_t address);

// The value that guards stack buffers in this process; 0 if it is not found.
uint64_t dotnet_stack_cookie(struct dotnet *dn);

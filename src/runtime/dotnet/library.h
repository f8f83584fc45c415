// The constant data of the runtime's native libraries.
#pragma once

#include "runtime/dotnet/dotnet.h"

// A library as it lies in the target, without its code. What cannot be read is zero.
struct library_copy {
	const uint8_t *data;
	size_t len;
	uint64_t base;
	uint8_t *owned; // the same as `data`, or NULL
};

// `module` may be NULL, for an empty copy.
struct library_copy dotnet_copy_library(struct dotnet *dn, const struct module *module);
void library_copy_deinit(struct library_copy *library);
// 0 outside the copy.
uint64_t library_word(const struct library_copy *library, uint64_t address);
// The address of the last aligned word that has this value, or 0.
uint64_t library_find_word(const struct library_copy *library, uint64_t value);
// "" outside the copy.
const char *library_string(const struct library_copy *library, uint64_t address);

// The runtime's own, which is made once.
const struct library_copy *dotnet_runtime_library(struct dotnet *dn);
void dotnet_library_destroy(struct library_copy *library);

// The value that guards stack buffers in this process; 0 if it is not found.
uint64_t dotnet_stack_cookie(struct dotnet *dn);

// Compile.cs as an assembly. The build writes the definitions (cmake/embed.cmake).
#pragma once

#include <stddef.h>

extern const unsigned char compile_helper[];
extern const size_t compile_helper_size;

// What the library knows of the CPU that it is built for.
#pragma once

#include <elf.h>
#include <jitglass/jitglass.h>

#if defined(__x86_64__)
#include "x86/cpu.h"
#elif defined(__aarch64__)
#include "aarch64/cpu.h"
#else
#error "libjitglass does not know this CPU"
#endif

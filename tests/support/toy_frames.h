// The frames of the made-up CPU in toy_cpu.h. DWARF numbers its registers as its instructions do.
#pragma once

#include "arch/frames.h"
#include "support/toy_cpu.h"

extern const struct arch toy_arch_with_frames;

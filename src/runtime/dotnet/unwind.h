// Steps a frame of JIT or ReadyToRun code. Both carry Windows x64 unwind data on Linux too
// (inc/win64unwind.h; unwinder/amd64/unwinder.cpp).
#pragma once

#include "runtime/dotnet/codemap.h"
#include "target/capture.h"

// Unwind data and a CONTEXT number the 16 general registers as instructions do.
enum cpu_register dotnet_register(unsigned number);
// `function` covers frame_lookup_pc(), and counts from `base`.
enum step dotnet_unwind(struct target *target, uint64_t base, struct dotnet_function function,
			struct capture *capture, const struct frame_state *frame,
			struct frame_state *caller);

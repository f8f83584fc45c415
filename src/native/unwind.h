// These functions find the call-frame information (cfi.h) for an address in a target's native
// modules, and step a frame by it. The struct native owns what they read.
#pragma once

#include "native/cfi.h"
#include "native/native.h"

// The entry that covers `address`, with `start` as the target has it.
// Its ops last as long as the struct native. In a Windows module it has only `start` and `size`.
bool native_cfi_at(struct native *native, uint64_t address, struct cfi_program *ret);
// Steps by that entry, and remembers its row for the next sample.
enum step native_step(struct native *native, struct capture *capture,
		      const struct frame_state *frame, struct frame_state *caller);

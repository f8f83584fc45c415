// The ready-made frames: a CPU's usual prologues and their epilogues, read from the code.
#pragma once

#include "frame.h"

// Takes `frame` through a function whose frame is JITGLASS_FRAME_RBP or JITGLASS_FRAME_RSP, and
// gives the offset at which that frame is complete.
int jg_prologue_follow(const struct jitglass_function *function, struct jg_frame *frame,
		       uint32_t *ret_end);

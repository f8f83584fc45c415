// Forms that assemblers take or JITs print, but Zydis does not encode. Private to this folder.
#pragma once

#include "arch/x86/insn.h"

// Rewrites the draft in the way with that number, counted from 0. False if there is no such way.
bool x86_reformat(struct x86_insn *draft, unsigned attempt);

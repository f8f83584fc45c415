// The calling conventions of x86 code. All are constants.
#pragma once

#include "arch/convention.h"

extern const struct calling_convention convention_sysv, convention_windows, convention_x86,
	convention_cdecl, convention_ccl, convention_sbcl, convention_v8, convention_hotspot;

// SGen's pinned GC handles (sgen/sgen-gchandles.c, sgen/sgen-array-list.h).
#pragma once

#include "runtime/pins.h"

extern const struct runtime_pin_ops mono_pin_ops;

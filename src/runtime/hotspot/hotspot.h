// HotSpot, the virtual machine of OpenJDK, is read through the tables in which libjvm describes its
// own structures. It needs no flag, no agent and no help from the process.
#pragma once

#include "runtime/runtime.h"

extern const struct runtime_ops hotspot_ops;

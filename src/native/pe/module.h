// The exports and unwind data of Windows' programs and libraries. They are read from the target's
// memory, for which a dump falls back on the file. Native PDB files are not read, so there are no
// other names, and no lines.
#pragma once

#include "native/format.h"

extern const struct native_format pe_native_format;

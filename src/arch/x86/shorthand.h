// This defines M(MOV), a short name for a mnemonic, for the files whose tables and tests name many.
// No header includes it.
#pragma once

#include <Zydis/Zydis.h>

#define M(name) ZYDIS_MNEMONIC_##name

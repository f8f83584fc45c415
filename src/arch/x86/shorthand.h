// M(MOV), for the files whose tables and tests name many mnemonics. No header includes this.
#pragma once

#include <Zydis/Zydis.h>

#define M(name) ZYDIS_MNEMONIC_##name

// The module formats whose symbols, lines and unwind data can be read.
#include "native/elf/module.h"
#include "native/pe/module.h"

const struct native_format *const native_formats[] = {&elf_native_format, &pe_native_format, NULL};

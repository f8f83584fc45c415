// The module formats whose symbols, lines and unwind data can be read.
#include "native/elf/module.h"

const struct native_format *const native_formats[] = {&elf_native_format, NULL};

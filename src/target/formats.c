// The formats of modules and of dumps. A file belongs to the first that recognises its content.
#include "target/elf/core.h"
#include "target/elf/module.h"
#include "target/minidump/minidump.h"

const struct module_format *const module_formats[] = {&elf_module_format, NULL};

const struct dump_format *const dump_formats[] = {&elf_core_format, &minidump_format, NULL};
const char dump_format_names[] = "an ELF core or a Windows dump";

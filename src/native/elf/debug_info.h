// A module's DWARF, opened in libdw.
#pragma once

#include <elfutils/libdw.h>

#include "native/elf/module.h"

struct unit_range {
	uint64_t start, end;
	Dwarf_Off unit;
};

struct module_dwarf {
	struct debug_image *own, *shared; // either may be NULL
	bool is_opened;
	Dwarf *dwarf;	   // NULL if the module has none
	bool units_listed; // only for addresses that .debug_aranges does not cover
	VEC(struct unit_range) units;
};

// NULL if the module has none. The module owns it.
struct module_dwarf *module_dwarf_of(struct elf_module *module);

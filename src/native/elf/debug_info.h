// A module's DWARF, opened in libdw. Private to this folder.
#pragma once

#include <elfutils/libdw.h>

#include "native/module.h"

struct debug_file {
	Elf *elf;
	Dwarf *dwarf;
};

struct unit_range {
	uint64_t start, end;
	Dwarf_Off unit;
};

struct native_debug_info {
	struct debug_file own, shared;
	bool units_listed; // only for addresses that .debug_aranges does not cover
	VEC(struct unit_range) units;
};

// NULL if the module has none.
struct native_debug_info *debug_info_of(struct native *native, struct native_module *module);
void debug_info_destroy(struct native_debug_info *info);

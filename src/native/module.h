// What is known of one ELF module, for the files of this folder.
#pragma once

#include "base/map.h"
#include "native/native.h"
#include "target/elf_view.h"

struct symbol_table {
	struct bytes entries, names;
};

struct indexed_symbol {
	uint64_t address;
	const char *name; // as in the file, until `spelled`
	uint32_t size;
	uint8_t rank; // of several names for one address, the highest is shown
	bool is_function, is_plt, spelled;
};

struct native_module {
	const struct module *module;
	bool has_file, has_debug_file, debug_file_sought;
	struct elf_view file, debug_file;
	struct symbol_table loaded_symbols; // copied from memory, where there is no file
	bool indexed;
	VEC(struct indexed_symbol) symbols; // by address
};

struct native {
	struct target *target;
	struct notices *notices;
	struct map modules;	     // struct module to struct native_module
	VEC(struct bytes) own_files; // debug files of this machine, to be unmapped
	struct arena arena;
	struct demangler *demangler;
};

// NULL unless `module` is an ELF module.
struct native_module *native_module_of(struct native *native, const struct module *module);
// Its separate debug file, where one is installed; otherwise NULL.
const struct elf_view *native_debug_file(struct native *native, struct native_module *module);
// Reads .dynsym through the dynamic segment in the target's memory.
struct symbol_table native_read_loaded_symbols(struct native *native, const struct module *module);
// A view of the module's first page in the target's memory, which is copied to `page`.
bool native_loaded_head(struct native *native, const struct module *module,
			uint8_t page[TARGET_PAGE_SIZE], struct elf_view *ret);

// A C++ name as its source spells it, and any other as it is. It lasts as long as `name`.
const char *native_demangle(struct native *native, const char *name);
void demangler_destroy(struct demangler *demangler);

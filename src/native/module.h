// What is known of one ELF module, for the files of this folder.
#pragma once

#include "base/map.h"
#include "native/elf/sections.h"
#include "native/fde.h"
#include "native/native.h"

struct symbol_table {
	struct bytes entries, names;
};

struct indexed_symbol {
	uint64_t address;
	const char *name; // as in the file, until `formatted`
	uint32_t size;
	uint8_t rank; // of several names for one address, the highest is shown
	bool is_function, is_plt, formatted;
};

struct fde_place {
	uint64_t start, offset;
};

// .eh_frame or .debug_frame. Addresses are the file's.
struct frame_section {
	bool loaded;
	struct fde_section data;
	struct bytes table; // of .eh_frame_hdr; where there is none, `index` serves
	uint64_t table_base;
	VEC(struct fde_place) index;
};

struct native_module {
	const struct module *module;
	bool has_file, has_debug_file, debug_file_sought;
	struct elf_view file, debug_file;
	struct symbol_table loaded_symbols; // copied from memory, where there is no file
	bool indexed;
	VEC(struct indexed_symbol) symbols; // by address
	struct frame_section frames[2];
	struct native_debug_info *debug_info; // NULL until it is asked for
	struct map rows;		      // an address to its struct cfi_row
};

struct native {
	struct target *target;
	struct map modules;		// struct module to struct native_module
	VEC(struct bytes) own_mappings; // unpacked sections, and debug files of this machine
	struct unpacking *ahead;	// on another thread, or NULL
	struct arena arena;
	struct demangler *demangler;
};

// NULL unless `module` is an ELF module.
struct native_module *native_module_of(struct native *native, const struct module *module);
// Its separate debug file, where one is installed; otherwise NULL.
const struct elf_view *native_debug_file(struct native *native, struct native_module *module);
// An installed debug file with this build id.
bool native_find_by_build_id(struct native *native, struct bytes id, struct elf_view *ret);
// Reads .dynsym through the dynamic segment in the target's memory.
struct symbol_table native_read_loaded_symbols(struct native *native, const struct module *module);
// A view of the module's first page in the target's memory, which is copied to `page`.
bool native_loaded_head(struct native *native, const struct module *module,
			uint8_t page[TARGET_PAGE_SIZE], struct elf_view *ret);
// The address of the segment of this type, with the address and bytes of the loaded one around it.
bool native_segment_holding(struct native *native, struct native_module *module, uint32_t type,
			    uint64_t *address, uint64_t *load_address, struct bytes *load);

// Unpacked if need be; empty if there is none.
struct bytes native_section(struct native *native, const struct elf_view *elf, const char *name);
// Starts to unpack one section on another thread, for a later native_section().
void native_unpack_ahead(struct native *native, const struct elf_view *elf, const char *name);
void native_await_unpacking(struct native *native);

void demangler_destroy(struct demangler *demangler);

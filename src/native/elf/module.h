// This holds what is known of one ELF module, for the files of this folder. It is read from the
// module's file, from a separate debug file where one is installed, and from memory where the file
// is gone.
#pragma once

#include "native/fde.h"
#include "native/format.h"
#include "target/elf/module.h"

extern const struct native_format elf_native_format;

struct symbol_table {
	struct bytes entries, names;
	unsigned word; // of the file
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

struct elf_module {
	struct native_module base;
	bool has_file, has_debug_file, debug_file_sought;
	bool file_is_copy; // of the target's memory; every other file is mapped
	struct elf_view file, debug_file;
	VEC(struct bytes) own_mappings;	    // debug files of this machine
	struct symbol_table loaded_symbols; // copied from memory, where there is no file
	struct frame_section frames[2];
	struct map rows;	    // an address to its struct cfi_row
	struct module_dwarf *dwarf; // NULL until it is asked for
};

static inline struct elf_module *elf_module_of(struct native_module *base)
{
	return (struct elf_module *)base;
}

// module.c

// Its separate debug file, where one is installed; otherwise NULL.
const struct elf_view *elf_debug_file(struct elf_module *module);
// An installed debug file with this build id.
bool elf_find_by_build_id(struct elf_module *module, struct bytes id, struct elf_view *ret);

// loaded.c

// The headers from the module's file, or else from its first page, which is copied to `page`.
bool elf_headers(struct elf_module *module, uint8_t page[TARGET_PAGE_SIZE], struct elf_view *ret);
// Reads .dynsym through the dynamic segment in the target's memory.
struct symbol_table elf_read_loaded_symbols(struct elf_module *module);
// The address of the segment of this type, with the address and bytes of the loaded one around it.
bool elf_segment_holding(struct elf_module *module, uint32_t type, uint64_t *address,
			 uint64_t *load_address, struct bytes *load);

// debug_info.c

void module_dwarf_destroy(struct module_dwarf *dwarf);

// The operations of struct native_format.

bool elf_find_symbol(struct native_module *base, const char *name, bool exported_only,
		     struct native_symbol *ret);
void elf_list_symbols(struct native_module *base);
struct native_line elf_line_at(struct native_module *base, uint64_t address,
			       struct inlined_calls *out);
void elf_function_lines(struct native_module *base, uint64_t start, uint64_t end,
			struct function_lines *out);
void elf_expect_lines(struct native_module *base);
bool elf_cfi_at(struct native_module *base, uint64_t address, struct cfi_program *ret);
enum step elf_step(struct native_module *base, struct capture *capture,
		   const struct frame_state *frame, struct frame_state *caller);

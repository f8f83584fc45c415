// An ELF object as a JIT registers it: in memory, perhaps damaged, with the addresses of its code
// in its section headers and its relocations not yet applied. The readers of this folder take what
// they can from it and record each fault, where libelf and libdw would give up, hide it or crash.
#pragma once

#include <elf.h>

#include "arch/arch.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/reader.h"
#include "base/vec.h"

// Linux maps nothing below this (vm.mmap_min_addr), so a smaller address is really an offset.
#define OBJECT_ADDRESS_MIN UINT64_C(0x10000)

enum object_part {
	PART_SYMBOLS,
	PART_RELOCATIONS,
	PART_INFO, // .debug_info, and what it refers to
	PART_ARANGES,
	PART_LINES,
	PART_FRAMES, // the lengths of their entries
	PART_CIES,
	PART_COUNT,
};

struct object_section {
	const char *name;
	uint32_t type, link, info;
	uint64_t flags, address, size;
	struct bytes data; // empty for SHT_NOBITS
	bool is_cut_off;   // its data lies outside the image
	bool is_prepared;  // `data` is inflated and relocated
	bool has_relocations;
};

struct object_symbol {
	const char *name;
	uint64_t value, size;
	uint64_t address;		      // where a debugger takes it to be
	const struct object_section *section; // NULL if it is undefined or absolute
	uint8_t type, binding;
	bool is_absolute;
};

// Zero is closed. All that is read from it lives in `arena` or in the image.
struct object {
	struct bytes image;
	unsigned word; // the size of an address
	uint16_t type, machine;
	const struct arch *arch; // NULL if `machine` is not that of a supported CPU
	struct object_section *sections;
	size_t section_count;
	struct object_symbol *symbols; // of .symtab, or else of .dynsym
	size_t symbol_count;
	const char *faults[PART_COUNT]; // the first of each part, or NULL
	uint64_t budget;
	bool is_over_budget;
	struct arena arena;
};

bool object_has_magic(struct bytes image);
// `image` must outlive the object. An error means that no debugger can open it either, except for
// ERR_UNSUPPORTED.
struct error *object_open(struct bytes image, struct object *ret);
void object_close(struct object *object);

// The first of that name, or NULL.
struct object_section *object_section_named(const struct object *object, const char *name);
// The section's data, inflated and relocated. Empty if there is no such section.
struct bytes object_contents(struct object *object, const char *name);

// Returns false, for a reader to pass on.
bool object_fault(struct object *object, enum object_part part, const char *format, ...)
	PRINTF_LIKE(3, 4);
// Tables may refer to each other so that a small object describes a vast one. Readers pay for each
// item from a budget that is proportional to the image, and stop when this is false.
bool object_spend(struct object *object, uint64_t items);
// The text at `offset` of a string table; NULL if it does not end inside it.
const char *object_string_at(struct object *object, struct bytes table, uint64_t offset);

// Moves a vector's items into the object's arena, and frees the vector.
#define object_keep(object, v, ret, count)                                                         \
	(*(ret) = arena_memdup(&(object)->arena, (v)->items, (v)->len * VEC_ITEM_SIZE(v)),         \
	 *(count) = (v)->len, vec_deinit(v))

// A view gives the headers of a little-endian ELF file in their 64-bit form, checked against its
// size. It needs only the bytes that it is asked about, so it also serves for the first page of a
// module. A view owns nothing, and the bytes must outlive it.
#pragma once

#include "target/elf/class.h"

struct elf_view {
	struct bytes file;
	unsigned word; // the size of an address
	Elf64_Ehdr header;
	size_t segment_count, section_count;
};

bool elf_view_init(struct elf_view *elf, struct bytes file);
// The part of the file that is there, which may be less than `size`.
struct bytes elf_view_range(const struct elf_view *elf, uint64_t offset, uint64_t size);

// False past the last one, and where the file is cut off.
bool elf_view_segment(const struct elf_view *elf, size_t index, Elf64_Phdr *ret);
bool elf_view_section(const struct elf_view *elf, size_t index, Elf64_Shdr *ret);
bool elf_view_find_segment(const struct elf_view *elf, uint32_t type, Elf64_Phdr *ret);
bool elf_view_find_section(const struct elf_view *elf, const char *name, Elf64_Shdr *ret);
// As stored, so perhaps compressed; empty for a section without contents.
struct bytes elf_view_contents(const struct elf_view *elf, const Elf64_Shdr *section);
// Empty if it has none.
struct bytes elf_view_build_id(const struct elf_view *elf);

struct elf_note {
	uint32_t type;
	const char *owner;
	struct reader body;
};

bool elf_next_note(struct reader *notes, struct elf_note *ret);
// The text at `offset` of a string table; "" if there is none.
const char *elf_string(struct bytes table, uint64_t offset);

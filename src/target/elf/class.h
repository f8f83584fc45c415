// ELF has each of its records in a 32-bit and a 64-bit class. These functions read either, and give
// the 64-bit form. `word` is the size of an address: 4 or 8. Each fails the reader, and gives
// zeros, if the record is cut off.
#pragma once

#include <elf.h>

#include "base/reader.h"

// The size of a record in a file, as in ELF_SIZE(word, Shdr).
#define ELF_SIZE(word, record) ((word) == 8 ? sizeof(Elf64_##record) : sizeof(Elf32_##record))

// By the file's first bytes; 0 unless it is little-endian ELF of one of the two classes.
unsigned elf_word_size(struct bytes start);

Elf64_Ehdr elf_take_header(struct reader *r, unsigned word);
Elf64_Phdr elf_take_segment(struct reader *r, unsigned word);
Elf64_Shdr elf_take_section(struct reader *r, unsigned word);
Elf64_Chdr elf_take_compression(struct reader *r, unsigned word);
Elf64_Rela elf_take_relocation(struct reader *r, unsigned word, bool has_addend);

// `index` must be inside the table. This is inline, since whole tables are searched with it.
static inline Elf64_Sym elf_symbol_at(const uint8_t *table, size_t index, unsigned word)
{
	Elf64_Sym wide;
	Elf32_Sym s;
	if (word == 8) {
		memcpy(&wide, table + index * sizeof(wide), sizeof(wide));
		return wide;
	}
	memcpy(&s, table + index * sizeof(s), sizeof(s));
	return (Elf64_Sym){s.st_name, s.st_info, s.st_other, s.st_shndx, s.st_value, s.st_size};
}

// The contents of debug sections, which may be compressed.
#pragma once

#include "target/elf/view.h"

// A section's size once it is unpacked; 0 if it is damaged or too large.
uint64_t section_size(const struct elf_view *elf, const Elf64_Shdr *section);
// For a compressed section; `size` is its section_size(), and not 0.
bool section_unpack(struct bytes stored, uint8_t *out, size_t size);

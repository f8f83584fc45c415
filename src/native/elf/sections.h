// Packages store debug data in compressed sections, which have the flag SHF_COMPRESSED. `stored` is
// what the file has of such a section, and is not trusted. `word` is the file's.
#pragma once

#include "base/arena.h"
#include "target/elf/view.h"

// 0 if it is damaged or too large.
size_t section_unpacked_size(struct bytes stored, unsigned word);
// `size` is its section_unpacked_size(), and not 0.
bool section_unpack(struct bytes stored, unsigned word, uint8_t *out, size_t size);
// The same into `arena`. Empty on failure.
struct bytes section_unpack_copy(struct arena *arena, struct bytes stored, unsigned word);
// The contents of any section: in the file, or else unpacked into `arena`. Empty if there is none.
struct bytes section_read(struct arena *arena, const struct elf_view *elf, const char *name);

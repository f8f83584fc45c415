#include "native/elf/sections.h"

#include <libdeflate.h>
#include <zstd.h>

enum { COMPRESSED_ZSTD = 2, SECTION_MAX = 1 << 30, RATIO_MAX = 1032 };

size_t section_unpacked_size(struct bytes stored, unsigned word)
{
	struct reader r = reader_of(stored.data, stored.len);
	Elf64_Chdr header = elf_take_compression(&r, word);
	return header.ch_size <= MIN(SECTION_MAX, stored.len * RATIO_MAX) ? header.ch_size : 0;
}

bool section_unpack(struct bytes stored, unsigned word, uint8_t *out, size_t size)
{
	struct reader r = reader_of(stored.data, stored.len);
	Elf64_Chdr header = elf_take_compression(&r, word);
	const uint8_t *packed = stored.data + r.pos;
	size_t packed_size = reader_left(&r);
	if (header.ch_type == COMPRESSED_ZSTD)
		return ZSTD_decompress(out, size, packed, packed_size) == size;
	// libdeflate is three times as quick as zlib, and this is most of the time of `stack`.
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	if (!inflater)
		alloc_fail();
	bool done = header.ch_type == ELFCOMPRESS_ZLIB &&
		    libdeflate_zlib_decompress(inflater, packed, packed_size, out, size, NULL) ==
			    LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return done;
}

struct bytes section_unpack_copy(struct arena *arena, struct bytes stored, unsigned word)
{
	size_t size = section_unpacked_size(stored, word);
	uint8_t *data = arena_alloc(arena, size, 1);
	return size && section_unpack(stored, word, data, size) ? (struct bytes){data, size}
								: (struct bytes){0};
}

struct bytes section_read(struct arena *arena, const struct elf_view *elf, const char *name)
{
	Elf64_Shdr section;
	if (!elf_view_find_section(elf, name, &section))
		return (struct bytes){0};
	struct bytes stored = elf_view_contents(elf, &section);
	return section.sh_flags & SHF_COMPRESSED ? section_unpack_copy(arena, stored, elf->word)
						 : stored;
}

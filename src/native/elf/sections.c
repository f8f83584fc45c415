#include "native/elf/sections.h"

#include <libdeflate.h>
#include <zstd.h>

enum { COMPRESSED_ZSTD = 2, SECTION_MAX = 1 << 30, RATIO_MAX = 1032 };

size_t section_unpacked_size(struct bytes stored)
{
	Elf64_Chdr header;
	if (stored.len < sizeof(header))
		return 0;
	memcpy(&header, stored.data, sizeof(header));
	return header.ch_size <= MIN(SECTION_MAX, stored.len * RATIO_MAX) ? header.ch_size : 0;
}

bool section_unpack(struct bytes stored, uint8_t *out, size_t size)
{
	Elf64_Chdr header;
	memcpy(&header, stored.data, sizeof(header));
	const uint8_t *packed = stored.data + sizeof(header);
	size_t packed_size = stored.len - sizeof(header);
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

struct bytes section_unpack_copy(struct arena *arena, struct bytes stored)
{
	size_t size = section_unpacked_size(stored);
	uint8_t *data = arena_alloc(arena, size, 1);
	return size && section_unpack(stored, data, size) ? (struct bytes){data, size}
							  : (struct bytes){0};
}

struct bytes section_read(struct arena *arena, const struct elf_view *elf, const char *name)
{
	Elf64_Shdr section;
	if (!elf_view_find_section(elf, name, &section))
		return (struct bytes){0};
	struct bytes stored = elf_view_contents(elf, &section);
	return section.sh_flags & SHF_COMPRESSED ? section_unpack_copy(arena, stored) : stored;
}

// The contents of debug sections, which packages compress.
#include <libdeflate.h>
#include <zstd.h>

#include "native/module.h"

enum { COMPRESSED_ZSTD = 2, SECTION_MAX = 1 << 30, RATIO_MAX = 1032 };

uint64_t section_size(const struct elf_view *elf, const Elf64_Shdr *section)
{
	struct bytes stored = elf_view_contents(elf, section);
	if (!(section->sh_flags & SHF_COMPRESSED))
		return stored.len;
	Elf64_Chdr header;
	if (stored.len < sizeof(header))
		return 0;
	memcpy(&header, stored.data, sizeof(header));
	return header.ch_size <= MIN(SECTION_MAX, stored.len * RATIO_MAX) ? header.ch_size : 0;
}

bool section_unpack(const struct elf_view *elf, const Elf64_Shdr *section, uint8_t *out)
{
	struct bytes stored = elf_view_contents(elf, section);
	size_t size = section_size(elf, section);
	if (size == 0)
		return false;
	if (!(section->sh_flags & SHF_COMPRESSED)) {
		memcpy(out, stored.data, size);
		return true;
	}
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

struct bytes native_section(struct native *native, const struct elf_view *elf, const char *name)
{
	Elf64_Shdr section;
	if (!elf_view_find_section(elf, name, &section))
		return (struct bytes){0};
	if (!(section.sh_flags & SHF_COMPRESSED))
		return elf_view_contents(elf, &section);
	size_t size = section_size(elf, &section);
	uint8_t *data = arena_alloc(&native->arena, size, 1);
	return (struct bytes){data, section_unpack(elf, &section, data) ? size : 0};
}

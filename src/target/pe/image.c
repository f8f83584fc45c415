#include "target/pe/image.h"

#include <sys/mman.h>

enum {
	DOS_PE_OFFSET = 0x3c,
	PE_SIGNATURE = 0x4550,
	OPTIONAL_MAGIC_32 = 0x10b,
	OPTIONAL_MAGIC_64 = 0x20b,
	OPTIONAL_DIRECTORY_COUNT_32 = 92,
	OPTIONAL_DIRECTORY_COUNT_64 = 108,
	DIRECTORY_SIZE = 8,
	SECTION_SIZE = 40,
	SECTIONS_MAX = 96, // the format's own limit
	DEBUG_ENTRY_SIZE = 28,
	OPTIONAL_ENTRY = 16,
	OPTIONAL_IMAGE_SIZE = 56,

	// In the highest byte of a section's characteristics.
	SECTION_DISCARDED = 0x02,
	SECTION_EXECUTED = 0x20,
	SECTION_READ = 0x40,
	SECTION_WRITTEN = 0x80,
};

static struct pe_section section_at(const struct pe_image *pe, size_t offset)
{
	struct reader r = reader_of(pe->sections.data + offset, SECTION_SIZE);
	struct pe_section section = {0};
	reader_take(&r, 8); // the name
	section.virtual_size = reader_u32(&r);
	section.rva = reader_u32(&r);
	section.file_size = reader_u32(&r);
	section.file_offset = reader_u32(&r);
	return section;
}

bool pe_section(const struct pe_image *pe, size_t index, struct pe_section *ret)
{
	if (index >= pe->sections.len / SECTION_SIZE)
		return false;
	*ret = section_at(pe, index * SECTION_SIZE);
	uint8_t flags = pe->sections.data[(index + 1) * SECTION_SIZE - 1];
	ret->is_discardable = flags & SECTION_DISCARDED;
	ret->prot = (flags & SECTION_READ ? PROT_READ : 0) |
		    (flags & SECTION_WRITTEN ? PROT_WRITE : 0) |
		    (flags & SECTION_EXECUTED ? PROT_EXEC : 0);
	if (!ret->virtual_size) // as old linkers leave it
		ret->virtual_size = ret->file_size;
	return true;
}

struct bytes pe_bytes_at(const struct pe_image *pe, uint32_t rva)
{
	for (size_t offset = 0; offset < pe->sections.len; offset += SECTION_SIZE) {
		struct pe_section section = section_at(pe, offset);
		uint64_t start = pe->layout == IMAGE_MAPPED ? section.rva : section.file_offset;
		uint32_t size =
			pe->layout == IMAGE_MAPPED ? section.virtual_size : section.file_size;
		if (rva < section.rva || rva - section.rva >= size)
			continue;
		uint64_t end = MIN(start + size, pe->bytes.len);
		start += rva - section.rva;
		if (start < end)
			return (struct bytes){pe->bytes.data + start, end - start};
	}
	return (struct bytes){0};
}

struct bytes pe_directory_bytes(const struct pe_image *pe, struct pe_directory directory)
{
	struct bytes bytes = pe_bytes_at(pe, directory.rva);
	return bytes.len < directory.size ? (struct bytes){0}
					  : (struct bytes){bytes.data, directory.size};
}

struct pe_directory pe_read_directory(struct bytes header, size_t offset)
{
	struct reader r = reader_of(header.data, header.len);
	reader_seek(&r, offset);
	uint64_t both = reader_u64(&r);
	return (struct pe_directory){(uint32_t)both, (uint32_t)(both >> 32)};
}

struct pe_directory pe_directory(const struct pe_image *pe, enum pe_directory_index index)
{
	return pe_read_directory(pe->directories, (size_t)index * DIRECTORY_SIZE);
}

static struct error *cut_off(const struct pe_image *pe, uint64_t needed)
{
	return error_hint(
		error_new(ERR_TRUNCATED,
			  "the file is cut off: it has %zu bytes, and its headers need %zu",
			  pe->bytes.len, (size_t)needed),
		"copy or build it again");
}

static struct error *read_optional_header(struct pe_image *pe, struct reader r)
{
	uint16_t magic = reader_u16(&r);
	if (magic != OPTIONAL_MAGIC_32 && magic != OPTIONAL_MAGIC_64)
		return error_new(ERR_MALFORMED, "the PE header has the unknown magic 0x%x", magic);
	reader_seek(&r, OPTIONAL_ENTRY);
	pe->entry = reader_u32(&r);
	reader_take(&r, magic == OPTIONAL_MAGIC_32 ? 8 : 4); // where the code and the data start
	pe->preferred_base = reader_uint(&r, magic == OPTIONAL_MAGIC_32 ? 4 : 8);
	reader_seek(&r, OPTIONAL_IMAGE_SIZE);
	pe->image_size = reader_u32(&r);
	pe->headers_size = reader_u32(&r);
	reader_seek(&r, magic == OPTIONAL_MAGIC_32 ? OPTIONAL_DIRECTORY_COUNT_32
						   : OPTIONAL_DIRECTORY_COUNT_64);
	uint64_t count = reader_u32(&r);
	struct reader directories = reader_sub(&r, MIN(count * DIRECTORY_SIZE, reader_left(&r)));
	pe->directories = (struct bytes){directories.data, directories.len};
	return NULL;
}

static struct error *read_headers(struct pe_image *pe)
{
	struct reader r = reader_of(pe->bytes.data, pe->bytes.len);
	reader_seek(&r, DOS_PE_OFFSET);
	uint64_t start = reader_u32(&r);
	reader_seek(&r, start);
	uint32_t signature = reader_u32(&r);
	if (!r.failed && signature != PE_SIGNATURE)
		return error_new(ERR_UNSUPPORTED, "it has no PE header");
	pe->machine = reader_u16(&r);
	size_t section_count = reader_u16(&r);
	pe->time_stamp = reader_u32(&r);
	reader_u64(&r); // the COFF symbols
	uint16_t optional_size = reader_u16(&r);
	reader_u16(&r); // the characteristics
	if (section_count > SECTIONS_MAX)
		return error_new(ERR_MALFORMED, "the PE header claims %zu sections", section_count);
	struct reader optional = reader_sub(&r, optional_size);
	pe->sections.len = section_count * SECTION_SIZE;
	pe->sections.data = reader_take(&r, pe->sections.len);
	if (r.failed)
		return cut_off(pe,
			       MAX(start, DOS_PE_OFFSET) + 24 + optional_size + pe->sections.len);
	return read_optional_header(pe, optional);
}

bool image_has_dos_magic(struct bytes bytes)
{
	return bytes.len >= 2 && bytes.data[0] == 'M' && bytes.data[1] == 'Z';
}

struct error *pe_open(struct bytes bytes, enum image_layout layout, struct pe_image *ret)
{
	if (bytes.len == 0)
		return error_new(ERR_TRUNCATED, "the file is empty");
	if (!image_has_dos_magic(bytes))
		return error_new(ERR_UNSUPPORTED, "it is no PE file");
	struct pe_image pe = {.bytes = bytes, .layout = layout};
	TRY(read_headers(&pe));
	*ret = pe;
	return NULL;
}

struct error *pe_check_whole(const struct pe_image *pe)
{
	uint64_t needed = 0;
	for (size_t offset = 0; offset < pe->sections.len; offset += SECTION_SIZE) {
		struct pe_section section = section_at(pe, offset);
		needed = MAX(needed, (uint64_t)section.file_offset + section.file_size);
	}
	return pe->layout == IMAGE_FLAT && needed > pe->bytes.len ? cut_off(pe, needed) : NULL;
}

bool pe_next_debug_entry(const struct pe_image *pe, enum pe_debug_type type, size_t *cursor,
			 struct pe_debug_entry *ret)
{
	struct bytes directory = pe_directory_bytes(pe, pe_directory(pe, PE_DIRECTORY_DEBUG));
	while (*cursor + DEBUG_ENTRY_SIZE <= directory.len) {
		struct reader r = reader_of(directory.data + *cursor, DEBUG_ENTRY_SIZE);
		*cursor += DEBUG_ENTRY_SIZE;
		reader_u32(&r); // the characteristics
		uint32_t stamp = reader_u32(&r);
		reader_u32(&r); // the version
		if (reader_u32(&r) != type)
			continue;
		struct pe_directory data = {.size = reader_u32(&r)};
		data.rva = reader_u32(&r);
		*ret = (struct pe_debug_entry){stamp, pe_directory_bytes(pe, data)};
		return true;
	}
	return false;
}

// This reads the headers and sections of a PE file, which is the container of .NET assemblies, of
// ReadyToRun images and of Windows' own programs (Microsoft's "PE Format"; ECMA-335 II.25). A PE
// file refers to its parts by RVA, which is the distance from its start once it is mapped.
//
//	TRY(pe_open(file, IMAGE_FLAT, &pe));
//	struct bytes header = pe_directory_bytes(&pe, pe_directory(&pe, PE_DIRECTORY_CLI));
//
// An image is a view of bytes that are not trusted and must outlive it; there is nothing to
// release.
#pragma once

#include "base/error.h"
#include "base/reader.h"

enum image_layout {
	IMAGE_FLAT,   // as on disk
	IMAGE_MAPPED, // each section at its RVA
};

struct pe_image {
	struct bytes bytes;
	struct bytes sections, directories; // the two tables of the headers
	enum image_layout layout;
	uint16_t machine;
	uint32_t time_stamp;
	uint32_t entry; // an RVA, or 0
	uint32_t image_size, headers_size;
	uint64_t preferred_base;
};

struct pe_section {
	uint32_t virtual_size, rva, file_size, file_offset;
	int prot; // PROT_* bits
	bool is_discardable;
};

struct pe_directory {
	uint32_t rva, size;
};

enum pe_directory_index {
	PE_DIRECTORY_EXPORTS = 0,
	PE_DIRECTORY_RESOURCES = 2,
	PE_DIRECTORY_FUNCTIONS = 3,
	PE_DIRECTORY_RELOCATIONS = 5,
	PE_DIRECTORY_DEBUG = 6,
	PE_DIRECTORY_IMPORT_ADDRESSES = 12,
	PE_DIRECTORY_CLI = 14,
};

// Whether the bytes start with "MZ", as every such image does.
bool image_has_dos_magic(struct bytes bytes);
// Reads the headers alone. Another kind of file is ERR_UNSUPPORTED.
struct error *pe_open(struct bytes bytes, enum image_layout layout, struct pe_image *ret);
// ERR_TRUNCATED if a flat image lacks some of its sections.
struct error *pe_check_whole(const struct pe_image *pe);
// False past the last one.
bool pe_section(const struct pe_image *pe, size_t index, struct pe_section *ret);
// Zero if the image has none.
struct pe_directory pe_directory(const struct pe_image *pe, enum pe_directory_index index);
// The directory that is stored at `offset` of a header; zero if it is not all there.
struct pe_directory pe_read_directory(struct bytes header, size_t offset);
// From `rva` to the end of its section; empty if no section has it.
struct bytes pe_bytes_at(const struct pe_image *pe, uint32_t rva);
// Empty unless all of it is there.
struct bytes pe_directory_bytes(const struct pe_image *pe, struct pe_directory directory);

enum pe_debug_type { PE_DEBUG_CODEVIEW = 2, PE_DEBUG_EMBEDDED_PDB = 17 };

struct pe_debug_entry {
	uint32_t stamp;
	struct bytes data;
};

// The next entry of this type in the debug directory; start `cursor` at 0.
bool pe_next_debug_entry(const struct pe_image *pe, enum pe_debug_type type, size_t *cursor,
			 struct pe_debug_entry *ret);

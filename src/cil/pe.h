// The PE container of a .NET assembly (ECMA-335 II.25), ReadyToRun images included.
#pragma once

#include "base/error.h"
#include "base/reader.h"

enum pe_layout {
	PE_FILE,   // as on disk
	PE_MAPPED, // each section at its RVA
};

struct pe_directory {
	uint32_t rva, size;
};

// A view of bytes that outlive it; there is nothing to release.
struct pe_image {
	struct bytes bytes, sections;
	enum pe_layout layout;
	struct pe_directory debug, metadata;
	struct pe_directory native_header; // READYTORUN_HEADER; zero in an image of IL only
};

bool pe_has_magic(struct bytes bytes);
// A PE file that is no assembly is ERR_UNSUPPORTED; one that is cut off, ERR_TRUNCATED.
struct error *pe_open(struct bytes bytes, enum pe_layout layout, struct pe_image *ret);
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

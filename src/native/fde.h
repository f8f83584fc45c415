// An FDE holds the call-frame information of one function, and a CIE what several FDEs share. This
// reads those of .eh_frame, as the Linux Standard Base has it, and of .debug_frame, as in DWARF 5,
// section 6.4.1. The bytes may come from any source and are not trusted.
#pragma once

#include "native/cfi.h"

// The two halves of a DW_EH_PE_* encoding.
enum { FDE_FORMAT_MASK = 0x0f, FDE_BASE_MASK = 0x70 };

struct fde_section {
	struct bytes bytes;
	uint64_t address;
	uint64_t text_address; // the base of DW_EH_PE_textrel
	bool is_debug;
	bool is_32_bit; // which is then the size of DW_EH_PE_absptr, and where addresses wrap
};

struct fde {
	uint64_t next; // the offset of the following entry; UINT64_MAX if it cannot be found
	// For FDE_FUNCTION only.
	struct cfi_program program;
	uint8_t address_encoding;
};

enum fde_kind {
	FDE_FUNCTION,
	FDE_CIE,
	FDE_TERMINATOR, // a length of 0
	FDE_DAMAGED,	// or its CIE is
	FDE_END,	// of the section
};

enum fde_kind fde_read(const struct fde_section *section, uint64_t offset, struct fde *ret);
// `r` reads the bytes of `section`.
uint64_t fde_read_pointer(const struct fde_section *section, struct reader *r, uint8_t encoding);

// This table says what object files and the dynamic linker mean on one CPU: its machine number, its
// relocations and its PLT entries. The numbers are those of the CPU's System V ABI, which ELF files
// and jitdumps use.
#pragma once

#include "base/reader.h"

enum relocation_kind {
	RELOCATION_OTHER,
	RELOCATION_NONE,
	RELOCATION_ABSOLUTE,	// the symbol and the addend
	RELOCATION_PC_RELATIVE, // the same, less the address of the field
	RELOCATION_BIASED,	// the module's bias and the addend
};

struct relocation {
	enum relocation_kind kind;
	uint8_t size; // of the field, in bytes
};

struct arch_linking {
	uint16_t machine;
	const char *machine_name; // of that constant, for messages
	// Of the ABI with the same machine number and 32-bit pointers, for messages; or NULL.
	const char *narrow_abi;
	struct relocation (*relocation)(uint32_t type);
	uint32_t plt_entry_size;
	// The address of the pointer through which the PLT entry at `address` jumps; 0 if none.
	// `got` is that of the module's global offset table.
	uint64_t (*plt_slot)(struct reader entry, uint64_t address, uint64_t got);
};

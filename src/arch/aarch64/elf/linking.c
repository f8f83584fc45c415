// Relocations and PLT entries, as in ELF for the Arm 64-bit Architecture, section 5.7.
#include "arch/linking.h"

#include <elf.h>

#include "arch/aarch64/insn.h"

static struct relocation relocation(uint32_t type)
{
	switch (type) {
	case R_AARCH64_NONE:
		return (struct relocation){RELOCATION_NONE, 0};
	case R_AARCH64_ABS64:
		return (struct relocation){RELOCATION_ABSOLUTE, 8};
	case R_AARCH64_ABS32:
		return (struct relocation){RELOCATION_ABSOLUTE, 4};
	case R_AARCH64_PREL64:
		return (struct relocation){RELOCATION_PC_RELATIVE, 8};
	case R_AARCH64_PREL32:
		return (struct relocation){RELOCATION_PC_RELATIVE, 4};
	case R_AARCH64_RELATIVE:
		return (struct relocation){RELOCATION_BIASED, 8};
	default:
		return (struct relocation){RELOCATION_OTHER, 0};
	}
}

// An entry starts with `adrp x16, page; ldr x17, [x16, #offset]`, perhaps after `bti c`.
static uint64_t plt_slot(struct reader entry, uint64_t address, uint64_t got)
{
	(void)got;
	uint32_t page = reader_u32(&entry);
	if (page == 0xd503245f) {
		page = reader_u32(&entry);
		address += A64_LENGTH;
	}
	uint32_t load = reader_u32(&entry);
	if (entry.failed || (page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return 0;
	uint64_t pages =
		(((page >> 3 & 0x1ffffc) | (page >> 29 & 3)) ^ UINT64_C(0x100000)) - 0x100000;
	return ((address >> 12) + pages) * 4096 + (uint64_t)(load >> 10 & 0xfff) * 8;
}

const struct arch_linking aarch64_linking = {
	.machine = EM_AARCH64,
	.machine_name = "EM_AARCH64",
	.narrow_abi = "ILP32",
	.relocation = relocation,
	.plt_entry_size = 16,
	.plt_slot = plt_slot,
};

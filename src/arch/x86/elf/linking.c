// Relocations and PLT entries, as in the System V ABI for AMD64, sections 4.4 and 5.2, and in
// that for i386.
#include "arch/linking.h"

#include <elf.h>

static struct relocation relocation(uint32_t type)
{
	switch (type) {
	case R_X86_64_NONE:
		return (struct relocation){RELOCATION_NONE, 0};
	case R_X86_64_64:
	case R_X86_64_DTPOFF64:
		return (struct relocation){RELOCATION_ABSOLUTE, 8};
	case R_X86_64_32:
	case R_X86_64_32S:
	case R_X86_64_DTPOFF32:
		return (struct relocation){RELOCATION_ABSOLUTE, 4};
	case R_X86_64_PC64:
		return (struct relocation){RELOCATION_PC_RELATIVE, 8};
	case R_X86_64_PC32:
	case R_X86_64_PLT32:
		return (struct relocation){RELOCATION_PC_RELATIVE, 4};
	case R_X86_64_RELATIVE:
		return (struct relocation){RELOCATION_BIASED, 8};
	default:
		return (struct relocation){RELOCATION_OTHER, 0};
	}
}

// An entry is `jmp [rip+slot]`, perhaps after endbr64 and a bnd prefix.
static uint64_t plt_slot(struct reader entry, uint64_t address, uint64_t got)
{
	(void)got;
	if (reader_left(&entry) >= 4 && memcmp(entry.data, "\xf3\x0f\x1e\xfa", 4) == 0)
		reader_take(&entry, 4);
	if (reader_left(&entry) && entry.data[entry.pos] == 0xf2)
		reader_take(&entry, 1);
	uint16_t opcode = reader_u16(&entry);
	int64_t displacement = (int32_t)reader_u32(&entry);
	return entry.failed || opcode != 0x25ff ? 0 : address + entry.pos + (uint64_t)displacement;
}

const struct arch_linking x86_64_linking = {
	.machine = EM_X86_64,
	.machine_name = "EM_X86_64",
	.narrow_abi = "x32",
	.relocation = relocation,
	.plt_entry_size = 16,
	.plt_slot = plt_slot,
};

static struct relocation relocation_32(uint32_t type)
{
	switch (type) {
	case R_386_NONE:
		return (struct relocation){RELOCATION_NONE, 0};
	case R_386_32:
	case R_386_TLS_LDO_32:
		return (struct relocation){RELOCATION_ABSOLUTE, 4};
	case R_386_PC32:
	case R_386_PLT32:
		return (struct relocation){RELOCATION_PC_RELATIVE, 4};
	case R_386_RELATIVE:
		return (struct relocation){RELOCATION_BIASED, 4};
	default:
		return (struct relocation){RELOCATION_OTHER, 0};
	}
}

// An entry is `jmp [slot]`, or `jmp [ebx+offset]` with the table in ebx, perhaps after endbr32.
static uint64_t plt_slot_32(struct reader entry, uint64_t address, uint64_t got)
{
	(void)address;
	if (reader_left(&entry) >= 4 && memcmp(entry.data, "\xf3\x0f\x1e\xfb", 4) == 0)
		reader_take(&entry, 4);
	uint16_t opcode = reader_u16(&entry);
	uint32_t displacement = reader_u32(&entry);
	if (entry.failed || (opcode != 0x25ff && opcode != 0xa3ff))
		return 0;
	return opcode == 0x25ff ? displacement : (uint32_t)(got + displacement);
}

const struct arch_linking x86_32_linking = {
	.machine = EM_386,
	.machine_name = "EM_386",
	.relocation = relocation_32,
	.plt_entry_size = 16,
	.plt_slot = plt_slot_32,
};

#include "target/elf/cpu.h"

#include <byteswap.h>
#include <elf.h>

#include "base/strbuf.h"

enum { MACHINE_LOONGARCH = 258 }; // older C libraries have no name for it

const char *elf_cpu_name(uint32_t machine)
{
	static const struct {
		uint32_t machine;
		const char *name;
	} names[] = {
		{EM_X86_64, "x86-64"},	  {EM_386, "x86 (i386)"},
		{EM_AARCH64, "AArch64"},  {EM_ARM, "ARM"},
		{EM_RISCV, "RISC-V"},	  {EM_PPC, "PowerPC"},
		{EM_PPC64, "PowerPC64"},  {EM_S390, "IBM S/390"},
		{EM_MIPS, "MIPS"},	  {MACHINE_LOONGARCH, "LoongArch"},
		{EM_SPARC, "SPARC"},	  {EM_SPARCV9, "SPARC V9"},
		{EM_IA_64, "IA-64"},	  {EM_68K, "m68k"},
		{EM_SH, "SuperH"},	  {EM_PARISC, "PA-RISC"},
		{EM_ALPHA, "Alpha"},	  {EM_XTENSA, "Xtensa"},
		{EM_AVR, "AVR"},	  {EM_BPF, "BPF"},
		{EM_CUDA, "NVIDIA CUDA"}, {EM_AMDGPU, "AMD GPU"},
		{EM_QDSP6, "Hexagon"},
	};
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (names[i].machine == machine)
			return names[i].name;
	return NULL;
}

struct error *elf_cpu_check(struct elf_cpu cpu, const char *subject)
{
	if ((cpu.machine == EM_X86_64 || cpu.machine == EM_NONE) && !cpu.is_32_bit &&
	    !cpu.is_big_endian)
		return NULL;
	struct strbuf name = {0};
	strbuf_add(&name, cpu.is_32_bit ? "32-bit " : "");
	strbuf_add(&name, cpu.is_big_endian ? "big-endian " : "");
	if (cpu.machine == EM_X86_64 && cpu.is_32_bit)
		strbuf_add(&name, "x86-64 (x32)");
	else if (elf_cpu_name(cpu.machine))
		strbuf_add(&name, elf_cpu_name(cpu.machine));
	else
		strbuf_printf(&name, "ELF machine %u", cpu.machine);
	struct error *err = error_new(ERR_UNSUPPORTED, "%s is for %s, and only x86-64 is supported",
				      subject, name.data);
	strbuf_deinit(&name);
	return err;
}

struct error *elf_cpu_check_file(struct bytes start, const char *subject)
{
	struct reader r = reader_of(start.data, start.len);
	const uint8_t *ident = reader_take(&r, EI_NIDENT);
	reader_u16(&r); // e_type
	uint16_t machine = reader_u16(&r);
	if (r.failed || memcmp(ident, ELFMAG, SELFMAG) != 0)
		return NULL;
	bool is_big_endian = ident[EI_DATA] == ELFDATA2MSB;
	return elf_cpu_check((struct elf_cpu){is_big_endian ? bswap_16(machine) : machine,
					      ident[EI_CLASS] == ELFCLASS32, is_big_endian},
			     subject);
}

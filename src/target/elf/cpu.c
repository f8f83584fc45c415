#include "target/elf/cpu.h"

#include <byteswap.h>
#include <elf.h>

#include "arch/isa.h"
#include "arch/linking.h"
#include "target/backend.h"

enum { MACHINE_LOONGARCH = 258 }; // older C libraries have no name for it

const struct arch *elf_cpu_arch(uint32_t machine)
{
	for (size_t i = 0; arch_list[i]; i++)
		if (arch_list[i]->linking->machine == machine)
			return arch_list[i];
	return NULL;
}

const char *elf_cpu_name(uint32_t machine)
{
	static const struct {
		uint32_t machine;
		const char *name;
	} names[] = {
		{EM_386, "x86 (i386)"}, {EM_AARCH64, "AArch64"},  {EM_ARM, "ARM"},
		{EM_RISCV, "RISC-V"},	{EM_PPC, "PowerPC"},	  {EM_PPC64, "PowerPC64"},
		{EM_S390, "IBM S/390"}, {EM_MIPS, "MIPS"},	  {MACHINE_LOONGARCH, "LoongArch"},
		{EM_SPARC, "SPARC"},	{EM_SPARCV9, "SPARC V9"}, {EM_IA_64, "IA-64"},
		{EM_68K, "m68k"},	{EM_SH, "SuperH"},	  {EM_PARISC, "PA-RISC"},
		{EM_ALPHA, "Alpha"},	{EM_XTENSA, "Xtensa"},	  {EM_AVR, "AVR"},
		{EM_BPF, "BPF"},	{EM_CUDA, "NVIDIA CUDA"}, {EM_AMDGPU, "AMD GPU"},
		{EM_QDSP6, "Hexagon"},
	};
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (names[i].machine == machine)
			return names[i].name;
	const struct arch *arch = elf_cpu_arch(machine);
	return arch ? arch->name : NULL;
}

static void add_supported(struct strbuf *out)
{
	for (size_t i = 0; arch_list[i]; i++)
		strbuf_printf(out, "%s%s",
			      !i		 ? ""
			      : arch_list[i + 1] ? ", "
						 : " and ",
			      elf_cpu_name(arch_list[i]->linking->machine));
}

struct error *elf_cpu_check(struct elf_cpu cpu, const char *subject)
{
	const struct arch *arch = elf_cpu_arch(cpu.machine);
	if ((arch || cpu.machine == EM_NONE) && (arch && arch->word_size == 4) == cpu.is_32_bit &&
	    !cpu.is_big_endian)
		return arch ? arch_require_decoder(arch) : NULL;
	struct strbuf name = {0};
	strbuf_add(&name, cpu.is_32_bit			 ? "32-bit "
			  : arch && arch->word_size == 4 ? "64-bit "
							 : "");
	strbuf_add(&name, cpu.is_big_endian ? "big-endian " : "");
	if (arch && cpu.is_32_bit && arch->linking->narrow_abi)
		strbuf_printf(&name, "%s (%s)", arch->name, arch->linking->narrow_abi);
	else if (elf_cpu_name(cpu.machine))
		strbuf_add(&name, elf_cpu_name(cpu.machine));
	else
		strbuf_printf(&name, "ELF machine %u", cpu.machine);
	strbuf_add(&name, ", and only ");
	add_supported(&name);
	struct error *err =
		error_new(ERR_UNSUPPORTED, "%s is for %s are supported", subject, name.data);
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

uint32_t elf_cpu_machine_of(struct bytes start)
{
	struct reader r = reader_of(start.data, start.len);
	reader_take(&r, offsetof(Elf64_Ehdr, e_machine));
	uint16_t machine = reader_u16(&r);
	return r.failed || memcmp(start.data, ELFMAG, SELFMAG) != 0 ? EM_NONE : machine;
}

struct error *elf_cpu_match(uint32_t machine, struct target *target, const char *subject)
{
	const struct arch *arch = elf_cpu_arch(machine);
	if (!arch || arch == target->arch)
		return NULL;
	return error_new(ERR_UNSUPPORTED, "%s is for %s, and the process for %s", subject,
			 elf_cpu_name(machine), elf_cpu_name(target->arch->linking->machine));
}

void elf_cpu_adopt(uint32_t machine, struct target *image)
{
	image->arch = elf_cpu_arch(machine) ? elf_cpu_arch(machine) : arch_host();
}

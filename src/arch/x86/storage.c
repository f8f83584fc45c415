// The numbers are those of the System V ABI for x86-64, figure 3.36, and of that for i386.
#include "arch/x86/frames.h"
#include "arch/x86/printers.h"

enum { DWARF_XMM16 = 67, SSE_REGISTERS = 16 };

static int dwarf_of_gpr(int gpr)
{
	return (int)register_to_dwarf(&arch_x86_64, x86_frame_registers[gpr]);
}

int x86_dwarf_of_vector(unsigned index)
{
	return (int)(index < SSE_REGISTERS ? X86_DWARF_XMM0 + index
					   : DWARF_XMM16 + index - SSE_REGISTERS);
}

uint16_t x86_dwarf_of_argument(size_t index)
{
	return (uint16_t)register_to_dwarf(&arch_x86_64, x86_64_frames.arguments[index]);
}

static int dwarf_of(unsigned reg)
{
	if (x86_is_vector(reg))
		return x86_dwarf_of_vector((unsigned)ZydisRegisterGetId(reg));
	bool is_high_byte = reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
	return x86_gpr_of(reg) == X86_NO_GPR || is_high_byte ? NO_DWARF_REGISTER
							     : dwarf_of_gpr(x86_gpr_of(reg));
}

static int vector_of_dwarf(unsigned number)
{
	return number - X86_DWARF_XMM0 < SSE_REGISTERS ? (int)(number - X86_DWARF_XMM0) : -1;
}

static void print_register(struct strbuf *out, unsigned number)
{
	for (int gpr = 0; gpr < X86_GPR_COUNT; gpr++) {
		if (dwarf_of_gpr(gpr) == (int)number) {
			x86_add_register(out, x86_gpr_register(gpr, sizeof(uint64_t)));
			return;
		}
	}
	if (vector_of_dwarf(number) >= 0)
		strbuf_printf(out, "xmm%d", vector_of_dwarf(number));
	else if (number - DWARF_XMM16 < SSE_REGISTERS)
		strbuf_printf(out, "xmm%u", number - DWARF_XMM16 + SSE_REGISTERS);
	else
		strbuf_printf(out, "register %u", number);
}

static unsigned bytes_copied(const struct insn *insn)
{
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_MOVD:
	case ZYDIS_MNEMONIC_MOVQ:
	case ZYDIS_MNEMONIC_MOVSS:
	case ZYDIS_MNEMONIC_MOVSD:
	case ZYDIS_MNEMONIC_MOVAPS:
	case ZYDIS_MNEMONIC_MOVUPS:
	case ZYDIS_MNEMONIC_VMOVD:
	case ZYDIS_MNEMONIC_VMOVQ:
	case ZYDIS_MNEMONIC_VMOVSS:
	case ZYDIS_MNEMONIC_VMOVSD:
	case ZYDIS_MNEMONIC_VMOVAPS:
	case ZYDIS_MNEMONIC_VMOVUPS:
		return insn->operand_count == 2 && !x86_of(insn)->mask
			       ? MIN(insn->operands[0].size, insn->operands[1].size)
			       : 0;
	default:
		return 0;
	}
}

const struct arch_storage x86_64_storage = {
	.dwarf_of = dwarf_of,
	.dwarf_of_gpr = dwarf_of_gpr,
	.vector_of_dwarf = vector_of_dwarf,
	.print_register = print_register,
	.bytes_copied = bytes_copied,
};

enum { DWARF_32_XMM0 = 21, REGISTERS_32 = 8 };

static int dwarf_of_gpr_32(int gpr)
{
	return gpr;
}

static int dwarf_of_32(unsigned reg)
{
	int wide = dwarf_of(reg);
	if (wide == NO_DWARF_REGISTER)
		return wide;
	return x86_is_vector(reg) ? wide - X86_DWARF_XMM0 + DWARF_32_XMM0 : x86_gpr_of(reg);
}

static int vector_of_dwarf_32(unsigned number)
{
	return number - DWARF_32_XMM0 < REGISTERS_32 ? (int)(number - DWARF_32_XMM0) : -1;
}

static void print_register_32(struct strbuf *out, unsigned number)
{
	if (number < REGISTERS_32)
		x86_add_register(out, x86_gpr_register((enum x86_gpr)number, sizeof(uint32_t)));
	else if (vector_of_dwarf_32(number) >= 0)
		strbuf_printf(out, "xmm%d", vector_of_dwarf_32(number));
	else
		strbuf_printf(out, "register %u", number);
}

const struct arch_storage x86_32_storage = {
	.dwarf_of = dwarf_of_32,
	.dwarf_of_gpr = dwarf_of_gpr_32,
	.vector_of_dwarf = vector_of_dwarf_32,
	.print_register = print_register_32,
	.bytes_copied = bytes_copied,
};

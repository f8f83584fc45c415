#include "arch/x86/insn.h"

void x86_drop_default_segment(struct insn_operand *memory)
{
	enum x86_gpr base = x86_gpr_of(memory->base);
	bool is_on_stack = base == X86_RSP || base == X86_RBP;
	if (memory->segment == (is_on_stack ? ZYDIS_REGISTER_SS : ZYDIS_REGISTER_DS))
		memory->segment = ZYDIS_REGISTER_NONE;
}

enum x86_gpr x86_gpr_of(ZydisRegister reg)
{
	if (reg < ZYDIS_REGISTER_AL || reg > ZYDIS_REGISTER_R15)
		return X86_NO_GPR;
	if (reg >= ZYDIS_REGISTER_AX)
		return (enum x86_gpr)((reg - ZYDIS_REGISTER_AX) % X86_GPR_COUNT);
	return (enum x86_gpr)(reg -
			      (reg >= ZYDIS_REGISTER_AH ? ZYDIS_REGISTER_AH : ZYDIS_REGISTER_AL));
}

ZydisRegister x86_gpr_register(enum x86_gpr gpr, unsigned size)
{
	static const ZydisRegister first[] = {
		[2] = ZYDIS_REGISTER_AX, [4] = ZYDIS_REGISTER_EAX, [8] = ZYDIS_REGISTER_RAX};
	if (gpr == X86_NO_GPR)
		return ZYDIS_REGISTER_NONE;
	if (size == 1) // ah to bh stand between bl and spl
		return (gpr < X86_RSP ? ZYDIS_REGISTER_AL : ZYDIS_REGISTER_AH) + (unsigned)gpr;
	return first[size] + (unsigned)gpr;
}

unsigned x86_register_size(ZydisRegister reg)
{
	return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8U;
}

bool x86_is_vector(ZydisRegister reg)
{
	return reg >= ZYDIS_REGISTER_XMM0 && reg <= ZYDIS_REGISTER_ZMM31;
}

bool x86_fits(int64_t value, unsigned size)
{
	return insn_sign_extend(value, size) == value ||
	       insn_truncate(value, size) == (uint64_t)value;
}

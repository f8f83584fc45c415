// Whether the bytes on a listing's line are the instruction that its text says.
#include "arch/x86/parse.h"

// A listing may show an address as it is once the code is loaded, and bytes from before that.
static bool has_other_number(const struct insn_operand *decoded, const struct insn_operand *written)
{
	bool may_be_address = decoded->kind == INSN_TARGET || decoded->base == ZYDIS_REGISTER_RIP;
	unsigned size = decoded->kind == INSN_IMMEDIATE && decoded->size ? decoded->size : 8;
	return !may_be_address && !written->text &&
	       insn_truncate(decoded->value, size) != insn_truncate(written->value, size);
}

static bool is_padding(const struct insn *insn)
{
	return insn->mnemonic == ZYDIS_MNEMONIC_NOP ||
	       (insn->mnemonic == ZYDIS_MNEMONIC_XCHG &&
		insn->operands[0].reg == insn->operands[1].reg);
}

// Tools write one instruction under another's name: xchg ax, ax as nop; int3 as int 3; and a
// comparison into a mask with its predicate in the mnemonic.
static bool may_be_alias(const struct insn *decoded, const struct insn *written)
{
	if (is_padding(decoded))
		return is_padding(written);
	if (decoded->mnemonic == ZYDIS_MNEMONIC_INT3)
		return written->mnemonic == ZYDIS_MNEMONIC_INT && written->operands[0].value == 3;
	return ZydisRegisterGetClass(decoded->operands[0].reg) == ZYDIS_REGCLASS_MASK &&
	       decoded->operand_count == written->operand_count + 1;
}

// .NET's JIT names many a register by another of its widths.
static bool is_other_register(ZydisRegister a, ZydisRegister b, bool is_width_loose)
{
	if (a == b || !is_width_loose || !a || !b)
		return a != b;
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, a) !=
	       ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, b);
}

static bool is_movd(const struct insn *insn)
{
	return insn->mnemonic == ZYDIS_MNEMONIC_VMOVD || insn->mnemonic == ZYDIS_MNEMONIC_VMOVQ;
}

bool x86_contradicts(const struct insn *decoded, const struct insn *written, enum dialect dialect)
{
	if (may_be_alias(decoded, written))
		return false;
	bool is_loose =
		dialect == DIALECT_RYUJIT && ZydisMnemonicGetString(decoded->mnemonic)[0] == 'v';
	bool commutes = decoded->mnemonic == ZYDIS_MNEMONIC_XCHG ||
			decoded->mnemonic == ZYDIS_MNEMONIC_TEST;
	bool is_swapped = commutes && decoded->operands[0].reg != written->operands[0].reg &&
			  decoded->operands[1].kind != INSN_IMMEDIATE;
	for (unsigned i = 0; i < INSN_OPERANDS_MAX; i++) {
		const struct insn_operand *a = &decoded->operands[i];
		const struct insn_operand *b = &written->operands[is_swapped && i < 2 ? 1 - i : i];
		bool is_named = b->text || a->base == ZYDIS_REGISTER_RIP;
		if (a->kind != b->kind || is_other_register(a->reg, b->reg, is_loose) ||
		    has_other_number(a, b) ||
		    (a->kind == INSN_MEMORY && a->size != b->size && !is_loose) ||
		    (!is_named &&
		     (a->base != b->base || is_other_register(a->index, b->index, is_loose) ||
		      (a->index && a->scale != b->scale))))
			return true;
	}
	return decoded->mnemonic != written->mnemonic &&
	       !(is_loose && is_movd(decoded) && is_movd(written));
}

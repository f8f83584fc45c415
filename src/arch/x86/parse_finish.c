// From what a parser read to an instruction: settles what only the operands can tell, and encodes.
#include <inttypes.h>
#include <stdio.h>

#include "arch/x86/encode.h"
#include "arch/x86/names.h"
#include "arch/x86/parsers.h"
#include "arch/x86/printers.h"
#include "arch/x86/shorthand.h"

static void reverse_operands(struct x86_insn *draft)
{
	for (int low = 0, high = draft->operand_count - 1; low < high; low++, high--) {
		struct insn_operand operand = draft->operands[low];
		draft->operands[low] = draft->operands[high];
		draft->operands[high] = operand;
	}
}

// Without operands, the arithmetic of the x87 pops.
static ZydisMnemonic popping_form(ZydisMnemonic mnemonic)
{
	static const ZydisMnemonic forms[][2] = {{M(FADD), M(FADDP)}, {M(FMUL), M(FMULP)},
						 {M(FSUB), M(FSUBP)}, {M(FSUBR), M(FSUBRP)},
						 {M(FDIV), M(FDIVP)}, {M(FDIVR), M(FDIVRP)}};
	for (size_t i = 0; i < ARRAY_LEN(forms); i++)
		if (forms[i][0] == mnemonic)
			return forms[i][1];
	return mnemonic;
}

static bool has_simd_register(const struct x86_insn *draft)
{
	for (unsigned i = 0; i < draft->operand_count; i++)
		if (draft->operands[i].reg >= ZYDIS_REGISTER_MM0 &&
		    draft->operands[i].reg <= ZYDIS_REGISTER_ZMM31)
			return true;
	return false;
}

static bool is_string(const struct x86_insn *draft)
{
	ZydisMnemonic mnemonic = draft->mnemonic;
	if (mnemonic == M(MOVSD) || mnemonic == M(CMPSD))
		return !has_simd_register(draft);
	return mnemonic == M(MOVSB) || mnemonic == M(MOVSW) || mnemonic == M(MOVSQ) ||
	       mnemonic == M(CMPSB) || mnemonic == M(CMPSW) || mnemonic == M(CMPSQ) ||
	       mnemonic == M(INSB) || mnemonic == M(INSW) || mnemonic == M(INSD) ||
	       (mnemonic >= M(OUTSB) && mnemonic <= M(OUTSW)) ||
	       (mnemonic >= M(STOSB) && mnemonic <= M(STOSW)) ||
	       (mnemonic >= M(LODSB) && mnemonic <= M(LODSW)) ||
	       (mnemonic >= M(SCASB) && mnemonic <= M(SCASW)) || mnemonic == M(XLAT);
}

static bool is_string_operand(const struct x86_insn *draft, const struct insn_operand *operand)
{
	enum x86_gpr base = x86_gpr_of(operand->base);
	if (operand->kind == INSN_REGISTER)
		return operand->reg == ZYDIS_REGISTER_DX ||
		       (x86_gpr_of(operand->reg) == X86_RAX && draft->mnemonic != M(MOVSB));
	if (draft->mnemonic == M(XLAT))
		return base == X86_RBX;
	return (base == X86_RSI || base == X86_RDI) && !operand->index && !operand->value;
}

// The operands of a string instruction say only its size, its segment and its address size.
static bool absorb_string_operands(struct x86_parser *p)
{
	struct x86_insn *draft = &p->draft;
	unsigned size = 0;
	for (unsigned i = 0; i < draft->operand_count; i++) {
		const struct insn_operand *operand = &draft->operands[i];
		if (!is_string_operand(draft, operand))
			return false;
		if (operand->kind == INSN_MEMORY) {
			size = MAX(size, operand->size);
			if (x86_register_size(operand->base) != x86_word_size(draft->mode))
				draft->prefixes |= X86_SHORT_ADDRESS;
			if (x86_gpr_of(operand->base) != X86_RDI && operand->segment &&
			    operand->segment != ZYDIS_REGISTER_DS)
				draft->segment = operand->segment;
		} else if (operand->reg != ZYDIS_REGISTER_DX) {
			size = x86_register_size(operand->reg);
		}
	}
	draft->operand_count = 0;
	if (!p->spelling.lacks_size)
		return true;
	char name[SCAN_WORD_MAX + 1];
	struct x86_spelling sized;
	snprintf(name, sizeof(name), "%s%c", p->mnemonic, size <= 8 ? "?bw?d???q"[size] : '?');
	if (!x86_lookup_mnemonic(name, draft->mode, &sized))
		return false;
	draft->mnemonic = sized.mnemonic;
	return true;
}

static void apply_spelling(struct x86_parser *p)
{
	struct x86_insn *draft = &p->draft;
	struct x86_spelling *spelling = &p->spelling;
	if (draft->mnemonic == M(MOVQ) && !has_simd_register(draft)) {
		draft->mnemonic = M(MOV);
		spelling->operand_size = spelling->memory_size = 8;
	}
	draft->operand_size = spelling->operand_size;
	draft->is_absolute64 = spelling->is_absolute64;
	if (spelling->has_predicate)
		draft->operands[draft->operand_count++] =
			(struct insn_operand){INSN_IMMEDIATE, .value = spelling->predicate};
	int found = insn_find_operand(&draft->common, INSN_MEMORY);
	if (found < 0)
		return;
	struct insn_operand *memory = &draft->operands[found];
	x86_drop_default_segment(memory);
	if (!memory->size && !draft->broadcast)
		memory->size = spelling->memory_size;
	bool is_branch = draft->mnemonic == M(CALL) || draft->mnemonic == M(JMP);
	if (is_branch && (memory->size == 6 || memory->size == 10))
		draft->is_far = true;
}

// Debuggers print the address that a rip-relative operand comes to. Where no instruction could hold
// it, it is kept like a name.
static bool keep_address_as_name(struct x86_parser *p)
{
	int found = insn_find_operand(&p->draft.common, INSN_MEMORY);
	struct insn_operand *memory = &p->draft.operands[MAX(found, 0)];
	if (found < 0 || memory->base || memory->index || memory->text ||
	    p->draft.mode != X86_MODE_64 || x86_fits(memory->value, 4))
		return false;
	memory->text = arena_printf(p->s->arena, "0x%" PRIx64, (uint64_t)memory->value);
	memory->value = 0;
	return true;
}

// Old versions of Visual Studio print a negative displacement as 32 bits: [rbp+FFFFFF78h].
static bool extend_displacement(struct x86_insn *draft)
{
	int found = insn_find_operand(&draft->common, INSN_MEMORY);
	struct insn_operand *memory = &draft->operands[MAX(found, 0)];
	if (found < 0 || !memory->base || memory->value <= INT32_MAX || memory->value > UINT32_MAX)
		return false;
	memory->value = insn_sign_extend(memory->value, 4);
	return true;
}

// Zydis takes a size as a hint only.
static bool has_spelled_sizes(const struct x86_parser *p, const struct x86_insn *insn)
{
	const struct insn_operand *source = &insn->operands[1];
	if ((insn->mnemonic == M(MOVZX) || insn->mnemonic == M(MOVSX)) && p->spelling.memory_size &&
	    source->size != p->spelling.memory_size)
		return false;
	unsigned size = p->spelling.operand_size;
	return !size || size == insn->operand_size || size == insn->operands[0].size ||
	       (!x86_takes_suffix(insn->mnemonic) && size == source->size);
}

static bool fail_to_encode(struct x86_parser *p)
{
	struct x86_insn other = p->draft, encoded;
	other.mode = other.mode == X86_MODE_64 ? X86_MODE_32 : X86_MODE_64;
	if (x86_encode(&other, &encoded) == X86_ENCODED && has_spelled_sizes(p, &encoded) &&
	    insn_find_operand(&other.common, INSN_IMMEDIATE) < 0)
		return scan_fail(p->s, p->mnemonic_at, "this '%s' exists only in %u-bit code",
				 p->mnemonic, 8 * x86_word_size(other.mode));
	return scan_fail(p->s, p->mnemonic_at, "no form of '%s' takes these operands", p->mnemonic);
}

bool x86_parser_finish(struct x86_parser *p, bool is_att)
{
	struct x86_insn *draft = &p->draft;
	struct x86_insn *insn = x86_parser_result(p);
	if (is_att && !x86_keeps_operand_order(draft))
		reverse_operands(draft);
	if (!draft->operand_count)
		draft->mnemonic = popping_form(draft->mnemonic);
	if (is_att)
		draft->mnemonic = x86_att_x87(draft);
	if (is_string(draft) && !absorb_string_operands(p))
		return scan_fail(p->s, p->mnemonic_at, "no form of '%s' takes these operands",
				 p->mnemonic);
	apply_spelling(p);
	x86_parser_mend_dialect(p);
	static const uint8_t fwait[] = {0x9b};
	p->statement->before = (struct bytes){fwait, p->spelling.waits ? sizeof(fwait) : 0};
	enum x86_encoding_result result = x86_encode(draft, insn);
	if (result == X86_NO_SUCH_FORM && (keep_address_as_name(p) || extend_displacement(draft)))
		result = x86_encode(draft, insn);
	if (result == X86_NO_SUCH_FORM && x86_parser_encode_dialect(p, insn))
		result = X86_ENCODED;
	if (result == X86_SIZE_AMBIGUOUS)
		return scan_fail(p->s, p->mnemonic_at,
				 "the size of the memory operand is not said; add %s",
				 is_att ? "a suffix to the mnemonic" : "one, such as 'dword ptr'");
	return (result == X86_ENCODED && has_spelled_sizes(p, insn)) || fail_to_encode(p);
}

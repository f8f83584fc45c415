#include "arch/x86/encode.h"

#include "arch/x86/emit.h"
#include "arch/x86/names.h"
#include "arch/x86/reformat.h"
#include "arch/x86/shorthand.h"
#include "base/alloc.h"

static bool encode_any_encoding(const struct x86_insn *draft, struct x86_insn *ret)
{
	const ZydisEncodableEncoding older =
		ZYDIS_ENCODABLE_ENCODING_LEGACY | ZYDIS_ENCODABLE_ENCODING_3DNOW |
		ZYDIS_ENCODABLE_ENCODING_XOP | ZYDIS_ENCODABLE_ENCODING_VEX;
	const ZydisEncodableEncoding evex = ZYDIS_ENCODABLE_ENCODING_EVEX;
	bool needs_evex = draft->mask || draft->zeroing || draft->broadcast || draft->rounding ||
			  draft->prefixes & X86_EVEX ||
			  (x86_prefers_evex(draft->mnemonic) && !(draft->prefixes & X86_VEX));
	if (!needs_evex && (x86_emit(draft, (struct x86_choices){older, false, -1}, ret) ||
			    (draft->operand_count >= 4 &&
			     (x86_emit(draft, (struct x86_choices){older, false, 3}, ret) ||
			      x86_emit(draft, (struct x86_choices){older, false, 2}, ret)))))
		return true;
	if (draft->prefixes & X86_VEX || ZydisMnemonicGetString(draft->mnemonic)[0] != 'v' ||
	    draft->operand_count == INSN_OPERANDS_MAX)
		return false;
	return x86_emit(draft, (struct x86_choices){evex, true, -1}, ret) ||
	       (!draft->mask && x86_emit(draft, (struct x86_choices){evex, false, -1}, ret));
}

static bool has_immediate(const struct x86_insn *insn, int index, int64_t value)
{
	const struct insn_operand *operand = &insn->operands[index];
	return x86_fits(value, operand->size) &&
	       insn_truncate(value, operand->size) == insn_truncate(operand->value, operand->size);
}

// 0xff and -1 are the same byte, but Zydis takes only one of them, and which depends on the opcode.
static bool encode_any_sign(const struct x86_insn *draft, struct x86_insn *ret)
{
	int index = draft->operand_count - 1;
	if (index < 0 || draft->operands[index].kind != INSN_IMMEDIATE)
		return encode_any_encoding(draft, ret);
	struct x86_insn trial = *draft;
	if (draft->operands[index].text) {
		trial.operands[index].value = X86_WIDE_32;
		return encode_any_encoding(&trial, ret) || encode_any_encoding(draft, ret);
	}
	int64_t value = draft->operands[index].value;
	if (encode_any_encoding(draft, ret) && has_immediate(ret, index, value))
		return true;
	for (unsigned size = 1; size <= 4; size *= 2) {
		int64_t other = value < 0 ? (int64_t)insn_truncate(value, size)
					  : insn_sign_extend(value, size);
		trial.operands[index].value = other;
		if (other != value && x86_fits(value, size) && encode_any_encoding(&trial, ret) &&
		    has_immediate(ret, index, value))
			return true;
	}
	return false;
}

static bool encode_sized(const struct x86_insn *draft, int memory, unsigned size,
			 struct x86_insn *ret)
{
	struct x86_insn trial = *draft;
	trial.operands[memory].size = (uint16_t)size;
	return encode_any_sign(&trial, ret);
}

// The size that assemblers take where several are possible, or 0.
static unsigned default_size(const struct x86_insn *draft)
{
	switch (draft->mnemonic) {
	case M(CALL):
	case M(JMP):
		return draft->is_far ? 6 : x86_word_size(draft->mode);
	case M(PUSH):
	case M(POP):
		return x86_word_size(draft->mode);
	case M(FLDENV):
	case M(FNSTENV):
		return 28;
	case M(FRSTOR):
	case M(FNSAVE):
		return 108;
	case M(NOP):
		return 4;
	default:
		return x86_converts_from_integer(draft->mnemonic) ? 4 : 0;
	}
}

static enum x86_encoding_result encode_any_size(const struct x86_insn *draft, int memory,
						struct x86_insn *ret)
{
	static const uint16_t sizes[] = {1, 2, 4, 8, 16, 32, 64, 6, 10, 48, 512, 576, 0};
	if (default_size(draft) && encode_sized(draft, memory, default_size(draft), ret))
		return X86_ENCODED;
	for (unsigned i = 0; i < draft->operand_count; i++) {
		unsigned size = x86_register_size(draft->operands[i].reg);
		if (size && encode_sized(draft, memory, size, ret) &&
		    x86_memory_size_is_implied(ret))
			return X86_ENCODED;
	}
	bool found = false;
	struct x86_insn other;
	for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
		if (!encode_sized(draft, memory, sizes[i], found ? &other : ret))
			continue;
		if (found && other.operands[memory].size != ret->operands[memory].size)
			return X86_SIZE_AMBIGUOUS;
		found = true;
	}
	return found ? X86_ENCODED : X86_NO_SUCH_FORM;
}

static enum x86_encoding_result encode_as_written(const struct x86_insn *draft,
						  struct x86_insn *ret)
{
	int memory = insn_find_operand(&draft->common, INSN_MEMORY);
	if (memory < 0)
		return encode_any_sign(draft, ret) ? X86_ENCODED : X86_NO_SUCH_FORM;
	unsigned size = draft->operands[memory].size;
	if (draft->mnemonic == M(LEA) || draft->mnemonic == M(BNDLDX) ||
	    draft->mnemonic == M(BNDSTX))
		return encode_sized(draft, memory, 0, ret) ? X86_ENCODED : X86_NO_SUCH_FORM;
	if (!size)
		return encode_any_size(draft, memory, ret);
	if (encode_any_sign(draft, ret))
		return X86_ENCODED;
	// Tools differ on the size of a cache line, a descriptor or a scalar in a vector. Among
	// integers, a size that does not fit is a mistake.
	if (x86_takes_suffix(draft->mnemonic) || x86_is_x87(draft->mnemonic) ||
	    encode_any_size(draft, memory, ret) != X86_ENCODED)
		return X86_NO_SUCH_FORM;
	return X86_ENCODED;
}

static void copy_texts(const struct x86_insn *draft, struct x86_insn *insn)
{
	for (unsigned i = 0; i < draft->operand_count; i++) {
		int same = insn_find_operand(&insn->common, draft->operands[i].kind);
		if (same >= 0 && draft->operands[i].text)
			insn->operands[same].text = draft->operands[i].text;
	}
}

enum x86_encoding_result x86_encode(const struct x86_insn *draft, struct x86_insn *ret)
{
	enum x86_encoding_result result = encode_as_written(draft, ret);
	for (unsigned attempt = 0; result == X86_NO_SUCH_FORM; attempt++) {
		struct x86_insn other = *draft;
		if (!x86_reformat(&other, attempt))
			break;
		result = encode_as_written(&other, ret);
	}
	if (result == X86_ENCODED)
		copy_texts(draft, ret);
	return result;
}

bool x86_patch(struct x86_insn *insn, enum insn_operand_kind kind, int64_t value)
{
	unsigned start = kind == INSN_MEMORY ? insn->displacement_at : insn->immediate_at;
	unsigned end =
		kind == INSN_MEMORY && insn->immediate_at ? insn->immediate_at : insn->length;
	if (!start || end - start > sizeof(value))
		return false;
	if (kind == INSN_TARGET)
		value = (int64_t)((uint64_t)value - insn->address - insn->length);
	value = insn_sign_extend(value, x86_word_size(insn->mode));
	if (insn_sign_extend(value, end - start) != value)
		return false;
	memcpy(insn->bytes + start, &value, end - start);
	return true;
}

#include "x86/encode.h"

#include <string.h>

#include "base/alloc.h"
#include "x86/names.h"
#include "x86/respell.h"

#define M(name) ZYDIS_MNEMONIC_##name

// Values that need the widest field, to be overwritten.
#define WIDE_32 INT64_C(0x10000000)
#define WIDE_64 INT64_C(0x1000000000000000)

enum { PREFIX_ADDRESS_SIZE = 0x67, PREFIX_REX_W = 0x48, MODRM_RAX_SIB = 0x04 };

// What the text cannot say, and Zydis must be told.
struct choices {
	ZydisEncodableEncoding encodings;
	bool has_mask_operand;
	int in_immediate; // the register operand that is encoded in an immediate, or -1
};

static ZydisOperandSizeHint size_hint(unsigned size)
{
	static const ZydisOperandSizeHint hints[] = {[1] = ZYDIS_OPERAND_SIZE_HINT_8,
						     [2] = ZYDIS_OPERAND_SIZE_HINT_16,
						     [4] = ZYDIS_OPERAND_SIZE_HINT_32,
						     [8] = ZYDIS_OPERAND_SIZE_HINT_64};
	return size < ARRAY_LEN(hints) ? hints[size] : ZYDIS_OPERAND_SIZE_HINT_NONE;
}

// An absolute address between 2 and 4 GB is reached only with a 32-bit address size.
static bool needs_address_prefix(const struct x86_insn *draft)
{
	int found = x86_find_operand(draft, X86_MEMORY);
	if (found < 0)
		return draft->prefixes & X86_SHORT_ADDRESS;
	const struct x86_operand *memory = &draft->operands[found];
	return draft->mode == X86_MODE_64 && !memory->base && !memory->index &&
	       !draft->is_absolute64 &&
	       (draft->prefixes & X86_SHORT_ADDRESS ||
		(memory->value > INT32_MAX && memory->value <= UINT32_MAX));
}

static unsigned address_size(const struct x86_insn *draft, const struct x86_operand *memory)
{
	if (memory->base || (memory->index && !x86_is_vector(memory->index)))
		return x86_register_size(memory->base ? memory->base : memory->index);
	if (draft->mode == X86_MODE_32)
		return draft->prefixes & X86_SHORT_ADDRESS ? 2 : 4;
	return 8;
}

static void request_memory(const struct x86_insn *draft, const struct x86_operand *from,
			   ZydisEncoderRequest *request, ZydisEncoderOperand *to)
{
	unsigned size = address_size(draft, from);
	bool is_cut = draft->mnemonic == M(LEA) && x86_register_size(draft->operands[0].reg) <= 4;
	unsigned wraps_at = needs_address_prefix(draft) || is_cut ? MIN(size, 4) : size;
	int64_t displacement = from->value;
	if (draft->is_absolute64 && draft->mode == X86_MODE_64 && !from->base && !from->index)
		displacement = WIDE_64;
	else if (from->text)
		displacement = size == 2 ? INT16_MAX : WIDE_32;
	else if (x86_fits(displacement, wraps_at))
		displacement = x86_sign_extend(displacement, wraps_at);
	to->type = ZYDIS_OPERAND_TYPE_MEMORY;
	to->mem.base = from->base;
	to->mem.index = from->index;
	to->mem.scale = from->index ? MAX(from->scale, 1) : 0;
	to->mem.displacement = displacement;
	// Zydis gives an address that is only computed the size of an address.
	bool is_computed = draft->mnemonic == M(LEA) || draft->mnemonic == M(BNDMK) ||
			   (draft->mnemonic >= M(BNDCL) && draft->mnemonic <= M(BNDCU));
	to->mem.size = is_computed ? (uint16_t)size : from->size;
	request->address_size_hint = size == 8	 ? ZYDIS_ADDRESS_SIZE_HINT_64
				     : size == 4 ? ZYDIS_ADDRESS_SIZE_HINT_32
						 : ZYDIS_ADDRESS_SIZE_HINT_16;
}

static void request_operand(const struct x86_insn *draft, const struct x86_operand *from,
			    ZydisEncoderRequest *request)
{
	ZydisEncoderOperand *to = &request->operands[request->operand_count++];
	if (from->kind == X86_REGISTER) {
		to->type = ZYDIS_OPERAND_TYPE_REGISTER;
		to->reg.value = from->reg;
	} else if (from->kind == X86_MEMORY) {
		request_memory(draft, from, request, to);
	} else if (from->kind == X86_TARGET) {
		to->type = ZYDIS_OPERAND_TYPE_IMMEDIATE;
		if (draft->operand_size == 2)
			request->branch_width = ZYDIS_BRANCH_WIDTH_16;
		else if (from->size == 4 || draft->mnemonic == M(CALL) ||
			 draft->mnemonic == M(XBEGIN) || draft->prefixes & X86_BND)
			to->imm.s = WIDE_32;
	} else {
		to->type = ZYDIS_OPERAND_TYPE_IMMEDIATE;
		to->imm.s =
			draft->is_absolute64 && draft->mode == X86_MODE_64 ? WIDE_64 : from->value;
	}
}

static void request_evex(const struct x86_insn *draft, ZydisEncoderRequest *request)
{
	request->evex.zeroing_mask = draft->zeroing;
	request->evex.sae = draft->rounding != X86_ROUND_DEFAULT;
	if (draft->rounding && draft->rounding != X86_ROUND_SAE)
		request->evex.rounding =
			ZYDIS_ROUNDING_MODE_RN + (draft->rounding - X86_ROUND_NEAREST);
	if (draft->broadcast)
		request->evex.broadcast =
			ZYDIS_BROADCAST_MODE_1_TO_2 + (unsigned)__builtin_ctz(draft->broadcast) - 1;
}

static void make_request(const struct x86_insn *draft, struct choices choices,
			 ZydisEncoderRequest *request)
{
	*request = (ZydisEncoderRequest){
		.machine_mode = draft->mode == X86_MODE_64 ? ZYDIS_MACHINE_MODE_LONG_64
							   : ZYDIS_MACHINE_MODE_LEGACY_32,
		.allowed_encodings = choices.encodings,
		.mnemonic = draft->mnemonic,
		.branch_type = draft->is_far ? ZYDIS_BRANCH_TYPE_FAR : ZYDIS_BRANCH_TYPE_NONE,
		.operand_size_hint = size_hint(draft->operand_size),
	};
	// Of its two forms with memory, assemblers choose the one without REX.W.
	if ((draft->mnemonic == M(MOVQ) || draft->mnemonic == M(VMOVQ)) &&
	    x86_find_operand(draft, X86_MEMORY) >= 0)
		request->operand_size_hint = ZYDIS_OPERAND_SIZE_HINT_32;
	if (draft->is_far && draft->mnemonic == M(RET) && draft->operand_size == 8)
		request->branch_width = ZYDIS_BRANCH_WIDTH_64;
	else if (draft->operand_size == 2 && (draft->is_far || draft->mnemonic == M(RET)))
		request->branch_width = ZYDIS_BRANCH_WIDTH_16;
	if (draft->is_far && draft->operand_count == 2) {
		request->operands[request->operand_count++] =
			(ZydisEncoderOperand){.type = ZYDIS_OPERAND_TYPE_POINTER,
					      .ptr = {(uint16_t)draft->operands[0].value,
						      (uint32_t)draft->operands[1].value}};
		return;
	}
	for (int i = 0; i < draft->operand_count; i++) {
		request->operands[request->operand_count].reg.is4 = i == choices.in_immediate;
		request_operand(draft, &draft->operands[i], request);
		if (i == 0 && choices.has_mask_operand) {
			ZydisRegister mask = draft->mask ? draft->mask : ZYDIS_REGISTER_K0;
			request_operand(draft, &(struct x86_operand){X86_REGISTER, .reg = mask},
					request);
		}
	}
	request_evex(draft, request);
}

// We write these ourselves: Zydis refuses those that the processor ignores, which code still has.
static size_t write_prefixes(const struct x86_insn *draft, uint8_t *bytes)
{
	static const uint8_t segments[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65}; // from es on
	static const struct {
		unsigned prefixes;
		uint8_t byte;
	} others[] = {{X86_NOTRACK, 0x3e},
		      {X86_REP | X86_REPE | X86_XRELEASE, 0xf3},
		      {X86_REPNE | X86_BND | X86_XACQUIRE, 0xf2},
		      {X86_LOCK, 0xf0}};
	int memory = x86_find_operand(draft, X86_MEMORY);
	ZydisRegister segment = draft->segment;
	if (memory >= 0 && draft->operands[memory].segment)
		segment = draft->operands[memory].segment;
	size_t len = 0;
	if (segment)
		bytes[len++] = segments[segment - ZYDIS_REGISTER_ES];
	if (needs_address_prefix(draft))
		bytes[len++] = PREFIX_ADDRESS_SIZE;
	for (size_t i = 0; i < ARRAY_LEN(others); i++)
		if (draft->prefixes & others[i].prefixes)
			bytes[len++] = others[i].byte;
	if (draft->mnemonic == M(SYSEXIT) && draft->operand_size == 8) // Zydis ignores the hint
		bytes[len++] = PREFIX_REX_W;
	return len;
}

// To save a byte, Zydis gives the accumulator's move to or from a small address an opcode and a
// prefix that no assembler does. The result is the operand with that register, or -1.
static int accumulator_to_avoid(const struct x86_insn *draft)
{
	int memory = x86_find_operand(draft, X86_MEMORY);
	if (draft->mnemonic != M(MOV) || draft->mode != X86_MODE_64 || draft->is_absolute64 ||
	    draft->operand_count != 2 || memory < 0)
		return -1;
	const struct x86_operand *address = &draft->operands[memory];
	ZydisRegister reg = draft->operands[!memory].reg;
	return !address->base && !address->index && x86_fits(address->value, 4) &&
			       x86_gpr_of(reg) == X86_RAX && reg != ZYDIS_REGISTER_AH
		       ? !memory
		       : -1;
}

static bool encode_with(const struct x86_insn *draft, struct choices choices, struct x86_insn *ret)
{
	ZydisEncoderRequest request;
	uint8_t bytes[2 * X86_MAX_LENGTH];
	ZyanUSize len = X86_MAX_LENGTH;
	size_t start = write_prefixes(draft, bytes);
	make_request(draft, choices, &request);
	int accumulator = accumulator_to_avoid(draft);
	if (accumulator >= 0)
		request.operands[accumulator].reg.value++; // rcx stands in
	if (ZYAN_FAILED(ZydisEncoderEncodeInstruction(&request, bytes + start, &len)))
		return false;
	if (accumulator >= 0) // the ModRM byte, before a SIB byte and the address
		bytes[start + len - 6] = MODRM_RAX_SIB;
	if (draft->is_absolute64 && draft->mode == X86_MODE_64 && len > 8) {
		const struct x86_operand *wide = &draft->operands[draft->operands[0].reg ? 1 : 0];
		memcpy(bytes + start + len - 8, &wide->value, 8);
	}
	return x86_decode_mode(draft->mode, bytes, start + len, draft->address, ret) &&
	       ret->length == start + len;
}

static bool encode_any_encoding(const struct x86_insn *draft, struct x86_insn *ret)
{
	const ZydisEncodableEncoding older =
		ZYDIS_ENCODABLE_ENCODING_LEGACY | ZYDIS_ENCODABLE_ENCODING_3DNOW |
		ZYDIS_ENCODABLE_ENCODING_XOP | ZYDIS_ENCODABLE_ENCODING_VEX;
	const ZydisEncodableEncoding evex = ZYDIS_ENCODABLE_ENCODING_EVEX;
	bool needs_evex = draft->mask || draft->zeroing || draft->broadcast || draft->rounding ||
			  draft->prefixes & X86_EVEX ||
			  (x86_prefers_evex(draft->mnemonic) && !(draft->prefixes & X86_VEX));
	if (!needs_evex && (encode_with(draft, (struct choices){older, false, -1}, ret) ||
			    (draft->operand_count >= 4 &&
			     (encode_with(draft, (struct choices){older, false, 3}, ret) ||
			      encode_with(draft, (struct choices){older, false, 2}, ret)))))
		return true;
	if (draft->prefixes & X86_VEX || ZydisMnemonicGetString(draft->mnemonic)[0] != 'v' ||
	    draft->operand_count == X86_MAX_OPERANDS)
		return false;
	return encode_with(draft, (struct choices){evex, true, -1}, ret) ||
	       (!draft->mask && encode_with(draft, (struct choices){evex, false, -1}, ret));
}

static bool has_immediate(const struct x86_insn *insn, int index, int64_t value)
{
	const struct x86_operand *operand = &insn->operands[index];
	return x86_fits(value, operand->size) &&
	       x86_truncate(value, operand->size) == x86_truncate(operand->value, operand->size);
}

// 0xff and -1 are the same byte, but Zydis takes only one of them, and which depends on the opcode.
static bool encode_any_sign(const struct x86_insn *draft, struct x86_insn *ret)
{
	int index = draft->operand_count - 1;
	if (index < 0 || draft->operands[index].kind != X86_IMMEDIATE)
		return encode_any_encoding(draft, ret);
	struct x86_insn trial = *draft;
	if (draft->operands[index].text) {
		trial.operands[index].value = WIDE_32;
		return encode_any_encoding(&trial, ret) || encode_any_encoding(draft, ret);
	}
	int64_t value = draft->operands[index].value;
	if (encode_any_encoding(draft, ret) && has_immediate(ret, index, value))
		return true;
	for (unsigned size = 1; size <= 4; size *= 2) {
		int64_t other = value < 0 ? (int64_t)x86_truncate(value, size)
					  : x86_sign_extend(value, size);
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
	int memory = x86_find_operand(draft, X86_MEMORY);
	if (memory < 0)
		return encode_any_sign(draft, ret) ? X86_ENCODED : X86_NO_SUCH_FORM;
	unsigned size = draft->operands[memory].size;
	if (draft->mnemonic == M(LEA))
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
		int same = x86_find_operand(insn, draft->operands[i].kind);
		if (same >= 0 && draft->operands[i].text)
			insn->operands[same].text = draft->operands[i].text;
	}
}

enum x86_encoding_result x86_encode(const struct x86_insn *draft, struct x86_insn *ret)
{
	enum x86_encoding_result result = encode_as_written(draft, ret);
	for (unsigned attempt = 0; result == X86_NO_SUCH_FORM; attempt++) {
		struct x86_insn other = *draft;
		if (!x86_respell(&other, attempt))
			break;
		result = encode_as_written(&other, ret);
	}
	if (result == X86_ENCODED)
		copy_texts(draft, ret);
	return result;
}

bool x86_patch(struct x86_insn *insn, enum x86_operand_kind kind, int64_t value)
{
	unsigned start = kind == X86_MEMORY ? insn->displacement_at : insn->immediate_at;
	unsigned end = kind == X86_MEMORY && insn->immediate_at ? insn->immediate_at : insn->length;
	if (!start || end - start > sizeof(value))
		return false;
	if (kind == X86_TARGET)
		value = (int64_t)((uint64_t)value - insn->address - insn->length);
	value = x86_sign_extend(value, x86_word_size(insn->mode));
	if (x86_sign_extend(value, end - start) != value)
		return false;
	memcpy(insn->bytes + start, &value, end - start);
	return true;
}

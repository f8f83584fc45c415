#include "arch/x86/emit.h"

#include <string.h>

#include "arch/x86/shorthand.h"
#include "base/alloc.h"

// An address or an immediate that needs 64 bits, to be overwritten.
#define WIDE_64 INT64_C(0x1000000000000000)

enum { PREFIX_ADDRESS_SIZE = 0x67, PREFIX_REX = 0x40, PREFIX_REX_W = 0x48, MODRM_RAX_SIB = 0x04 };
enum { MODRM_REGISTER = 0x38 };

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
	int found = insn_find_operand(&draft->common, INSN_MEMORY);
	if (found < 0)
		return draft->prefixes & X86_SHORT_ADDRESS;
	const struct insn_operand *memory = &draft->operands[found];
	return draft->mode == X86_MODE_64 && !memory->base && !memory->index &&
	       !draft->is_absolute64 &&
	       (draft->prefixes & X86_SHORT_ADDRESS ||
		(memory->value > INT32_MAX && memory->value <= UINT32_MAX));
}

static unsigned address_size(const struct x86_insn *draft, const struct insn_operand *memory)
{
	if (memory->base || (memory->index && !x86_is_vector(memory->index)))
		return x86_register_size(memory->base ? memory->base : memory->index);
	if (draft->mode == X86_MODE_32)
		return draft->prefixes & X86_SHORT_ADDRESS ? 2 : 4;
	return 8;
}

static void request_memory(const struct x86_insn *draft, const struct insn_operand *from,
			   ZydisEncoderRequest *request, ZydisEncoderOperand *to)
{
	unsigned size = address_size(draft, from);
	bool is_cut = draft->mnemonic == M(LEA) && x86_register_size(draft->operands[0].reg) <= 4;
	unsigned wraps_at = needs_address_prefix(draft) || is_cut ? MIN(size, 4) : size;
	int64_t displacement = from->value;
	if (draft->is_absolute64 && draft->mode == X86_MODE_64 && !from->base && !from->index)
		displacement = WIDE_64;
	else if (from->text)
		displacement = size == 2 ? INT16_MAX : X86_WIDE_32;
	else if (x86_fits(displacement, wraps_at))
		displacement = insn_sign_extend(displacement, wraps_at);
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

static void request_operand(const struct x86_insn *draft, const struct insn_operand *from,
			    ZydisEncoderRequest *request)
{
	ZydisEncoderOperand *to = &request->operands[request->operand_count++];
	if (from->kind == INSN_REGISTER) {
		to->type = ZYDIS_OPERAND_TYPE_REGISTER;
		to->reg.value = from->reg;
	} else if (from->kind == INSN_MEMORY) {
		request_memory(draft, from, request, to);
	} else if (from->kind == INSN_TARGET) {
		to->type = ZYDIS_OPERAND_TYPE_IMMEDIATE;
		if (draft->operand_size == 2)
			request->branch_width = ZYDIS_BRANCH_WIDTH_16;
		else if (from->size == 4 || draft->mnemonic == M(CALL) ||
			 draft->mnemonic == M(XBEGIN) || draft->prefixes & X86_BND)
			to->imm.s = X86_WIDE_32;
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

static void make_request(const struct x86_insn *draft, struct x86_choices choices,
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
			request_operand(draft, &(struct insn_operand){INSN_REGISTER, .reg = mask},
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
	int memory = insn_find_operand(&draft->common, INSN_MEMORY);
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

// To save a byte, Zydis gives the accumulator's move to or from a small address an address-size
// prefix, which no assembler does. The result is the operand with that register, or -1.
static int accumulator_at_address(const struct x86_insn *draft)
{
	int memory = insn_find_operand(&draft->common, INSN_MEMORY);
	if (draft->mnemonic != M(MOV) || draft->is_absolute64 || draft->operand_count != 2 ||
	    memory < 0)
		return -1;
	const struct insn_operand *address = &draft->operands[memory];
	ZydisRegister reg = draft->operands[!memory].reg;
	if (address->base || address->index || !x86_fits(address->value, 4) ||
	    (draft->mode == X86_MODE_32 && draft->prefixes & X86_SHORT_ADDRESS))
		return -1;
	return x86_gpr_of(reg) == X86_RAX && reg != ZYDIS_REGISTER_AH ? !memory : -1;
}

// movq between xmm and memory has two encodings. Zydis makes 66 REX.W 0f 6e and 7e, where compilers
// and assemblers make f3 0f 7e and 66 0f d6. The result is the new length.
static size_t prefer_vector_movq(uint8_t *bytes, size_t len)
{
	uint8_t *prefix = memchr(bytes, 0x66, len), *escape = memchr(bytes, 0x0f, len);
	if (!prefix || prefix > escape || (escape[-1] & 0xf8) != PREFIX_REX_W)
		return len;
	bool loads = escape[1] == 0x6e;
	*prefix = loads ? 0xf3 : 0x66;
	escape[1] = loads ? 0x7e : 0xd6;
	escape[-1] ^= PREFIX_REX_W ^ PREFIX_REX;
	if (escape[-1] != PREFIX_REX)
		return len;
	memmove(escape - 1, escape, len - (size_t)(escape - bytes));
	return len - 1;
}

// Zydis makes a long nop of 0f 18 /4, which has since become a prefetch. Assemblers make 0f 1f /0.
static void prefer_plain_nop(uint8_t *bytes, size_t len)
{
	uint8_t *opcode = memmem(bytes, len, "\x0f\x18", 2);
	if (opcode && opcode == memchr(bytes, 0x0f, len)) {
		opcode[1] = 0x1f;
		opcode[2] &= (uint8_t)~MODRM_REGISTER;
	}
}

// Asks Zydis, and mends the encodings for which it cannot be asked. The result is the length, or 0.
static size_t write_instruction(const struct x86_insn *draft, struct x86_choices choices,
				uint8_t *bytes)
{
	ZydisEncoderRequest request;
	ZyanUSize len = INSN_LENGTH_MAX;
	bool is_64 = draft->mode == X86_MODE_64;
	int accumulator = accumulator_at_address(draft);
	make_request(draft, choices, &request);
	if (accumulator >= 0 && is_64)
		request.operands[accumulator].reg.value++; // rcx stands in
	else if (accumulator >= 0)
		request.operands[!accumulator].mem.displacement = X86_WIDE_32;
	if (ZYAN_FAILED(ZydisEncoderEncodeInstruction(&request, bytes, &len)))
		return 0;
	if (accumulator >= 0 && is_64)
		bytes[len - 6] = MODRM_RAX_SIB; // before a SIB byte and the address
	else if (accumulator >= 0)
		memcpy(bytes + len - 4, &draft->operands[!accumulator].value, 4);
	else if (draft->is_absolute64 && is_64 && len > 8)
		memcpy(bytes + len - 8, &draft->operands[draft->operands[0].reg ? 1 : 0].value, 8);
	else if (draft->mnemonic == M(MOVQ) && insn_find_operand(&draft->common, INSN_MEMORY) >= 0)
		len = prefer_vector_movq(bytes, len);
	else if (draft->mnemonic == M(NOP))
		prefer_plain_nop(bytes, len);
	return len;
}

// Zydis 4.0 cannot encode these two, but they are bndcl and bndmk without the prefix f3.
static size_t write_bound_table_access(const struct x86_insn *draft, struct x86_choices choices,
				       uint8_t *bytes)
{
	bool stores = draft->mnemonic == M(BNDSTX);
	struct x86_insn other = *draft;
	other.mnemonic = stores ? M(BNDMK) : M(BNDCL);
	other.operands[0] = draft->operands[stores];
	other.operands[1] = draft->operands[!stores];
	size_t len = write_instruction(&other, choices, bytes);
	uint8_t *prefix = memchr(bytes, 0xf3, len);
	if (!prefix || other.operands[1].kind != INSN_MEMORY)
		return 0;
	memmove(prefix, prefix + 1, --len - (size_t)(prefix - bytes));
	return len;
}

bool x86_emit(const struct x86_insn *draft, struct x86_choices choices, struct x86_insn *ret)
{
	uint8_t bytes[2 * INSN_LENGTH_MAX];
	size_t prefixes_len = write_prefixes(draft, bytes);
	size_t len = prefixes_len;
	if (draft->mnemonic == M(BNDLDX) || draft->mnemonic == M(BNDSTX))
		len += write_bound_table_access(draft, choices, bytes + len);
	else
		len += write_instruction(draft, choices, bytes + len);
	return len > prefixes_len &&
	       x86_decode_mode(draft->mode, bytes, len, draft->address, ret) && ret->length == len;
}

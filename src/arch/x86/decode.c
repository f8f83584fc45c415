// From bytes to the model: Zydis decodes, and its operands are reshaped into an assembler's.
#include <pthread.h>
#include <string.h>

#include "arch/x86/length.h"
#include "base/alloc.h"

enum { PREFIX_CS = 0x2e, PREFIX_REP = 0xf3, OPCODE_NOP = 0x90, OPCODE_PREFETCH = 0x18 };

static ZydisDecoder decoders[2];
static pthread_once_t decoders_once = PTHREAD_ONCE_INIT;

static void init_decoders(void)
{
	ZydisDecoderInit(&decoders[X86_MODE_64], ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderInit(&decoders[X86_MODE_32], ZYDIS_MACHINE_MODE_LEGACY_32,
			 ZYDIS_STACK_WIDTH_32);
}

static bool has_prefix_byte(const ZydisDecodedInstruction *in, uint8_t value)
{
	for (unsigned i = 0; i < in->raw.prefix_count; i++)
		if (in->raw.prefixes[i].value == value)
			return true;
	return false;
}

static unsigned prefixes_of(const ZydisDecodedInstruction *in)
{
	static const struct {
		ZydisInstructionAttributes attribute;
		enum x86_prefix prefix;
	} known[] = {
		{ZYDIS_ATTRIB_HAS_LOCK, X86_LOCK},
		{ZYDIS_ATTRIB_HAS_REP, X86_REP},
		{ZYDIS_ATTRIB_HAS_REPE, X86_REPE},
		{ZYDIS_ATTRIB_HAS_REPNE, X86_REPNE},
		{ZYDIS_ATTRIB_HAS_BND, X86_BND},
		{ZYDIS_ATTRIB_HAS_NOTRACK, X86_NOTRACK},
		{ZYDIS_ATTRIB_HAS_XACQUIRE, X86_XACQUIRE},
		{ZYDIS_ATTRIB_HAS_XRELEASE, X86_XRELEASE},
	};
	unsigned prefixes = 0;
	for (size_t i = 0; i < ARRAY_LEN(known); i++)
		if (in->attributes & known[i].attribute)
			prefixes |= known[i].prefix;
	// The processor ignores this one, but compilers write it on purpose.
	if (in->mnemonic == ZYDIS_MNEMONIC_RET && !prefixes && has_prefix_byte(in, PREFIX_REP) &&
	    in->meta.branch_type != ZYDIS_BRANCH_TYPE_FAR)
		prefixes = X86_REPE;
	return prefixes;
}

static ZydisRegister segment_override(const ZydisDecodedInstruction *in)
{
	static const ZydisRegister by_attribute[] = {ZYDIS_REGISTER_CS, ZYDIS_REGISTER_SS,
						     ZYDIS_REGISTER_DS, ZYDIS_REGISTER_ES,
						     ZYDIS_REGISTER_FS, ZYDIS_REGISTER_GS};
	for (size_t i = 0; i < ARRAY_LEN(by_attribute); i++)
		if (in->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_CS << i)
			return by_attribute[i];
	bool is_padding = in->meta.category == ZYDIS_CATEGORY_WIDENOP && in->raw.modrm.mod != 3;
	return is_padding && has_prefix_byte(in, PREFIX_CS) ? ZYDIS_REGISTER_CS
							    : ZYDIS_REGISTER_NONE;
}

static enum insn_flow flow_of(const ZydisDecodedInstruction *in)
{
	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
		return FLOW_TRAP;
	case ZYDIS_MNEMONIC_JMP:
		return FLOW_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	default:
		if (in->meta.category == ZYDIS_CATEGORY_COND_BR && in->operand_count_visible)
			return FLOW_CONDITIONAL;
		return in->meta.category == ZYDIS_CATEGORY_RET ? FLOW_RETURN : FLOW_NEXT;
	}
}

static enum insn_operation operation_of(const struct x86_insn *insn)
{
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return OPERATION_NOP;
	case ZYDIS_MNEMONIC_XCHG:
		return insn->operands[0].reg == ZYDIS_REGISTER_AX &&
				       insn->operands[1].reg == ZYDIS_REGISTER_AX
			       ? OPERATION_NOP
			       : OPERATION_OTHER;
	case ZYDIS_MNEMONIC_MOV:
		return OPERATION_MOVE;
	case ZYDIS_MNEMONIC_MOVSXD:
		return OPERATION_MOVE_SIGNED;
	case ZYDIS_MNEMONIC_LEA:
		return OPERATION_TAKE_ADDRESS;
	case ZYDIS_MNEMONIC_ADD:
		return OPERATION_ADD;
	case ZYDIS_MNEMONIC_SHL:
		return OPERATION_SHIFT_LEFT;
	case ZYDIS_MNEMONIC_IMUL:
		return OPERATION_MULTIPLY;
	case ZYDIS_MNEMONIC_XOR:
		return OPERATION_EXCLUSIVE_OR;
	case ZYDIS_MNEMONIC_TEST:
		return OPERATION_TEST;
	case ZYDIS_MNEMONIC_CMP:
		return OPERATION_COMPARE;
	case ZYDIS_MNEMONIC_JZ:
		return OPERATION_IF_EQUAL;
	case ZYDIS_MNEMONIC_JNZ:
		return OPERATION_IF_NOT_EQUAL;
	case ZYDIS_MNEMONIC_JNBE:
		return OPERATION_IF_ABOVE;
	case ZYDIS_MNEMONIC_JNB:
		return OPERATION_IF_NOT_BELOW;
	case ZYDIS_MNEMONIC_PUSH:
		return OPERATION_PUSH;
	case ZYDIS_MNEMONIC_POP:
		return OPERATION_POP;
	default:
		return x86_is_string(insn) ? OPERATION_BLOCK : OPERATION_OTHER;
	}
}

static gpr_set gpr_bit(ZydisRegister reg)
{
	enum x86_gpr gpr = x86_gpr_of(reg);
	return gpr == X86_NO_GPR ? 0 : 1U << gpr;
}

static void note_registers(struct x86_insn *insn, const ZydisDecodedOperand *from)
{
	if (from->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		insn->reads |= gpr_bit(from->mem.base) | gpr_bit(from->mem.index);
	} else if (from->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		gpr_set bit = gpr_bit(from->reg.value);
		if (from->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			insn->reads |= bit;
		if (from->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			insn->writes |= bit;
	}
}

static void set_immediate(struct x86_insn *insn, const ZydisDecodedInstruction *in,
			  const ZydisDecodedOperand *from, struct insn_operand *to)
{
	if (from->imm.is_relative) {
		uint64_t target = insn->address + insn->length + from->imm.value.u;
		to->kind = INSN_TARGET;
		to->value = (int64_t)insn_truncate((int64_t)target, x86_word_size(insn->mode));
		return;
	}
	unsigned encoded = in->raw.imm[0].size / 8U;
	to->kind = INSN_IMMEDIATE;
	to->value = from->imm.value.s;
	if (!encoded) {
		insn->has_implied_one = true;
	} else if (from->imm.is_signed) {
		to->size = insn->operand_size;
		to->is_extended = encoded < to->size;
		if (!to->is_extended)
			to->value = (int64_t)insn_truncate(to->value, to->size);
	}
	insn->is_absolute64 = encoded == 8;
}

static void set_memory(struct x86_insn *insn, const ZydisDecodedInstruction *in,
		       const ZydisDecodedOperand *from, struct insn_operand *to)
{
	to->kind = INSN_MEMORY;
	if (from->mem.type == ZYDIS_MEMOP_TYPE_AGEN || from->mem.type == ZYDIS_MEMOP_TYPE_MIB)
		to->size = 0;
	to->base = from->mem.base;
	to->is_relative = to->base == ZYDIS_REGISTER_RIP;
	to->index = from->mem.index;
	to->scale = to->index ? MAX(from->mem.scale, 1) : 0;
	to->has_displacement = from->mem.disp.has_displacement;
	to->value = from->mem.disp.value;
	if (to->base || to->index)
		insn->prefixes &= ~(unsigned)X86_SHORT_ADDRESS;
	else
		to->value = (int64_t)insn_truncate(to->value, in->address_width / 8U);
	to->segment = insn->segment;
	x86_drop_default_segment(to);
	insn->segment = ZYDIS_REGISTER_NONE;
	insn->is_absolute64 = in->raw.disp.size == 64;
}

static void add_operand(struct x86_insn *insn, const ZydisDecodedInstruction *in,
			const ZydisDecodedOperand *from)
{
	struct insn_operand *to = &insn->operands[insn->operand_count++];
	to->size = from->size / 8;
	to->is_written = from->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	switch (from->type) {
	case ZYDIS_OPERAND_TYPE_REGISTER:
		to->kind = INSN_REGISTER;
		to->reg = from->reg.value;
		break;
	case ZYDIS_OPERAND_TYPE_MEMORY:
		set_memory(insn, in, from, to);
		break;
	case ZYDIS_OPERAND_TYPE_POINTER:
		to[0] = (struct insn_operand){INSN_IMMEDIATE, 2, .value = from->ptr.segment};
		to[1] = (struct insn_operand){INSN_IMMEDIATE, 4, .value = from->ptr.offset};
		insn->operand_count++;
		break;
	default:
		set_immediate(insn, in, from, to);
	}
}

// Whether an assembler would give this EVEX instruction the older encoding.
static bool fits_vex(const ZydisDecodedInstruction *in, const ZydisDecodedOperand *operands)
{
	ZydisEncoderRequest request;
	if (in->avx.vector_length > 256 || in->raw.evex.aaa || in->raw.evex.b ||
	    x86_prefers_evex(in->mnemonic) ||
	    ZYAN_FAILED(ZydisEncoderDecodedInstructionToEncoderRequest(
		    in, operands, in->operand_count_visible, &request)))
		return false;
	if (operands[1].encoding == ZYDIS_OPERAND_ENCODING_MASK)
		memmove(&request.operands[1], &request.operands[2],
			(--request.operand_count - 1U) * sizeof(request.operands[0]));
	uint8_t bytes[INSN_LENGTH_MAX];
	ZyanUSize length = sizeof(bytes);
	request.allowed_encodings = ZYDIS_ENCODABLE_ENCODING_VEX;
	request.evex.broadcast = ZYDIS_BROADCAST_MODE_INVALID;
	return ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, bytes, &length));
}

static void set_evex(struct x86_insn *insn, const ZydisDecodedInstruction *in,
		     const ZydisDecodedOperand *operands)
{
	if (fits_vex(in, operands))
		insn->prefixes |= X86_EVEX;
	if (in->avx.mask.reg != ZYDIS_REGISTER_K0)
		insn->mask = in->avx.mask.reg;
	insn->zeroing = in->raw.evex.z;
	if (in->avx.rounding.mode)
		insn->rounding =
			X86_ROUND_NEAREST + (in->avx.rounding.mode - ZYDIS_ROUNDING_MODE_RN);
	else if (in->avx.has_sae)
		insn->rounding = X86_ROUND_SAE;
	if (in->avx.broadcast.mode && !in->avx.broadcast.is_static)
		insn->broadcast =
			(uint8_t)(2U << (in->avx.broadcast.mode - ZYDIS_BROADCAST_MODE_1_TO_2));
}

static void set_operands(struct x86_insn *insn, const ZydisDecodedInstruction *in,
			 const ZydisDecodedOperand *operands)
{
	bool addresses_memory = false;
	for (unsigned i = 0; i < in->operand_count; i++) {
		const ZydisDecodedOperand *from = &operands[i];
		note_registers(insn, from);
		addresses_memory |=
			from->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			(i < in->operand_count_visible || x86_gpr_of(from->mem.base) != X86_RSP);
		// Zydis shows the register field of a long nop, which means nothing.
		if (i < in->operand_count_visible &&
		    from->encoding != ZYDIS_OPERAND_ENCODING_MASK &&
		    !(in->mnemonic == ZYDIS_MNEMONIC_NOP && i > 0))
			add_operand(insn, in, from);
	}
	bool counts_in_rcx =
		in->mnemonic >= ZYDIS_MNEMONIC_LOOP && in->mnemonic <= ZYDIS_MNEMONIC_LOOPNE;
	if (!addresses_memory && !counts_in_rcx) {
		insn->prefixes &= ~(unsigned)X86_SHORT_ADDRESS;
		insn->segment = ZYDIS_REGISTER_NONE;
	}
	if (insn->segment == ZYDIS_REGISTER_DS)
		insn->segment = ZYDIS_REGISTER_NONE;
	// Unlike fcomp and fucom, Zydis shows this one's st(0).
	if (in->mnemonic == ZYDIS_MNEMONIC_FUCOMP && insn->operand_count == 2) {
		insn->operands[0] = insn->operands[--insn->operand_count];
		insn->operands[1] = (struct insn_operand){0};
	}
}

// Assemblers make the two-byte nop only from `xchg ax, ax`.
static void reformat_two_byte_nop(struct x86_insn *insn)
{
	insn->mnemonic = ZYDIS_MNEMONIC_XCHG;
	insn->operand_count = 2;
	insn->operands[0] = (struct insn_operand){INSN_REGISTER, 2, .reg = ZYDIS_REGISTER_AX};
	insn->operands[1] = insn->operands[0];
}

// Whether Zydis 4.0 takes the bytes for something that they are not on today's processors.
static bool is_mistaken(const ZydisDecodedInstruction *in)
{
	// These belong to a coprocessor, and APX has since taken MVEX's bit.
	if (in->encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
	    (in->meta.isa_ext >= ZYDIS_ISA_EXT_KNC && in->meta.isa_ext <= ZYDIS_ISA_EXT_KNCV))
		return true;
	// prefetchit0 and its kin were once reserved nops.
	return in->mnemonic == ZYDIS_MNEMONIC_NOP && in->opcode == OPCODE_PREFETCH &&
	       in->raw.modrm.mod != 3;
}

bool x86_decode_mode(enum x86_mode mode, const uint8_t *code, size_t len, uint64_t address,
		     struct x86_insn *ret)
{
	ZydisDecodedInstruction in;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecoderContext context;
	pthread_once(&decoders_once, init_decoders);
	const ZydisDecoder *decoder = &decoders[mode];
	*ret = (struct x86_insn){.address = address, .mode = mode};
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(decoder, &context, code, len, &in)) ||
	    is_mistaken(&in) ||
	    ZYAN_FAILED(ZydisDecoderDecodeOperands(decoder, &context, &in, operands,
						   in.operand_count))) {
		x86_measure(code, len, ret);
		ret->operation = x86_is_unknown(ret) ? OPERATION_UNKNOWN : OPERATION_DATA;
		memcpy(ret->bytes, code, ret->length);
		return false;
	}
	ret->length = in.length;
	memcpy(ret->bytes, code, in.length);
	ret->displacement_at = in.raw.disp.offset;
	ret->immediate_at = in.raw.imm[0].offset;
	ret->mnemonic = in.mnemonic;
	ret->category = in.meta.category;
	ret->flow = flow_of(&in);
	ret->is_far = in.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
	ret->operand_size = in.operand_width / 8;
	if (in.mnemonic == ZYDIS_MNEMONIC_SYSEXIT || in.mnemonic == ZYDIS_MNEMONIC_SYSRET)
		ret->operand_size = MAX(ret->operand_size, 4); // they have no 16-bit form
	if (in.raw.prefix_count) {
		ret->prefixes = prefixes_of(&in);
		ret->segment = segment_override(&in);
		if (in.attributes & ZYDIS_ATTRIB_HAS_ADDRESSSIZE)
			ret->prefixes |= X86_SHORT_ADDRESS;
	}
	set_operands(ret, &in, operands);
	if (in.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
		set_evex(ret, &in, operands);
	else if (x86_prefers_evex(in.mnemonic))
		ret->prefixes |= X86_VEX;
	else if (in.mnemonic == ZYDIS_MNEMONIC_NOP && in.opcode == OPCODE_NOP &&
		 ret->operand_size == 2)
		reformat_two_byte_nop(ret);
	ret->operation = operation_of(ret);
	return true;
}

bool x86_decode(const uint8_t *code, size_t len, uint64_t address, struct x86_insn *ret)
{
	return x86_decode_mode(X86_MODE_64, code, len, address, ret);
}

const char *x86_undecoded_note(enum x86_undecoded undecoded)
{
	static const char *const notes[] = {
		[X86_NO_INSTRUCTION] =
			"no instruction starts with this byte; what follows may be data",
		[X86_CUT_OFF] = "the start of an instruction that is cut off",
		[X86_UNKNOWN] = "an unknown instruction",
		[X86_UNKNOWN_APX] = "an unknown instruction, of APX",
	};
	return notes[undecoded];
}

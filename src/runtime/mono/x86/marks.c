// Data in Mono's code on x86-64, and the steps by which a wrapper leaves managed code
// (mini/mini-amd64.c).
#include "runtime/mono/marks.h"

#include "arch/x86/insn.h"
#include "runtime/mono/references.h"
#include "runtime/mono/x86/cpu.h"

enum { CONSTANT_ALIGNMENT = 16 };

// Each constant is aligned, and the gaps hold leftovers.
static void mark_constant(struct mono_marking *m, const struct insn *user, size_t offset)
{
	// The mask for a double's sign is read as a vector, whose other half is not used.
	bool is_mask =
		user->mnemonic == ZYDIS_MNEMONIC_XORPD || user->mnemonic == ZYDIS_MNEMONIC_ANDPD;
	size_t size =
		MIN(is_mask ? sizeof(double) : user->operands[1].size, m->method->size - offset);
	uint64_t pointer = 0;
	struct strbuf text = {0};
	if (size == sizeof(pointer) && !x86_is_vector(user->operands[0].reg)) {
		memcpy(&pointer, m->bytes.data + offset, size);
		mono_name_reference(&m->mono->base, USE_VALUE, pointer, &text);
	}
	if (text.len)
		mono_mark(m, user->address - m->method->address, MARK_COMMENT, text.data);
	strbuf_deinit(&text);
	mono_mark_data(m, offset, offset + size, "constant");
	if (size < CONSTANT_ALIGNMENT)
		mono_mark_data(m, offset + size, MIN(offset + CONSTANT_ALIGNMENT, m->method->size),
			       "padding");
}

// Constants follow the code, and count as a part of it. Notes the immediates on the way.
static void mark_constants(struct mono_marking *m, struct mono_words *immediates)
{
	struct insn insn;
	size_t offset = 0;
	uint64_t furthest_jump = 0, base = m->method->address;
	while (mono_marking_decode(m, offset, &insn)) {
		offset += insn.length;
		if (insn.operands[1].kind == INSN_IMMEDIATE &&
		    insn.operands[1].value >= TARGET_PAGE_SIZE)
			vec_push(immediates, (uint64_t)insn.operands[1].value);
		uint64_t address;
		if (insn_branch_target(&insn, &address) && address - base < m->bytes.len)
			furthest_jump = MAX(furthest_jump, address - base);
		if (insn.mnemonic != ZYDIS_MNEMONIC_LEA && insn_memory_address(&insn, &address) &&
		    address >= base + offset && address < base + m->method->size) {
			m->bytes.len = MIN(m->bytes.len, address - base);
			mark_constant(m, &insn, address - base);
		}
		bool may_be_last = insn.flow != FLOW_NEXT && furthest_jump < offset;
		if (may_be_last && m->bytes.len < m->method->size &&
		    m->bytes.len - offset < CONSTANT_ALIGNMENT)
			break;
	}
	mono_mark_data(m, offset, m->bytes.len, "padding");
	m->bytes.len = offset;
}

void mono_x86_mark_data(struct mono_marking *m)
{
	struct mono_words immediates = {0};
	mark_constants(m, &immediates);
	// A switch loads the address of its table as an immediate.
	vec_each (immediate, &immediates)
		mono_mark_cases(m, *immediate);
	vec_deinit(&immediates);
}

// What a register is known to hold, in straight-line code.
struct value {
	enum { VALUE_UNKNOWN, VALUE_NUMBER, VALUE_IN_FRAME, VALUE_PREVIOUS_LMF } kind;
	int64_t number; // or the offset in the frame
};

struct wrapper_walk {
	struct value registers[X86_GPR_COUNT];
	enum x86_gpr frame_register;
	int64_t lmf; // its offset in the frame
};

// The record is found by the first store of rsp, in the prologue. Handlers store rsp too.
static bool find_lmf(const struct mono_marking *m, struct wrapper_walk *walk)
{
	struct insn insn;
	for (size_t offset = 0; mono_marking_decode(m, offset, &insn) && insn.flow == FLOW_NEXT;
	     offset += insn.length) {
		if (insn.mnemonic == ZYDIS_MNEMONIC_MOV && insn.operands[0].kind == INSN_MEMORY &&
		    insn.operands[1].reg == ZYDIS_REGISTER_RSP) {
			walk->frame_register = x86_gpr_of(insn.operands[0].base);
			walk->lmf = insn.operands[0].value - LMF_RSP;
			return true;
		}
	}
	return false;
}

static struct value register_value(const struct wrapper_walk *walk, ZydisRegister reg)
{
	enum x86_gpr gpr = x86_gpr_of(reg);
	if (gpr == X86_NO_GPR)
		return (struct value){0};
	return gpr == walk->frame_register ? (struct value){VALUE_IN_FRAME, 0}
					   : walk->registers[gpr];
}

// The offset of a memory operand in the MonoLMF; negative if it is elsewhere.
static int64_t lmf_field(const struct wrapper_walk *walk, const struct insn_operand *operand)
{
	struct value base = register_value(walk, operand->base);
	if (operand->kind != INSN_MEMORY || base.kind != VALUE_IN_FRAME)
		return -1;
	return base.number + operand->value - walk->lmf;
}

static struct value result_of(const struct wrapper_walk *walk, const struct insn *insn)
{
	const struct insn_operand *to = &insn->operands[0], *from = &insn->operands[1];
	bool adds = insn->mnemonic == ZYDIS_MNEMONIC_ADD && from->kind == INSN_IMMEDIATE;
	if (adds || insn->mnemonic == ZYDIS_MNEMONIC_LEA) {
		struct value base = register_value(walk, adds ? to->reg : from->base);
		return base.kind == VALUE_IN_FRAME
			       ? (struct value){VALUE_IN_FRAME, base.number + from->value}
			       : (struct value){0};
	}
	if (insn->mnemonic != ZYDIS_MNEMONIC_MOV)
		return (struct value){0};
	if (from->kind == INSN_IMMEDIATE)
		return (struct value){VALUE_NUMBER, from->value};
	if (lmf_field(walk, from) == LMF_PREVIOUS)
		return (struct value){VALUE_PREVIOUS_LMF, 0};
	return register_value(walk, from->reg);
}

static void advance(struct wrapper_walk *walk, const struct insn *insn)
{
	struct value result = result_of(walk, insn);
	enum x86_gpr destination = x86_gpr_of(insn->operands[0].reg);
	for (enum x86_gpr gpr = X86_RAX; gpr < X86_GPR_COUNT; gpr++)
		if (gpr_set_has(insn->writes, gpr) || insn->flow == FLOW_CALL)
			walk->registers[gpr] = gpr == destination ? result : (struct value){0};
}

static const char *describe_store(const struct wrapper_walk *walk, const struct insn *insn)
{
	if (insn->mnemonic != ZYDIS_MNEMONIC_MOV || insn->operands[0].kind != INSN_MEMORY)
		return NULL;
	switch (lmf_field(walk, &insn->operands[0])) {
	case LMF_PREVIOUS:
		return MONO_FILLS_LMF "the thread's previous one";
	case LMF_RBP:
		return MONO_FILLS_LMF "rbp";
	case LMF_RSP:
		return MONO_FILLS_LMF "rsp";
	default:
		break;
	}
	struct value stored = register_value(walk, insn->operands[1].reg);
	if (register_value(walk, insn->operands[0].base).kind == VALUE_IN_FRAME)
		return NULL;
	if (stored.kind == VALUE_IN_FRAME && stored.number == walk->lmf)
		return MONO_LINKS_LMF;
	return stored.kind == VALUE_PREVIOUS_LMF ? MONO_UNLINKS_LMF : NULL;
}

static bool calls(const struct wrapper_walk *walk, const struct insn *insn, uint64_t function)
{
	struct value held = register_value(walk, insn->operands[0].reg);
	uint64_t callee = held.kind == VALUE_NUMBER ? (uint64_t)held.number : 0;
	insn_branch_target(insn, &callee);
	return insn->flow == FLOW_CALL && function && callee == function;
}

void mono_x86_mark_transition(struct mono_marking *m, uint64_t function, const char *call_text)
{
	struct wrapper_walk walk = {.frame_register = X86_NO_GPR};
	bool has_lmf = find_lmf(m, &walk);
	struct insn insn;
	for (size_t offset = 0; mono_marking_decode(m, offset, &insn); offset += insn.length) {
		const char *store = has_lmf ? describe_store(&walk, &insn) : NULL;
		if (store || calls(&walk, &insn, function))
			mono_mark(m, offset, MARK_COMMENT, store ? store : call_text);
		advance(&walk, &insn);
	}
}

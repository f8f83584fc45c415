// The tables of switches in Mono's code on AArch64, and the steps by which a wrapper leaves managed
// code (mini/mini-arm64.c). Its code holds no data: it builds its constants.
#include "runtime/mono/marks.h"

#include "runtime/mono/aarch64/cpu.h"
#include "target/code.h"

struct insns {
	VEC_OF(struct insn);
};

static void decode_all(const struct mono_marking *m, struct insns *out)
{
	struct insn insn;
	for (size_t offset = 0; mono_marking_decode(m, offset, &insn); offset += insn.length)
		vec_push(out, insn);
	a64_fuse(out->items, out->len, sizeof(insn));
}

// A switch ends in a br.
static bool may_have_switch(struct bytes code)
{
	for (size_t at = 0; at + A64_LENGTH <= code.len; at += A64_LENGTH)
		if ((a64_word(code.data + at) & 0xfffffc1f) == 0xd61f0000)
			return true;
	return false;
}

void mono_a64_mark_data(struct mono_marking *m)
{
	struct insns insns = {0};
	if (may_have_switch(m->bytes))
		decode_all(m, &insns);
	vec_each (insn, &insns)
		if (insn->is_absolute64)
			mono_mark_cases(m, (uint64_t)insn->operands[1].value);
	vec_deinit(&insns);
}

// What a register is known to hold, in straight-line code.
struct value {
	enum { VALUE_UNKNOWN, VALUE_NUMBER, VALUE_IN_FRAME, VALUE_SP, VALUE_PREVIOUS_LMF } kind;
	int64_t number; // or the offset in the frame
};

struct wrapper_walk {
	struct value registers[A64_GPR_COUNT];
	bool has_lmf;
	int64_t lmf; // its offset in the frame
};

static struct value register_value(const struct wrapper_walk *walk, unsigned reg)
{
	int gpr = a64_gpr_of(reg);
	if (gpr == A64_FP || gpr == A64_SP)
		return (struct value){gpr == A64_FP ? VALUE_IN_FRAME : VALUE_SP, 0};
	return gpr == NO_GPR ? (struct value){0} : walk->registers[gpr];
}

static struct value plus(struct value value, int64_t amount)
{
	return value.kind == VALUE_IN_FRAME ? (struct value){VALUE_IN_FRAME, value.number + amount}
					    : (struct value){0};
}

// The offset of a memory operand in the MonoLMF; negative if it is elsewhere.
static int64_t lmf_field(const struct wrapper_walk *walk, const struct insn_operand *operand)
{
	struct value place = plus(register_value(walk, operand->base), operand->value);
	return walk->has_lmf && place.kind && !operand->index ? place.number - walk->lmf : -1;
}

static struct value result_of(const struct wrapper_walk *walk, const struct insn *insn)
{
	const struct insn_operand *from = &insn->operands[1];
	if (insn->operation == OPERATION_TAKE_ADDRESS && !from->index)
		return plus(register_value(walk, from->base), from->value);
	if (insn->operation == OPERATION_ADD && from[1].kind == INSN_IMMEDIATE)
		return plus(register_value(walk, from->reg), from[1].value);
	if (insn->operation != OPERATION_MOVE)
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
	gpr_set lost = insn->flow == FLOW_CALL ? ~convention_aapcs64.preserved : insn->writes;
	for (int gpr = 0; gpr < A64_GPR_COUNT; gpr++)
		if (gpr_set_has(lost, gpr))
			walk->registers[gpr] = result;
}

// The record is found by the first store of the stack pointer, in the prologue.
static void find_lmf(const struct insns *insns, struct wrapper_walk *walk)
{
	struct wrapper_walk prologue = {0};
	for (const struct insn *insn = insns->items;
	     insn < insns->items + insns->len && insn->flow == FLOW_NEXT && !walk->has_lmf;
	     insn++) {
		const struct insn_operand *to = &insn->operands[0];
		struct value place = plus(register_value(&prologue, to->base), to->value);
		walk->has_lmf = place.kind && register_value(&prologue, to[1].reg).kind == VALUE_SP;
		walk->lmf = place.number - LMF_SP;
		advance(&prologue, insn);
	}
}

static const char *describe_store(const struct wrapper_walk *walk, const struct insn *insn)
{
	if (!walk->has_lmf || insn->operands[0].kind != INSN_MEMORY)
		return NULL;
	switch (lmf_field(walk, &insn->operands[0])) {
	case LMF_PREVIOUS:
		return MONO_FILLS_LMF "the thread's previous one";
	case LMF_PC:
		return MONO_FILLS_LMF "the pc";
	case LMF_X19:
		return MONO_FILLS_LMF "x19 to x28";
	case LMF_FP:
		return MONO_FILLS_LMF "x29";
	case LMF_SP:
		return MONO_FILLS_LMF "sp";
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

static bool calls(struct mono *mono, const struct wrapper_walk *walk, const struct insn *insn,
		  uint64_t function)
{
	if (insn->flow != FLOW_CALL || !function)
		return false;
	struct value held = register_value(walk, insn->operands[0].reg);
	uint64_t callee = held.kind == VALUE_NUMBER ? (uint64_t)held.number : 0;
	insn_branch_target(insn, &callee);
	return callee == function ||
	       (target_veneer_at(mono->target, callee, &callee) && callee == function);
}

void mono_a64_mark_transition(struct mono_marking *m, uint64_t function, const char *call_text)
{
	struct wrapper_walk walk = {0};
	struct insns insns = {0};
	decode_all(m, &insns);
	find_lmf(&insns, &walk);
	vec_each (insn, &insns) {
		const char *store = describe_store(&walk, insn);
		if (store || calls(m->mono, &walk, insn, function))
			mono_mark(m, insn->address - m->method->address, MARK_COMMENT,
				  store ? store : call_text);
		advance(&walk, insn);
	}
	vec_deinit(&insns);
}

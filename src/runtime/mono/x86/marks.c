// Data in Mono's code on x86, and the steps by which a wrapper leaves managed code
// (mini/mini-amd64.c, mini/mini-x86.c).
#include "runtime/mono/marks.h"

#include "arch/convention.h"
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

// How a wrapper fills its MonoLMF. The first field is the one by which the record is found.
struct lmf_form {
	ZydisRegister first_stored;
	struct {
		int64_t offset;
		const char *text;
	} fields[3];
};

static const struct lmf_form lmf_64 = {
	ZYDIS_REGISTER_RSP,
	{{LMF_RSP, MONO_FILLS_LMF "rsp"},
	 {LMF_RBP, MONO_FILLS_LMF "rbp"},
	 {LMF_PREVIOUS, MONO_FILLS_LMF "the thread's previous one"}}};
static const struct lmf_form lmf_32 = {
	ZYDIS_REGISTER_EBP,
	{{LMF_32_EBP, MONO_FILLS_LMF "ebp"},
	 {LMF_32_EIP, MONO_FILLS_LMF "eip"},
	 {LMF_PREVIOUS, MONO_FILLS_LMF "the thread's previous one"}}};

struct wrapper_walk {
	const struct lmf_form *form;
	struct value registers[X86_GPR_COUNT];
	enum x86_gpr frame_register;
	int64_t lmf; // its offset in the frame
};

// Only the prologue counts, since handlers store rsp too.
static bool find_lmf(const struct mono_marking *m, struct wrapper_walk *walk)
{
	struct insn insn;
	for (size_t offset = 0; mono_marking_decode(m, offset, &insn) && insn.flow == FLOW_NEXT;
	     offset += insn.length) {
		if (insn.mnemonic == ZYDIS_MNEMONIC_MOV && insn.operands[0].kind == INSN_MEMORY &&
		    insn.operands[1].reg == walk->form->first_stored) {
			walk->frame_register = x86_gpr_of(insn.operands[0].base);
			walk->lmf = insn.operands[0].value - walk->form->fields[0].offset;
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
	for (size_t i = 0; i < ARRAY_LEN(walk->form->fields); i++)
		if (lmf_field(walk, &insn->operands[0]) == walk->form->fields[i].offset)
			return walk->form->fields[i].text;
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
	struct wrapper_walk walk = {m->mono->at.word == 8 ? &lmf_64 : &lmf_32,
				    .frame_register = X86_NO_GPR};
	bool has_lmf = find_lmf(m, &walk);
	struct insn insn;
	for (size_t offset = 0; mono_marking_decode(m, offset, &insn); offset += insn.length) {
		const char *store = has_lmf ? describe_store(&walk, &insn) : NULL;
		if (store || calls(&walk, &insn, function))
			mono_mark(m, offset, MARK_COMMENT, store ? store : call_text);
		advance(&walk, &insn);
	}
}

// Precompiled code works out the address of its GOT, and keeps it in a register or in its frame.
struct got_holders {
	gpr_set registers;
	int64_t slot; // from ebp, or 0
};

static bool holds_got(const struct got_holders *holders, const struct insn_operand *operand)
{
	return operand->kind == INSN_MEMORY
		       ? operand->base == ZYDIS_REGISTER_EBP && !operand->index && holders->slot &&
				 operand->value == holders->slot
		       : gpr_set_has(holders->registers, x86_gpr_of(operand->reg));
}

// `call next; pop ebx; add ebx, distance`
static bool finds_got(const struct mono_marking *m, const struct insn *insn)
{
	return insn->operation == OPERATION_ADD && insn->operands[1].kind == INSN_IMMEDIATE &&
	       (uint32_t)(insn->address - 1 + (uint64_t)insn->operands[1].value) ==
		       m->code.aot->got;
}

// The variable has one place for the whole method. A copy lasts up to the next call or branch.
static void mark_slots(struct mono_marking *m)
{
	const gpr_set kept = m->mono->cpu->arch->isa->convention->preserved;
	struct got_holders holders = {0};
	struct insn insn;
	for (size_t offset = 0; mono_marking_decode(m, offset, &insn); offset += insn.length) {
		const struct insn_operand *to = &insn.operands[0];
		int index = insn_find_operand(&insn, INSN_MEMORY);
		const struct insn_operand *memory = &insn.operands[MAX(index, 0)];
		if (index >= 0 && !memory->index &&
		    gpr_set_has(holders.registers, x86_gpr_of(memory->base)))
			code_marks_add(m->out,
				       (struct code_mark){(uint32_t)offset, .kind = MARK_SLOT,
							  .address = m->code.aot->got +
								     (uint64_t)memory->value});
		if (finds_got(m, &insn))
			code_marks_add(m->out,
				       (struct code_mark){(uint32_t)offset, .kind = MARK_REFERENCE,
							  .text = "distance to the GOT"});
		bool is_got = finds_got(m, &insn) ||
			      (insn.operation == OPERATION_MOVE && holds_got(&holders, to + 1));
		if (is_got && to->base == ZYDIS_REGISTER_EBP)
			holders.slot = to->value;
		if (is_got)
			holders.registers |= insn.writes;
		else if (insn.operation != OPERATION_POP) // what follows the epilogue still has it
			holders.registers &= ~insn.writes;
		if (insn.flow != FLOW_NEXT)
			holders.registers &= kept;
	}
}

// No data follows the code. It has the addresses of its floats and jump tables as numbers.
void mono_x86_32_mark_data(struct mono_marking *m)
{
	if (m->code.aot) {
		mark_slots(m);
		return;
	}
	struct insn insn;
	for (size_t offset = 0; mono_marking_decode(m, offset, &insn); offset += insn.length) {
		const struct insn_operand *from = &insn.operands[1];
		uint64_t address;
		if (from->kind == INSN_IMMEDIATE && from->value >= TARGET_PAGE_SIZE)
			mono_mark_cases(m, (uint64_t)from->value);
		if (insn.mnemonic == ZYDIS_MNEMONIC_FLD &&
		    insn.operands[0].size <= sizeof(double) && insn_memory_address(&insn, &address))
			mono_note_float(m, address, insn.operands[0].size);
	}
}

#include "runtime/mono/marks.h"

#include "arch/x86/insn.h"
#include "runtime/mono/helpers.h"
#include "runtime/mono/methods.h"
#include "runtime/mono/names.h"
#include "runtime/mono/records.h"
#include "runtime/mono/references.h"
#include "runtime/mono/stubs.h"

enum { CONSTANT_ALIGNMENT = 16, CASES_MAX = 4096 };

struct marking {
	struct mono *mono;
	const struct method *method;
	struct mono_code code;
	struct bytes bytes; // the instructions, once the constants are known
	struct code_marks *out;
};

static void mark(struct marking *m, uint64_t offset, enum code_mark_kind kind, const char *text)
{
	if (offset < m->method->size)
		code_marks_add(m->out, (struct code_mark){(uint32_t)offset, 0, kind, text});
}

static bool decode_at(const struct marking *m, size_t offset, struct x86_insn *ret)
{
	if (offset >= m->bytes.len)
		return false;
	x86_cache_decode(&m->mono->decoded, m->bytes.data + offset, m->bytes.len - offset,
			 m->method->address + offset, ret);
	return true;
}

static void mark_data(struct marking *m, size_t offset, size_t end, const char *text)
{
	if (offset < end && end <= m->method->size)
		code_marks_add(m->out,
			       (struct code_mark){(uint32_t)offset, (uint32_t)(end - offset),
						  MARK_DATA, text});
}

// Each constant is aligned, and the gaps hold leftovers.
static void mark_constant(struct marking *m, const struct x86_insn *user, size_t offset)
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
		mark(m, user->address - m->method->address, MARK_COMMENT, text.data);
	strbuf_deinit(&text);
	mark_data(m, offset, offset + size, "constant");
	if (size < CONSTANT_ALIGNMENT)
		mark_data(m, offset + size, MIN(offset + CONSTANT_ALIGNMENT, m->method->size),
			  "padding");
}

// Constants follow the code, and count as a part of it.
static void mark_constants(struct marking *m)
{
	struct x86_insn insn;
	size_t offset = 0;
	uint64_t furthest_jump = 0, base = m->method->address;
	while (decode_at(m, offset, &insn)) {
		offset += insn.length;
		uint64_t address;
		if (x86_branch_target(&insn, &address) && address - base < m->bytes.len)
			furthest_jump = MAX(furthest_jump, address - base);
		if (insn.mnemonic != ZYDIS_MNEMONIC_LEA && x86_memory_address(&insn, &address) &&
		    address >= base + offset && address < base + m->method->size) {
			m->bytes.len = MIN(m->bytes.len, address - base);
			mark_constant(m, &insn, address - base);
		}
		bool may_be_last = insn.flow != X86_FLOW_NEXT && furthest_jump < offset;
		if (may_be_last && m->bytes.len < m->method->size &&
		    m->bytes.len - offset < CONSTANT_ALIGNMENT)
			break;
	}
	mark_data(m, offset, m->bytes.len, "padding");
	m->bytes.len = offset;
}

// A switch loads the address of a table that lies outside the method, and points back into it.
static void mark_cases(struct marking *m)
{
	struct x86_insn insn;
	struct strbuf text = {0};
	for (size_t offset = 0; decode_at(m, offset, &insn); offset += insn.length) {
		uint64_t table = (uint64_t)insn.operands[1].value;
		if (insn.operands[1].kind != X86_IMMEDIATE || !mono_is_jump_table(m->mono, table))
			continue;
		for (unsigned i = 0; i < CASES_MAX; i++) {
			uint64_t start = mono_word(m->mono, table, 8 * i) - m->method->address;
			if (start >= m->bytes.len)
				break;
			strbuf_truncate(&text, 0);
			strbuf_printf(&text, "entry %u of the jump table", i);
			mark(m, start, MARK_COMMENT, text.data);
		}
	}
	strbuf_deinit(&text);
}

static void read_jit_handlers(struct marking *m, struct mono_handlers *out)
{
	const struct mono_entry *entry = &m->code.entry;
	for (uint64_t i = 0; i < (entry->flags & JIT_CLAUSE_COUNT_MASK); i++) {
		uint64_t clause = entry->info + JIT_INFO_CLAUSES + i * JIT_CLAUSE_SIZE;
		uint64_t data = mono_word(m->mono, clause, JIT_CLAUSE_DATA);
		struct mono_handler handler = {
			.kind = mono_u32(m->mono, clause, JIT_CLAUSE_KIND),
			.try_start = (uint32_t)(mono_word(m->mono, clause, JIT_CLAUSE_TRY_START) -
						entry->start),
			.try_end = (uint32_t)(mono_word(m->mono, clause, JIT_CLAUSE_TRY_END) -
					      entry->start),
			.start = (uint32_t)(mono_word(m->mono, clause, JIT_CLAUSE_HANDLER) -
					    entry->start),
			.filter = (uint32_t)(data - entry->start),
			.caught = data,
		};
		vec_push(out, handler);
	}
}

static void mark_handler(struct marking *m, const struct mono_handler *handler)
{
	struct strbuf text = {0};
	strbuf_add(&text, handler->kind == CLAUSE_FINALLY ? "finally handler"
			  : handler->kind == CLAUSE_FAULT ? "fault handler"
							  : "catch handler");
	if (handler->kind == CLAUSE_CATCH && handler->caught) {
		strbuf_add(&text, " for ");
		if (m->code.aot)
			mono_aot_format_class(m->mono, m->code.aot, (uint32_t)handler->caught,
					      &text);
		else
			mono_format_type(m->mono, mono_class_type(handler->caught), &text);
	}
	strbuf_printf(&text, ", of the try from +0x%x to +0x%x", handler->try_start,
		      handler->try_end);
	mark(m, handler->start, MARK_REGION, text.data);
	if (handler->kind == CLAUSE_FILTER)
		mark(m, handler->filter, MARK_REGION, "exception filter");
	strbuf_deinit(&text);
}

static void mark_handlers(struct marking *m)
{
	struct mono_handlers handlers = {0};
	struct mono_aot_details details;
	if (m->code.aot)
		mono_aot_read_details(m->code.aot, m->code.start, &handlers, &details);
	else
		read_jit_handlers(m, &handlers);
	vec_each (handler, &handlers)
		mark_handler(m, handler);
	vec_deinit(&handlers);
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
static bool find_lmf(const struct marking *m, struct wrapper_walk *walk)
{
	struct x86_insn insn;
	for (size_t offset = 0; decode_at(m, offset, &insn) && insn.flow == X86_FLOW_NEXT;
	     offset += insn.length) {
		if (insn.mnemonic == ZYDIS_MNEMONIC_MOV && insn.operands[0].kind == X86_MEMORY &&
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
static int64_t lmf_field(const struct wrapper_walk *walk, const struct x86_operand *operand)
{
	struct value base = register_value(walk, operand->base);
	if (operand->kind != X86_MEMORY || base.kind != VALUE_IN_FRAME)
		return -1;
	return base.number + operand->value - walk->lmf;
}

static struct value result_of(const struct wrapper_walk *walk, const struct x86_insn *insn)
{
	const struct x86_operand *to = &insn->operands[0], *from = &insn->operands[1];
	bool adds = insn->mnemonic == ZYDIS_MNEMONIC_ADD && from->kind == X86_IMMEDIATE;
	if (adds || insn->mnemonic == ZYDIS_MNEMONIC_LEA) {
		struct value base = register_value(walk, adds ? to->reg : from->base);
		return base.kind == VALUE_IN_FRAME
			       ? (struct value){VALUE_IN_FRAME, base.number + from->value}
			       : (struct value){0};
	}
	if (insn->mnemonic != ZYDIS_MNEMONIC_MOV)
		return (struct value){0};
	if (from->kind == X86_IMMEDIATE)
		return (struct value){VALUE_NUMBER, from->value};
	if (lmf_field(walk, from) == LMF_PREVIOUS)
		return (struct value){VALUE_PREVIOUS_LMF, 0};
	return register_value(walk, from->reg);
}

static void advance(struct wrapper_walk *walk, const struct x86_insn *insn)
{
	struct value result = result_of(walk, insn);
	enum x86_gpr destination = x86_gpr_of(insn->operands[0].reg);
	for (enum x86_gpr gpr = X86_RAX; gpr < X86_GPR_COUNT; gpr++)
		if (x86_writes(insn, gpr) || insn->flow == X86_FLOW_CALL)
			walk->registers[gpr] = gpr == destination ? result : (struct value){0};
}

static const char *describe_store(const struct wrapper_walk *walk, const struct x86_insn *insn)
{
	if (insn->mnemonic != ZYDIS_MNEMONIC_MOV || insn->operands[0].kind != X86_MEMORY)
		return NULL;
	switch (lmf_field(walk, &insn->operands[0])) {
	case LMF_PREVIOUS:
		return "fills the MonoLMF: the thread's previous one";
	case LMF_RBP:
		return "fills the MonoLMF: rbp";
	case LMF_RSP:
		return "fills the MonoLMF: rsp";
	default:
		break;
	}
	struct value stored = register_value(walk, insn->operands[1].reg);
	if (register_value(walk, insn->operands[0].base).kind == VALUE_IN_FRAME)
		return NULL;
	if (stored.kind == VALUE_IN_FRAME && stored.number == walk->lmf)
		return "links the MonoLMF: this is now the thread's last managed frame";
	return stored.kind == VALUE_PREVIOUS_LMF ? "unlinks the MonoLMF" : NULL;
}

static bool calls(const struct wrapper_walk *walk, const struct x86_insn *insn, uint64_t function)
{
	struct value held = register_value(walk, insn->operands[0].reg);
	uint64_t callee = held.kind == VALUE_NUMBER ? (uint64_t)held.number : 0;
	x86_branch_target(insn, &callee);
	return insn->flow == X86_FLOW_CALL && function && callee == function;
}

static void mark_transition(struct marking *m)
{
	struct wrapper_walk walk = {.frame_register = X86_NO_GPR};
	bool has_lmf = find_lmf(m, &walk);
	struct mono_native_call call = {0};
	struct strbuf called = {0};
	if (mono_native_call_of(m->mono, m->code.method, &call)) {
		strbuf_add(&called, "calls the native function of the ");
		mono_describe_call(m->mono, &call, &called);
	}
	struct x86_insn insn;
	for (size_t offset = 0; decode_at(m, offset, &insn); offset += insn.length) {
		const char *store = has_lmf ? describe_store(&walk, &insn) : NULL;
		if (store || calls(&walk, &insn, call.function))
			mark(m, offset, MARK_COMMENT, store ? store : called.data);
		advance(&walk, &insn);
	}
	strbuf_deinit(&called);
}

// Each domain has its own copy of a method, under the same name.
static void mark_domain(struct marking *m)
{
	struct mono_entry entry;
	if (m->code.aot || !mono_entry_at(m->mono, m->method->address, &entry) ||
	    mono_u32(m->mono, entry.domain, m->mono->layout.domain_id) == 0)
		return;
	struct strbuf text = {0};
	strbuf_add(&text, "compiled for the app domain ");
	mono_text(m->mono, entry.domain, m->mono->layout.domain_name, &text);
	mark(m, 0, MARK_COMMENT, text.data);
	strbuf_deinit(&text);
}

void mono_read_marks(struct runtime *rt, const struct method *method, struct bytes code,
		     struct code_marks *out)
{
	struct marking m = {.mono = mono_of(rt), .method = method, .bytes = code, .out = out};
	if (!mono_code_of(m.mono, method, &m.code))
		return;
	mark_domain(&m);
	mark_constants(&m);
	mark_cases(&m);
	mark_handlers(&m);
	if (method->kind == KIND_WRAPPER)
		mark_transition(&m);
}

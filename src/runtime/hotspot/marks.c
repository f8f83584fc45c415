// Says what an nmethod's parts are, and what its instructions refer to and do for the JVM.
#include "arch/frames.h"
#include "arch/isa.h"
#include "runtime/hotspot/bytecode.h"
#include "runtime/hotspot/cpu.h"
#include "runtime/hotspot/heap.h"

enum { NULL_CHECKS_MAX = 1 << 16, STATIC_FIELD_REACH = 64 };

struct marking {
	struct jvm *jvm;
	const struct nmethod *nmethod;
	struct code_marks *out;
	struct strbuf text;
};

static void mark(struct marking *m, enum code_mark_kind kind, uint64_t address, const char *text)
{
	const struct nmethod_insn *insn = nmethod_insn_at(m->nmethod, address);
	if (insn && text && *text)
		code_marks_add(
			m->out,
			(struct code_mark){.offset = (uint32_t)(address - m->nmethod->blob.code),
					   .size = kind == MARK_DATA ? insn->insn.length : 0,
					   .kind = kind,
					   .text = text});
}

// Marks what m->text holds, and empties that.
static void mark_text(struct marking *m, enum code_mark_kind kind, const struct nmethod_insn *insn)
{
	mark(m, kind, insn->insn.address, m->text.data);
	strbuf_truncate(&m->text, 0);
}

static void mark_parts(struct marking *m)
{
	struct jvm *jvm = m->jvm;
	const struct nmethod *nmethod = m->nmethod;
	uint64_t at = nmethod->blob.address;
	int32_t bci = (int32_t)jvm_u32(jvm, at, nmethod_entry_bci);
	if (bci >= 0) {
		strbuf_printf(
			&m->text, "entry into %s's code from the interpreter's loop at IL_%04x",
			jvm_u8(jvm, at, nmethod_level) == LEVEL_FULL_OPTIMISATION ? "C2" : "C1",
			bci);
		mark(m, MARK_REGION, jvm_u64(jvm, at, nmethod_osr_entry), m->text.data);
		strbuf_truncate(&m->text, 0);
	} else if (nmethod->entry != nmethod->verified_entry) {
		mark(m, MARK_REGION, nmethod->entry,
		     "entry of virtual calls, which checks the receiver's class");
		mark(m, MARK_REGION, nmethod->verified_entry, "verified entry");
	}
	if (nmethod->blob.kind != BLOB_COMPILED)
		return;
	uint64_t exception = at + jvm_u32(jvm, at, nmethod_exception);
	uint64_t deoptimisation = blob_place(jvm, at, jvm->at.nmethod_deopt);
	if (nmethod->stubs != exception && nmethod->stubs != deoptimisation)
		mark(m, MARK_REGION, nmethod->stubs, "stubs");
	mark(m, MARK_REGION, exception, "exception handler");
	mark(m, MARK_REGION, deoptimisation, "deoptimisation handler");
	mark(m, MARK_REGION, blob_place(jvm, at, jvm->at.nmethod_deopt_mh),
	     "deoptimisation handler for method handles");
}

// The table has its length, and then pairs of a faulting instruction and where to go on.
static void mark_null_checks(struct marking *m)
{
	struct target *target = m->jvm->target;
	struct address_span table = nmethod_null_checks(m->jvm, &m->nmethod->blob);
	uint64_t count = table.end > table.start ? target_u32(target, table.start) : 0;
	if (count > NULL_CHECKS_MAX || (2 * count + 1) * sizeof(uint32_t) > table.end - table.start)
		return;
	const struct nmethod_insn *previous = NULL;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t address = m->nmethod->blob.code +
				   target_u32(target, table.start + (2 * i + 1) * sizeof(uint32_t));
		const struct nmethod_insn *insn = nmethod_insn_at(m->nmethod, address);
		if (insn && insn != previous)
			mark(m, MARK_COMMENT, address,
			     insn_find_operand(&insn->insn, INSN_MEMORY) < 0
				     ? "implicit check for zero"
				     : "implicit null check");
		previous = insn;
	}
}

static const char *meaning_of_reason(const char *reason)
{
	static const char *const meanings[][2] = {
		{"null_check", "a reference was null"},
		{"null_assert", "a reference was not null"},
		{"range_check", "an index was out of bounds"},
		{"class_check", "an object had an unexpected class"},
		{"array_check", "an array could not hold the element"},
		{"intrinsic", "an intrinsic got an unusual argument"},
		{"bimorphic", "the receiver had a third class"},
		{"unloaded", "a class was not loaded yet"},
		{"uninitialized", "a class was not initialised yet"},
		{"unreached", "this code had never run"},
		{"div0_check", "a divisor was zero"},
		{"predicate", "a check that was moved out of a loop failed"},
		{"profile_predicate", "a check that was moved out of a loop failed"},
		{"loop_limit_check", "a loop's counter could overflow"},
		{"speculate_class_check", "an object had another class than in the profile"},
		{"speculate_null_check", "a reference was null, unlike in the profile"},
		{"speculate_null_assert", "a reference was not null, unlike in the profile"},
		{"unstable_if", "a branch was taken for the first time"},
		{"unstable_fused_if", "one of two merged branches was taken for the first time"},
	};
	for (size_t i = 0; i < ARRAY_LEN(meanings); i++)
		if (strcmp(meanings[i][0], reason) == 0)
			return meanings[i][1];
	return NULL;
}

static const char *trap_name(const char *const *names, uint32_t request, uint64_t shift,
			     uint64_t bits)
{
	uint64_t code = (uint64_t)~request >> (shift % 32) & ((UINT64_C(1) << (bits % 32)) - 1);
	return code < TRAP_CODES_MAX && names[code] ? names[code] : "?";
}

// A request that is not negative is the index of a class that was not loaded.
static void explain_trap(struct marking *m, size_t call)
{
	const struct jvm *jvm = m->jvm;
	uint32_t request;
	strbuf_add(&m->text, "uncommon trap");
	if (!jvm->cpu->trap_request(m->nmethod, call, &request))
		return;
	bool is_coded = (int32_t)request < 0;
	const char *reason =
		is_coded ? trap_name(jvm->tables.trap_reasons, request, jvm->at.trap_reason_shift,
				     jvm->at.trap_reason_bits)
			 : "unloaded";
	const char *meaning = meaning_of_reason(reason);
	strbuf_printf(&m->text, ": %s", reason);
	if (meaning)
		strbuf_printf(&m->text, " (%s)", meaning);
	if (is_coded)
		strbuf_printf(&m->text, ", action %s",
			      trap_name(jvm->tables.trap_actions, request,
					jvm->at.trap_action_shift, jvm->at.trap_action_bits));
}

// Where a call cannot read memory, the instruction before it does.
static bool calls_through_slot(const struct marking *m, const struct nmethod_insn *call)
{
	const struct insn *load = &call[call == m->nmethod->insns.items ? 0 : -1].insn;
	return insn_find_operand(&call->insn, INSN_MEMORY) >= 0 ||
	       (m->jvm->cpu->arch->frames->has_link_register && load->operation == OPERATION_MOVE &&
		load->operands[0].reg == call->insn.operands[0].reg && load->operands[1].base);
}

// The JVM points a call at a stub until it knows the callee's code, or if there are several.
static void mark_call(struct marking *m, const struct nmethod_insn *insn)
{
	struct jvm *jvm = m->jvm;
	struct blob callee = {.name = ""};
	uint64_t address = 0;
	bool is_direct = insn_branch_target(&insn->insn, &address);
	if (is_direct && !blob_at(jvm, address, &callee))
		return;
	if (strcmp(callee.name, "UncommonTrapBlob") == 0) {
		explain_trap(m, (size_t)(insn - m->nmethod->insns.items));
		mark_text(m, MARK_COMMENT, insn);
		return;
	}
	bool is_own_stub =
		callee.address == m->nmethod->blob.address && address >= m->nmethod->stubs;
	bool is_virtual = insn_is_relocated(insn, RELOCATION_VIRTUAL_CALL);
	bool is_java = is_direct ? is_virtual || insn_is_relocated(insn, RELOCATION_BOUND_CALL) ||
					   insn_is_relocated(insn, RELOCATION_STATIC_CALL)
				 : calls_through_slot(m, insn);
	struct scope scope;
	if (!is_java || !insn->is_safepoint)
		return;
	if (blob_is_nmethod(&callee) && !is_own_stub) {
		// Its verified entry is some way into the code, which is not worth showing.
		const struct java_method *method = java_method_at(jvm, callee.method);
		mark(m, MARK_REFERENCE, insn->insn.address, method ? method->full_name : NULL);
		mark(m, MARK_COMMENT, insn->insn.address,
		     is_virtual ? "virtual call that has seen one class" : NULL);
		return;
	}
	if (!nmethod_scope(jvm, m->nmethod, insn->scope, &scope) ||
	    !bytecode_name_callee(jvm, scope.method, (uint32_t)scope.bci, &m->text))
		return;
	mark_text(m, MARK_REFERENCE, insn);
	mark(m, MARK_COMMENT, insn->insn.address,
	     !is_direct			      ? "through the vtable"
	     : strstr(callee.name, "resolve") ? "not linked yet"
	     : strstr(callee.name, "vtable")  ? "virtual call that has seen several classes"
	     : is_own_stub || strstr(callee.name, "C2I") ? "into the interpreter"
							 : NULL);
}

struct static_search {
	int64_t offset;
	const char *name;
};

static void match_static(void *arg, const struct java_field *field)
{
	struct static_search *search = arg;
	if (field->access & ACCESS_STATIC && field->offset == search->offset)
		search->name = field->name;
}

// Static fields are in the Class object, which `load` has put into a register.
static void mark_static_fields(struct marking *m, const struct nmethod_insn *load,
			       const struct java_class *class)
{
	const struct isa *isa = m->jvm->cpu->arch->isa;
	const struct insn_operand *destination = &load->insn.operands[0];
	int gpr = destination->kind == INSN_REGISTER ? isa->gpr_of(destination->reg) : NO_GPR;
	const struct nmethod_insn *last = vec_last(&m->nmethod->insns);
	for (const struct nmethod_insn *at = load + 1;
	     gpr != NO_GPR && at <= last && at - load < STATIC_FIELD_REACH && !at->is_leftover &&
	     (at->insn.flow == FLOW_NEXT || at->insn.flow == FLOW_CONDITIONAL);
	     at++) {
		int index = insn_find_operand(&at->insn, INSN_MEMORY);
		const struct insn_operand *memory = &at->insn.operands[MAX(index, 0)];
		struct static_search search = {memory->value, NULL};
		if (index >= 0 && !memory->index && isa->gpr_of(memory->base) == gpr)
			java_class_each_field(m->jvm, class->address, match_static, &search);
		if (search.name)
			strbuf_printf(&m->text, "%s.%s", class->name, search.name);
		// A reference would be taken for the name of the immediate.
		mark_text(m,
			  insn_find_operand(&at->insn, INSN_IMMEDIATE) < 0 ? MARK_REFERENCE
									   : MARK_COMMENT,
			  at);
		if (gpr_set_has(at->insn.writes, gpr))
			break;
	}
}

static void mark_constant(struct marking *m, const struct nmethod_insn *insn)
{
	struct jvm *jvm = m->jvm;
	uint64_t value;
	unsigned size = jvm->cpu->relocated_constant(&insn->insn, &value);
	if (!size || !value)
		return;
	bool is_narrow = size < sizeof(uint64_t);
	if (insn_is_relocated(insn, RELOCATION_METADATA))
		jvm_name_metadata(jvm, is_narrow ? class_decompress(jvm, (uint32_t)value) : value,
				  &m->text);
	else if (!jvm_name_object(jvm, object_in_code(jvm, value, size), &m->text))
		strbuf_add(&m->text, "an object");
	mark_text(m, MARK_REFERENCE, insn);
	const struct java_class *class =
		insn_is_relocated(insn, RELOCATION_OBJECT) && !is_narrow
			? mirror_class(jvm, object_in_code(jvm, value, size))
			: NULL;
	if (class)
		mark_static_fields(m, insn, class);
}

static const char *remark_on(struct marking *m, const struct nmethod_insn *insn)
{
	const struct nmethod *nmethod = m->nmethod;
	if (insn_is_relocated(insn, RELOCATION_POLL))
		return "safepoint poll";
	if (insn_is_relocated(insn, RELOCATION_RETURN_POLL))
		return "safepoint poll at the return";
	if (insn->insn.address == nmethod->verified_entry && insn->insn.flow == FLOW_JUMP &&
	    !nmethod->blob.is_entrant)
		return "written over the entry, to turn callers away";
	return m->jvm->cpu->remark(m->jvm, nmethod, (size_t)(insn - nmethod->insns.items));
}

void nmethod_add_marks(struct jvm *jvm, const struct nmethod *nmethod, struct code_marks *out)
{
	struct marking m = {.jvm = jvm, .nmethod = nmethod, .out = out};
	mark_parts(&m);
	if (nmethod->blob.kind == BLOB_COMPILED)
		mark_null_checks(&m);
	vec_each (insn, &nmethod->insns) {
		if (insn->is_leftover)
			mark(&m, MARK_DATA, insn->insn.address, jvm->cpu->leftover_title);
		else if (insn->insn.flow == FLOW_CALL)
			mark_call(&m, insn);
		else if (insn_is_relocated(insn, RELOCATION_OBJECT) ||
			 insn_is_relocated(insn, RELOCATION_METADATA))
			mark_constant(&m, insn);
		else
			mark(&m, MARK_COMMENT, insn->insn.address, remark_on(&m, insn));
	}
	strbuf_deinit(&m.text);
}

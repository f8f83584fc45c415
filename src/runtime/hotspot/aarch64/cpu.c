// The instructions that HotSpot's compilers write on AArch64 for the JVM's own work.
#include "runtime/hotspot/aarch64/cpu.h"

enum {
	FIRST_ARGUMENT = 1,
	CARD_SHIFT = 9,
	BARRIER_REACH = 8,	  // instructions, from one part of a barrier to the next
	COLLECTOR_DATA_END = 128, // in a thread, which starts with what its collector keeps for it
};

// `ldr wzr, [x8]`, of a page that the JVM makes unreadable.
static unsigned poll_length(struct bytes code)
{
	return code.len >= A64_LENGTH && (a64_word(code.data) & 0xfffffc1f) == 0xb940001f
		       ? A64_LENGTH
		       : 0;
}

// Java 21 added forms for ZGC's barriers.
static unsigned relocation_format_bits(unsigned major)
{
	return major >= 21 ? 2 : 0;
}

// The trampoline of a call is `ldr x8, 1f; br x8; 1: .quad destination`.
static unsigned leftover_after(const struct nmethod *so_far, struct bytes rest)
{
	const struct nmethod_insn *last = vec_last(&so_far->insns);
	return so_far->insns.len > 1 && a64_word(last[-1].insn.bytes) == 0x58000048 &&
			       a64_word(last->insn.bytes) == 0xd61f0100 &&
			       rest.len >= sizeof(uint64_t)
		       ? sizeof(uint64_t)
		       : 0;
}

// A compressed constant has its upper half first, and a whole one has three parts.
static unsigned relocated_constant(const struct insn *insn, uint64_t *ret)
{
	bool is_last_part = a64_is(insn, "movk") && insn->operation == OPERATION_MOVE;
	bool is_narrow = !(a64_word(insn->bytes) >> 21 & 3); // the part's shift
	*ret = (uint64_t)insn->operands[1].value;
	return !is_last_part ? 0 : is_narrow ? sizeof(uint32_t) : sizeof(uint64_t);
}

static bool trap_request(const struct nmethod *nmethod, size_t call, uint32_t *ret)
{
	while (call-- && nmethod->insns.items[call].insn.flow == FLOW_NEXT) {
		const struct insn *insn = &nmethod->insns.items[call].insn;
		if (!gpr_set_has(insn->writes, FIRST_ARGUMENT))
			continue;
		*ret = (uint32_t)insn->operands[1].value;
		return insn->operation == OPERATION_MOVE &&
		       insn->operands[1].kind == INSN_IMMEDIATE;
	}
	return false;
}

static const char *remark_on_thread_field(struct jvm *jvm, const struct insn_operand *field)
{
	const char *name = jvm_name_thread_field(jvm, field);
	if (name || (uint64_t)field->value >= COLLECTOR_DATA_END || field->size != 1)
		return name;
	return jvm->flags.collector == COLLECTOR_G1
		       ? "G1 pre-write barrier: is the collector marking?"
	       : jvm->flags.collector == COLLECTOR_SHENANDOAH
		       ? "Shenandoah barrier: is the collector at work?"
		       : NULL;
}

static bool accesses_byte_soon(const struct nmethod *nmethod, size_t index)
{
	for (size_t i = index; i < MIN(index + BARRIER_REACH, nmethod->insns.len); i++)
		if (a64_is(&nmethod->insns.items[i].insn, "strb") ||
		    a64_is(&nmethod->insns.items[i].insn, "ldrsb") ||
		    a64_is(&nmethod->insns.items[i].insn, "ldrb"))
			return true;
	return false;
}

static bool is_shift_by(const struct insn *insn, int64_t count)
{
	return a64_is(insn, "lsr") && insn->operands[0].size == sizeof(uint64_t) &&
	       insn->operands[2].kind == INSN_IMMEDIATE && insn->operands[2].value == count;
}

static const char *remark(struct jvm *jvm, const struct nmethod *nmethod, size_t index)
{
	const struct nmethod_insn *here = &nmethod->insns.items[index];
	const struct insn *insn = &here->insn;
	int memory = insn_find_operand(insn, INSN_MEMORY);
	const struct insn_operand *field = &insn->operands[MAX(memory, 0)];
	if (field->base == A64_X + THREAD_REGISTER && field->size == sizeof(uint32_t) &&
	    (uint64_t)field->value < COLLECTOR_DATA_END && index &&
	    here[-1].insn.operands[1].is_relative)
		return "entry barrier: has the collector seen this method's constants?";
	if (field->base == A64_X + THREAD_REGISTER && !field->index)
		return index + 1 < nmethod->insns.len &&
				       (insn_is_relocated(here + 1, RELOCATION_POLL) ||
					insn_is_relocated(here + 1, RELOCATION_RETURN_POLL))
			       ? "the thread's polling page"
			       : remark_on_thread_field(jvm, field);
	if (insn_is_relocated(here, RELOCATION_BARRIER))
		return "ZGC barrier";
	if (insn_is_relocated(here, RELOCATION_AFTER_CALL))
		return "lets the JVM find this method quickly";
	const struct insn_operand *before = index ? here[-1].insn.operands : NULL;
	if (a64_is(insn, "str") && insn->operands[1].kind == INSN_IMMEDIATE && before &&
	    before[0].reg == field->base && before[1].base == A64_X + A64_SP &&
	    before[1].value <= -TARGET_PAGE_SIZE)
		return "check for stack overflow";
	if (jvm->flags.collector == COLLECTOR_G1 && jvm_has(jvm, region_shift) && index &&
	    is_shift_by(insn, jvm_u32(jvm, 0, region_shift)) && a64_is(&here[-1].insn, "eor") &&
	    before[0].reg == insn->operands[1].reg)
		return "G1 post-write barrier: does the reference cross regions?";
	if (is_shift_by(insn, CARD_SHIFT) && jvm_card_table(jvm) &&
	    accesses_byte_soon(nmethod, index))
		return jvm->flags.collector == COLLECTOR_G1
			       ? "G1 post-write barrier: the card of the field"
			       : "write barrier: the card of the field";
	return NULL;
}

// The address is always above 16 bits, and the bit of the colour is the one that is clear.
static uint64_t uncolour(uint64_t reference, unsigned *colour)
{
	enum { COLOUR_SHIFT = 12, COLOUR_MASK = 0xf, ADDRESS_SHIFT = 16 };
	unsigned bits = ~reference >> COLOUR_SHIFT & COLOUR_MASK;
	*colour = bits ? (unsigned)__builtin_ctz(bits) : 0;
	return bits ? reference >> ADDRESS_SHIFT : 0;
}

static const struct calling_convention java_convention = {
	.name = "hotspot",
	.title = "HotSpot",
	.rules =
		"integer arguments and references in x1 to x7, and then x0; floating-point ones in "
		"v0 to v7; the result in x0 or v0; the thread in x28",
	.register_count = 8,
	.registers = {1, 2, 3, 4, 5, 6, 7, 0},
};

static const struct runtime_idioms idioms = {
	.marks = (const char *const[]){NULL},
	.explain = jvm_explain_helper,
	.convention = &java_convention,
};

const struct jvm_cpu jvm_aarch64 = {
	.arch = &arch_aarch64,

	// frame_aarch64.hpp
	.interpreter =
		{.caller_sp = -1, .method = -3, .pool_cache = -7, .bytecode = -9, .last = -10},
	.bytecode_register = A64_FRAME_X(BYTECODE_REGISTER),
	.caller_sp_register = A64_FRAME_X(CALLER_SP_REGISTER),
	.has_linked_frame = jvm_a64_has_linked_frame,
	.find_caller = jvm_a64_find_caller,
	.poll_length = poll_length,

	.idioms = &idioms,
	.relocation_format_bits = relocation_format_bits,
	.relocation_unit = A64_LENGTH,
	.leftover_after = leftover_after,
	.leftover_title = "the destination of this trampoline",
	.relocated_constant = relocated_constant,
	.trap_request = trap_request,
	.remark = remark,

	.uncolour = uncolour,
};

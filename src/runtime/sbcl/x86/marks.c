// What a listing cannot see for itself in SBCL's code: the data after traps, the local functions,
// and the addresses that come from registers which always hold the same.
#include "arch/x86/isa.h"
#include "arch/x86/shorthand.h"
#include "runtime/sbcl/x86/cpu.h"

// An operand of a trap is a storage class and an offset in it (src/code/sc-offset.lisp).
enum { CLASS_LOW_BITS = 2, OFFSET_BITS = 21, THREAD_CONSTANTS_SIZE = 256 };

struct marking {
	struct sbcl *sbcl;
	struct code_marks *out;
	uint32_t start;
	gpr_set known;
	uint64_t values[X86_GPR_COUNT];
	struct strbuf text;
};

static void mark(struct marking *m, uint32_t offset, struct code_mark what)
{
	what.offset = offset - m->start;
	code_marks_add(m->out, what);
}

static bool has_class(struct sbcl *sbcl, uint64_t class, const char *name)
{
	return sbcl_find_symbol(sbcl, "SB-VM", name) &&
	       sbcl_find_value(sbcl, "SB-VM", name) == 2 * class;
}

static const char *describe_operand(struct marking *m, uint64_t operand)
{
	static const char *const registers[] = {"DESCRIPTOR-REG-SC-NUMBER", "ANY-REG-SC-NUMBER",
						"SIGNED-REG-SC-NUMBER", "UNSIGNED-REG-SC-NUMBER"};
	const struct component_view *view = m->sbcl->view;
	uint64_t offset = (operand >> CLASS_LOW_BITS) % (1 << OFFSET_BITS);
	uint64_t class = operand % (1 << CLASS_LOW_BITS) | operand >> (CLASS_LOW_BITS + OFFSET_BITS)
									      << CLASS_LOW_BITS;
	strbuf_truncate(&m->text, 0);
	strbuf_add(&m->text, "operand of the error");
	for (size_t i = 0; i < ARRAY_LEN(registers) && offset < X86_GPR_COUNT; i++) {
		if (has_class(m->sbcl, class, registers[i])) {
			strbuf_add(&m->text, ": ");
			m->sbcl->cpu->arch->isa->syntaxes[0]->print_gpr(&m->text, (int)offset);
		}
	}
	const char *constant = offset < view->component->text_start / LISP_WORD &&
					       has_class(m->sbcl, class, "CONSTANT-SC-NUMBER")
				       ? view->constants[offset]
				       : NULL;
	// A string in a comment could not be withheld. A list here is a type.
	if (constant && constant[0] != '"')
		strbuf_printf(&m->text, ": %s", constant);
	return m->text.data;
}

static void mark_trap(struct marking *m, const struct code_walk *walk)
{
	const struct lisp_trap *trap = &walk->trap;
	strbuf_truncate(&m->text, 0);
	strbuf_add(&m->text, trap->what ? trap->what : "error: ");
	uint64_t entry = trap->what ? 0 : sbcl_internal_error(m->sbcl, trap->error);
	sbcl_read_symbol_name(m->sbcl, sbcl_car(m->sbcl, sbcl_cdr(m->sbcl, entry)), &m->text);
	uint32_t code_end = walk->offset + 2;
	mark(m, walk->offset,
	     (struct code_mark){.size = 2, .kind = MARK_TRAP, .text = m->text.data});
	if (trap->operands_at > code_end)
		mark(m, code_end,
		     (struct code_mark){.size = trap->operands_at - code_end, .kind = MARK_DATA});
	struct reader r = reader_of(walk->component->bytes, trap->end);
	reader_seek(&r, trap->operands_at);
	while (reader_left(&r)) {
		uint32_t offset = (uint32_t)r.pos;
		const char *text = describe_operand(m, reader_uleb(&r));
		mark(m, offset,
		     (struct code_mark){.size = (uint32_t)r.pos - offset, .kind = MARK_DATA});
		mark(m, offset, (struct code_mark){.kind = MARK_COMMENT, .text = text});
	}
}

static void mark_thread_slot(struct marking *m, const struct code_walk *walk, int64_t offset)
{
	static const char *const slots[] = {
		[2] = "the thread's binding stack pointer",
		[3] = "the thread's innermost CATCH",
		[4] = "the thread's innermost UNWIND-PROTECT",
		[5] = "the thread's pseudo-atomic flag",
		[6] = "the thread's alien stack pointer",
		[11] = "the thread's next free cons",
		[12] = "the end of the thread's free conses",
		[14] = "the thread's next free memory",
		[15] = "the end of the thread's free memory",
	};
	uint64_t word = (uint64_t)offset / LISP_WORD;
	const char *text = word < ARRAY_LEN(slots) ? slots[word]
			   : offset > 0		   ? sbcl_thread_variable(m->sbcl, (uint64_t)offset)
						   : NULL;
	if (text)
		mark(m, walk->offset, (struct code_mark){.kind = MARK_COMMENT, .text = text});
}

// Since functions have been called through a table, r12 has held NIL.
static bool value_of(const struct marking *m, unsigned reg, uint64_t *ret)
{
	int gpr = x86_gpr_of(reg);
	bool is_nil =
		gpr == X86_R12 && m->sbcl->globals[GLOBAL_LINKAGE] && m->sbcl->nil > UINT32_MAX;
	if (!is_nil && !gpr_set_has(m->known, gpr))
		return false;
	*ret = is_nil ? m->sbcl->nil : m->values[gpr];
	return true;
}

// The address of a memory operand that has a base register, if that is known.
static bool based_address(const struct marking *m, const struct insn_operand *memory, uint64_t *ret)
{
	if (memory->kind != INSN_MEMORY || memory->index || memory->is_relative ||
	    !value_of(m, memory->base, ret))
		return false;
	*ret += (uint64_t)memory->value;
	return true;
}

// The tables of functions are found in static space, or just before each thread's structure.
static bool constant_of(const struct marking *m, const struct insn *insn, uint64_t *ret)
{
	const struct insn_operand *source = &insn->operands[1];
	const struct component_view *view = m->sbcl->view;
	uint64_t address;
	*ret = (uint64_t)source->value;
	if (source->kind != INSN_MEMORY)
		return source->kind == INSN_IMMEDIATE;
	if (insn_memory_address(insn, &address) &&
	    address - view->address < view->component->text_start) {
		*ret = view->words[(address - view->address) / LISP_WORD];
		return sbcl_fdefn_name(m->sbcl, *ret);
	}
	if (source->base == ZYDIS_REGISTER_R13 && !source->index && source->value < 0 &&
	    source->value > -THREAD_CONSTANTS_SIZE)
		address = sbcl_global(m->sbcl, GLOBAL_THREADS) + (uint64_t)source->value;
	else if (source->base != ZYDIS_REGISTER_R12 || !based_address(m, source, &address))
		return false;
	*ret = target_u64(m->sbcl->target, address);
	return true;
}

static void follow_registers(struct marking *m, const struct insn *insn)
{
	int gpr = x86_gpr_of(insn->operands[0].reg);
	uint64_t value = 0, before = 0;
	bool is_known = gpr != NO_GPR && insn->operands[0].size >= sizeof(uint32_t) &&
			(insn->operation == OPERATION_MOVE ||
			 (insn->operation == OPERATION_ADD &&
			  value_of(m, insn->operands[0].reg, &before))) &&
			constant_of(m, insn, &value);
	m->known = insn->flow == FLOW_NEXT ? m->known & ~insn->writes : 0;
	if (is_known) {
		m->values[gpr] = before + value;
		m->known |= (gpr_set)1 << gpr;
	}
}

static void mark_address(struct marking *m, const struct code_walk *walk)
{
	const struct insn *insn = &walk->insn;
	int memory = insn_find_operand(insn, INSN_MEMORY);
	uint64_t address;
	if (memory >= 0 && insn->operands[memory].base == ZYDIS_REGISTER_R13 &&
	    !insn->operands[memory].index)
		mark_thread_slot(m, walk, insn->operands[memory].value);
	else if (memory >= 0 ? (insn_calls_or_jumps(insn) ||
				insn->operands[memory].base == ZYDIS_REGISTER_R12) &&
				       based_address(m, &insn->operands[memory], &address)
			     : insn_calls_or_jumps(insn) &&
				       value_of(m, insn->operands[0].reg, &address) &&
				       sbcl_is_foreign_entry(m->sbcl, address))
		mark(m, walk->offset, (struct code_mark){.kind = MARK_ADDRESS, .address = address});
	else if (insn->operands[1].reg == ZYDIS_REGISTER_R12 &&
		 value_of(m, ZYDIS_REGISTER_R12, &address))
		mark(m, walk->offset, (struct code_mark){.kind = MARK_COMMENT, .text = "NIL"});
}

static void mark_functions(struct marking *m, const struct component *component, uint32_t end)
{
	for (uint32_t i = 0; i < component->function_count; i++) {
		const struct lisp_function *function = &component->functions[i];
		if (function->padding <= m->start || function->start >= end)
			continue;
		if (function->padding < function->start)
			mark(m, function->padding,
			     (struct code_mark){.size = function->start - function->padding,
						.kind = MARK_DATA,
						.text = "function object"});
		mark(m, function->start,
		     (struct code_mark){.kind = MARK_REGION, .text = function->name});
	}
	if (component->functions->elsewhere < end)
		mark(m, component->functions->elsewhere,
		     (struct code_mark){.kind = MARK_REGION, .text = "error traps and slow paths"});
}

void sbcl_x86_mark(struct sbcl *sbcl, uint32_t start, uint32_t end, struct code_marks *out)
{
	struct marking m = {.sbcl = sbcl, .out = out, .start = start};
	mark_functions(&m, sbcl->view->component, end);
	for (struct code_walk walk =
		     sbcl_walk_code(sbcl, sbcl->view->component, sbcl->view->address);
	     sbcl_walk_on(&walk);) {
		if (walk.offset < start || walk.offset >= end)
			continue;
		if (walk.is_trap)
			mark_trap(&m, &walk);
		else
			mark_address(&m, &walk);
		follow_registers(&m, &walk.insn);
	}
	strbuf_deinit(&m.text);
}

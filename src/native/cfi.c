#include "native/cfi.h"

#include <dwarf.h>

enum { REMEMBERED_MAX = 8, PRIMARY_MASK = 0xc0, OPERAND_MASK = 0x3f };
// Says where the return address is signed. Its signature is dropped in any case.
enum { OP_TOGGLE_SIGNING = 0x2d };
enum { POPPED_MAX = 128 }; // bytes of registers that an epilogue pops

struct machine {
	const struct cfi_program *program;
	struct reader ops;
	uint64_t location;
	struct cfi_row row;
	const struct cfi_row *initial; // NULL while the initial ops run
	struct cfi_row remembered[REMEMBERED_MAX];
	size_t depth;
	const char *failure;
};

static void set_rule(struct machine *m, uint64_t number, struct cfi_rule rule)
{
	if (number < REGISTERS_MAX)
		m->row.rules[number] = rule;
}

static void restore_rule(struct machine *m, uint64_t number)
{
	if (number < REGISTERS_MAX)
		m->row.rules[number] =
			m->initial ? m->initial->rules[number] : (struct cfi_rule){0};
}

static uint16_t register_operand(struct machine *m)
{
	uint64_t number = reader_uleb(&m->ops);
	return (uint16_t)MIN(number, UINT16_MAX);
}

static int64_t factored_operand(struct machine *m, bool is_signed)
{
	uint64_t factor = is_signed ? (uint64_t)reader_sleb(&m->ops) : reader_uleb(&m->ops);
	return (int64_t)(factor * (uint64_t)m->program->data_alignment);
}

static struct bytes block_operand(struct machine *m)
{
	struct reader block = reader_sub(&m->ops, reader_uleb(&m->ops));
	return (struct bytes){block.data, block.len};
}

static void set_expression(struct cfi_rule *rule, struct bytes expression)
{
	rule->expression = expression.data;
	rule->expression_size = (uint32_t)MIN(expression.len, UINT32_MAX);
}

static bool run_location_op(struct machine *m, uint8_t op)
{
	uint64_t delta;
	if ((op & PRIMARY_MASK) == DW_CFA_advance_loc)
		delta = op & OPERAND_MASK;
	else if (op >= DW_CFA_advance_loc1 && op <= DW_CFA_advance_loc4)
		delta = reader_uint(&m->ops, (size_t)1 << (op - DW_CFA_advance_loc1));
	else
		return false;
	m->location += delta * m->program->code_alignment;
	return true;
}

static bool run_cfa_op(struct machine *m, uint8_t op)
{
	struct cfi_rule *cfa = &m->row.cfa;
	bool sets_register =
		op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_register;
	if (sets_register) {
		cfa->kind = CFI_REGISTER;
		cfa->number = register_operand(m);
	}
	if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_offset) {
		cfa->offset = (int64_t)reader_uleb(&m->ops);
	} else if (op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_offset_sf) {
		cfa->offset = factored_operand(m, true);
	} else if (op == DW_CFA_def_cfa_expression) {
		cfa->kind = CFI_EXPRESSION;
		m->row.cfa_expression = block_operand(m);
	} else {
		return sets_register;
	}
	return true;
}

static bool run_register_op(struct machine *m, uint8_t op)
{
	static const uint8_t kinds[] = {
		[DW_CFA_offset_extended] = CFI_SAVED_AT_OFFSET,
		[DW_CFA_offset_extended_sf] = CFI_SAVED_AT_OFFSET,
		[DW_CFA_GNU_negative_offset_extended] = CFI_SAVED_AT_OFFSET,
		[DW_CFA_val_offset] = CFI_CFA_PLUS_OFFSET,
		[DW_CFA_val_offset_sf] = CFI_CFA_PLUS_OFFSET,
		[DW_CFA_undefined] = CFI_UNDEFINED,
		[DW_CFA_same_value] = CFI_SAME_VALUE,
		[DW_CFA_register] = CFI_REGISTER,
		[DW_CFA_expression] = CFI_SAVED_AT_EXPRESSION,
		[DW_CFA_val_expression] = CFI_EXPRESSION,
	};
	bool is_short = (op & PRIMARY_MASK) == DW_CFA_offset;
	if (!is_short && (op >= ARRAY_LEN(kinds) || kinds[op] == CFI_UNSPECIFIED))
		return false;
	struct cfi_rule rule = {.kind = is_short ? CFI_SAVED_AT_OFFSET : kinds[op]};
	uint32_t number = is_short ? op & OPERAND_MASK : register_operand(m);
	if (rule.kind == CFI_SAVED_AT_OFFSET || rule.kind == CFI_CFA_PLUS_OFFSET)
		rule.offset = factored_operand(m, op == DW_CFA_offset_extended_sf ||
							  op == DW_CFA_val_offset_sf);
	else if (rule.kind == CFI_REGISTER)
		rule.number = register_operand(m);
	else if (rule.kind == CFI_SAVED_AT_EXPRESSION || rule.kind == CFI_EXPRESSION)
		set_expression(&rule, block_operand(m));
	if (op == DW_CFA_GNU_negative_offset_extended)
		rule.offset = (int64_t) - (uint64_t)rule.offset;
	set_rule(m, number, rule);
	return true;
}

static void run_op(struct machine *m, uint8_t op)
{
	if (run_location_op(m, op) || run_register_op(m, op) || run_cfa_op(m, op))
		return;
	if ((op & PRIMARY_MASK) == DW_CFA_restore)
		restore_rule(m, op & OPERAND_MASK);
	else if (op == DW_CFA_restore_extended)
		restore_rule(m, register_operand(m));
	else if (op == DW_CFA_set_loc)
		m->location = reader_uint(&m->ops, m->program->is_32_bit ? 4 : 8);
	else if (op == DW_CFA_GNU_args_size)
		reader_uleb(&m->ops);
	else if (op == DW_CFA_remember_state && m->depth == REMEMBERED_MAX)
		m->failure = "too many remembered states";
	else if (op == DW_CFA_remember_state)
		m->remembered[m->depth++] = m->row;
	else if (op == DW_CFA_restore_state && m->depth == 0)
		m->failure = "no remembered state to restore";
	else if (op == DW_CFA_restore_state)
		m->row = m->remembered[--m->depth];
	else if (op != DW_CFA_nop && op != OP_TOGGLE_SIGNING)
		m->failure = "an unknown op";
}

// Runs until the location passes `address`, and leaves the row's range set.
static bool run_ops(struct machine *m, struct bytes ops, uint64_t address, struct cfi_fault *fault)
{
	const struct cfi_program *program = m->program;
	m->ops = reader_of(ops.data, ops.len);
	uint64_t start = m->location = program->start;
	while (reader_left(&m->ops) && m->location <= address) {
		start = m->location;
		fault->offset = m->ops.pos;
		fault->op = reader_u8(&m->ops);
		enum cfi_verdict verdict = CFI_HOOK_PASS;
		if (program->hook)
			verdict =
				program->hook(program->hook_arg, fault->op, &m->ops, &m->location);
		if (verdict == CFI_HOOK_STOP)
			break;
		if (verdict == CFI_HOOK_PASS)
			run_op(m, fault->op);
		fault->reason = m->ops.failed ? "an operand is cut off" : m->failure;
		if (fault->reason)
			return false;
	}
	m->row.start = m->location <= address ? m->location : start;
	m->row.end = m->location <= address ? UINT64_MAX : m->location;
	return true;
}

bool cfi_row_at(const struct cfi_program *program, uint64_t address, struct cfi_row *ret,
		struct cfi_fault *fault)
{
	struct cfi_fault unwanted;
	fault = fault ? fault : &unwanted;
	*fault = (struct cfi_fault){.in_initial_ops = true};
	struct machine m; // not cleared as a whole: this runs for each frame of each sample
	m.program = program;
	m.depth = 0;
	m.failure = NULL;
	m.row = (struct cfi_row){.return_column = program->return_column,
				 .signal_frame = program->signal_frame};
	m.initial = NULL;
	if (!run_ops(&m, program->initial_ops, UINT64_MAX, fault))
		return false;
	struct cfi_row initial = m.row;
	m.initial = &initial;
	fault->in_initial_ops = false;
	if (!run_ops(&m, program->ops, address, fault))
		return false;
	*ret = m.row;
	return true;
}

static enum step register_value(const struct registers *registers, uint32_t number, int64_t offset,
				uint64_t *ret)
{
	if (!registers_have(registers, number))
		return STEP_NO_REGISTER;
	*ret = registers->value[number] + (uint64_t)offset;
	return STEP_DONE;
}

// `number` is the register that the rule is for, as struct registers numbers it.
static enum step caller_value(const struct cfi_rule *rule, uint32_t number, struct capture *capture,
			      const struct registers *registers, uint64_t cfa, uint64_t *ret)
{
	enum step step = STEP_DONE;
	switch ((enum cfi_rule_kind)rule->kind) {
	case CFI_UNSPECIFIED:
		// The return address is still in the link register. Others do not come here.
		return number == REGISTER_LINK ? register_value(registers, number, 0, ret)
					       : STEP_BAD_DATA;
	case CFI_UNDEFINED:
		return STEP_OUTERMOST;
	case CFI_SAME_VALUE:
		return register_value(registers, number, 0, ret);
	case CFI_REGISTER:
		return register_value(registers, register_from_dwarf(capture->arch, rule->number),
				      rule->offset, ret);
	case CFI_CFA_PLUS_OFFSET:
	case CFI_SAVED_AT_OFFSET:
		*ret = cfa + (uint64_t)rule->offset;
		break;
	case CFI_EXPRESSION:
	case CFI_SAVED_AT_EXPRESSION:
		step = cfi_evaluate((struct bytes){rule->expression, rule->expression_size},
				    capture, registers, &cfa, ret);
		break;
	}
	if (step != STEP_DONE || rule->kind == CFI_CFA_PLUS_OFFSET || rule->kind == CFI_EXPRESSION)
		return step;
	uint64_t address = *ret;
	if (capture_word(capture, address, ret))
		return STEP_DONE;
	// Compilers leave the rule for a register that an epilogue has popped already, and a perf
	// sample has nothing below the stack pointer.
	bool popped =
		number != REGISTER_PC && registers->value[REGISTER_SP] - address - 1 < POPPED_MAX;
	return popped ? register_value(registers, number, 0, ret) : STEP_NO_MEMORY;
}

enum step cfi_step_row(const struct cfi_row *row, struct capture *capture,
		       const struct frame_state *frame, struct frame_state *caller)
{
	const struct registers *registers = &frame->registers;
	const struct arch *arch = capture->arch;
	unsigned returns_in = register_from_dwarf(arch, row->return_column);
	if (returns_in == REGISTER_NONE)
		return STEP_BAD_DATA;
	if (row->rules[row->return_column].kind == CFI_UNDEFINED)
		return STEP_OUTERMOST;
	uint64_t cfa = 0, value = 0;
	enum step step = STEP_BAD_DATA;
	if (row->cfa.kind == CFI_REGISTER)
		step = register_value(registers, register_from_dwarf(arch, row->cfa.number),
				      row->cfa.offset, &cfa);
	else if (row->cfa.kind == CFI_EXPRESSION)
		step = cfi_evaluate(row->cfa_expression, capture, registers, NULL, &cfa);
	if (step == STEP_DONE)
		step = caller_value(&row->rules[row->return_column],
				    returns_in == REGISTER_LINK ? REGISTER_LINK : REGISTER_PC,
				    capture, registers, cfa, &value);
	if (step != STEP_DONE)
		return step;
	const struct arch_frames *cpu = arch->frames;
	*caller = (struct frame_state){*registers, !row->signal_frame};
	caller->registers.valid &= cpu->callee_saved;
	registers_set(&caller->registers, REGISTER_PC, value & ~cpu->signature_bits);
	registers_set(&caller->registers, REGISTER_SP, cfa);
	for (unsigned column = 0; column < cpu->dwarf_count; column++) {
		if (row->rules[column].kind == CFI_UNSPECIFIED)
			continue;
		// The call overwrote the caller's link register, which only a signal frame keeps.
		unsigned number = cpu->from_dwarf[column];
		if (number == REGISTER_NONE || number == REGISTER_PC ||
		    (number == REGISTER_LINK && !row->signal_frame))
			continue;
		if (caller_value(&row->rules[column], number, capture, registers, cfa, &value) ==
		    STEP_DONE)
			registers_set(&caller->registers, number, value);
		else if (number != REGISTER_SP)
			registers_forget(&caller->registers, number);
	}
	return STEP_DONE;
}

enum step cfi_step(const struct cfi_program *program, struct capture *capture,
		   const struct frame_state *frame, struct frame_state *caller)
{
	struct cfi_row row;
	if (!cfi_row_at(program, frame_lookup_pc(frame), &row, NULL))
		return STEP_BAD_DATA;
	return cfi_step_row(&row, capture, frame, caller);
}

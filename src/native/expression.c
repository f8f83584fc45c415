// The DWARF expressions that call-frame information and locations hold (DWARF 5, sections 2.5
// and 6.4.2).
#include <dwarf.h>

#include "native/cfi.h"

#include "arch/insn.h"

enum { DEPTH_MAX = 64, OPS_MAX = 1000 }; // a branch can make a loop

struct evaluator {
	struct reader ops;
	struct capture *capture;
	const struct registers *registers;
	const uint64_t *cfa; // may be NULL
	uint64_t stack[DEPTH_MAX];
	size_t depth;
	enum step outcome;
};

static void fail(struct evaluator *e, enum step why)
{
	if (e->outcome == STEP_DONE)
		e->outcome = why;
}

static void push(struct evaluator *e, uint64_t value)
{
	if (e->depth == DEPTH_MAX)
		fail(e, STEP_BAD_DATA);
	else
		e->stack[e->depth++] = insn_truncate((int64_t)value, e->capture->arch->word_size);
}

static uint64_t peek(struct evaluator *e, size_t below_top)
{
	if (below_top < e->depth)
		return e->stack[e->depth - 1 - below_top];
	fail(e, STEP_BAD_DATA);
	return 0;
}

static uint64_t pop(struct evaluator *e)
{
	uint64_t value = peek(e, 0);
	e->depth -= e->depth > 0;
	return value;
}

static void push_register(struct evaluator *e, uint64_t column)
{
	unsigned number = register_from_dwarf(e->capture->arch, column);
	uint64_t offset = (uint64_t)reader_sleb(&e->ops);
	if (registers_have(e->registers, number))
		push(e, e->registers->value[number] + offset);
	else
		fail(e, STEP_NO_REGISTER);
}

// DW_OP_const1u to DW_OP_const8s come in pairs, unsigned first, of doubling size.
static uint64_t sized_constant(struct evaluator *e, uint8_t op)
{
	unsigned index = op - DW_OP_const1u, size = 1U << (index / 2);
	uint64_t value = reader_uint(&e->ops, size), sign = UINT64_C(1) << (8 * size - 1);
	return index % 2 ? (value ^ sign) - sign : value;
}

static bool run_push(struct evaluator *e, uint8_t op)
{
	if (op >= DW_OP_lit0 && op <= DW_OP_lit31)
		push(e, op - DW_OP_lit0);
	else if (op >= DW_OP_breg0 && op <= DW_OP_breg31)
		push_register(e, op - DW_OP_breg0);
	else if (op == DW_OP_bregx)
		push_register(e, reader_uleb(&e->ops));
	else if (op >= DW_OP_const1u && op <= DW_OP_const8s)
		push(e, sized_constant(e, op));
	else if (op == DW_OP_addr)
		push(e, reader_uint(&e->ops, e->capture->arch->word_size));
	else if (op == DW_OP_constu)
		push(e, reader_uleb(&e->ops));
	else if (op == DW_OP_consts)
		push(e, (uint64_t)reader_sleb(&e->ops));
	else if (op == DW_OP_call_frame_cfa && e->cfa)
		push(e, *e->cfa);
	else if (op == DW_OP_dup || op == DW_OP_over)
		push(e, peek(e, op == DW_OP_over));
	else if (op == DW_OP_pick)
		push(e, peek(e, reader_u8(&e->ops)));
	else
		return false;
	return true;
}

static bool compute(uint8_t op, uint64_t a, uint64_t b, uint64_t *ret)
{
	int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
	switch (op) {
#define RESULT(code, value)                                                                        \
	case code:                                                                                 \
		*ret = (uint64_t)(value);                                                          \
		return true
		RESULT(DW_OP_and, a & b);
		RESULT(DW_OP_or, a | b);
		RESULT(DW_OP_xor, a ^ b);
		RESULT(DW_OP_plus, a + b);
		RESULT(DW_OP_minus, a - b);
		RESULT(DW_OP_mul, a * b);
		RESULT(DW_OP_div, signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b));
		RESULT(DW_OP_mod, a % b);
		RESULT(DW_OP_shl, b < 64 ? a << b : 0);
		RESULT(DW_OP_shr, b < 64 ? a >> b : 0);
		RESULT(DW_OP_shra, signed_a >> MIN(b, 63));
		RESULT(DW_OP_eq, a == b);
		RESULT(DW_OP_ne, a != b);
		RESULT(DW_OP_lt, signed_a < signed_b);
		RESULT(DW_OP_le, signed_a <= signed_b);
		RESULT(DW_OP_gt, signed_a > signed_b);
		RESULT(DW_OP_ge, signed_a >= signed_b);
#undef RESULT
	default:
		return false;
	}
}

static void run_binary(struct evaluator *e, uint8_t op)
{
	uint64_t b = pop(e), a = pop(e), result;
	bool divides_by_zero = b == 0 && (op == DW_OP_div || op == DW_OP_mod);
	if (!divides_by_zero && compute(op, a, b, &result))
		push(e, result);
	else
		fail(e, STEP_BAD_DATA);
}

static void dereference(struct evaluator *e, size_t size)
{
	uint64_t address = pop(e), value = 0;
	if (size > sizeof(value))
		fail(e, STEP_BAD_DATA);
	else if (!capture_read(e->capture, address, &value, size))
		fail(e, STEP_NO_MEMORY);
	push(e, value);
}

// Moves the top of the stack down, beneath the next `count - 1`.
static void sink_top(struct evaluator *e, size_t count)
{
	uint64_t top = peek(e, 0);
	if (count > e->depth) {
		fail(e, STEP_BAD_DATA);
		return;
	}
	uint64_t *first = &e->stack[e->depth - count];
	memmove(first + 1, first, (count - 1) * sizeof(*first));
	*first = top;
}

static void branch(struct evaluator *e, bool taken)
{
	int64_t distance = (int16_t)reader_u16(&e->ops);
	if (taken)
		reader_seek(&e->ops, e->ops.pos + (uint64_t)distance);
}

static void run_op(struct evaluator *e, uint8_t op)
{
	if (run_push(e, op) || op == DW_OP_nop)
		return;
	if (op == DW_OP_deref || op == DW_OP_deref_size)
		dereference(e,
			    op == DW_OP_deref ? e->capture->arch->word_size : reader_u8(&e->ops));
	else if (op == DW_OP_drop)
		pop(e);
	else if (op == DW_OP_swap || op == DW_OP_rot)
		sink_top(e, op == DW_OP_swap ? 2 : 3);
	else if (op == DW_OP_skip || op == DW_OP_bra)
		branch(e, op == DW_OP_skip || pop(e) != 0);
	else if (op == DW_OP_plus_uconst)
		push(e, pop(e) + reader_uleb(&e->ops));
	else if (op == DW_OP_not)
		push(e, ~pop(e));
	else if (op == DW_OP_neg || (op == DW_OP_abs && (int64_t)peek(e, 0) < 0))
		push(e, -pop(e));
	else if (op != DW_OP_abs)
		run_binary(e, op);
}

// Stops before a DW_OP_stack_value if `is_location`.
static enum step run(struct evaluator *e, bool is_location, uint64_t *ret)
{
	for (int count = 0; reader_left(&e->ops) && e->outcome == STEP_DONE; count++) {
		if (is_location && e->ops.data[e->ops.pos] == DW_OP_stack_value)
			break;
		run_op(e, reader_u8(&e->ops));
		if (e->ops.failed || count == OPS_MAX)
			fail(e, STEP_BAD_DATA);
	}
	*ret = pop(e);
	return e->outcome;
}

enum step cfi_evaluate(struct bytes expression, struct capture *capture,
		       const struct registers *registers, const uint64_t *pushed, uint64_t *ret)
{
	struct evaluator e = {reader_of(expression.data, expression.len), capture,
			      .registers = registers};
	if (pushed)
		push(&e, *pushed);
	return run(&e, false, ret);
}

enum step location_evaluate(struct bytes expression, struct capture *capture,
			    const struct registers *registers, const uint64_t *cfa, uint64_t *ret,
			    bool *is_value)
{
	struct evaluator e = {reader_of(expression.data, expression.len), capture, registers,
			      .cfa = cfa};
	enum step step = run(&e, true, ret);
	*is_value = reader_left(&e.ops);
	return step;
}

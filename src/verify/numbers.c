// Arithmetic, comparisons and conversions (ECMA-335 tables III.2 to III.8).
#include "verify/steps.h"

static void report_pair(struct checker *c, const struct value *left, const struct value *right)
{
	bool numbers = kind_is_number(left->kind) && kind_is_number(right->kind);
	enum rule rule =
		numbers && left->kind != right->kind ? RULE_MISSING_CONVERSION : RULE_BAD_OPERAND;
	if (!trips(c, rule))
		return;
	// Of two numbers, the narrower is to be converted.
	bool blames_left = numbers ? left->kind < right->kind : !kind_is_number(left->kind);
	const struct value *culprit = blames_left ? left : right,
			   *other = blames_left ? right : left;
	struct finding *finding = report(c, rule, culprit, "%s is not defined for %s and %s",
					 this_mnemonic(c), a_value(c, left), a_value(c, right));
	finding_show_value(c, finding, other);
	if (rule == RULE_MISSING_CONVERSION) {
		finding->expected = value_text(c, other);
		finding->hint = text_of(c, "Insert `%s` after the %s is loaded.",
					conversion_to(other->kind), value_text(c, culprit));
	}
}

static bool numbers_agree(const struct value *left, const struct value *right)
{
	return (left->kind == right->kind && kind_is_number(left->kind)) ||
	       (kind_is_small_integer(left->kind) && kind_is_small_integer(right->kind));
}

// Arithmetic on an enum or a typed pointer gives a plain number.
static struct value *push_number(struct checker *c, const struct value *like)
{
	if (like->kind == VALUE_FLOAT)
		return push_type(c, like->type);
	return push_element(c, like->kind == VALUE_INT32   ? ELEMENT_I4
			       : like->kind == VALUE_INT64 ? ELEMENT_I8
							   : ELEMENT_I);
}

// A pinned pointer does not move, and mcs uses it as a number without the conv.i.
static bool is_pinned_address(const struct value *value)
{
	return value->kind == VALUE_BYREF && value->origin.places & INTO_PINNED;
}

static bool pointer_arithmetic(struct checker *c, const struct value *left,
			       const struct value *right)
{
	int math = this_step(c)->at.opcode->detail;
	const struct value *pointer = left->kind == VALUE_BYREF ? left : right;
	bool moves =
		left->kind == VALUE_BYREF
			? kind_is_small_integer(right->kind) && math & (MATH_ADDS | MATH_SUBTRACTS)
			: right->kind == VALUE_BYREF && kind_is_small_integer(left->kind) &&
				  math & MATH_ADDS;
	bool measures = math & MATH_SUBTRACTS && right->kind == VALUE_BYREF &&
			(left->kind == VALUE_BYREF ||
			 (left->kind == VALUE_NATIVE && is_pinned_address(right)));
	if (!moves && !measures)
		return false;
	REPORT(c, RULE_POINTER_ARITHMETIC, pointer, "%s computes with %s", this_mnemonic(c),
	       a_value(c, pointer));
	if (moves)
		push(c, *pointer);
	else
		push_element(c, ELEMENT_I);
	return true;
}

void step_arithmetic(struct checker *c)
{
	int math = this_step(c)->at.opcode->detail;
	struct value right = pop(c), left = pop(c);
	if (numbers_agree(&left, &right) && (left.kind != VALUE_FLOAT || math & MATH_FLOATS)) {
		struct value *result = push_number(c, left.kind >= right.kind ? &left : &right);
		if (math & (MATH_ADDS | MATH_SUBTRACTS) && !right.origin.places)
			result->origin = left.origin;
		return;
	}
	if (pointer_arithmetic(c, &left, &right))
		return;
	if (left.kind != VALUE_UNKNOWN && right.kind != VALUE_UNKNOWN)
		report_pair(c, &left, &right);
	push(c, (struct value){0});
}

static void push_if(struct checker *c, bool fits, const struct value *value, const char *expected)
{
	if (fits) {
		push_number(c, value);
		return;
	}
	report_operand(c, value, expected);
	push(c, (struct value){0});
}

void step_shift(struct checker *c)
{
	struct value count = pop(c), value = pop(c);
	check_index(c, &count, "its count");
	push_if(c, kind_is_integer(value.kind), &value, "integer");
}

void step_unary(struct checker *c)
{
	struct value value = pop(c);
	if (this_step(c)->at.opcode->detail & MATH_FLOATS)
		push_if(c, kind_is_number(value.kind), &value, "number");
	else
		push_if(c, kind_is_integer(value.kind), &value, "integer");
}

void step_convert(struct checker *c)
{
	struct value value = pop(c);
	const struct cil_type *type = step_type(c);
	enum value_kind kind = kind_of_type(type);
	bool holds_address = kind == VALUE_NATIVE || kind == VALUE_INT64;
	if (holds_address && (value.kind == VALUE_BYREF || value.kind == VALUE_OBJECT)) {
		check_untracking(c, &value);
	} else if (value.kind == VALUE_BYREF && kind == VALUE_INT32) {
		if (trips(c, RULE_POINTER_IN_INTEGER))
			report_pointer_in_integer(c, &value,
						  text_of(c, "converted to %s", a_type(c, type)),
						  "number");
	} else if (!kind_is_number(value.kind)) {
		report_operand(c, &value, "number");
	}
	struct value *result = push_type(c, type);
	if (holds_address && value.origin.places & INTO_FRAME)
		result->origin = (struct origin){.step = value.origin.step, .places = INTO_FRAME};
}

static bool is_reference(const struct checker *c, const struct value *value)
{
	return value->kind == VALUE_OBJECT ||
	       (value->kind == VALUE_STRUCT && cil_is_reference(c->method, value->type));
}

static void check_comparison(struct checker *c, const struct value *left, const struct value *right)
{
	enum cil_comparison comparison = (enum cil_comparison)this_step(c)->at.opcode->detail;
	const struct value *low = left->kind < right->kind ? left : right,
			   *high = low == left ? right : left;
	if (low->kind == VALUE_UNKNOWN || numbers_agree(left, right) ||
	    (low->kind == VALUE_BYREF && high->kind == VALUE_BYREF))
		return;
	if (low->kind == VALUE_NATIVE && high->kind == VALUE_BYREF &&
	    (comparison == COMPARES_EQUALITY || is_pinned_address(high))) {
		REPORT(c, RULE_UNMANAGED_POINTER, low, "%s is compared with an unmanaged pointer",
		       a_value(c, high));
	} else if (is_reference(c, left) && is_reference(c, right) &&
		   comparison != COMPARES_ORDER) {
		check_object(c, left);
		check_object(c, right);
	} else if (low->kind == VALUE_OBJECT && high->kind == VALUE_STRUCT &&
		   comparison != COMPARES_ORDER) {
		check_object(c, high);
	} else {
		report_pair(c, left, right);
	}
}

void step_compare(struct checker *c)
{
	struct value right = pop(c), left = pop(c);
	check_comparison(c, &left, &right);
	if (this_step(c)->at.opcode->operation == OP_COMPARE)
		push_element(c, ELEMENT_I4);
}

void step_test(struct checker *c)
{
	struct value value = pop(c);
	if (value.kind == VALUE_STRUCT && cil_is_param(value.type))
		check_object(c, &value);
	else if (value.kind == VALUE_STRUCT || value.kind == VALUE_FLOAT)
		report_operand(c, &value, "integer, object or pointer");
}

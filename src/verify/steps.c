// The evaluation stack, the simplest instructions, and the table that dispatches to all others.
#include "verify/steps.h"

#include "base/text.h"

bool need_values(struct checker *c, size_t count)
{
	if (c->now.depth >= count)
		return true;
	bool lacks_one = c->now.depth + 1 == count;
	if (!(lacks_one && report_needless_object(c)) && trips(c, RULE_STACK_UNDERFLOW)) {
		struct finding *finding = report(
			c, RULE_STACK_UNDERFLOW, NULL, "%s needs %zu value%s, but the stack %s",
			this_mnemonic(c), count, text_plural(count),
			c->now.depth ? text_of(c, "has only %u", c->now.depth) : "is empty");
		for (uint32_t i = c->now.depth; i-- > 0;)
			finding_show_value(c, finding, &c->now.stack[i]);
		if (c->now.depth == 0 && c->step > c->block->first)
			finding_show(c, finding, c->step - 1, "leaves the stack empty");
		if (lacks_one)
			explain_missing_value(c, finding);
	}
	report_doubt(c);
	c->path_is_lost = true;
	return false;
}

static struct value *grow_stack(struct checker *c)
{
	if (++c->now.depth > c->code->body.max_stack && !c->code->max_stack_is_unknown)
		REPORT(c, RULE_STACK_OVERFLOW, NULL,
		       "the stack grows to %u value%s, but .maxstack is %u", c->now.depth,
		       text_plural(c->now.depth), c->code->body.max_stack);
	return &c->now.stack[c->now.depth - 1];
}

struct value *push(struct checker *c, struct value value)
{
	struct value *top = grow_stack(c);
	*top = value;
	top->step = c->step;
	top->flags |= IS_DIRECT;
	return top;
}

struct value *push_type(struct checker *c, const struct cil_type *type)
{
	struct value *top = grow_stack(c);
	// Field by field: a copy of value_of_type() stalls the processor on this hot path.
	top->kind = (uint8_t)kind_of_type(type);
	top->type = top->kind == VALUE_BYREF ? type->inner : type;
	top->origin = (struct origin){0};
	top->step = c->step;
	top->flags = IS_DIRECT;
	if (top->kind == VALUE_BYREF)
		top->origin = origin_here(c, INTO_UNKNOWN);
	if (top->kind == VALUE_OBJECT || top->kind == VALUE_BYREF)
		top->origin.root = (uint32_t)c->variables.len + 1 + c->step;
	if (type->element == ELEMENT_POINTER || type->element == ELEMENT_FUNCTION)
		REPORT(c, RULE_UNMANAGED_POINTER, NULL, "%s pushes an unmanaged pointer, %s",
		       this_mnemonic(c), a_type(c, type));
	return top;
}

struct value *push_element(struct checker *c, enum element element)
{
	return push_type(c, cil_primitive(c->context, element));
}

void report_uninitialized(struct checker *c, const struct value *value)
{
	REPORT(c, RULE_THIS_UNINITIALIZED, value,
	       "%s uses this before the base constructor has run", this_mnemonic(c));
}

void check_stack_empty(struct checker *c, const char *where)
{
	if (c->now.depth == 0 || !trips(c, RULE_STACK_NOT_EMPTY))
		return;
	const struct value *top = &c->now.stack[c->now.depth - 1];
	struct finding *finding =
		report(c, RULE_STACK_NOT_EMPTY, top, "%s left on the stack %s",
		       c->now.depth == 1 ? text_of(c, "%s is", a_value(c, top))
					 : text_of(c, "%u values are", c->now.depth),
		       where);
	explain_leftover(c, finding, top);
}

const struct cil_type *step_type(struct checker *c)
{
	const struct il_step *step = this_step(c);
	if (step->at.opcode->operand != OPERAND_TYPE)
		return cil_primitive(c->context, (enum element)step->at.opcode->detail);
	check_type_operand(c, step->item.type);
	return step->item.type;
}

static void step_nothing(struct checker *c)
{
	(void)c;
}

static void step_private(struct checker *c)
{
	REPORT(c, RULE_UNREADABLE, NULL, "%s is an instruction of the runtime's own",
	       this_mnemonic(c));
	c->path_is_lost = true;
}

static void step_prefix(struct checker *c)
{
	if (this_step(c)->at.opcode->detail == PREFIX_NO)
		REPORT(c, RULE_UNSAFE_INSTRUCTION, NULL, "no. drops a check of the runtime");
	else if (this_step(c)->at.opcode->detail == PREFIX_CONSTRAINED)
		step_type(c);
}

static void step_int32(struct checker *c)
{
	push_element(c, ELEMENT_I4);
}

static void step_constant(struct checker *c)
{
	push_type(c, step_type(c));
}

static void step_null(struct checker *c)
{
	push(c, (struct value){.kind = VALUE_OBJECT, .flags = IS_EXACT});
}

static void step_string(struct checker *c)
{
	push_element(c, ELEMENT_STRING)->flags |= IS_EXACT;
}

static void step_dup(struct checker *c)
{
	struct value value = c->now.stack[c->now.depth - 1];
	*push(c, value) = value;
}

static void step_pop(struct checker *c)
{
	pop_raw(c);
}

static void step_switch(struct checker *c)
{
	struct value value = pop(c);
	check_index(c, &value, "its selector");
}

static void step_empty_stack(struct checker *c)
{
	c->now.depth = 0;
}

static void step_throw(struct checker *c)
{
	struct value value = pop(c);
	check_object(c, &value);
	c->now.depth = 0;
}

static void step_endfilter(struct checker *c)
{
	struct value value = pop(c);
	if (value.kind != VALUE_INT32)
		report_operand(c, &value, "int32");
	check_stack_empty(c, "at endfilter");
}

static void step_ckfinite(struct checker *c)
{
	struct value value = pop(c);
	if (value.kind != VALUE_FLOAT)
		report_operand(c, &value, "float");
	push(c, value.kind == VALUE_FLOAT ? value : (struct value){0});
}

static void step_sizeof(struct checker *c)
{
	step_type(c);
	push_element(c, ELEMENT_U4);
}

// Unlike other instructions, ldtoken may name a generic definition or an inaccessible member.
static void step_ldtoken(struct checker *c)
{
	struct cil_item item = this_step(c)->item;
	cil_doubt(c->context, item.kind == ITEM_TYPE	 ? item.type->flaw
			      : item.kind == ITEM_METHOD ? item.method->flaw
							 : item.field->flaw);
	if (item.kind == ITEM_TYPE && item.type->open)
		check_type(c, item.type);
	push_type(c, cil_core_type(c->context, "System",
				   item.kind == ITEM_TYPE     ? "RuntimeTypeHandle"
				   : item.kind == ITEM_METHOD ? "RuntimeMethodHandle"
							      : "RuntimeFieldHandle"));
}

static void step_arglist(struct checker *c)
{
	if ((c->method->signature->convention & CONVENTION_MASK) != CONVENTION_VARARG)
		REPORT_HINT(c, RULE_MISPLACED, "Declare the method vararg, or take an array.", NULL,
			    "arglist stands in a method that is not vararg");
	push_type(c, cil_core_type(c->context, "System", "RuntimeArgumentHandle"));
}

// The function that checks each operation, and the least number of values that it pops.
static const struct {
	void (*run)(struct checker *c);
	uint8_t operands;
} operations[OP_COUNT] = {
	[OP_PRIVATE] = {step_private, 0},
	[OP_NOP] = {step_nothing, 0},
	[OP_PREFIX] = {step_prefix, 0},
	[OP_LDARG] = {step_load_variable, 0},
	[OP_LDLOC] = {step_load_variable, 0},
	[OP_LDARGA] = {step_variable_address, 0},
	[OP_LDLOCA] = {step_variable_address, 0},
	[OP_STARG] = {step_store_variable, 1},
	[OP_STLOC] = {step_store_variable, 1},
	[OP_LDNULL] = {step_null, 0},
	[OP_LDC_I4] = {step_int32, 0},
	[OP_LDC] = {step_constant, 0},
	[OP_LDSTR] = {step_string, 0},
	[OP_LDTOKEN] = {step_ldtoken, 0},
	[OP_SIZEOF] = {step_sizeof, 0},
	[OP_ARGLIST] = {step_arglist, 0},
	[OP_DUP] = {step_dup, 1},
	[OP_POP] = {step_pop, 1},
	[OP_BR] = {step_nothing, 0},
	[OP_BR_IF] = {step_test, 1},
	[OP_BR_COMPARE] = {step_compare, 2},
	[OP_SWITCH] = {step_switch, 1},
	[OP_LEAVE] = {step_empty_stack, 0},
	[OP_ENDFINALLY] = {step_empty_stack, 0},
	[OP_ENDFILTER] = {step_endfilter, 1},
	[OP_THROW] = {step_throw, 1},
	[OP_RETHROW] = {step_empty_stack, 0},
	[OP_ARITHMETIC] = {step_arithmetic, 2},
	[OP_SHIFT] = {step_shift, 2},
	[OP_UNARY] = {step_unary, 1},
	[OP_CONV] = {step_convert, 1},
	[OP_COMPARE] = {step_compare, 2},
	[OP_CKFINITE] = {step_ckfinite, 1},
	[OP_LDIND] = {step_load_indirect, 1},
	[OP_STIND] = {step_store_indirect, 2},
	[OP_CPOBJ] = {step_copy_object, 2},
	[OP_INITOBJ] = {step_init_object, 1},
	[OP_CPBLK] = {step_block_operation, 3},
	[OP_INITBLK] = {step_block_operation, 3},
	[OP_LOCALLOC] = {step_localloc, 1},
	[OP_MKREFANY] = {step_typed_reference, 1},
	[OP_REFANYVAL] = {step_typed_reference, 1},
	[OP_REFANYTYPE] = {step_typed_reference, 1},
	[OP_BOX] = {step_box, 1},
	[OP_UNBOX] = {step_unbox, 1},
	[OP_UNBOX_ANY] = {step_unbox, 1},
	[OP_CAST] = {step_cast, 1},
	[OP_NEWARR] = {step_new_array, 1},
	[OP_LDLEN] = {step_array_length, 1},
	[OP_LDELEM] = {step_element, 2},
	[OP_LDELEMA] = {step_element, 2},
	[OP_STELEM] = {step_element, 3},
	[OP_LDFLD] = {step_field, 1},
	[OP_LDFLDA] = {step_field, 1},
	[OP_STFLD] = {step_field, 2},
	[OP_LDSFLD] = {step_field, 0},
	[OP_LDSFLDA] = {step_field, 0},
	[OP_STSFLD] = {step_field, 1},
	[OP_CALL] = {step_call, 0},
	[OP_CALLVIRT] = {step_call, 0},
	[OP_CALLI] = {step_call_indirect, 0},
	[OP_NEWOBJ] = {step_new_object, 0},
	[OP_JMP] = {step_jump, 0},
	[OP_RET] = {step_return, 0},
	[OP_LDFTN] = {step_function, 0},
	[OP_LDVIRTFTN] = {step_function, 1},
};

void step_run(struct checker *c)
{
	const struct il_step *step = this_step(c);
	const struct cil_opcode *opcode = step->at.opcode;
	// The layout has reported a token that is of no use; what the step does is then unknown.
	if (opcode->operand >= OPERAND_TYPE && step->item.kind == ITEM_NONE)
		c->path_is_lost = true;
	else if (need_values(c, operations[opcode->operation].operands))
		operations[opcode->operation].run(c);
}

// Loads and stores through pointers, blocks of memory, and typed references.
#include "verify/steps.h"

// ldind.ref and stind.ref take their type from the pointer.
static bool takes_any_reference(const struct checker *c)
{
	const struct cil_opcode *opcode = this_step(c)->at.opcode;
	return opcode->operand == OPERAND_NONE && opcode->detail == ELEMENT_OBJECT;
}

// In bytes; 0 unless it is a number whose size is the same on every machine.
static unsigned size_of_number(const struct cil_type *type)
{
	static const uint8_t sizes[] = {[ELEMENT_I1] = 1, [ELEMENT_I2] = 2, [ELEMENT_I4] = 4,
					[ELEMENT_I8] = 8, [ELEMENT_R4] = 4, [ELEMENT_R8] = 8};
	enum element element = cil_verification_type(type)->element;
	return element < ARRAY_LEN(sizes) ? sizes[element] : 0;
}

// Reading memory as another type can be correct, and generated stubs use uint8& as an untyped
// pointer. But of a variable whose address was just taken, the true type is known.
static bool surely_corrupts(const struct checker *c, const struct value *address,
			    const struct cil_type *type)
{
	enum cil_operation maker = address->flags & IS_DIRECT
					   ? c->steps.items[address->step].at.opcode->operation
					   : OP_NOP;
	bool in_frame = maker == OP_LDLOCA || maker == OP_LDARGA;
	unsigned has = size_of_number(address->type), wanted = size_of_number(type);
	if (!in_frame &&
	    (has == 1 || (maker != OP_LDFLDA && maker != OP_LDSFLDA && maker != OP_LDELEMA)))
		return false;
	return (has && cil_is_reference(c->method, type)) ||
	       (wanted && cil_is_reference(c->method, address->type)) ||
	       (in_frame && has && wanted > has);
}

static void report_pointee(struct checker *c, const struct value *address,
			   const struct cil_type *type)
{
	enum rule rule =
		surely_corrupts(c, address, type) ? RULE_POINTEE_MISMATCH : RULE_POINTER_TYPE;
	if (trips(c, rule))
		finding_expect(c,
			       report(c, rule, address, "%s treats what %s points to as %s",
				      this_mnemonic(c), a_value(c, address), a_type(c, type)),
			       type_text(c, cil_type_around(ELEMENT_BYREF, type)));
}

// Whether a `from` can be copied to a `to` as it is.
static bool copies_to(struct checker *c, const struct cil_type *from, const struct cil_type *to)
{
	return pointees_agree(from, to) ||
	       (cil_is_reference(NULL, from) && cil_is_reference(NULL, to) &&
		cil_is_subtype(c->method, from, to));
}

static void check_source(struct checker *c, const struct value *address,
			 const struct cil_type *type)
{
	if (check_address(c, address) && !copies_to(c, address->type, type))
		report_pointee(c, address, type);
}

static void check_destination(struct checker *c, const struct value *address,
			      const struct cil_type *type)
{
	if (!check_address(c, address))
		return;
	check_writable(c, address);
	if (!copies_to(c, type, address->type))
		report_pointee(c, address, type);
}

static bool points_to_reference(const struct checker *c, const struct value *address)
{
	return address->kind == VALUE_BYREF && cil_is_reference(c->method, address->type);
}

void step_load_indirect(struct checker *c)
{
	struct value address = pop(c);
	const struct cil_type *type = step_type(c);
	bool any = takes_any_reference(c);
	if (any && points_to_reference(c, &address)) {
		push_type(c, address.type);
		return;
	}
	check_source(c, &address, type);
	if (any)
		push(c, (struct value){.kind = address.kind == VALUE_UNKNOWN ? VALUE_UNKNOWN
									     : VALUE_OBJECT});
	else
		origin_inherit(c, push_type(c, type), &address);
}

void step_store_indirect(struct checker *c)
{
	struct value value = pop(c), address = pop(c);
	const struct cil_type *type = step_type(c);
	if (takes_any_reference(c) && points_to_reference(c, &address))
		type = address.type;
	check_destination(c, &address, type);
	check_assignable(c, &value, type, SINK_POINTEE);
	check_escape(c, &value, address.origin.places, "stored through a pointer");
	variables_overwrite(c, &address, value.origin);
}

void step_copy_object(struct checker *c)
{
	struct value source = pop(c), destination = pop(c);
	const struct cil_type *type = step_type(c);
	check_source(c, &source, type);
	check_destination(c, &destination, type);
	struct origin origin = variables_origin_within(c, &source);
	variables_overwrite(c, &destination, origin.places ? origin : origin_here(c, INTO_UNKNOWN));
}

void step_init_object(struct checker *c)
{
	struct value address = pop(c);
	check_destination(c, &address, step_type(c));
	variables_overwrite(c, &address, (struct origin){0});
}

void step_block_operation(struct checker *c)
{
	struct value size = pop(c), source = pop(c), destination = pop(c);
	REPORT(c, RULE_UNSAFE_INSTRUCTION, NULL, "%s writes memory without regard to its type",
	       this_mnemonic(c));
	check_index(c, &size, "its size");
	if (this_step(c)->at.opcode->operation == OP_INITBLK)
		check_index(c, &source, "its byte");
	else if (source.kind != VALUE_NATIVE)
		check_address(c, &source);
	if (destination.kind != VALUE_NATIVE)
		check_address(c, &destination);
}

void step_localloc(struct checker *c)
{
	struct value size = pop(c);
	REPORT(c, RULE_UNSAFE_INSTRUCTION, NULL,
	       "localloc gives an unmanaged pointer into the stack");
	check_index(c, &size, "its size");
	check_stack_empty(c, "under the size at localloc");
	push_element(c, ELEMENT_I)->origin = origin_here(c, INTO_FRAME);
}

void step_typed_reference(struct checker *c)
{
	struct value value = pop(c);
	enum cil_operation operation = this_step(c)->at.opcode->operation;
	if (operation == OP_MKREFANY) {
		const struct cil_type *type = step_type(c);
		if (check_address(c, &value) && !pointees_agree(value.type, type))
			report_pointee(c, &value, type);
		check_writable(c, &value);
		push_element(c, ELEMENT_TYPED_REFERENCE)->origin = origin_inside(c, &value);
		return;
	}
	if (value.kind != VALUE_STRUCT || value.type->element != ELEMENT_TYPED_REFERENCE)
		report_operand(c, &value, "typedref");
	if (operation == OP_REFANYVAL)
		push_type(c, cil_type_around(ELEMENT_BYREF, step_type(c)))->origin =
			origin_inside(c, &value);
	else
		push_type(c, cil_core_type(c->context, "System", "RuntimeTypeHandle"));
}

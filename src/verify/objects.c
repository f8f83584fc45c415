// Boxes, casts and arrays (ECMA-335 III.4).
#include "verify/steps.h"

// An object of this type, which for a value type is its box.
static struct value *push_object(struct checker *c, const struct cil_type *type)
{
	struct value *value = push_type(c, cil_primitive(c->context, ELEMENT_OBJECT));
	value->type = cil_without_nullable(type);
	if (cil_doubt(c->context, type->flaw))
		value->kind = VALUE_UNKNOWN;
	return value;
}

static void check_may_live_on_heap(struct checker *c, const struct value *value,
				   const struct cil_type *type)
{
	// Generic parameters with `allows ref struct` pass: the JIT removes their box sequences.
	if (cil_is_byref_like(NULL, type))
		REPORT(c, RULE_BYREF_LIKE_ON_HEAP, value, "%s puts the byref-like %s on the heap",
		       this_mnemonic(c), type_text(c, type));
}

void step_box(struct checker *c)
{
	struct value value = pop(c);
	const struct cil_type *type = step_type(c);
	check_assignable(c, &value, type, SINK_BOX);
	check_may_live_on_heap(c, &value, type);
	if (type->element == ELEMENT_POINTER || type->element == ELEMENT_FUNCTION)
		type = cil_primitive(c->context, ELEMENT_U);
	struct value *box = push_object(c, type);
	if (box->type == type && cil_is_value_type(type))
		box->flags |= IS_EXACT;
}

void step_unbox(struct checker *c)
{
	struct value object = pop(c);
	const struct cil_type *type = step_type(c);
	check_object(c, &object);
	if (this_step(c)->at.opcode->operation == OP_UNBOX_ANY) {
		push_type(c, type);
		return;
	}
	if (cil_is_reference(NULL, type))
		REPORT_HINT(c, RULE_BAD_TYPE, "Use castclass or unbox.any for a reference type.",
			    NULL, "unbox needs a value type, and %s is none", type_text(c, type));
	struct value *pointer = push_type(c, cil_type_around(ELEMENT_BYREF, type));
	pointer->origin = origin_inside(c, &object);
	pointer->flags |= IS_READONLY;
}

void step_cast(struct checker *c)
{
	struct value object = pop(c);
	check_object(c, &object);
	struct value *result = push_object(c, step_type(c));
	if (object.kind == VALUE_OBJECT)
		result->origin = object.origin;
}

void step_new_array(struct checker *c)
{
	struct value length = pop(c);
	const struct cil_type *type = step_type(c);
	check_index(c, &length, "its length");
	check_may_live_on_heap(c, NULL, type);
	push_object(c, cil_type_around(ELEMENT_VECTOR, type))->flags |= IS_EXACT;
}

// The type of its elements; NULL if that is not known.
static const struct cil_type *check_vector(struct checker *c, const struct value *array)
{
	if (array->kind != VALUE_OBJECT) {
		report_operand(c, array, "array");
		return NULL;
	}
	const struct cil_type *type = array->type;
	if (!type || type->element == ELEMENT_VECTOR)
		return type ? type->inner : NULL;
	bool may_be_one = !(array->flags & IS_EXACT) &&
			  (type->element == ELEMENT_OBJECT || cil_is_interface(type) ||
			   cil_is_param(type) || cil_class_is(type->class, "Array"));
	if (may_be_one)
		REPORT_HINT(c, RULE_MISSING_CAST, "Insert castclass with the array's type first.",
			    array, "%s is used as an array", a_value(c, array));
	else
		report_operand(c, array, "array of one dimension");
	return NULL;
}

void step_array_length(struct checker *c)
{
	struct value array = pop(c);
	check_vector(c, &array);
	push_element(c, ELEMENT_U);
}

// `named` is the type that the instruction treats the elements as.
static void check_element_type(struct checker *c, const struct value *array,
			       const struct cil_type *actual, const struct cil_type *named)
{
	const struct il_step *step = this_step(c);
	enum rule rule = RULE_ARRAY_ELEMENT;
	if (pointees_agree(actual, named))
		return;
	if (cil_is_reference(c->method, actual) && cil_is_reference(c->method, named)) {
		// The runtime checks a store, and the address of an element unless it is only read.
		bool checked = step->at.opcode->operation == OP_STELEM ||
			       (step->at.opcode->operation == OP_LDELEMA &&
				!(step->prefixes & PREFIX_READONLY));
		if (cil_is_subtype(c->method, actual, named) ||
		    (checked && cil_is_subtype(c->method, named, actual)))
			return;
		rule = RULE_MISSING_CAST;
	}
	if (trips(c, rule))
		finding_expect(c,
			       report(c, rule, array, "%s treats an element of %s as %s",
				      this_mnemonic(c), a_value(c, array), a_type(c, named)),
			       type_text(c, cil_type_around(ELEMENT_VECTOR, named)));
}

void step_element(struct checker *c)
{
	const struct il_step *step = this_step(c);
	enum cil_operation operation = step->at.opcode->operation;
	struct value value = operation == OP_STELEM ? pop(c) : (struct value){0};
	struct value index = pop(c), array = pop(c);
	const struct cil_type *named = step_type(c), *actual = check_vector(c, &array);
	check_index(c, &index, "its index");
	if (actual)
		check_element_type(c, &array, actual, named);
	bool any_reference =
		step->at.opcode->operand == OPERAND_NONE && named->element == ELEMENT_OBJECT;
	if (operation == OP_STELEM) {
		check_assignable(c, &value,
				 any_reference && value.type == actual && actual ? actual : named,
				 SINK_ELEMENT);
		check_escape(c, &value, INTO_HEAP, "stored in an array");
	} else if (operation == OP_LDELEMA) {
		struct value *pointer = push_type(c, cil_type_around(ELEMENT_BYREF, named));
		pointer->origin = origin_inside(c, &array);
		pointer->flags |= step->prefixes & PREFIX_READONLY ? IS_READONLY : 0;
	} else if (!any_reference) {
		push_type(c, named);
	} else if (actual && cil_is_reference(c->method, actual)) {
		push_type(c, actual);
	} else {
		push(c,
		     (struct value){.kind = actual || array.kind != VALUE_OBJECT ? VALUE_UNKNOWN
										 : VALUE_OBJECT});
	}
}

// Loads and stores of fields (ECMA-335 III.4.10 to III.4.15, III.4.28, III.4.30).
#include "verify/steps.h"

// C# marks an `init` accessor, which may write initonly fields, with a modifier on its result.
static bool is_init_accessor(const struct cil_method *method)
{
	if (!method->module || strncmp(method->name, "set_", strlen("set_")) != 0)
		return false;
	struct bytes blob = metadata_blob(&method->module->md, COL_METHOD_SIGNATURE, method->row);
	struct reader r = reader_of(blob.data, blob.len);
	signature_read_head(&r);
	return reader_u8(&r) == ELEMENT_REQUIRED_MODIFIER;
}

static void check_init_only(struct checker *c, const struct cil_field *field, bool stores)
{
	if (!(field->flags & FIELD_INIT_ONLY))
		return;
	bool is_static = field->flags & MEMBER_STATIC;
	if (c->method->owner && cil_class_of(c->method->owner) == cil_class_of(field->owner) &&
	    (strcmp(c->method->name, is_static ? ".cctor" : ".ctor") == 0 ||
	     (!is_static && is_init_accessor(c->method))))
		return;
	REPORT(c, RULE_INIT_ONLY, NULL, "%s the initonly field %s outside its constructor",
	       stores ? "a store changes" : text_of(c, "%s takes the address of", this_mnemonic(c)),
	       member_text(c, field->owner, field->name));
}

// Only an instance field of a byref-like type may be or hold a managed pointer.
static void check_declaration(struct checker *c, const struct cil_field *field,
			      const struct value *stored)
{
	bool is_static = field->flags & MEMBER_STATIC;
	if ((field->type->element != ELEMENT_BYREF && !cil_is_byref_like(NULL, field->declared)) ||
	    (!is_static && cil_is_byref_like(NULL, field->owner)) ||
	    !trips(c, RULE_POINTER_IN_FIELD))
		return;
	const char *home = is_static ? "a static field"
				     : text_of(c, "a field of %s, which is not byref-like",
					       type_text(c, field->owner));
	if (stored && stored->kind == VALUE_BYREF)
		report_pointer_in_field(c, stored, text_of(c, "stored in %s", home),
					type_text(c, field->type));
	else
		report(c, RULE_POINTER_IN_FIELD, stored, "%s cannot be kept in %s",
		       a_type(c, field->type), home);
}

static void check_holder(struct checker *c, const struct cil_field *field, struct value *holder)
{
	enum cil_operation operation = this_step(c)->at.opcode->operation;
	// The fields that a class declares itself may be used before its base is constructed.
	if (holder->flags & IS_UNINITIALIZED &&
	    cil_class_of(field->owner) != cil_class_of(c->method->owner))
		REPORT(c, RULE_THIS_UNINITIALIZED, holder,
		       "an inherited field is used before the base constructor has run");
	if (field->flags & MEMBER_STATIC)
		return;
	bool is_value = holder->kind != VALUE_OBJECT && holder->kind != VALUE_BYREF;
	if (operation == OP_LDFLD && is_value && holder->kind != VALUE_UNKNOWN &&
	    cil_is_value_type(field->owner) &&
	    (holder->kind != VALUE_NATIVE || pointees_agree(holder->type, field->owner)))
		check_assignable(c, holder, field->owner, SINK_INSTANCE);
	else if (holder->kind == VALUE_NATIVE)
		check_address(c, holder);
	else
		check_instance(c, holder, field->owner);
}

static void check_field(struct checker *c, const struct cil_field *field, struct value *holder,
			const struct value *stored)
{
	enum cil_operation operation = this_step(c)->at.opcode->operation;
	const char *name = field->name;
	if (!holder && !(field->flags & MEMBER_STATIC))
		report_instance_field(c);
	if (field->flags & FIELD_LITERAL)
		REPORT_HINT(c, RULE_BAD_FIELD, "Load the constant's value with ldc or ldstr.", NULL,
			    "%s is a constant, and has no storage",
			    member_text(c, field->owner, name));
	unsigned faults = c->faults;
	if (holder)
		check_holder(c, field, holder);
	// The object may have been left out, and another value taken for it.
	c->now.depth_in_doubt |= c->faults != faults;
	check_access(c, field->owner, name, field->flags, holder);
	check_declaration(c, field, stored);
	if (operation != OP_LDFLD && operation != OP_LDSFLD)
		check_init_only(c, field, stored);
}

void step_field(struct checker *c)
{
	const struct cil_field *field = this_step(c)->item.field;
	enum cil_operation operation = this_step(c)->at.opcode->operation;
	bool stores = operation == OP_STFLD || operation == OP_STSFLD;
	bool has_holder = operation == OP_LDFLD || operation == OP_LDFLDA || operation == OP_STFLD;
	struct value value = stores ? pop(c) : (struct value){0};
	struct value holder = has_holder ? pop_raw(c) : (struct value){0};
	if (check_field_operand(c, field))
		check_field(c, field, has_holder ? &holder : NULL, stores ? &value : NULL);
	bool is_static = !has_holder || field->flags & MEMBER_STATIC;
	if (stores) {
		check_assignable(c, &value, field->type, SINK_FIELD);
		check_escape(c, &value, is_static ? INTO_STATIC : origin_inside(c, &holder).places,
			     "stored in a field");
		if (!is_static && value.origin.places && value_holds_pointer(c->method, &value))
			variables_add_origin(c, &holder, value.origin);
	} else if (operation == OP_LDFLDA || operation == OP_LDSFLDA) {
		struct value *pointer = push_type(c, cil_type_around(ELEMENT_BYREF, field->type));
		pointer->origin =
			is_static ? origin_here(c, INTO_STATIC) : origin_inside(c, &holder);
		// III.4.10: ldflda on an unmanaged pointer gives an unmanaged pointer.
		if (holder.kind == VALUE_NATIVE && !is_static)
			*pointer = (struct value){cil_primitive(c->context, ELEMENT_I),
						  holder.origin, c->step, VALUE_NATIVE, 0};
	} else {
		// Loading the same field of the same object twice is taken to give the same object.
		struct value *loaded = push_type(c, field->type);
		if (loaded->kind == VALUE_OBJECT)
			loaded->origin.root = (uint32_t)hash_number(
				(uint64_t)this_step(c)->at.operand << 32 | holder.origin.root);
		else if (!is_static)
			origin_inherit(c, loaded, &holder);
	}
}

// A static member that is used as one of an instance, or the reverse. It often shows only as a
// value too few or too many on the stack, and perhaps some instructions later.
#include "verify/steps.h"

enum { LOOK_BACK_STEPS = 64 };

static bool takes_holder(enum cil_operation operation)
{
	return operation == OP_LDFLD || operation == OP_LDFLDA || operation == OP_STFLD;
}

static bool is_call(enum cil_operation operation)
{
	return operation == OP_CALL || operation == OP_CALLVIRT;
}

static bool names_static(const struct il_step *step)
{
	if (step->item.kind == ITEM_FIELD)
		return !step->item.field->flaw && step->item.field->flags & MEMBER_STATIC;
	return step->item.kind == ITEM_METHOD && !step->item.method->flaw &&
	       !(step->item.method->signature->convention & CONVENTION_HAS_THIS);
}

static const struct cil_type *owner_of(const struct il_step *step)
{
	return step->item.kind == ITEM_FIELD ? step->item.field->owner : step->item.method->owner;
}

static const char *named_text(struct checker *c, const struct il_step *step)
{
	return member_text(c, owner_of(step),
			   step->item.kind == ITEM_FIELD ? step->item.field->name
							 : step->item.method->name);
}

// ldsfld for ldfld, and the reverse.
static const char *counterpart(enum cil_operation operation)
{
	static const char *const names[OP_COUNT] = {
		[OP_LDFLD] = "ldsfld",	  [OP_LDFLDA] = "ldsflda", [OP_STFLD] = "stsfld",
		[OP_LDSFLD] = "ldfld",	  [OP_LDSFLDA] = "ldflda", [OP_STSFLD] = "stfld",
		[OP_LDVIRTFTN] = "ldftn",
	};
	return names[operation];
}

bool report_needless_object(struct checker *c)
{
	const struct il_step *step = this_step(c);
	enum cil_operation operation = step->at.opcode->operation;
	if ((!takes_holder(operation) && operation != OP_LDVIRTFTN) || !names_static(step))
		return false;
	bool is_field = takes_holder(operation);
	REPORT_HINT(c, is_field ? RULE_BAD_FIELD : RULE_BAD_CALL,
		    text_of(c, "Use %s.", counterpart(operation)), NULL,
		    "%s needs an object and finds none: the %s %s is static", this_mnemonic(c),
		    is_field ? "field" : "method", named_text(c, step));
	return true;
}

void report_instance_field(struct checker *c)
{
	const struct il_step *step = this_step(c);
	enum cil_operation operation = step->at.opcode->operation;
	REPORT_HINT(c, RULE_BAD_FIELD,
		    text_of(c, "Use %s, and load the object %s.", counterpart(operation),
			    operation == OP_STSFLD ? "before the value" : "first"),
		    NULL, "%s needs a static field, and %s is an instance field", this_mnemonic(c),
		    named_text(c, step));
	c->now.depth_in_doubt = true;
}

bool report_wrong_convention(struct checker *c, const struct cil_method *reference)
{
	struct cil_signature parts = *reference->declared;
	const struct cil_class *class = reference->owner ? cil_class_of(reference->owner) : NULL;
	if (!class || !class->row)
		return false;
	parts.convention ^= CONVENTION_HAS_THIS;
	if (!cil_find_method(reference->owner, reference->name, cil_signature_of(parts)))
		return false;
	bool is_static = !(parts.convention & CONVENTION_HAS_THIS);
	REPORT_HINT(c, RULE_BAD_CALL,
		    is_static ? "Drop `instance` from the reference, load no object, and use call "
				"or ldftn."
			      : "Say `instance` in the reference, and give the method its object.",
		    NULL, "%s is %s method, but the reference is to %s one",
		    member_text(c, reference->owner, reference->name),
		    is_static ? "a static" : "an instance", is_static ? "an instance" : "a static");
	c->now.depth_in_doubt = true;
	return true;
}

static void blame_step(struct checker *c, struct finding *finding, uint32_t step, const char *note)
{
	finding->row_count = MIN(finding->row_count, EXCERPT_ROWS_MAX - 1);
	finding_show(c, finding, step, note);
}

void explain_missing_value(struct checker *c, struct finding *finding)
{
	const struct il_step *step = this_step(c);
	for (uint32_t i = c->step; i-- > 0 && c->step - i <= LOOK_BACK_STEPS;) {
		const struct il_step *earlier = &c->steps.items[i];
		enum cil_operation operation = earlier->at.opcode->operation;
		if (!takes_holder(operation) || !names_static(earlier))
			continue;
		blame_step(c, finding, i, "takes a value as its object");
		finding->hint = text_of(c,
					"The field %s is static, yet %s takes an object. If none "
					"was loaded for it, use %s.",
					named_text(c, earlier), earlier->at.opcode->mnemonic,
					counterpart(operation));
		return;
	}
	enum cil_operation operation = step->at.opcode->operation;
	if (is_call(operation) && strcmp(step->item.method->name, ".ctor") == 0)
		finding->hint = "To make an object, use newobj; call runs a constructor on one "
				"that is loaded before the arguments.";
	else if ((is_call(operation) || takes_holder(operation)) && !names_static(step))
		finding->hint =
			text_of(c,
				"Push the missing value first: %s is an instance %s, so its object "
				"comes before any other operand.",
				named_text(c, step), is_call(operation) ? "method" : "field");
}

// Whether the step names a member of the value's own type, and has no use for an instance.
static bool spurns(const struct il_step *step, const struct value *value)
{
	enum cil_operation operation = step->at.opcode->operation;
	bool is_objectless = operation == OP_NEWOBJ ? step->item.kind == ITEM_METHOD
			     : operation == OP_CALL || operation == OP_LDSFLD ||
					     operation == OP_LDSFLDA || operation == OP_STSFLD
				     ? names_static(step)
				     : false;
	return is_objectless && owner_of(step) == value->type;
}

void explain_leftover(struct checker *c, struct finding *finding, const struct value *value)
{
	if (!value->type || (value->kind != VALUE_OBJECT && value->kind != VALUE_BYREF))
		return;
	for (uint32_t i = c->step; i-- > 0 && i > value->step && c->step - i <= LOOK_BACK_STEPS;) {
		const struct il_step *step = &c->steps.items[i];
		if (!spurns(step, value))
			continue;
		blame_step(c, finding, i, "takes no object");
		finding->hint = step->at.opcode->operation == OP_NEWOBJ
					? "If the value was loaded for the constructor, do not "
					  "load it: newobj makes its own object. Otherwise pop it."
					: text_of(c,
						  "If the value was loaded for %s, do not load it: "
						  "that is static. Otherwise pop it.",
						  named_text(c, step));
		return;
	}
}

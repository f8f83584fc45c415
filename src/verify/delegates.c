// Method pointers, and the delegates made from them (ECMA-335 II.14.6, III.1.8.1.5).
#include "verify/steps.h"

void step_function(struct checker *c)
{
	const struct il_step *step = this_step(c);
	const struct cil_method *method = step->item.method;
	bool is_virtual = step->at.opcode->operation == OP_LDVIRTFTN;
	bool is_static = !(method->signature->convention & CONVENTION_HAS_THIS);
	struct value instance = is_virtual ? pop(c) : (struct value){0};
	if (check_method_operand(c, method)) {
		const char *name = method->name;
		if (is_virtual && is_static)
			REPORT_HINT(c, RULE_BAD_CALL, "Use ldftn, without an object.", NULL,
				    "ldvirtftn cannot take the static method %s",
				    member_text(c, method->owner, name));
		else if (is_virtual && method->owner && check_object(c, &instance) &&
			 !cil_is_value_type(method->owner))
			check_instance(c, &instance, method->owner);
		c->now.depth_in_doubt |= is_virtual && is_static;
		if (!is_virtual && method->flags & METHOD_ABSTRACT &&
		    !(step->prefixes & PREFIX_CONSTRAINED))
			REPORT_HINT(c, RULE_BAD_CALL, "Use dup and ldvirtftn on the object.", NULL,
				    "ldftn cannot take the abstract method %s",
				    member_text(c, method->owner, name));
		if (strcmp(name, ".ctor") == 0)
			REPORT(c, RULE_CONSTRUCTOR_CALL, NULL,
			       "%s takes the address of a constructor", this_mnemonic(c));
		check_access(c, method->owner, name, method->flags, is_virtual ? &instance : NULL);
	}
	push_element(c, ELEMENT_I);
}

// Without any conversion at run time.
static bool passes_as(struct checker *c, const struct cil_type *from, const struct cil_type *to)
{
	if (from->element == ELEMENT_BYREF && to->element == ELEMENT_BYREF)
		return pointees_agree(from->inner, to->inner);
	return pointees_agree(from, to) ||
	       (cil_is_reference(c->method, from) && cil_is_subtype(c->method, from, to));
}

// The method's first value, its instance or else its first parameter, may be bound to the target.
static void check_binding(struct checker *c, const struct cil_type *delegate,
			  const struct cil_signature *invoke, const struct cil_method *method,
			  const struct value *target)
{
	const struct cil_types *params = method->signature->params;
	bool has_this = method->signature->convention & CONVENTION_HAS_THIS && method->owner;
	size_t count = params->len + has_this;
	bool closed = count == (size_t)invoke->params->len + 1;
	bool suits = (closed || count == invoke->params->len) &&
		     passes_as(c, method->signature->result, invoke->result);
	for (size_t i = 0; suits && i < count; i++) {
		const struct cil_type *param =
			has_this && i == 0 ? method->owner : params->items[i - has_this];
		if (!closed || i > 0)
			suits = passes_as(c, invoke->params->items[i - closed], param);
		else
			suits = (has_this || cil_is_reference(c->method, param)) &&
				(target->kind != VALUE_OBJECT || !target->type ||
				 cil_is_subtype(c->method, target->type, param));
	}
	if (suits || !trips(c, RULE_DELEGATE))
		return;
	struct finding *finding = report(
		c, RULE_DELEGATE, NULL, "%s%s does not suit %s",
		member_text(c, method->owner, method->name),
		closed && target->type ? text_of(c, ", bound to %s,", a_value(c, target)) : "",
		a_type(c, delegate));
	finding->expected = type_text(c, cil_function_pointer(invoke));
	finding->found = type_text(c, cil_function_pointer(method->signature));
	finding_show(c, finding, c->step - 1, text_of(c, "pushes a %s", finding->found));
	finding_show(c, finding, c->step, text_of(c, "needs a %s", finding->expected));
}

void check_delegate(struct checker *c, const struct cil_type *delegate, const struct value *target,
		    const struct value *function)
{
	const struct il_step *step = this_step(c);
	uint32_t before = c->step - c->block->first;
	enum cil_operation maker = before >= 1 ? step[-1].at.opcode->operation : OP_NOP;
	if (maker != OP_LDFTN &&
	    !(maker == OP_LDVIRTFTN && before >= 2 && step[-2].at.opcode->operation == OP_DUP)) {
		REPORT(c, RULE_DELEGATE, function,
		       "%s is made from a pointer that does not come straight from ldftn, or dup "
		       "and ldvirtftn",
		       a_type(c, delegate));
		return;
	}
	const struct cil_method *method = step[-1].item.method;
	const struct cil_method *invoke = cil_find_method(delegate, "Invoke", NULL);
	if (cil_doubt(c->context, method->flaw) ||
	    cil_doubt(c->context, cil_signature_flaw(method->signature)) || !invoke)
		return;
	check_binding(c, delegate, invoke->signature, method, target);
	if (maker == OP_LDFTN && !(method->flags & (MEMBER_STATIC | METHOD_ABSTRACT)) &&
	    skips_override(method, target))
		REPORT_HINT(c, RULE_CALL_KIND, "Use dup and ldvirtftn.", target,
			    "ldftn binds the virtual %s to an object other than this, skipping any "
			    "override",
			    member_text(c, method->owner, method->name));
}

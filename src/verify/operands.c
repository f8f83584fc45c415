// Whether the types and members that a body names can exist, and may be used from it
// (ECMA-335 I.8.5.3, II.9.4, II.9.11).
#include "base/text.h"
#include "cil/relation.h"
#include "verify/steps.h"

static bool has_default_constructor(struct checker *c, const struct cil_type *type)
{
	const struct cil_param *param = cil_param_of(c->method, type);
	if (param)
		return param->flags & (PARAM_DEFAULT_CONSTRUCTOR | PARAM_VALUE_TYPE);
	const struct cil_class *class = cil_class_of(type);
	if (!class || class->flags & CLASS_ABSTRACT)
		return false;
	if (class->value_type || !class->row) // the members of a described class are not known
		return true;
	struct cil_signature parts = {CONVENTION_HAS_THIS, 0, 0,
				      cil_primitive(c->context, ELEMENT_VOID),
				      cil_types_of(c->context, NULL, 0)};
	const struct cil_method *constructor =
		cil_find_method(type, ".ctor", cil_signature_of(parts));
	return constructor && (constructor->flags & ACCESS_MASK) == ACCESS_PUBLIC;
}

static bool is_plain_value_type(const struct checker *c, const struct cil_type *type)
{
	const struct cil_param *param = cil_param_of(c->method, type);
	return param ? param->flags & PARAM_VALUE_TYPE
		     : cil_is_value_type(type) && cil_without_nullable(type) == type;
}

static void check_argument(struct checker *c, const struct cil_type *argument,
			   const struct cil_param *param, struct cil_arguments context)
{
	check_type(c, argument);
	if (argument->element == ELEMENT_VOID || argument->element == ELEMENT_BYREF ||
	    argument->element == ELEMENT_POINTER || argument->element == ELEMENT_FUNCTION) {
		REPORT(c, RULE_BAD_TYPE, NULL, "%s cannot be a type argument",
		       type_text(c, argument));
		return;
	}
	if (!(param->flags & PARAM_ALLOWS_BYREF_LIKE) && cil_is_byref_like(c->method, argument))
		REPORT(c, RULE_BYREF_LIKE_ON_HEAP, NULL,
		       "the byref-like %s is the argument for %s, which does not allow that",
		       type_text(c, argument), param->name ? param->name : "?");
	const char *needed = NULL;
	const struct cil_type *bound = NULL;
	if (param->flags & PARAM_REFERENCE_TYPE && !cil_is_reference(c->method, argument))
		needed = "a reference type";
	else if (param->flags & PARAM_VALUE_TYPE && !is_plain_value_type(c, argument))
		needed = "a value type that is not nullable";
	else if (param->flags & PARAM_DEFAULT_CONSTRUCTOR && !has_default_constructor(c, argument))
		needed = "a type with a public constructor without parameters";
	for (uint32_t i = 0; !needed && !bound && param->constraints && i < param->constraints->len;
	     i++) {
		bound = cil_substitute(param->constraints->items[i], context);
		bound = cil_is_subtype(c->method, argument, bound) ? NULL : bound;
	}
	if (needed || bound)
		REPORT(c, RULE_CONSTRAINT, NULL, "%s is the argument for %s, which must be %s",
		       type_text(c, argument), param->name ? param->name : "?",
		       needed ? needed : a_type(c, bound));
}

static void check_arguments(struct checker *c, const char *name, const struct cil_types *arguments,
			    struct cil_params params, struct cil_arguments context)
{
	uint32_t given = arguments ? arguments->len : 0;
	if (given != params.len) {
		REPORT_HINT(c, RULE_BAD_TYPE,
			    "Give it one type argument for each generic parameter.", NULL,
			    "%s takes %u type argument%s, but is given %u", name, params.len,
			    text_plural(params.len), given);
		return;
	}
	for (uint32_t i = 0; i < given; i++)
		check_argument(c, arguments->items[i], &params.items[i], context);
}

void check_type(struct checker *c, const struct cil_type *type)
{
	if (cil_doubt(c->context, type->flaw))
		return;
	if (type->class) {
		struct cil_params params = cil_class_details(type->class)->params;
		if (type->arguments || params.len)
			check_arguments(c, type->class->name, type->arguments, params,
					(struct cil_arguments){type->arguments, NULL});
	} else if (cil_is_param(type) && !cil_param_of(c->method, type)) {
		REPORT_HINT(c, RULE_BAD_TYPE,
			    "Use !N for a parameter of the type, and !!N for one of the method.",
			    NULL, "there is no generic parameter %s here", type_text(c, type));
	} else if (type->inner) {
		enum element inner = type->inner->element;
		if (inner == ELEMENT_PINNED ||
		    (type->element != ELEMENT_POINTER && inner == ELEMENT_BYREF) ||
		    (cil_is_array(type) && inner == ELEMENT_VOID))
			REPORT(c, RULE_BAD_TYPE, NULL, "there can be no type %s",
			       type_text(c, type));
		else if (cil_is_array(type) && cil_is_byref_like(NULL, type->inner))
			REPORT(c, RULE_BYREF_LIKE_ON_HEAP, NULL,
			       "the byref-like %s is an array's element",
			       type_text(c, type->inner));
		check_type(c, type->inner);
	}
}

static bool checks_access(const struct checker *c)
{
	return !c->code->skips_access_checks && c->method->owner;
}

static void check_visible(struct checker *c, const struct cil_type *type)
{
	struct cil_class *from = checks_access(c) ? cil_class_of(c->method->owner) : NULL;
	const struct cil_type *hidden = from ? cil_hidden_part(from, type) : NULL;
	if (hidden)
		REPORT(c, RULE_INACCESSIBLE, NULL, "the type %s is not accessible from here",
		       type_text(c, hidden));
}

void check_type_operand(struct checker *c, const struct cil_type *type)
{
	if (type->element == ELEMENT_VOID || type->element == ELEMENT_BYREF ||
	    type->element == ELEMENT_PINNED)
		REPORT(c, RULE_BAD_TYPE, NULL, "%s cannot take the type %s", this_mnemonic(c),
		       type_text(c, type));
	check_type(c, type);
	check_visible(c, type);
}

static void check_owner(struct checker *c, const struct cil_type *owner)
{
	if (!owner || owner == c->method->owner)
		return;
	check_type(c, owner);
	check_visible(c, owner);
}

bool check_method_operand(struct checker *c, const struct cil_method *method)
{
	if ((method->flaw && report_wrong_convention(c, method)) ||
	    cil_doubt(c->context, method->flaw) ||
	    cil_doubt(c->context, cil_signature_flaw(method->signature)))
		return false;
	check_owner(c, method->owner);
	if (method->arguments || method->params.len)
		check_arguments(
			c, method->name, method->arguments, method->params,
			(struct cil_arguments){method->owner ? method->owner->arguments : NULL,
					       method->arguments});
	for (uint32_t i = 0; method->arguments && i < method->arguments->len; i++)
		check_visible(c, method->arguments->items[i]);
	return true;
}

bool check_field_operand(struct checker *c, const struct cil_field *field)
{
	if (cil_doubt(c->context, field->flaw))
		return false;
	check_owner(c, field->owner);
	return true;
}

void check_access(struct checker *c, const struct cil_type *owner, const char *name, uint32_t flags,
		  const struct value *instance)
{
	static const char *const access_names[ACCESS_MASK + 1] = {
		"compiler-controlled", "private", "private protected", "internal", "protected",
		"protected internal",
	};
	bool on_object = instance &&
			 (instance->kind == VALUE_OBJECT || instance->kind == VALUE_BYREF) &&
			 !(flags & MEMBER_STATIC);
	if (!checks_access(c) || !owner || (flags & ACCESS_MASK) >= ACCESS_PUBLIC ||
	    cil_can_access(c->method, owner, flags, on_object ? instance->type : NULL))
		return;
	bool through_other = on_object && cil_can_access(c->method, owner, flags, NULL);
	REPORT(c, RULE_INACCESSIBLE, NULL, "the %s %s is not accessible %s",
	       access_names[flags & ACCESS_MASK], member_text(c, owner, name),
	       through_other ? text_of(c, "through %s", a_value(c, instance)) : "from here");
}

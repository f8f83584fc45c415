// Whether a value fits where it is put (ECMA-335 table III.9 and III.1.8.1.2.3), and if not, what
// is most likely missing.
#include "verify/steps.h"

const char *conversion_to(enum value_kind kind)
{
	return kind == VALUE_INT32    ? "conv.i4"
	       : kind == VALUE_INT64  ? "conv.i8"
	       : kind == VALUE_NATIVE ? "conv.i"
				      : "conv.r8";
}

// "stored in an int32 local"
static const char *action_text(struct checker *c, const struct cil_type *type, enum sink sink)
{
	static const char *const words[][2] = {
		[SINK_LOCAL] = {"stored in", " local"},
		[SINK_ARGUMENT] = {"stored in", " argument"},
		[SINK_FIELD] = {"stored in", " field"},
		[SINK_ELEMENT] = {"stored in", " array element"},
		[SINK_POINTEE] = {"stored through a pointer as", ""},
		[SINK_PARAMETER] = {"passed for", " parameter"},
		[SINK_RESULT] = {"returned as", ""},
		[SINK_BOX] = {"boxed as", ""},
		[SINK_INSTANCE] = {"used as the instance, which must be", ""},
	};
	return text_of(c, "%s %s%s", words[sink][0], a_type(c, type), words[sink][1]);
}

// Whether no object but null is of both types.
static bool are_unrelated(const struct checker *c, const struct cil_type *from,
			  const struct cil_type *to)
{
	return !from->open && !to->open && !cil_is_interface(from) && !cil_is_interface(to) &&
	       !(cil_is_array(from) && cil_is_array(to)) && !cil_is_subtype(c->method, to, from);
}

// Hints at the conversions that a compiler inserts by itself, which authors of IL tend to forget.
static const char *mismatch_hint(struct checker *c, const struct value *value,
				 const struct cil_type *type)
{
	if (value->type && cil_class_is(value->type->class, "RuntimeTypeHandle") &&
	    cil_class_is(type->class, "Type"))
		return "Call System.Type::GetTypeFromHandle after ldtoken.";
	if (value->type != type && value->type == cil_without_nullable(type))
		return text_of(c, "Wrap the value with newobj and the constructor of %s.",
			       type_text(c, type));
	return verify_rules[RULE_TYPE_MISMATCH].hint;
}

static const char *hint_for(struct checker *c, enum rule rule, const struct value *value,
			    const struct cil_type *type, enum sink sink)
{
	switch (rule) {
	case RULE_MISSING_BOX:
		return text_of(c, "Insert `box %s` after the value is loaded.",
			       type_text(c, value->type));
	case RULE_TYPE_MISMATCH:
		return mismatch_hint(c, value, type);
	case RULE_MISSING_ADDRESS:
		if (value->kind == VALUE_OBJECT && value->type && value->type == type->inner &&
		    cil_is_value_type(value->type))
			return text_of(c, "Insert `unbox %s` after the object is loaded.",
				       type_text(c, value->type));
		return verify_rules[rule].hint;
	case RULE_MISSING_UNBOX:
		if (!value->type && kind_is_number(kind_of_type(type)))
			return "Load a number with ldc: ldnull is for objects only.";
		if (!value->type)
			return text_of(c, "For a default value, use `initobj %s` on a local.",
				       type_text(c, type));
		return text_of(c, "Insert `unbox.any %s` after the object is loaded.",
			       type_text(c, type));
	case RULE_MISSING_CAST:
		if (are_unrelated(c, value->type, type))
			return "No cast can succeed, as neither class derives from the other. Load "
			       "the right object, and check the order of the operands.";
		return text_of(c, "Insert `castclass %s` after the object is loaded.",
			       type_text(c, type));
	case RULE_MISSING_CONVERSION:
		return text_of(c, "Insert `%s` after the number is loaded.",
			       type->element == ELEMENT_R4 ? "conv.r4"
							   : conversion_to(kind_of_type(type)));
	case RULE_MISSING_LOAD:
		if (sink == SINK_INSTANCE && this_step(c)->at.opcode->operand == OPERAND_METHOD)
			return text_of(c,
				       "Call with `constrained. %s` and callvirt, or load the "
				       "object itself.",
				       type_text(c, value->type));
		return text_of(c,
			       "Load the value itself, or read it with `ldobj %s`; to keep the "
			       "pointer, use the type %s.",
			       type_text(c, value->type), value_text(c, value));
	default:
		return verify_rules[rule].hint;
	}
}

static void report_not_assignable(struct checker *c, enum rule rule, const struct value *value,
				  const struct cil_type *type, enum sink sink)
{
	if (!trips(c, rule))
		return;
	const char *action = action_text(c, type, sink);
	if (rule == RULE_POINTER_IN_INTEGER) {
		report_pointer_in_integer(c, value, action, type_text(c, type));
	} else if (rule == RULE_POINTER_IN_FIELD) {
		report_pointer_in_field(c, value, action, type_text(c, type));
	} else {
		struct finding *finding =
			report(c, rule, value, "%s is %s", a_value(c, value), action);
		finding->hint = hint_for(c, rule, value, type, sink);
		finding_expect(c, finding, type_text(c, type));
	}
}

static bool is_reference_param(const struct checker *c, const struct value *value)
{
	return value->kind == VALUE_STRUCT && cil_is_reference(c->method, value->type);
}

// Picks the rule for a value whose kind differs from that of its destination, `place`.
static enum rule diagnose(const struct checker *c, const struct value *value,
			  const struct value *place, enum sink sink)
{
	if (value->kind == VALUE_BYREF) {
		if (kind_is_integer(place->kind))
			return RULE_POINTER_IN_INTEGER;
		return sink == SINK_FIELD || sink == SINK_ELEMENT ? RULE_POINTER_IN_FIELD
								  : RULE_MISSING_LOAD;
	}
	if (place->kind == VALUE_BYREF)
		return RULE_MISSING_ADDRESS;
	if ((is_reference_param(c, value) || value->kind == VALUE_OBJECT) &&
	    (is_reference_param(c, place) || place->kind == VALUE_OBJECT))
		return RULE_GENERIC_AS_OBJECT;
	if (place->kind == VALUE_OBJECT && cil_is_subtype(c->method, value->type, place->type))
		return RULE_MISSING_BOX;
	// Boxing would not help here. A value of a generic parameter's type was probably taken for
	// the class that the parameter is expected to be.
	if (place->kind == VALUE_OBJECT)
		return cil_is_param(value->type) && !cil_is_interface(place->type)
			       ? RULE_GENERIC_AS_OBJECT
			       : RULE_TYPE_MISMATCH;
	if (value->kind == VALUE_OBJECT)
		return !value->type || cil_is_param(place->type) ||
				       cil_is_subtype(c->method, place->type, value->type)
			       ? RULE_MISSING_UNBOX
			       : RULE_TYPE_MISMATCH;
	return kind_is_number(value->kind) && kind_is_number(place->kind) ? RULE_MISSING_CONVERSION
									  : RULE_TYPE_MISMATCH;
}

static void check_same_kind(struct checker *c, const struct value *value, const struct value *place,
			    const struct cil_type *type, enum sink sink)
{
	if (value->kind == VALUE_OBJECT) {
		// An object of a base class may have the right type at run time, unless its exact
		// type is known, as after newobj.
		if (value->type && value->type != type &&
		    !cil_is_subtype(c->method, value->type, type))
			report_not_assignable(
				c, value->flags & IS_EXACT ? RULE_TYPE_MISMATCH : RULE_MISSING_CAST,
				value, type, sink);
	} else if (value->kind == VALUE_BYREF) {
		if (!pointees_agree(value->type, place->type))
			report_not_assignable(c, RULE_POINTER_TYPE, value, type, sink);
		else if (value->flags & IS_READONLY && sink != SINK_INSTANCE)
			report_not_assignable(c, RULE_READONLY_POINTER, value, type, sink);
	} else if (value->kind == VALUE_STRUCT && value->type != type) {
		report_not_assignable(c, diagnose(c, value, place, sink), value, type, sink);
	}
}

void check_assignable(struct checker *c, const struct value *value, const struct cil_type *type,
		      enum sink sink)
{
	// A fast path: most numbers have exactly the type that is wanted.
	if (value->type == type && value->kind < VALUE_OBJECT)
		return;
	struct value place = value_of_type(type);
	if (value->kind == VALUE_UNKNOWN || place.kind == VALUE_UNKNOWN)
		return;
	if ((type->element == ELEMENT_POINTER && kind_is_small_integer(value->kind)) ||
	    (place.kind == VALUE_BYREF && value->kind == VALUE_NATIVE))
		report_not_assignable(c, RULE_UNMANAGED_POINTER, value, type, sink);
	else if (value->kind == place.kind)
		check_same_kind(c, value, &place, type, sink);
	else if (value->kind == VALUE_BYREF && place.kind == VALUE_NATIVE)
		check_untracking(c, value); // the table forbids it, but C# does it for "text"u8

	else if (!kind_is_small_integer(value->kind) || !kind_is_small_integer(place.kind))
		report_not_assignable(c, diagnose(c, value, &place, sink), value, type, sink);
}

void check_instance(struct checker *c, const struct value *value, const struct cil_type *owner)
{
	check_assignable(c, value,
			 cil_is_value_type(owner) ? cil_type_around(ELEMENT_BYREF, owner) : owner,
			 SINK_INSTANCE);
}

void report_operand(struct checker *c, const struct value *value, const char *expected)
{
	if (value->kind != VALUE_UNKNOWN && trips(c, RULE_BAD_OPERAND))
		finding_expect(c,
			       report(c, RULE_BAD_OPERAND, value, "%s needs %s, but gets %s",
				      this_mnemonic(c), with_article(c, expected),
				      a_value(c, value)),
			       expected);
}

bool check_object(struct checker *c, const struct value *value)
{
	if (value->kind == VALUE_OBJECT || value->kind == VALUE_UNKNOWN)
		return value->kind == VALUE_OBJECT;
	const struct cil_type *object = cil_primitive(c->context, ELEMENT_OBJECT);
	struct value place = value_of_type(object);
	enum rule rule = diagnose(c, value, &place, SINK_PARAMETER);
	if (trips(c, rule)) {
		struct finding *finding = report(c, rule, value, "%s needs an object, but gets %s",
						 this_mnemonic(c), a_value(c, value));
		finding->hint = hint_for(c, rule, value, object, SINK_PARAMETER);
		finding_expect(c, finding, "object");
	}
	return false;
}

bool check_index(struct checker *c, const struct value *value, const char *role)
{
	if (kind_is_small_integer(value->kind) || value->kind == VALUE_UNKNOWN)
		return value->kind != VALUE_UNKNOWN;
	if (trips(c, RULE_BAD_OPERAND)) {
		struct finding *finding = report(c, RULE_BAD_OPERAND, value, "%s gets %s for %s",
						 this_mnemonic(c), a_value(c, value), role);
		finding_expect(c, finding, "int32 or native int");
		if (kind_is_number(value->kind))
			finding->hint = "Insert `conv.i4` or `conv.i` after the number is loaded.";
	}
	return false;
}

bool check_address(struct checker *c, const struct value *value)
{
	if (value->kind == VALUE_BYREF || value->kind == VALUE_UNKNOWN)
		return value->kind == VALUE_BYREF;
	if (value->kind == VALUE_NATIVE)
		REPORT(c, RULE_UNMANAGED_POINTER, value, "%s goes through an unmanaged pointer",
		       this_mnemonic(c));
	else if (trips(c, RULE_MISSING_ADDRESS))
		finding_expect(c,
			       report(c, RULE_MISSING_ADDRESS, value,
				      "%s needs an address, but gets %s", this_mnemonic(c),
				      a_value(c, value)),
			       "managed pointer or native int");
	return false;
}

void check_writable(struct checker *c, const struct value *address)
{
	if (address->flags & IS_READONLY)
		REPORT(c, RULE_READONLY_POINTER, address, "%s writes through %s", this_mnemonic(c),
		       a_value(c, address));
}

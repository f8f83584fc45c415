#include "verify/value.h"

#include "cil/format.h"

enum value_kind kind_of_type(const struct cil_type *type)
{
	static const uint8_t kinds[ELEMENT_METHOD_VAR + 1] = {
		[ELEMENT_BOOLEAN] = VALUE_INT32,  [ELEMENT_CHAR] = VALUE_INT32,
		[ELEMENT_I1] = VALUE_INT32,	  [ELEMENT_U1] = VALUE_INT32,
		[ELEMENT_I2] = VALUE_INT32,	  [ELEMENT_U2] = VALUE_INT32,
		[ELEMENT_I4] = VALUE_INT32,	  [ELEMENT_U4] = VALUE_INT32,
		[ELEMENT_I8] = VALUE_INT64,	  [ELEMENT_U8] = VALUE_INT64,
		[ELEMENT_R4] = VALUE_FLOAT,	  [ELEMENT_R8] = VALUE_FLOAT,
		[ELEMENT_I] = VALUE_NATIVE,	  [ELEMENT_U] = VALUE_NATIVE,
		[ELEMENT_POINTER] = VALUE_NATIVE, [ELEMENT_FUNCTION] = VALUE_NATIVE,
		[ELEMENT_STRING] = VALUE_OBJECT,  [ELEMENT_OBJECT] = VALUE_OBJECT,
		[ELEMENT_VECTOR] = VALUE_OBJECT,  [ELEMENT_ARRAY] = VALUE_OBJECT,
		[ELEMENT_VAR] = VALUE_STRUCT,	  [ELEMENT_METHOD_VAR] = VALUE_STRUCT,
		[ELEMENT_BYREF] = VALUE_BYREF,	  [ELEMENT_TYPED_REFERENCE] = VALUE_STRUCT,
	};
	if (cil_doubt(type->context, type->flaw))
		return VALUE_UNKNOWN;
	if (type->class && !type->class->value_type)
		return VALUE_OBJECT;
	type = type->class ? cil_underlying(type) : type;
	if (type->class)
		return VALUE_STRUCT;
	return type->element < ARRAY_LEN(kinds) ? kinds[type->element] : VALUE_UNKNOWN;
}

bool pointees_agree(const struct cil_type *a, const struct cil_type *b)
{
	return a == b || cil_doubt(a->context, a->flaw) || cil_doubt(b->context, b->flaw) ||
	       cil_verification_type(a) == cil_verification_type(b);
}

bool origin_merge(struct origin *into, struct origin other)
{
	struct origin old = *into;
	if (!old.places && other.places) {
		*into = other;
		return true;
	}
	if (!other.places && old.places)
		return false;
	into->places |= other.places;
	// Cite the step of the most dangerous place, which is the lowest bit.
	if ((into->places & -into->places) != (old.places & -old.places))
		into->step = other.step;
	if (old.root != other.root)
		into->root = 0;
	return into->places != old.places || into->root != old.root;
}

static enum merge_result merge_unlike_kinds(const struct cil_method *within, struct value *into,
					    const struct value *other)
{
	bool other_is_higher = other->kind > into->kind;
	struct value low = other_is_higher ? *into : *other,
		     high = other_is_higher ? *other : *into;
	into->kind = high.kind;
	into->type = high.type;
	if (low.kind == VALUE_INT32 && high.kind == VALUE_NATIVE)
		return MERGED;
	if (low.kind == VALUE_NATIVE && high.kind == VALUE_BYREF)
		return MERGED_UNVERIFIABLY;
	into->kind = VALUE_UNKNOWN;
	if (low.kind == VALUE_OBJECT && high.kind == VALUE_STRUCT &&
	    cil_is_reference(within, high.type))
		return MERGED_UNVERIFIABLY;
	return low.kind == VALUE_UNKNOWN ? MERGED : NOT_MERGED;
}

enum merge_result value_merge(const struct cil_method *within, struct value *into,
			      const struct value *other)
{
	const uint8_t sticky = IS_READONLY | IS_UNINITIALIZED;
	into->flags =
		(uint8_t)((into->flags & other->flags) | ((into->flags | other->flags) & sticky));
	if (into->step != other->step)
		into->flags &= (uint8_t)~IS_DIRECT;
	origin_merge(&into->origin, other->origin);
	if (into->kind != other->kind)
		return merge_unlike_kinds(within, into, other);
	if (into->type == other->type)
		return MERGED;
	into->flags &= (uint8_t)~IS_EXACT;
	switch (into->kind) {
	case VALUE_OBJECT:
		into->type = into->type && other->type
				     ? cil_common_supertype(within, into->type, other->type)
			     : into->type ? into->type
					  : other->type;
		return MERGED;
	case VALUE_BYREF:
		return pointees_agree(into->type, other->type) ? MERGED : MERGED_UNVERIFIABLY;
	case VALUE_STRUCT:
		into->kind = VALUE_UNKNOWN;
		return cil_is_reference(within, into->type) && cil_is_reference(within, other->type)
			       ? MERGED_UNVERIFIABLY
			       : NOT_MERGED;
	default:
		return MERGED;
	}
}

void value_format(const struct cil_method *within, const struct value *value, struct strbuf *out)
{
	const struct cil_type *type = value->type;
	if (value->kind == VALUE_INT32 || value->kind == VALUE_INT64) {
		strbuf_add(out, value->kind == VALUE_INT32 ? "int32" : "int64");
	} else if (value->kind == VALUE_NATIVE && !type->inner && !type->signature) {
		strbuf_add(out, "native int");
	} else if (value->kind == VALUE_OBJECT && !type) {
		strbuf_add(out, value->flags & IS_EXACT ? "null" : "object");
	} else if (value->kind == VALUE_UNKNOWN && !(type && type->flaw)) {
		strbuf_add_char(out, '?');
	} else {
		if (value->kind == VALUE_OBJECT && (cil_is_value_type(type) || cil_is_param(type)))
			strbuf_add(out, "boxed ");
		strbuf_add(out, value->flags & IS_READONLY ? "readonly " : "");
		cil_format_type(within, type, out);
		strbuf_add(out, value->kind == VALUE_BYREF ? "&" : "");
	}
}

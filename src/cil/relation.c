#include "cil/relation.h"

enum {
	SUPERTYPES_MAX = 1024,
	// Variance can make the question undecidable; real ones take a few steps.
	SUBTYPE_STEPS_MAX = 2048,
	CONSTRAINT_DEPTH_MAX = 8,
};

static const struct cil_flaw endless = {FLAW_UNREADABLE,
					"a type's hierarchy is too large to follow"};

struct question {
	const struct cil_method *within;
	unsigned steps;
};

const struct cil_param *cil_param_of(const struct cil_method *within, const struct cil_type *type)
{
	struct cil_params params = {0};
	if (within && type->element == ELEMENT_METHOD_VAR)
		params = within->params;
	else if (within && type->element == ELEMENT_VAR && within->owner && within->owner->class)
		params = cil_class_details(within->owner->class)->params;
	return type->number < params.len ? &params.items[type->number] : NULL;
}

bool cil_is_value_type(const struct cil_type *type)
{
	if (type->class)
		return type->class->value_type;
	return primitive_of(type->element) && type->element != ELEMENT_STRING &&
	       type->element != ELEMENT_OBJECT;
}

bool cil_is_interface(const struct cil_type *type)
{
	return type->class && type->class->flags & CLASS_INTERFACE;
}

// Whether only reference types can satisfy this constraint.
static bool binds_to_references(const struct cil_method *within, const struct cil_type *bound,
				unsigned depth)
{
	const struct cil_param *param = cil_param_of(within, bound);
	if (!param)
		return cil_doubt(bound->context, bound->flaw) ||
		       (cil_is_reference(NULL, bound) && !cil_is_interface(bound) &&
			bound->element != ELEMENT_OBJECT &&
			!cil_class_is(bound->class, "ValueType") &&
			!cil_class_is(bound->class, "Enum"));
	for (uint32_t i = 0; param->constraints && i < param->constraints->len; i++)
		if (depth < CONSTRAINT_DEPTH_MAX && param->constraints->items[i] != bound &&
		    binds_to_references(within, param->constraints->items[i], depth + 1 + i / 2))
			return true;
	return false;
}

bool cil_is_reference(const struct cil_method *within, const struct cil_type *type)
{
	if (type->class)
		return !type->class->value_type;
	const struct cil_param *param = cil_param_of(within, type);
	if (param)
		return param->flags & PARAM_REFERENCE_TYPE || binds_to_references(within, type, 0);
	return cil_is_array(type) || type->element == ELEMENT_STRING ||
	       type->element == ELEMENT_OBJECT;
}

bool cil_is_byref_like(const struct cil_method *within, const struct cil_type *type)
{
	if (type->class)
		return type->class->value_type && cil_class_details(type->class)->byref_like;
	const struct cil_param *param = cil_param_of(within, type);
	return param ? param->flags & PARAM_ALLOWS_BYREF_LIKE
		     : type->element == ELEMENT_TYPED_REFERENCE;
}

bool cil_is_delegate(const struct cil_type *type)
{
	const struct cil_type *base = type->class ? cil_class_details(type->class)->base : NULL;
	return base && cil_class_is(base->class, "MulticastDelegate");
}

bool cil_is_shared(const struct cil_type *type)
{
	return type->open || cil_class_is(type->class, "__Canon") ||
	       cil_has_shared(type->arguments) || (type->inner && cil_is_shared(type->inner));
}

bool cil_has_shared(const struct cil_types *types)
{
	for (uint32_t i = 0; types && i < types->len; i++)
		if (cil_is_shared(types->items[i]))
			return true;
	return false;
}

const struct cil_type *cil_without_nullable(const struct cil_type *type)
{
	return type->arguments && cil_class_is(type->class, "Nullable`1")
		       ? type->arguments->items[0]
		       : type;
}

const struct cil_type *cil_underlying(const struct cil_type *type)
{
	if (!type->class || !type->class->value_type)
		return type;
	const struct cil_type *underlying = cil_class_details(type->class)->underlying;
	return underlying ? underlying : type;
}

const struct cil_type *cil_verification_type(const struct cil_type *type)
{
	static const uint8_t signed_twin[] = {
		[ELEMENT_BOOLEAN] = ELEMENT_I1, [ELEMENT_U1] = ELEMENT_I1,
		[ELEMENT_CHAR] = ELEMENT_I2,	[ELEMENT_U2] = ELEMENT_I2,
		[ELEMENT_U4] = ELEMENT_I4,	[ELEMENT_U8] = ELEMENT_I8,
		[ELEMENT_POINTER] = ELEMENT_I,	[ELEMENT_U] = ELEMENT_I,
		[ELEMENT_FUNCTION] = ELEMENT_I,
	};
	type = cil_underlying(type);
	return type->element < ARRAY_LEN(signed_twin) && signed_twin[type->element]
		       ? cil_primitive(type->context, signed_twin[type->element])
		       : type;
}

static const struct cil_type *applied_to(const struct cil_type *instance,
					 const struct cil_type *type)
{
	return cil_substitute(type, (struct cil_arguments){instance->arguments, NULL});
}

const struct cil_type *cil_base_of(const struct cil_type *type)
{
	if (cil_is_array(type))
		return cil_core_type(type->context, "System", "Array");
	struct cil_class *class = cil_class_of(type);
	const struct cil_type *base = class ? cil_class_details(class)->base : NULL;
	return base ? applied_to(type, base) : NULL;
}

struct type_set {
	VEC_OF(const struct cil_type *);
};

static bool set_add(struct type_set *set, const struct cil_type *type)
{
	vec_each (known, set)
		if (*known == type)
			return false;
	if (set->len == SUPERTYPES_MAX)
		type = cil_unknown_type(type->context, "?", &endless);
	if (set->len > SUPERTYPES_MAX)
		return false;
	vec_push(set, type);
	return true;
}

static void add_vector_interfaces(struct type_set *set, const struct cil_type *vector)
{
	static const char *const names[] = {"IList`1", "IReadOnlyList`1"};
	struct cil_context *context = vector->context;
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		const struct cil_type *generic =
			cil_core_type(context, "System.Collections.Generic", names[i]);
		if (!generic->flaw) // an old core library lacks IReadOnlyList
			set_add(set,
				cil_instance(generic, cil_types_of(context, &vector->inner, 1)));
	}
}

// The type itself, its bases from the nearest, then all its interfaces.
static const struct cil_types *supertypes_of(const struct cil_type *type)
{
	if (type->supertypes)
		return type->supertypes;
	struct type_set set = {0};
	for (const struct cil_type *at = type; at && set_add(&set, at);)
		at = cil_base_of(at);
	if (type->element == ELEMENT_VECTOR)
		add_vector_interfaces(&set, type);
	for (size_t i = 0; i < set.len; i++) {
		struct cil_class *class = cil_class_of(set.items[i]);
		const struct cil_types *interfaces =
			class ? cil_class_details(class)->interfaces : NULL;
		for (uint32_t k = 0; interfaces && k < interfaces->len; k++)
			set_add(&set, applied_to(set.items[i], interfaces->items[k]));
	}
	const struct cil_types *list = cil_types_of(type->context, set.items, set.len);
	vec_deinit(&set);
	if (type->context->core) // without it the list lacks bases, so it is not cached
		((struct cil_type *)type)->supertypes = list;
	return list;
}

bool cil_derives_from(const struct cil_type *type, const struct cil_class *class)
{
	const struct cil_types *supertypes = supertypes_of(type);
	for (uint32_t i = 0; i < supertypes->len; i++)
		if (cil_class_of(supertypes->items[i]) == class)
			return true;
	return cil_doubt(type->context, supertypes->flaw);
}

static bool is_subtype(struct question *q, const struct cil_type *from, const struct cil_type *to);

// Covariance holds between reference types only: it never boxes.
static bool converts(struct question *q, const struct cil_type *from, const struct cil_type *to)
{
	return from == to || (cil_is_reference(q->within, from) && is_subtype(q, from, to));
}

// I.8.7.1: arrays may also differ in the sign of their elements, but bool and char stand apart.
static bool elements_convert(struct question *q, const struct cil_type *from,
			     const struct cil_type *to)
{
	if (converts(q, from, to))
		return true;
	from = cil_underlying(from);
	to = cil_underlying(to);
	return from == to || (MIN(from->element, to->element) > ELEMENT_CHAR &&
			      cil_verification_type(from) == cil_verification_type(to));
}

static bool variants_match(struct question *q, const struct cil_type *from,
			   const struct cil_type *to, bool of_vector)
{
	if (!from->arguments || !to->arguments || from->class != to->class ||
	    from->arguments->len != to->arguments->len)
		return false;
	struct cil_params params = cil_class_details(to->class)->params;
	for (uint32_t i = 0; i < to->arguments->len; i++) {
		const struct cil_type *a = from->arguments->items[i], *b = to->arguments->items[i];
		uint32_t flags = i < params.len ? params.items[i].flags : 0;
		bool matches = of_vector		     ? elements_convert(q, a, b)
			       : flags & PARAM_COVARIANT     ? converts(q, a, b)
			       : flags & PARAM_CONTRAVARIANT ? converts(q, b, a)
							     : a == b;
		if (!matches)
			return false;
	}
	return true;
}

static bool param_is_subtype(struct question *q, const struct cil_param *param,
			     const struct cil_type *to)
{
	if (param->flags & PARAM_VALUE_TYPE && cil_class_is(to->class, "ValueType"))
		return true;
	for (uint32_t i = 0; param->constraints && i < param->constraints->len; i++)
		if (is_subtype(q, param->constraints->items[i], to))
			return true;
	return false;
}

static bool is_subtype(struct question *q, const struct cil_type *from, const struct cil_type *to)
{
	struct cil_context *context = to->context;
	if (from == to || to->element == ELEMENT_OBJECT)
		return true;
	if (cil_doubt(context, from->flaw) || cil_doubt(context, to->flaw) ||
	    cil_doubt(context, q->steps++ < SUBTYPE_STEPS_MAX ? NULL : &endless))
		return true;
	const struct cil_param *param = cil_param_of(q->within, from);
	if (param)
		return param_is_subtype(q, param, to);
	if (cil_is_array(to))
		return cil_is_array(from) && from->number == to->number &&
		       (from->element == to->element || to->element == ELEMENT_ARRAY) &&
		       elements_convert(q, from->inner, to->inner);
	const struct cil_types *supertypes = supertypes_of(from);
	for (uint32_t i = 0; i < supertypes->len; i++)
		if (supertypes->items[i] == to ||
		    variants_match(q, supertypes->items[i], to, from->element == ELEMENT_VECTOR))
			return true;
	return cil_doubt(context, supertypes->flaw);
}

bool cil_is_subtype(const struct cil_method *within, const struct cil_type *from,
		    const struct cil_type *to)
{
	return is_subtype(&(struct question){.within = within}, from, to);
}

const struct cil_type *cil_common_supertype(const struct cil_method *within,
					    const struct cil_type *a, const struct cil_type *b)
{
	if (cil_is_subtype(within, b, a))
		return a;
	if (cil_is_subtype(within, a, b))
		return b;
	if (cil_is_array(a) && a->element == b->element && a->number == b->number &&
	    cil_is_reference(within, a->inner) && cil_is_reference(within, b->inner)) {
		const struct cil_type *inner = cil_common_supertype(within, a->inner, b->inner);
		return a->element == ELEMENT_VECTOR ? cil_type_around(ELEMENT_VECTOR, inner)
						    : cil_array(inner, a->number);
	}
	const struct cil_type *object = cil_primitive(a->context, ELEMENT_OBJECT);
	const struct cil_param *param = cil_param_of(within, a);
	const struct cil_types *bounds =
		param ? param->constraints : cil_types_of(a->context, &a, 1);
	for (uint32_t i = 0; bounds && i < bounds->len; i++) {
		const struct cil_types *supertypes = supertypes_of(bounds->items[i]);
		for (uint32_t k = 0; k < supertypes->len; k++)
			if (supertypes->items[k] != object &&
			    cil_is_subtype(within, b, supertypes->items[k]))
				return supertypes->items[k];
	}
	return object;
}

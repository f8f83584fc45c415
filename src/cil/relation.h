// These functions answer questions about types, such as whether one is a subtype of another
// (ECMA-335 I.8.7, II.9). `within` is the method whose generic parameters the types mention. Types
// that they return belong to the context.
//
// If an answer depends on a type that could not be loaded, they give the answer that lets the code
// pass, and leave the reason in the context's `doubt` for the caller to report.
#pragma once

#include "cil/member.h"

static inline bool cil_is_param(const struct cil_type *type)
{
	return type->element == ELEMENT_VAR || type->element == ELEMENT_METHOD_VAR;
}

static inline bool cil_is_array(const struct cil_type *type)
{
	return type->element == ELEMENT_VECTOR || type->element == ELEMENT_ARRAY;
}

// NULL unless `type` is a generic parameter that `within` has.
const struct cil_param *cil_param_of(const struct cil_method *within, const struct cil_type *type);
// Primitives and enums too, but no generic parameter.
bool cil_is_value_type(const struct cil_type *type);
// A generic parameter too, if its constraints make it one.
bool cil_is_reference(const struct cil_method *within, const struct cil_type *type);
// A generic parameter too, if it allows that.
bool cil_is_byref_like(const struct cil_method *within, const struct cil_type *type);
bool cil_is_interface(const struct cil_type *type);
bool cil_is_delegate(const struct cil_type *type);
// Whether it mentions what shared code has in place of any reference type: System.__Canon on .NET,
// a generic parameter on Mono. The list may be NULL.
bool cil_is_shared(const struct cil_type *type);
bool cil_has_shared(const struct cil_types *types);
// The T of a Nullable<T>; any other type as it is.
const struct cil_type *cil_without_nullable(const struct cil_type *type);
// An enum's integer type; any other type as it is.
const struct cil_type *cil_underlying(const struct cil_type *type);
// What memory of this type holds, whatever its sign or name: int16 for char, native int for T*.
const struct cil_type *cil_verification_type(const struct cil_type *type);
// NULL if it has none.
const struct cil_type *cil_base_of(const struct cil_type *type);
// Whether `type`, or one of its bases, is an instance of `class`.
bool cil_derives_from(const struct cil_type *type, const struct cil_class *class);

// Whether an object of type `from`, boxed if need be, is also a `to`.
bool cil_is_subtype(const struct cil_method *within, const struct cil_type *from,
		    const struct cil_type *to);
// The type that `a` and `b` merge to where two paths of control meet (III.1.8.1.3).
const struct cil_type *cil_common_supertype(const struct cil_method *within,
					    const struct cil_type *a, const struct cil_type *b);

// Who may use a type or member (ECMA-335 I.8.5.3), with InternalsVisibleTo and
// IgnoresAccessChecksTo.

// `from` is the type whose code asks. Returns the part of `type` that it cannot see, or NULL.
const struct cil_type *cil_hidden_part(struct cil_class *from, const struct cil_type *type);
// For a member of `owner` with these flags. `instance` is the type of the object that it is used
// on, which matters for a protected member; NULL if there is none.
bool cil_can_access(const struct cil_method *from, const struct cil_type *owner, uint32_t flags,
		    const struct cil_type *instance);

// Reads Mono's records of methods, classes, types and objects.
#pragma once

#include "cil/signature.h"
#include "runtime/mono/memory.h"

static inline uint64_t mono_class_type(const struct mono *mono, uint64_t class)
{
	return class ? class + mono->at.class_type : 0;
}

static inline bool mono_method_is(struct mono *mono, uint64_t method, enum mono_method_bits bit)
{
	return mono_u32(mono, method, mono->at.method_bits) & bit;
}

static inline enum mono_wrapper mono_wrapper_of(struct mono *mono, uint64_t method)
{
	return mono_u32(mono, method, mono->at.method_bits) >> MONO_WRAPPER_SHIFT &
	       MONO_WRAPPER_MASK;
}

// The generic method that an instance was made from; any other method is its own definition.
uint64_t mono_method_definition(struct mono *mono, uint64_t method);
// What a token in the IL of a wrapper or DynamicMethod stands for, or 0.
uint64_t mono_method_datum(struct mono *mono, uint64_t method, uint32_t token);
// A wrapper's WrapperInfo, or 0.
uint64_t mono_wrapper_info(struct mono *mono, uint64_t method);

// Likewise the generic class of an instance.
uint64_t mono_class_definition(struct mono *mono, uint64_t class);
// The MonoGenericInst of an instance, or that of a generic class's own parameters; else 0.
uint64_t mono_class_arguments(struct mono *mono, uint64_t class);
// Appends the MonoType of each argument in a MonoGenericInst, which may be 0.
void mono_read_arguments(struct mono *mono, uint64_t arguments, struct mono_words *out);
// How many MonoClassField follow one another at `*first`.
uint32_t mono_class_fields(struct mono *mono, uint64_t class, uint64_t *first);

// These tell a record from any other number, by what it points to.
bool mono_is_class(struct mono *mono, uint64_t address);
bool mono_is_method(struct mono *mono, uint64_t address);
bool mono_is_field(struct mono *mono, uint64_t address);
bool mono_is_vtable(struct mono *mono, uint64_t address);
// Appends those that have been made in a domain.
void mono_list_vtables(struct mono *mono, uint64_t domain, struct mono_words *out);

// 0 if there is no object at the address.
uint64_t mono_object_class(struct mono *mono, uint64_t object);
// Whether the class has this simple name.
bool mono_class_is_named(struct mono *mono, uint64_t class, const char *name);
// The address of an object's field, by its name; 0 if it has no such field.
uint64_t mono_object_field(struct mono *mono, uint64_t object, const char *name);
// Appends at most `max` UTF-16 units of a System.String.
bool mono_read_string(struct mono *mono, uint64_t string, size_t max, struct strbuf *out);

// These append a MonoType or a MonoMethodSignature in the encoding of ECMA-335. A named type and a
// generic parameter become ELEMENT_HANDLE with the address of their MonoType; what cannot be read
// becomes ELEMENT_END, which no reader accepts.
void mono_encode_type(struct mono *mono, uint64_t type, struct strbuf *out);
void mono_encode_signature(struct mono *mono, uint64_t signature, struct strbuf *out);

static inline struct bytes mono_encoded(const struct strbuf *buf)
{
	return (struct bytes){(const uint8_t *)buf->data, buf->len};
}

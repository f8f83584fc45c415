// A signature is the blob in which metadata encodes the type of a field, a method or a list of
// locals (ECMA-335 II.23.2). Each type in it starts with a byte, its element: int[] is
// ELEMENT_VECTOR and then ELEMENT_I4. These functions read the pieces from the caller's reader and
// allocate nothing; decode_type.h builds whole types from them.
#pragma once

#include "cil/metadata.h"

enum { SIGNATURE_DEPTH_MAX = 64 };

// II.23.1.16
enum element {
	ELEMENT_END = 0x00,
	ELEMENT_VOID = 0x01,
	ELEMENT_BOOLEAN = 0x02,
	ELEMENT_CHAR = 0x03,
	ELEMENT_I1 = 0x04,
	ELEMENT_U1 = 0x05,
	ELEMENT_I2 = 0x06,
	ELEMENT_U2 = 0x07,
	ELEMENT_I4 = 0x08,
	ELEMENT_U4 = 0x09,
	ELEMENT_I8 = 0x0a,
	ELEMENT_U8 = 0x0b,
	ELEMENT_R4 = 0x0c,
	ELEMENT_R8 = 0x0d,
	ELEMENT_STRING = 0x0e,
	ELEMENT_POINTER = 0x0f,
	ELEMENT_BYREF = 0x10,
	ELEMENT_VALUE_TYPE = 0x11,
	ELEMENT_CLASS = 0x12,
	ELEMENT_VAR = 0x13,
	ELEMENT_ARRAY = 0x14,
	ELEMENT_INSTANCE = 0x15,
	ELEMENT_TYPED_REFERENCE = 0x16,
	ELEMENT_I = 0x18,
	ELEMENT_U = 0x19,
	ELEMENT_FUNCTION = 0x1b,
	ELEMENT_OBJECT = 0x1c,
	ELEMENT_VECTOR = 0x1d,
	ELEMENT_METHOD_VAR = 0x1e,
	ELEMENT_REQUIRED_MODIFIER = 0x1f,
	ELEMENT_OPTIONAL_MODIFIER = 0x20,
	ELEMENT_HANDLE = 0x21, // in memory only: a runtime's own 8-byte type handle follows
	ELEMENT_HANDLE_MODIFIER = 0x22, // likewise, after a byte that says whether it is required
	ELEMENT_SENTINEL = 0x41,
	ELEMENT_PINNED = 0x45,
};

// The first byte of a signature.
enum convention {
	CONVENTION_DEFAULT = 0,
	CONVENTION_VARARG = 5,
	CONVENTION_FIELD = 6,
	CONVENTION_LOCALS = 7,
	CONVENTION_UNMANAGED = 9,
	CONVENTION_ARGUMENTS = 10,
	CONVENTION_MASK = 0x0f,
	CONVENTION_GENERIC = 0x10,
	CONVENTION_HAS_THIS = 0x20,
	CONVENTION_EXPLICIT_THIS = 0x40,
};

// A type that has an element of its own.
struct primitive {
	const char *name; // in the namespace System
	const char *csharp, *ilasm;
};

// NULL for any other element.
const struct primitive *primitive_of(unsigned element);
// ELEMENT_END if the name is no primitive's.
enum element primitive_named(const char *space, const char *name);

struct signature_head {
	uint8_t convention;
	uint32_t generic_count, param_count;
};

// Of a method; the result's type and the parameters' follow.
struct signature_head signature_read_head(struct reader *r);
// The next element, past any custom modifiers.
enum element signature_read_element(struct reader *r);
// What follows ELEMENT_CLASS and ELEMENT_VALUE_TYPE.
uint32_t signature_read_token(struct reader *r);
// What follows the element type of an ELEMENT_ARRAY. Returns the rank.
uint32_t signature_read_shape(struct reader *r);

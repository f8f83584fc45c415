#include "cil/signature.h"

enum { RANK_MAX = 32 }; // the runtimes' limit

static const struct primitive primitives[] = {
	[ELEMENT_VOID] = {"Void", "void", "void"},
	[ELEMENT_BOOLEAN] = {"Boolean", "bool", "bool"},
	[ELEMENT_CHAR] = {"Char", "char", "char"},
	[ELEMENT_I1] = {"SByte", "sbyte", "int8"},
	[ELEMENT_U1] = {"Byte", "byte", "uint8"},
	[ELEMENT_I2] = {"Int16", "short", "int16"},
	[ELEMENT_U2] = {"UInt16", "ushort", "uint16"},
	[ELEMENT_I4] = {"Int32", "int", "int32"},
	[ELEMENT_U4] = {"UInt32", "uint", "uint32"},
	[ELEMENT_I8] = {"Int64", "long", "int64"},
	[ELEMENT_U8] = {"UInt64", "ulong", "uint64"},
	[ELEMENT_R4] = {"Single", "float", "float32"},
	[ELEMENT_R8] = {"Double", "double", "float64"},
	[ELEMENT_STRING] = {"String", "string", "string"},
	[ELEMENT_TYPED_REFERENCE] = {"TypedReference", "System.TypedReference", "typedref"},
	[ELEMENT_I] = {"IntPtr", "IntPtr", "native int"},
	[ELEMENT_U] = {"UIntPtr", "UIntPtr", "native uint"},
	[ELEMENT_OBJECT] = {"Object", "object", "object"},
};

const struct primitive *primitive_of(unsigned element)
{
	return element < ARRAY_LEN(primitives) && primitives[element].name ? &primitives[element]
									   : NULL;
}

enum element primitive_named(const char *space, const char *name)
{
	if (strcmp(space, "System") != 0)
		return ELEMENT_END;
	for (unsigned i = 0; i < ARRAY_LEN(primitives); i++)
		if (primitives[i].name && strcmp(primitives[i].name, name) == 0)
			return i;
	return ELEMENT_END;
}

struct signature_head signature_read_head(struct reader *r)
{
	struct signature_head head = {.convention = reader_u8(r)};
	if (head.convention & CONVENTION_GENERIC)
		head.generic_count = reader_compressed(r);
	head.param_count = reader_compressed(r);
	if (head.param_count > reader_left(r)) {
		r->failed = true;
		head.param_count = 0;
	}
	return head;
}

enum element signature_read_element(struct reader *r)
{
	for (;;) {
		enum element element = reader_u8(r);
		if (element == ELEMENT_REQUIRED_MODIFIER || element == ELEMENT_OPTIONAL_MODIFIER)
			reader_compressed(r);
		else if (element == ELEMENT_HANDLE_MODIFIER)
			reader_take(r, 1 + sizeof(uint64_t));
		else
			return element;
	}
}

uint32_t signature_read_token(struct reader *r)
{
	static const enum table tables[] = {TABLE_TYPE_DEF, TABLE_TYPE_REF, TABLE_TYPE_SPEC};
	uint32_t coded = reader_compressed(r);
	if ((coded & 3) >= ARRAY_LEN(tables) || TOKEN_ROW(coded >> 2) != coded >> 2)
		r->failed = true;
	return r->failed ? 0 : TOKEN(tables[coded & 3], coded >> 2);
}

uint32_t signature_read_shape(struct reader *r)
{
	uint32_t rank = reader_compressed(r);
	for (int list = 0; list < 2; list++) // the sizes, then the lower bounds
		for (uint32_t left = reader_compressed(r); left > 0 && !r->failed; left--)
			reader_compressed(r);
	if (rank == 0 || rank > RANK_MAX)
		r->failed = true;
	return r->failed ? 1 : rank;
}

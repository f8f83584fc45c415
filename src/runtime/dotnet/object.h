// This reads managed objects and the fields of types. Fields are found by name, through the
// runtime's FieldDescs (vm/field.h) and metadata, so no offset inside the class library is built
// in.
#pragma once

#include "runtime/dotnet/type.h"

enum { OBJECT_FIELDS = 8, OBJECT_LENGTH = 8, STRING_DATA = 12, ARRAY_DATA = 16 };

struct dotnet_field {
	uint64_t owner; // a MethodTable
	uint32_t row;
	uint32_t offset; // from the first field, or from the base of its kind of statics
	enum element element;
	bool is_static, is_per_thread, is_in_image;
};

// The FieldDescs that a type itself declares, instance fields first.
struct dotnet_fields {
	uint64_t next;
	uint32_t left;
	const struct metadata *md;
};

struct dotnet_fields dotnet_fields_of(struct dotnet *dn, uint64_t table);
bool dotnet_fields_next(struct dotnet *dn, struct dotnet_fields *fields, struct dotnet_field *ret);
// False unless a FieldDesc is there. Arbitrary numbers may be asked about.
bool dotnet_read_field(struct dotnet *dn, uint64_t address, struct dotnet_field *ret);
// "Shop.Cache<int>.Hits".
bool dotnet_format_field(struct dotnet *dn, uint64_t owner, uint32_t row, struct strbuf *out);

// Its MethodTable, or 0 if no object is there.
uint64_t dotnet_object_type(struct dotnet *dn, uint64_t object);
bool dotnet_object_is(struct dotnet *dn, uint64_t object, const char *core_type);
// As the garbage collector counts it; 0 if no object is there.
uint64_t dotnet_object_size(struct dotnet *dn, uint64_t object);
// The address of an instance field, or 0. `name` goes without its prefix "_" or "m_", which
// changes between versions, and is a string literal.
uint64_t dotnet_member_address(struct dotnet *dn, uint64_t object, const char *name);
// The value of a field that is a reference, a pointer, or a struct around one; or 0.
uint64_t dotnet_member(struct dotnet *dn, uint64_t object, const char *name);

// 0 unless an array is there.
uint32_t dotnet_array_length(struct dotnet *dn, uint64_t array);
// Of an array of references; 0 past its end.
uint64_t dotnet_array_item(struct dotnet *dn, uint64_t array, uint32_t index);
// Appends the contents of a byte[].
bool dotnet_read_byte_array(struct dotnet *dn, uint64_t array, struct strbuf *out);
// Appends at most `max` UTF-16 units of a string, and gives its whole length.
bool dotnet_read_string(struct dotnet *dn, uint64_t object, uint32_t max, struct strbuf *out,
			uint32_t *length);
// The string whose character `*index` is at `pointer`, or 0. That may be just past its end.
uint64_t dotnet_string_around(struct dotnet *dn, uint64_t pointer, uint64_t *index);
// As a C# literal. A long one is cut short, so `units` need only hold its start.
void format_literal(struct bytes units, size_t length, struct strbuf *out);
bool dotnet_format_string(struct dotnet *dn, uint64_t object, struct strbuf *out);

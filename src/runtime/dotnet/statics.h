// Which static field, or which record about statics, is at an address.
#pragma once

#include "runtime/dotnet/module.h"

bool dotnet_format_static(struct dotnet *dn, uint64_t address, struct strbuf *out);
// Whether a static readonly field is there that has the object which it will always have.
bool dotnet_static_is_final(struct dotnet *dn, uint64_t address);
// Where a static field of a type that is not generic is; 0 if it has no place yet.
uint64_t dotnet_static_address(struct dotnet *dn, const struct dotnet_module *module,
			       uint32_t type_row, const char *name);
// Where the static references of the one type of this name start; else 0.
uint64_t dotnet_static_references_of(struct dotnet *dn, const char *type);
// A place in the value of a static field. The reference to a struct's box is none.
struct dotnet_static {
	uint64_t owner; // a MethodTable
	uint32_t row, inside;
};

bool dotnet_static_at(struct dotnet *dn, uint64_t address, struct dotnet_static *ret);
// The type whose statics, or records about them, are at `address`; else 0.
uint64_t dotnet_static_owner(struct dotnet *dn, uint64_t address);

// A static readonly field that holds a number of at least 4 bytes, or a struct.
struct dotnet_final_value {
	uint64_t address, owner; // a MethodTable
	uint32_t size, row;
	bool is_struct;
};

void dotnet_each_final_value(struct dotnet *dn,
			     void (*visit)(void *arg, const struct dotnet_final_value *field),
			     void *arg);
void dotnet_statics_destroy(struct dotnet_statics *statics);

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
void dotnet_statics_destroy(struct dotnet_statics *statics);

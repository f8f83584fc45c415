// These functions format the names of Mono's types, fields and methods as C# writes them. Each is
// given by the address of its record in the target. What cannot be read is shown as "?".
#pragma once

#include "cil/csharp_format.h"
#include "runtime/mono/mono.h"

// `int`, and as the owner of a member `System.Int32`.
void mono_format_type(struct mono *mono, uint64_t type, struct strbuf *out);
void mono_format_owner(struct mono *mono, uint64_t class, struct strbuf *out);
// `Shop.Cart.total`
void mono_format_field(struct mono *mono, uint64_t field, struct strbuf *out);
// Fills the empty `name`. False if there is no MonoMethod at the address.
bool mono_name_method(struct mono *mono, uint64_t method, struct method_name *name);
bool mono_format_method(struct mono *mono, uint64_t method, struct strbuf *out);

enum { MONO_LITERAL_MAX = 120 }; // UTF-16 units that are shown of a string

void mono_format_literal(struct bytes units, struct strbuf *out);
// For cil/csharp_format.h to fill in all but the qualifier and the module.
struct formatted_method mono_parts_of(struct method_name *name);
// Empty for WRAPPER_NONE.
const char *mono_wrapper_name(enum mono_wrapper wrapper);

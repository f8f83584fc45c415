// These functions append types, members and operands to the caller's buffer as ILAsm writes them,
// but without assembly prefixes and the words `class` and `valuetype`. Generic parameters take
// their names from the method `within`, which may be NULL. For C# names, see csharp_format.h.
#pragma once

#include "base/strbuf.h"
#include "cil/code.h"

void cil_format_type(const struct cil_method *within, const struct cil_type *type,
		     struct strbuf *out);
// `instance void Shop.Order::Add(int32)`
void cil_format_method(const struct cil_method *within, const struct cil_method *method,
		       struct strbuf *out);
// `int32 Shop.Order::count`
void cil_format_field(const struct cil_method *within, const struct cil_field *field,
		      struct strbuf *out);
// Nothing if the instruction has no operand.
void cil_format_operand(const struct cil_code *code, const struct cil_instruction *instruction,
			struct strbuf *out);
// What a token stands for, or the token in hex if that is not known.
void cil_format_token(const struct cil_code *code, uint32_t token, struct strbuf *out);

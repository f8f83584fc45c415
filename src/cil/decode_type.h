// These functions turn tokens and signature blobs into types (type.h). A type that is malformed or
// missing is not an error: it becomes a type with a flaw. `module` gives the tokens their meaning,
// and a blob from a runtime's memory may also hold ELEMENT_HANDLE. The results belong to the
// module's context.
#pragma once

#include "cil/type.h"

// A TypeDef, TypeRef or TypeSpec.
const struct cil_type *cil_type_of_token(struct cil_module *module, uint32_t token);
const struct cil_type *cil_decode_type(struct cil_module *module, struct bytes blob);
const struct cil_type *cil_decode_field(struct cil_module *module, struct bytes blob);
const struct cil_signature *cil_decode_signature(struct cil_module *module, struct bytes blob);
// The locals of a method, or the arguments of a MethodSpec. NULL unless the blob starts so.
const struct cil_types *cil_decode_list(struct cil_module *module, enum convention kind,
					struct bytes blob);

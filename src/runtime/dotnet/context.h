// This turns CoreCLR's modules, type handles, MethodDescs and FieldDescs into the modules, types
// and members of cil/, for the IL listing and the verifier. The results belong to the back end's
// cil_context (cil/context.h).
#pragma once

#include "cil/code.h"
#include "runtime/dotnet/methoddesc.h"

struct dotnet_il {
	struct cil_context *context;
	struct map types; // by handle
	unsigned depth;

	// What the code that was read last points to.
	struct strbuf body;
	uint64_t resolver_handle;
};

// Made when it is first asked for.
struct dotnet_il *dotnet_il_of(struct dotnet *dn);
void dotnet_il_destroy(struct dotnet_il *il);

// Never NULL. A module whose metadata cannot be read is empty.
struct cil_module *dotnet_cil_module(struct dotnet *dn, struct dotnet_module *module);
// Never NULL. What cannot be read is an unknown type.
const struct cil_type *dotnet_cil_type(struct dotnet *dn, uint64_t handle);
// `owner` is the exact type's handle, or 0 to take the member's own. NULL if it cannot be read.
const struct cil_method *dotnet_cil_method(struct dotnet *dn, uint64_t method, uint64_t owner);
const struct cil_field *dotnet_cil_field(struct dotnet *dn, uint64_t field, uint64_t owner);

// From the methods of the seam to what the runtime has on them. A method's `detail` is its
// MethodDesc.
#pragma once

#include "runtime/dotnet/methoddesc.h"
#include "runtime/dotnet/r2r/image.h"

// As the runtime_ops of the same names.
struct error *dotnet_each_method(struct runtime *rt, method_visit_fn *visit, void *arg);
struct error *dotnet_each_method_with(struct runtime *rt, const struct name_words *words,
				      method_visit_fn *visit, void *arg);
struct error *dotnet_each_precompiled(struct runtime *rt, method_visit_fn *visit, void *arg);
bool dotnet_method_at(struct runtime *rt, uint64_t address, struct method *ret);
bool dotnet_name_code(struct runtime *rt, const struct method *method, struct method_name *name);

// One of `body` and `image` is filled.
struct dotnet_code {
	struct dotnet_body body;
	struct method_desc desc; // of JIT code
	struct dotnet_image *image;
	const struct image_entry *entry;
};

// False if the code is there no longer.
bool dotnet_find_code(struct dotnet *dn, const struct method *method, struct dotnet_code *ret);
// The module, with its metadata loaded, and the MethodDef row that the code was compiled from.
bool dotnet_definition_of(struct dotnet *dn, const struct dotnet_code *code,
			  struct dotnet_module **module, uint32_t *row);

// The code that calls go to; 0 if there is none, or the runtime does not record it.
uint64_t dotnet_current_code(struct dotnet *dn, const struct method_desc *desc);
// The address of the IL body that a profiler gave to the JIT code at `address`, or 0.
uint64_t dotnet_rewritten_il(struct dotnet *dn, const struct method_desc *desc, uint64_t address);

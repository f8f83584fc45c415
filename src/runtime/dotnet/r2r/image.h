// A ReadyToRun image is an assembly that carries code which was compiled ahead of time
// (inc/readytorun.h, docs/design/coreclr/botr/readytorun-format.md).
#pragma once

#include "runtime/dotnet/codemap.h"
#include "runtime/dotnet/module.h"

struct image_entry {
	uint32_t function;  // its first RUNTIME_FUNCTION; those up to the next entry's are funclets
	uint32_t row;	    // MethodDef, or 0 for a generic instance
	uint32_t signature; // the RVA of an instance's
};

struct dotnet_image {
	struct dotnet_module *module;
	uint64_t base;
	uint16_t major_version;
	struct pe_directory imports, entry_points, instances, clauses, debug_info, thunks;
	struct bytes functions;
	struct runtime_function *with_ends; // what `functions` is, if the image's own have no ends
	// The assemblies and types that the code refers to, though the IL does not.
	struct metadata manifest;

	VEC(struct image_entry) entries; // by address
	bool is_indexed;
};

// NULL if the section is no image, or cannot be read.
struct dotnet_image *dotnet_image_of(struct dotnet *dn, const struct dotnet_section *section);
struct dotnet_image *dotnet_image_at(struct dotnet *dn, uint64_t address);
void dotnet_image_destroy(struct dotnet_image *image);
// Stands at `rva`, and covers the whole of that PE section.
struct reader image_reader_at(const struct dotnet_image *image, uint32_t rva);

bool dotnet_precompiled_function_at(struct dotnet *dn, const struct dotnet_section *section,
				    uint64_t address, struct runtime_function *ret);
// The method that covers `address`, or NULL.
const struct image_entry *image_entry_at(struct dotnet_image *image, uint64_t address);
// Its `detail` is its MethodDesc, or 0 while the runtime has none for it.
struct method image_method(struct dotnet *dn, const struct dotnet_image *image,
			   const struct image_entry *entry);
void image_each_method(struct dotnet *dn, struct dotnet_image *image, method_visit_fn *visit,
		       void *arg);
// The method's exception clauses, and its debug information. Both may be empty.
struct bytes image_clauses_of(const struct dotnet_image *image, uint64_t method);
struct bytes image_debug_info_of(const struct dotnet_image *image, const struct image_entry *entry);
// The RVA of the signature that says what the import cell at `address` stands for, or 0.
uint32_t image_import_at(const struct dotnet_image *image, uint64_t address);

// A ReadyToRun image names its generic instances, and what its code imports, by fixup signatures
// (vm/zapsig.cpp). They extend the signatures of ECMA-335 with tokens of other modules.
#pragma once

#include "runtime/dotnet/r2r/image.h"

// Moves `r` past a method's signature.
void fixup_skip_method(struct reader *r);
// Fills the empty `name`.
bool fixup_name_entry(struct dotnet *dn, const struct dotnet_image *image,
		      const struct image_entry *entry, struct method_name *name);
// Where the method's IL is. False if that module is not loaded.
bool fixup_find_definition(struct dotnet *dn, const struct dotnet_image *image,
			   const struct image_entry *entry, struct dotnet_module **module,
			   uint32_t *row);
// Appends what the import with this signature stands for.
bool fixup_format_import(struct dotnet *dn, const struct dotnet_image *image, uint32_t signature,
			 struct strbuf *out);
// If the import is a string literal, gives its UTF-16 units.
bool fixup_read_string(struct dotnet *dn, const struct dotnet_image *image, uint32_t signature,
		       struct bytes *units);
// The type of what a call of the import gives: a method's result, a new object, or one that is
// cast. NULL if that is not known.
const struct cil_type *fixup_result_type(struct dotnet *dn, const struct dotnet_image *image,
					 uint32_t signature);
// If the import gives the address of a type's static references, appends that type.
bool fixup_format_statics_owner(struct dotnet *dn, const struct dotnet_image *image,
				uint32_t signature, struct strbuf *out);

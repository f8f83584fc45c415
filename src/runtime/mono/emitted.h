// The modules of an AssemblyBuilder. They have no metadata: each token stands for a managed object
// of System.Reflection or System.Reflection.Emit (metadata/dynamic-image.c, metadata/sre.c).
#pragma once

#include "runtime/mono/types.h"

// Fills the empty `out` with the object of each token.
void mono_read_emitted_tokens(struct mono *mono, const struct mono_image *image, struct map *out);
struct cil_item mono_cil_item_of_object(struct mono *mono, uint64_t object);
// The `count` generic parameters of a TypeDef or MethodDef. Only its builder has their constraints.
struct cil_params mono_emitted_params(struct mono *mono, const struct mono_image *image,
				      uint32_t token, uint32_t count);
// Appends what DefineInitializedData() was given for each field. The bytes last as long as `mono`.
void mono_read_emitted_data(struct mono *mono, const struct mono_image *image,
			    struct field_data_index *out);
// The row that the module gave to a MonoClassField, or 0.
uint32_t mono_emitted_field_row(struct mono *mono, const struct mono_image *image, uint64_t handle);
// Appends the methods of the types that have been created.
void mono_list_emitted_methods(struct mono *mono, const struct mono_image *image,
			       struct mono_words *out);

// Field data is what a compiler puts into an assembly for array initializers, ReadOnlySpan tables
// and u8 literals: static fields with an RVA (ECMA-335 II.16.3). Only read-only fields count. The
// caller frees the index with vec_deinit(); the bytes in it are the image's.
#pragma once

#include "base/vec.h"
#include "cil/image.h"
#include "cil/metadata.h"

struct field_data {
	uint32_t row; // of the Field table
	uint32_t rva;
	struct bytes bytes; // in the image
};

// Zero is empty.
struct field_data_index {
	VEC_OF(struct field_data); // by RVA
	const uint8_t *image;
	bool is_built;
};

// Does nothing the second time.
void field_data_index_build(struct field_data_index *index, const struct cil_image *image,
			    const struct metadata *md);
// The field that covers `position`, or NULL. That is an RVA if `layout` is IMAGE_MAPPED, and
// otherwise an offset in the file. `inside` gets the offset in the field.
const struct field_data *field_data_at(const struct field_data_index *index,
				       enum image_layout layout, uint64_t position,
				       uint64_t *inside);
// NULL if the field has none.
const struct field_data *field_data_of(const struct field_data_index *index, uint32_t row);
// Of a Field row whose type is a number, or a struct that states its size; 0 for any other.
uint32_t field_data_size(const struct metadata *md, uint32_t row);

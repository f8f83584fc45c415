#include "cil/field_data.h"

#include "base/sorted.h"
#include "cil/signature.h"

// Compilers use a number, or a struct of their own that has only a size.
uint32_t field_data_size(const struct metadata *md, uint32_t row)
{
	static const uint8_t sizes[] = {
		[ELEMENT_BOOLEAN] = 1, [ELEMENT_CHAR] = 2, [ELEMENT_I1] = 1, [ELEMENT_U1] = 1,
		[ELEMENT_I2] = 2,      [ELEMENT_U2] = 2,   [ELEMENT_I4] = 4, [ELEMENT_U4] = 4,
		[ELEMENT_I8] = 8,      [ELEMENT_U8] = 8,   [ELEMENT_R4] = 4, [ELEMENT_R8] = 8,
	};
	struct bytes signature = metadata_blob(md, COL_FIELD_SIGNATURE, row);
	struct reader r = reader_of(signature.data, signature.len);
	reader_u8(&r);
	enum element element = signature_read_element(&r);
	if (element != ELEMENT_VALUE_TYPE)
		return element < ARRAY_LEN(sizes) ? sizes[element] : 0;
	uint32_t layout = metadata_find(md, COL_CLASS_LAYOUT_CLASS, signature_read_token(&r), 0);
	return metadata_cell(md, COL_CLASS_LAYOUT_SIZE, layout);
}

static int by_rva(const void *left, const void *right)
{
	const struct field_data *a = left, *b = right;
	return a->rva != b->rva ? COMPARE(a->rva, b->rva) : COMPARE(a->bytes.len, b->bytes.len);
}

// mcs and F# do not mark their data as read-only, but no source can name the class that has it.
static bool is_read_only(const struct metadata *md, uint32_t row)
{
	uint32_t owner = metadata_list_owner(md, COL_TYPE_DEF_FIELDS, row);
	return (metadata_cell(md, COL_FIELD_FLAGS, row) & FIELD_INIT_ONLY) ||
	       strstr(metadata_string(md, COL_TYPE_DEF_NAME, owner),
		      "<PrivateImplementationDetails");
}

void field_data_index_build(struct field_data_index *index, const struct cil_image *image,
			    const struct metadata *md)
{
	if (index->is_built)
		return;
	index->is_built = true;
	index->image = image->pe.bytes.data;
	for (uint32_t i = 1; i <= metadata_rows(md, TABLE_FIELD_RVA); i++) {
		uint32_t row = metadata_cell(md, COL_FIELD_RVA_FIELD, i);
		struct pe_directory place = {metadata_cell(md, COL_FIELD_RVA_RVA, i),
					     field_data_size(md, row)};
		struct bytes bytes = pe_directory_bytes(&image->pe, place);
		if (bytes.len && is_read_only(md, row))
			vec_push(index, (struct field_data){row, place.rva, bytes});
	}
	vec_sort(index, by_rva);
}

static uint64_t position_of(const struct field_data_index *index, enum image_layout layout,
			    size_t i)
{
	const struct field_data *data = &index->items[i];
	return layout == IMAGE_MAPPED ? data->rva : (uint64_t)(data->bytes.data - index->image);
}

const struct field_data *field_data_at(const struct field_data_index *index,
				       enum image_layout layout, uint64_t position,
				       uint64_t *inside)
{
	size_t after = BISECT(i, index->len, position_of(index, layout, i) <= position);
	if (!after)
		return NULL;
	*inside = position - position_of(index, layout, after - 1);
	return *inside < index->items[after - 1].bytes.len ? &index->items[after - 1] : NULL;
}

const struct field_data *field_data_of(const struct field_data_index *index, uint32_t row)
{
	vec_each (data, index)
		if (data->row == row)
			return data;
	return NULL;
}

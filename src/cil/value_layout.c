#include "cil/value_layout.h"

#include "base/text.h"
#include "cil/relation.h"

enum { FIELDS_VISITED_MAX = 256, STRUCT_SIZE_MAX = 1 << 20 };

struct measurement {
	bool params_are_references;
	unsigned word_size;
	unsigned fields_visited;
};

static struct value_layout measure(struct measurement *m, const struct cil_type *type);

// No scalar is aligned to more than a word.
static struct value_layout scalar(const struct measurement *m, uint32_t size, bool is_float)
{
	uint32_t bytes = (1U << size) - 1;
	return (struct value_layout){
		.is_known = true,
		.size = size,
		.alignment = MIN(size, m->word_size),
		.size_without_padding = size,
		.scalar_count = 1,
		.integer_bytes = is_float ? 0 : bytes,
		.float_bytes = is_float ? bytes : 0,
	};
}

static uint32_t round_up(uint32_t size, uint32_t alignment)
{
	return (size + alignment - 1) / alignment * alignment;
}

static bool is_vector(const struct cil_class *class)
{
	return text_starts_with(class->name, "Vector") && text_ends_with(class->name, "`1") &&
	       (strcmp(class->space, "System.Runtime.Intrinsics") == 0 ||
		strcmp(class->space, "System.Numerics") == 0);
}

static void add_field(struct value_layout *whole, struct value_layout field, uint32_t offset)
{
	whole->is_known &= offset < STRUCT_SIZE_MAX && offset % field.alignment == 0;
	whole->has_vector |= field.has_vector;
	whole->may_be_reordered |= field.may_be_reordered;
	whole->size = MAX(whole->size, offset + field.size);
	whole->alignment = MAX(whole->alignment, field.alignment);
	whole->size_without_padding += field.size_without_padding;
	whole->scalar_count += field.scalar_count;
	if (offset < LAYOUT_BYTES_MAPPED) {
		whole->integer_bytes |= field.integer_bytes << offset;
		whole->float_bytes |= field.float_bytes << offset;
	}
}

static struct value_layout measure_struct(struct measurement *m, const struct cil_type *type)
{
	struct cil_class *class = type->class;
	const struct metadata *md = &class->module->md;
	uint32_t token = TOKEN(TABLE_TYPE_DEF, class->row), kind = class->flags & CLASS_LAYOUT_MASK;
	uint32_t stated = metadata_find(md, COL_CLASS_LAYOUT_CLASS, token, 0);
	uint32_t packing = metadata_cell(md, COL_CLASS_LAYOUT_PACKING, stated);
	struct value_layout whole = {
		.is_known = class->row &&
			    !metadata_find_attribute(md, token, "InlineArrayAttribute", 0),
		.is_struct = true,
		.has_vector = is_vector(class),
		.may_be_reordered = kind == CLASS_AUTO_LAYOUT,
		.alignment = 1,
	};
	struct row_list fields = metadata_list(md, COL_TYPE_DEF_FIELDS, class->row);
	for (uint32_t row; whole.is_known && (row = metadata_list_next(md, &fields));) {
		if (metadata_cell(md, COL_FIELD_FLAGS, row) & MEMBER_STATIC)
			continue;
		const struct cil_field *field = cil_field_at(class->module, row, type);
		struct value_layout part = {0};
		if (field && ++m->fields_visited <= FIELDS_VISITED_MAX)
			part = measure(m, field->type);
		if (!part.is_known)
			return part;
		uint32_t place =
			metadata_find(md, COL_FIELD_LAYOUT_FIELD, TOKEN(TABLE_FIELD, row), 0);
		add_field(&whole, part,
			  kind == CLASS_EXPLICIT_LAYOUT
				  ? metadata_cell(md, COL_FIELD_LAYOUT_OFFSET, place)
				  : round_up(whole.size, part.alignment));
	}
	whole.size = round_up(whole.size, whole.alignment);
	if (kind == CLASS_EXPLICIT_LAYOUT) { // its fields may overlap
		whole.may_be_reordered = false;
		whole.size_without_padding = whole.size;
	}
	uint32_t stated_size = metadata_cell(md, COL_CLASS_LAYOUT_SIZE, stated);
	whole.is_known &= whole.size && (!packing || packing >= whole.alignment) &&
			  (stated_size <= whole.size ||
			   (stated_size > LAYOUT_BYTES_MAPPED && !whole.may_be_reordered));
	if (stated_size > whole.size)
		whole.size = whole.size_without_padding = MIN(stated_size, STRUCT_SIZE_MAX);
	return whole;
}

static struct value_layout measure(struct measurement *m, const struct cil_type *type)
{
	static const uint8_t sizes[] = {
		[ELEMENT_BOOLEAN] = 1, [ELEMENT_I1] = 1, [ELEMENT_U1] = 1, [ELEMENT_CHAR] = 2,
		[ELEMENT_I2] = 2,      [ELEMENT_U2] = 2, [ELEMENT_I4] = 4, [ELEMENT_U4] = 4,
		[ELEMENT_R4] = 4,      [ELEMENT_I8] = 8, [ELEMENT_U8] = 8, [ELEMENT_R8] = 8,

	};
	if (type->element == ELEMENT_CLASS && cil_class_details(type->class)->underlying)
		type = cil_class_details(type->class)->underlying;
	enum element element = type->element;
	if (element < ARRAY_LEN(sizes) && sizes[element])
		return scalar(m, sizes[element], element == ELEMENT_R4 || element == ELEMENT_R8);
	if (element == ELEMENT_I || element == ELEMENT_U || element == ELEMENT_POINTER ||
	    element == ELEMENT_BYREF || element == ELEMENT_FUNCTION)
		return scalar(m, m->word_size, false);
	bool is_named = element == ELEMENT_CLASS || element == ELEMENT_INSTANCE;
	if (is_named && type->class && type->class->value_type)
		return measure_struct(m, type);
	bool is_reference = (is_named && type->class) || cil_is_array(type) ||
			    element == ELEMENT_STRING || element == ELEMENT_OBJECT ||
			    (cil_is_param(type) && m->params_are_references);
	struct value_layout reference = scalar(m, m->word_size, false);
	reference.is_known = is_reference;
	reference.may_be_reordered = true; // of the struct that holds it
	return reference;
}

struct value_layout cil_value_layout(const struct cil_type *type, bool params_are_references)
{
	return measure(&(struct measurement){params_are_references, sizeof(uint64_t), 0}, type);
}

struct value_layout cil_value_layout_32(const struct cil_type *type, bool params_are_references)
{
	return measure(&(struct measurement){params_are_references, sizeof(uint32_t), 0}, type);
}

static unsigned words_of(uint32_t size)
{
	return MIN(round_up(size, sizeof(uint64_t)) / (unsigned)sizeof(uint64_t), 3);
}

unsigned value_layout_words(const struct value_layout *layout)
{
	bool is_certain = layout->is_known &&
			  (!layout->may_be_reordered ||
			   words_of(layout->size) == words_of(layout->size_without_padding));
	return is_certain ? words_of(layout->size) : 0;
}

#include "output/export/dwarf/types.h"

#include "runtime/objects.h"

// A program's classes lead to most of its framework. One that is so many references away from any
// variable is only declared.
enum { REFERENCES_MAX = 4, TYPES_MAX = 1 << 14, UNLOADED_MAX = 1 << 10, UNKNOWN_SIZE = 1 };

enum type_part {
	PART_VALUE,  // what a variable of the type holds
	PART_OBJECT, // what a reference points to
	PART_ITEMS,  // an array of values, of no fixed length
	PART_WORD,   // a value that is returned as an integer
	PART_BUFFER, // a value whose address is returned
};

struct dwarf_type {
	struct variable_type type;
	enum type_part part;
	unsigned distance; // in references
	uint32_t offset;   // of its entry
};

struct type_use {
	size_t at, number;
};

static size_t number_of(struct dwarf_types *types, struct dwarf_type wanted)
{
	const struct variable_type *type = &wanted.type;
	struct strbuf *key = &types->entries->scratch;
	strbuf_truncate(key, 0);
	const uint64_t numbers[] = {(uintptr_t)type->object, wanted.part, type->shape, type->size};
	strbuf_add_bytes(key, numbers, sizeof(numbers));
	strbuf_add(key, type->name && !type->object ? type->name : "");
	bool is_new;
	struct bytemap_entry *known = bytemap_insert(&types->numbers, key->data, key->len, &is_new);
	if (is_new) {
		known->value.number = types->types.len;
		if (type->name && !type->object) // it lasts only as long as its variable
			wanted.type.name = known->key + sizeof(numbers);
		vec_push(&types->types, wanted);
	}
	return known->value.number;
}

static void refer_to(struct dwarf_types *types, struct dwarf_type wanted)
{
	size_t number = number_of(types, wanted);
	vec_push(&types->uses,
		 (struct type_use){die_reference(types->entries, DW_AT_type, 0), number});
}

static void refer_to_value(struct dwarf_types *types, const struct object_type *object,
			   unsigned distance)
{
	if (object && object->kind != TYPE_VOID)
		refer_to(types,
			 (struct dwarf_type){variable_type_of(object), PART_VALUE, distance, 0});
}

void die_type(struct dwarf_types *types, const struct variable_type *type)
{
	if (type->object)
		refer_to_value(types, type->object, 0);
	else
		refer_to(types, (struct dwarf_type){.type = *type});
}

void die_result_type(struct dwarf_types *types, const struct variable_type *type,
		     enum result_place place)
{
	if (place == RESULT_AS_IN_C)
		die_type(types, type);
	else if (place != RESULT_NOT_KNOWN)
		refer_to(types,
			 (struct dwarf_type){
				 *type, place == RESULT_IN_WORD ? PART_WORD : PART_BUFFER, 0, 0});
}

static const char *name_of(const struct dwarf_type *type)
{
	return type->type.object ? object_type_name(type->type.object)
	       : type->type.name ? type->type.name
				 : "?";
}

static uint32_t write_number(struct dwarf_types *types, const struct dwarf_type *type)
{
	static const uint8_t encodings[SHAPE_COUNT] = {
		[SHAPE_BOOL] = DW_ATE_boolean,	[SHAPE_CHAR] = DW_ATE_UTF,
		[SHAPE_SIGNED] = DW_ATE_signed, [SHAPE_UNSIGNED] = DW_ATE_unsigned,
		[SHAPE_FLOAT] = DW_ATE_float,
	};
	uint32_t offset = die_begin(types->entries, DW_TAG_base_type, false);
	// gdb tells a character's encoding by its name, and would otherwise print each byte.
	bool is_utf16 = type->type.shape == SHAPE_CHAR && type->type.size == sizeof(uint16_t);
	die_text(types->entries, DW_AT_name, is_utf16 ? "char16_t" : name_of(type));
	die_number(types->entries, DW_AT_encoding, encodings[type->type.shape]);
	die_number(types->entries, DW_AT_byte_size, type->type.size);
	die_end(types->entries);
	return offset;
}

static uint32_t write_enum(struct dwarf_types *types, const struct dwarf_type *type)
{
	struct dwarf_entries *entries = types->entries;
	const struct type_layout *layout = object_type_layout(type->type.object);
	uint32_t offset = die_begin(entries, DW_TAG_enumeration_type, true);
	die_text(entries, DW_AT_name, name_of(type));
	die_number(entries, DW_AT_byte_size, type->type.size);
	refer_to_value(types, type->type.object->inner, type->distance);
	die_end(entries);
	unsigned unused_bits = 64 - 8 * MIN(MAX(type->type.size, 1), 8);
	for (size_t i = 0; i < layout->member_count; i++) {
		uint64_t value = layout->members[i].value;
		die_begin(entries, DW_TAG_enumerator, false);
		die_text(entries, DW_AT_name, layout->members[i].name);
		if (type->type.shape == SHAPE_SIGNED)
			die_signed(entries, DW_AT_const_value,
				   (int64_t)(value << unused_bits) >> unused_bits);
		else
			die_number(entries, DW_AT_const_value, value);
		die_end(entries);
	}
	die_end_children(entries);
	return offset;
}

static uint32_t write_pointer(struct dwarf_types *types, const struct dwarf_type *type)
{
	uint32_t offset = die_begin(types->entries, DW_TAG_pointer_type, false);
	die_number(types->entries, DW_AT_byte_size, types->word_size);
	if (type->type.shape == SHAPE_REFERENCE)
		refer_to(types,
			 (struct dwarf_type){type->type, PART_OBJECT, type->distance + 1, 0});
	else if (type->type.object)
		refer_to_value(types, type->type.object->inner, type->distance + 1);
	die_end(types->entries);
	return offset;
}

static void begin_member(struct dwarf_entries *entries, const char *name, uint32_t offset)
{
	die_begin(entries, DW_TAG_member, false);
	die_text(entries, DW_AT_name, name);
	die_number(entries, DW_AT_data_member_location, offset);
}

static void write_sequence_members(struct dwarf_types *types, const struct dwarf_type *type,
				   const struct type_layout *layout)
{
	const struct object_type *object = type->type.object;
	begin_member(types->entries, "Length", layout->length_offset);
	die_type(types, &(struct variable_type){"int", SHAPE_SIGNED, sizeof(int32_t), NULL});
	die_end(types->entries);
	// The bounds of several dimensions stand where the elements would.
	if (object->kind == TYPE_ARRAY && (object->rank > 1 || !object->inner))
		return;
	begin_member(types->entries, "items", layout->elements_offset);
	struct variable_type element =
		object->kind == TYPE_ARRAY
			? variable_type_of(object->inner)
			: (struct variable_type){"char", SHAPE_CHAR, sizeof(uint16_t), NULL};
	refer_to(types, (struct dwarf_type){element, PART_ITEMS, type->distance, 0});
	die_end(types->entries);
}

static void write_fields(struct dwarf_types *types, const struct dwarf_type *type,
			 const struct type_layout *layout)
{
	struct strbuf name = {0};
	for (size_t i = 0; i < layout->field_count; i++) {
		const struct object_field *field = &layout->fields[i];
		if (!field->type || field->type->kind == TYPE_VOID)
			continue;
		strbuf_truncate(&name, 0);
		object_field_format(field, &name);
		begin_member(types->entries, strbuf_text(&name), field->offset);
		refer_to_value(types, field->type, type->distance);
		die_end(types->entries);
	}
	strbuf_deinit(&name);
}

static uint32_t object_size(const struct type_layout *layout)
{
	uint32_t size = MAX(layout->elements_offset, UNKNOWN_SIZE);
	for (size_t i = 0; i < layout->field_count; i++)
		if (layout->fields[i].type)
			size = MAX(size, layout->fields[i].offset +
						 object_type_size(layout->fields[i].type));
	return size;
}

static uint32_t write_struct(struct dwarf_types *types, const struct dwarf_type *type)
{
	struct dwarf_entries *entries = types->entries;
	const struct object_type *object = type->type.object;
	bool is_object = type->part == PART_OBJECT;
	bool is_wanted = object && types->types.len < TYPES_MAX &&
			 (!is_object || type->distance <= REFERENCES_MAX);
	const struct type_layout *layout = is_wanted ? object_type_layout(object) : NULL;
	bool is_known = layout && layout->is_known;
	if (layout && !is_known && is_object && types->unloaded &&
	    types->unloaded->len < UNLOADED_MAX)
		map_insert(types->unloaded, (uintptr_t)object, NULL)->pointer = (void *)object;
	uint32_t offset = die_begin(entries, DW_TAG_structure_type, is_known);
	die_text(entries, DW_AT_name, name_of(type));
	if (is_known)
		die_number(entries, DW_AT_byte_size,
			   is_object ? object_size(layout) : type->type.size);
	else
		die_flag(entries, DW_AT_declaration);
	die_end(entries);
	if (!is_known)
		return offset;
	if (object->kind == TYPE_ARRAY || object->kind == TYPE_STRING)
		write_sequence_members(types, type, layout);
	else
		write_fields(types, type, layout);
	die_end_children(entries);
	return offset;
}

static uint32_t write_items(struct dwarf_types *types, const struct dwarf_type *type)
{
	uint32_t offset = die_begin(types->entries, DW_TAG_array_type, true);
	refer_to(types, (struct dwarf_type){type->type, PART_VALUE, type->distance, 0});
	die_end(types->entries);
	die_begin(types->entries, DW_TAG_subrange_type, false);
	die_end(types->entries);
	die_end_children(types->entries);
	return offset;
}

// A debugger finds a result by the types of its fields, so an integer is laid over them.
static uint32_t write_word(struct dwarf_types *types, const struct dwarf_type *type)
{
	struct dwarf_entries *entries = types->entries;
	uint32_t offset = die_begin(entries, DW_TAG_union_type, true);
	die_number(entries, DW_AT_byte_size, types->word_size);
	die_end(entries);
	die_begin(entries, DW_TAG_member, false);
	die_type(types, &type->type);
	die_end(entries);
	begin_member(entries, "<register>", 0);
	die_type(types, &(struct variable_type){"nuint", SHAPE_UNSIGNED, types->word_size, NULL});
	die_end(entries);
	die_end_children(entries);
	return offset;
}

static uint32_t write_buffer(struct dwarf_types *types, const struct dwarf_type *type)
{
	uint32_t offset = die_begin(types->entries, DW_TAG_reference_type, false);
	die_number(types->entries, DW_AT_byte_size, types->word_size);
	die_type(types, &type->type);
	die_end(types->entries);
	return offset;
}

static uint32_t write_type(struct dwarf_types *types, const struct dwarf_type *type)
{
	enum variable_shape shape = type->type.shape;
	if (type->part == PART_ITEMS)
		return write_items(types, type);
	if (type->part == PART_WORD)
		return write_word(types, type);
	if (type->part == PART_BUFFER)
		return write_buffer(types, type);
	if (type->part == PART_OBJECT || shape == SHAPE_UNKNOWN || shape == SHAPE_STRUCT)
		return write_struct(types, type);
	if (shape == SHAPE_POINTER || shape == SHAPE_REFERENCE)
		return write_pointer(types, type);
	if (type->type.object && type->type.object->kind == TYPE_ENUM)
		return write_enum(types, type);
	return write_number(types, type);
}

static void add_loaded_types(struct dwarf_types *types)
{
	struct map before = *types->unloaded;
	*types->unloaded = (struct map){0};
	for (size_t i = 0; i < before.cap; i++) {
		if (!before.slots[i].used)
			continue;
		const struct object_type *object = before.slots[i].value.pointer;
		if (object_type_layout(object)->is_known)
			number_of(types,
				  (struct dwarf_type){variable_type_of(object), PART_OBJECT, 1, 0});
		else
			*map_insert(types->unloaded, before.slots[i].key, NULL) =
				before.slots[i].value;
	}
	map_deinit(&before);
}

void dwarf_types_finish(struct dwarf_types *types)
{
	if (types->unloaded)
		add_loaded_types(types);
	// Writing a type appends those that it refers to, so the nearest come first.
	for (size_t i = 0; i < types->types.len; i++) {
		struct dwarf_type type = types->types.items[i];
		uint32_t offset = write_type(types, &type);
		types->types.items[i].offset = offset;
	}
	vec_each (use, &types->uses)
		jg_patch(types->entries->info, use->at, &types->types.items[use->number].offset,
			 sizeof(uint32_t));
	vec_deinit(&types->types);
	vec_deinit(&types->uses);
	bytemap_deinit(&types->numbers);
}

#include "runtime/dotnet/object.h"

#include "base/text.h"
#include "runtime/objects.h"

enum {
	FIELD_DESC_SIZE = 16,
	FIELD_IS_STATIC = 1 << 24,
	FIELD_IS_PER_THREAD = 1 << 25,
	FIELD_IS_IN_IMAGE = 1 << 26,
	FIELD_OFFSET_BITS = 27,

	OBJECT_MARKS = 7, // the collector's, in the pointer to the MethodTable

	ADDRESS_BITS = 48,
	BASE_CLASSES_MAX = 64,
	BYTE_ARRAY_MAX = 1 << 26,
	LITERAL_UNITS_MAX = 200,
	FROZEN_OBJECT_MAX = 1 << 16, // code has the address of no larger one
};

struct dotnet_fields dotnet_fields_of(struct dotnet *dn, uint64_t table)
{
	struct dotnet_type type;
	struct dotnet_fields fields = {0};
	if (!dotnet_read_type(dn, table, &type) || type.element != ELEMENT_CLASS)
		return fields;
	fields.next = dotnet_word(dn, dotnet_class_of(dn, table) + dn->layout.class_fields);
	fields.md = fields.next ? dotnet_module_load(dn, type.module) : NULL;
	if (!fields.md)
		return fields;
	struct row_list rows = metadata_list(fields.md, COL_TYPE_DEF_FIELDS, type.row);
	for (uint32_t row; (row = metadata_list_next(fields.md, &rows));)
		fields.left += !(metadata_cell(fields.md, COL_FIELD_FLAGS, row) & FIELD_LITERAL);
	return fields;
}

static bool decode_field(struct dotnet *dn, uint64_t address, struct dotnet_field *ret)
{
	struct {
		uint64_t owner;
		uint32_t identity, place;
	} desc;
	if (!target_read(dn->target, address, &desc, sizeof(desc)))
		return false;
	*ret = (struct dotnet_field){
		.owner = desc.owner,
		.row = TOKEN_ROW(desc.identity),
		.offset = desc.place & ((1U << FIELD_OFFSET_BITS) - 1),
		.element = desc.place >> FIELD_OFFSET_BITS,
		.is_static = desc.identity & FIELD_IS_STATIC,
		.is_per_thread = desc.identity & FIELD_IS_PER_THREAD,
		.is_in_image = desc.identity & FIELD_IS_IN_IMAGE,
	};
	return true;
}

bool dotnet_fields_next(struct dotnet *dn, struct dotnet_fields *fields, struct dotnet_field *ret)
{
	if (!fields->left || !decode_field(dn, fields->next, ret))
		return false;
	fields->left--;
	fields->next += FIELD_DESC_SIZE;
	return true;
}

bool dotnet_read_field(struct dotnet *dn, uint64_t address, struct dotnet_field *ret)
{
	struct dotnet_type owner;
	if (!dotnet_is_pointer(address) || !decode_field(dn, address, ret) || !ret->row ||
	    !dotnet_read_type(dn, ret->owner, &owner) || owner.element != ELEMENT_CLASS)
		return false;
	// Each instance of a generic type has its own copies of the static fields.
	struct dotnet_fields fields = dotnet_fields_of(dn, ret->owner);
	bool is_listed = (address - fields.next) / FIELD_DESC_SIZE < fields.left;
	return fields.md && (is_listed || (ret->is_static && owner.arguments.count)) &&
	       metadata_list_owner(fields.md, COL_TYPE_DEF_FIELDS, ret->row) == owner.row;
}

bool dotnet_format_field(struct dotnet *dn, uint64_t owner, uint32_t row, struct strbuf *out)
{
	const struct metadata *md =
		dotnet_module_load(dn, dotnet_module_at(dn, dotnet_module_of(dn, owner)));
	if (!md)
		return false;
	dotnet_format_type(dn, owner, out);
	strbuf_printf(out, ".%s", metadata_string(md, COL_FIELD_NAME, row));
	return true;
}

uint64_t dotnet_object_type(struct dotnet *dn, uint64_t object)
{
	uint64_t table =
		dotnet_is_pointer(object) ? dotnet_word(dn, object) & ~(uint64_t)OBJECT_MARKS : 0;
	return dotnet_is_method_table(dn, table) ? table : 0;
}

bool dotnet_object_is(struct dotnet *dn, uint64_t object, const char *core_type)
{
	return dotnet_type_is(dn, dotnet_object_type(dn, object), core_type);
}

uint64_t dotnet_object_size(struct dotnet *dn, uint64_t object)
{
	uint64_t table = dotnet_object_type(dn, object);
	if (!table)
		return 0;
	uint64_t length = target_u32(dn->target, object + OBJECT_LENGTH);
	return dotnet_base_size(dn, table) + length * dotnet_element_size(dn, table);
}

// 0 if the type has no such field.
static uint32_t member_offset(struct dotnet *dn, uint64_t table, const char *name)
{
	for (int depth = 0; table && depth < BASE_CLASSES_MAX; depth++) {
		struct dotnet_fields fields = dotnet_fields_of(dn, table);
		for (struct dotnet_field field;
		     dotnet_fields_next(dn, &fields, &field) && !field.is_static;)
			if (strcmp(member_without_prefix(
					   metadata_string(fields.md, COL_FIELD_NAME, field.row)),
				   name) == 0)
				return OBJECT_FIELDS + field.offset;
		table = dotnet_word(dn, table + dn->layout.table_parent);
	}
	return 0;
}

static bool is_in_core_library(struct dotnet *dn, uint64_t table)
{
	struct dotnet_type type;
	return dotnet_read_type(dn, table, &type) && type.element == ELEMENT_CLASS &&
	       strcmp(type.module->assembly, DOTNET_CORE_LIBRARY) == 0;
}

// A class of the core library is never unloaded, so its offsets hold for good.
static uint64_t lasting_member_offset(struct dotnet *dn, uint64_t table, const char *name)
{
	const uint64_t key[] = {dotnet_class_of(dn, table), hash_bytes(name, strlen(name))};
	const struct bytemap_entry *known = bytemap_find(&dn->member_offsets, key, sizeof(key));
	uint64_t offset = known ? known->value.number : member_offset(dn, table, name);
	if (!known && is_in_core_library(dn, table))
		bytemap_insert(&dn->member_offsets, key, sizeof(key), NULL)->value.number = offset;
	return offset;
}

uint64_t dotnet_member_address(struct dotnet *dn, uint64_t object, const char *name)
{
	uint64_t table = dotnet_object_type(dn, object);
	if (!table)
		return 0;
	struct memo_key key = dotnet_memo_key(dn, table, (uintptr_t)name);
	const union map_value *known = memo_find(&dn->members, key);
	uint64_t offset = known ? known->number : lasting_member_offset(dn, table, name);
	if (!known)
		memo_put(&dn->members, key, (union map_value){offset});
	return offset ? object + offset : 0;
}

uint64_t dotnet_member(struct dotnet *dn, uint64_t object, const char *name)
{
	return dotnet_word(dn, dotnet_member_address(dn, object, name));
}

uint32_t dotnet_array_length(struct dotnet *dn, uint64_t array)
{
	uint64_t table = dotnet_object_type(dn, array);
	return table && dotnet_is_array(dn, table) ? target_u32(dn->target, array + OBJECT_LENGTH)
						   : 0;
}

uint64_t dotnet_array_item(struct dotnet *dn, uint64_t array, uint32_t index)
{
	if (index >= dotnet_array_length(dn, array))
		return 0;
	return dotnet_word(dn, array + ARRAY_DATA + (uint64_t)index * WORD_SIZE);
}

bool dotnet_read_byte_array(struct dotnet *dn, uint64_t array, struct strbuf *out)
{
	uint64_t table = dotnet_object_type(dn, array);
	uint32_t length = dotnet_array_length(dn, array);
	return table && dotnet_element_size(dn, table) == 1 && length <= BYTE_ARRAY_MAX &&
	       dotnet_read_bytes(dn, array + ARRAY_DATA, length, out);
}

bool dotnet_read_string(struct dotnet *dn, uint64_t object, uint32_t max, struct strbuf *out,
			uint32_t *length)
{
	// Only a string has elements without being an array.
	uint64_t table = dotnet_object_type(dn, object);
	if (!table || dotnet_element_size(dn, table) != sizeof(uint16_t) ||
	    dotnet_is_array(dn, table))
		return false;
	*length = target_u32(dn->target, object + OBJECT_LENGTH);
	// A slot that holds the type string, as in a generic dictionary, starts as a string does.
	uint16_t terminator;
	return target_read(dn->target, object + STRING_DATA + *length * sizeof(uint16_t),
			   &terminator, sizeof(terminator)) &&
	       terminator == 0 &&
	       dotnet_read_bytes(dn, object + STRING_DATA, MIN(*length, max) * sizeof(uint16_t),
				 out);
}

// The nearest word before `pointer` that is an address, as an object's first one is; or 0.
static uint64_t object_before(struct target *target, uint64_t pointer)
{
	uint64_t words[32];
	for (uint64_t end = pointer - pointer % WORD_SIZE; pointer - end < FROZEN_OBJECT_MAX;) {
		uint64_t start = (end - 1) / sizeof(words) * sizeof(words);
		if (!target_read(target, start, words, end - start))
			return 0;
		for (size_t i = (end - start) / WORD_SIZE; i--;)
			if (words[i] >= TARGET_PAGE_SIZE && words[i] >> ADDRESS_BITS == 0 &&
			    target_mapping_at(target, words[i]))
				return start + i * WORD_SIZE;
		end = start;
	}
	return 0;
}

uint64_t dotnet_string_around(struct dotnet *dn, uint64_t pointer, uint64_t *index)
{
	uint64_t object = pointer % sizeof(uint16_t) ? 0 : object_before(dn->target, pointer);
	struct strbuf none = {0};
	uint32_t length;
	bool is_string = dotnet_read_string(dn, object, 0, &none, &length);
	strbuf_deinit(&none);
	*index = (pointer - object - STRING_DATA) / sizeof(uint16_t);
	return is_string && *index <= length ? object : 0;
}

void format_literal(struct bytes units, size_t length, struct strbuf *out)
{
	utf8_add_utf16_literal(out, units.data, MIN(length, LITERAL_UNITS_MAX));
	strbuf_add(out, length > LITERAL_UNITS_MAX ? "..." : "");
}

bool dotnet_format_string(struct dotnet *dn, uint64_t object, struct strbuf *out)
{
	struct strbuf units = {0};
	uint32_t length;
	bool read = dotnet_read_string(dn, object, LITERAL_UNITS_MAX, &units, &length);
	if (read)
		format_literal(bytes_of(&units), length, out);
	strbuf_deinit(&units);
	return read;
}

#include "jitobject/types.h"

#include <inttypes.h>

#include "base/text.h"

enum { TYPE_DEPTH_MAX = 48, NAME_LENGTH_MAX = 1024, DIMENSIONS_MAX = 8 };

static const struct debug_type unknown_type = {.name = "?"}, void_type = {.name = "void"};

struct type_entry {
	struct variable_reader *reader;
	const struct entry_unit *unit;
	struct debug_entry entry;
	uint64_t children; // where they start
};

static struct form_value attribute_of(const struct type_entry *at, const struct debug_entry *entry,
				      uint64_t name)
{
	return entry_attribute(&at->reader->entries, at->unit, entry->offset, name);
}

// Reads the child at *offset, and moves that past the child's own. False at the end of the list.
static bool next_child(struct type_entry *at, uint64_t *offset, struct debug_entry *ret)
{
	struct entries *entries = &at->reader->entries;
	if (!at->entry.has_children || !entry_read(entries, at->unit, offset, ret) || !ret->tag)
		return false;
	struct debug_entry inner;
	for (size_t open = ret->has_children; open;) {
		if (!entry_read(entries, at->unit, offset, &inner))
			return false;
		open = inner.tag ? open + inner.has_children : open - 1;
	}
	return true;
}

// Before DWARF 4 a bit field is placed from the high end of its storage unit.
static bool place_field(struct type_entry *at, const struct debug_entry *child,
			struct debug_member *member)
{
	struct form_value location = attribute_of(at, child, DW_AT_data_member_location);
	if (location.class == FORM_BLOCK) {
		struct reader r = reader_of(location.block.data, location.block.len);
		if (reader_u8(&r) != DW_OP_plus_uconst)
			return false;
		location.number = reader_uleb(&r);
	}
	member->type = type_read(at->reader, at->unit, child->type);
	member->bit_count = attribute_of(at, child, DW_AT_bit_size).number;
	member->number = 8 * location.number;
	if (!member->bit_count)
		return true;
	struct form_value from_top = attribute_of(at, child, DW_AT_bit_offset);
	uint64_t unit = attribute_of(at, child, DW_AT_byte_size).number;
	member->number += from_top.class ? 8 * (unit ? unit : member->type->size) -
						   from_top.number - member->bit_count
					 : attribute_of(at, child, DW_AT_data_bit_offset).number;
	return true;
}

static void read_members(struct type_entry *at, struct debug_type *type)
{
	VEC(struct debug_member) members = {0};
	struct debug_entry child;
	for (uint64_t offset = at->children; next_child(at, &offset, &child);) {
		const char *name =
			child.name.class ? entry_text(&at->reader->entries, at->unit, child.name)
					 : NULL;
		struct debug_member member = {name ? name : "", &unknown_type,
					      child.const_value.number, 0};
		bool is_field = (child.tag == DW_TAG_member && !child.declaration.number) ||
				child.tag == DW_TAG_inheritance;
		if (child.tag == DW_TAG_enumerator ||
		    (is_field && place_field(at, &child, &member)))
			vec_push(&members, member);
	}
	object_keep(at->reader->entries.object, &members, &type->members, &type->member_count);
}

static const char *joined(struct type_entry *at, const char *first, const char *second)
{
	return strlen(first) + strlen(second) > NAME_LENGTH_MAX
		       ? "?"
		       : arena_printf(&at->reader->entries.object->arena, "%s%s", first, second);
}

static void read_array(struct type_entry *at, struct debug_type *type)
{
	struct arena *arena = &at->reader->entries.object->arena;
	uint64_t lengths[DIMENSIONS_MAX];
	size_t rank = 0;
	struct debug_entry child;
	for (uint64_t offset = at->children;
	     rank < DIMENSIONS_MAX && next_child(at, &offset, &child);) {
		struct form_value count = attribute_of(at, &child, DW_AT_count);
		struct form_value last = attribute_of(at, &child, DW_AT_upper_bound);
		lengths[rank++] = count.class == FORM_CONSTANT	? count.number
				  : last.class == FORM_CONSTANT ? last.number + 1
								: 0;
	}
	const struct debug_type *element = type_read(at->reader, at->unit, at->entry.type);
	const char *base = joined(at, element->name, " "), *brackets = "";
	while (rank--) {
		// That of a variable-length array is not in its type.
		const char *length =
			lengths[rank] ? arena_printf(arena, "[%" PRIu64 "]", lengths[rank]) : "[]";
		brackets = joined(at, length, brackets);
		*type = (struct debug_type){.name = joined(at, base, brackets),
					    .kind = lengths[rank] ? DEBUG_TYPE_ARRAY
								  : DEBUG_TYPE_UNKNOWN,
					    .size = element->size * lengths[rank],
					    .inner = element,
					    .length = lengths[rank]};
		element = arena_memdup(arena, type, sizeof(*type));
	}
}

static void read_qualified(struct type_entry *at, const char *word, struct debug_type *type)
{
	*type = *type_read(at->reader, at->unit, at->entry.type);
	type->name = text_ends_with(type->name, "*")
			     ? joined(at, joined(at, type->name, " "), word)
			     : joined(at, joined(at, word, " "), type->name);
}

static void read_pointer(struct type_entry *at, const char *sign, struct debug_type *type)
{
	type->kind = DEBUG_TYPE_POINTER;
	type->size = at->unit->form.address_size;
	type->inner = type_read(at->reader, at->unit, at->entry.type);
	const char *inner = type->inner->name;
	type->name = joined(at, joined(at, inner, text_ends_with(inner, "*") ? "" : " "), sign);
}

// C needs the keyword, and other languages do not. The name is set before the members are read,
// since those may lead back to this type.
static void read_compound(struct type_entry *at, const char *keyword, struct debug_type *type)
{
	uint64_t language = at->unit->root.language.number;
	bool is_c = language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
		    language == DW_LANG_C11;
	if (is_c || !at->entry.name.class)
		type->name = joined(at, keyword, at->entry.name.class ? type->name : "{...}");
	bool is_enum = at->entry.tag == DW_TAG_enumeration_type;
	type->encoding = is_enum ? type_read(at->reader, at->unit, at->entry.type)->encoding : 0;
	type->kind = at->entry.declaration.number ? DEBUG_TYPE_UNKNOWN
		     : is_enum			  ? DEBUG_TYPE_ENUM
						  : DEBUG_TYPE_STRUCT;
	read_members(at, type);
}

static void fill_type(struct type_entry *at, struct debug_type *type)
{
	const char *name =
		at->entry.name.class ? entry_text(&at->reader->entries, at->unit, at->entry.name)
				     : NULL;
	type->name = name ? name : "?";
	type->size = attribute_of(at, &at->entry, DW_AT_byte_size).number;
	switch (at->entry.tag) {
	case DW_TAG_base_type:
		type->kind = DEBUG_TYPE_BASE;
		type->encoding = attribute_of(at, &at->entry, DW_AT_encoding).number;
		break;
	case DW_TAG_typedef:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		*type = *type_read(at->reader, at->unit, at->entry.type);
		type->name = name ? name : type->name;
		break;
	case DW_TAG_const_type:
	case DW_TAG_volatile_type:
		read_qualified(at, at->entry.tag == DW_TAG_const_type ? "const" : "volatile", type);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		read_pointer(at, at->entry.tag == DW_TAG_pointer_type ? "*" : "&", type);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		read_compound(at, "struct ", type);
		break;
	case DW_TAG_union_type:
		read_compound(at, "union ", type);
		break;
	case DW_TAG_enumeration_type:
		read_compound(at, "enum ", type);
		break;
	case DW_TAG_array_type:
		read_array(at, type);
		break;
	case DW_TAG_subroutine_type:
		type->name = "function";
		break;
	default:
		break;
	}
}

const struct debug_type *type_read(struct variable_reader *reader, const struct entry_unit *unit,
				   struct form_value reference)
{
	struct type_entry at = {.reader = reader, .unit = unit};
	if (!reference.class)
		return &void_type;
	if (reader->depth == TYPE_DEPTH_MAX ||
	    !entry_follow(&reader->entries, &at.unit, reference, &at.entry))
		return &unknown_type;
	union map_value *known = map_insert(&reader->types, at.entry.offset, NULL);
	if (known->pointer)
		return known->pointer;
	struct debug_type *type = known->pointer =
		arena_memdup(&reader->entries.object->arena, &unknown_type, sizeof(*type));
	at.children = at.entry.offset;
	entry_read(&reader->entries, at.unit, &at.children, &at.entry);
	reader->depth++;
	fill_type(&at, type);
	reader->depth--;
	return type;
}

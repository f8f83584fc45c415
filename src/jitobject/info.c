#include "jitobject/info.h"

#include <inttypes.h>

#include "base/text.h"
#include "jitobject/entries.h"

enum { ORIGIN_HOPS_MAX = 8 };

struct info_reader {
	struct object *object;
	struct entries entries;
	struct debug_info *info;
	struct map line_tables, units; // both by offset

	const struct entry_unit *source;
	struct debug_unit *unit;
	// For each open list of children, the function that it is part of, or NULL.
	VEC(struct debug_subprogram *) scopes;
};

// What an entry has itself, or takes from its abstract origin or its declaration.
struct inherited {
	const char *name, *linkage_name;
	bool has_type, type_is_dangling, has_constant, is_artificial;
};

static bool type_exists(struct entries *entries, const struct entry_unit *unit,
			struct form_value type)
{
	struct debug_entry entry;
	return type.class == FORM_ELSEWHERE || entry_follow(entries, &unit, type, &entry);
}

static struct inherited inherit(struct info_reader *reader, const struct debug_entry *first)
{
	struct entries *entries = &reader->entries;
	const struct entry_unit *unit = reader->source;
	struct inherited found = {0};
	struct debug_entry origin;
	const struct debug_entry *entry = first;
	for (int hops = 0; hops < ORIGIN_HOPS_MAX; hops++, entry = &origin) {
		if (!found.name)
			found.name = entry_text(entries, unit, entry->name);
		if (!found.linkage_name)
			found.linkage_name = entry_text(entries, unit, entry->linkage_name);
		if (!found.has_type && entry->type.class) {
			found.has_type = true;
			found.type_is_dangling = !type_exists(entries, unit, entry->type);
		}
		found.has_constant |= entry->const_value.class != FORM_ABSENT;
		found.is_artificial |= entry->artificial.number != 0;
		struct form_value next = entry->abstract_origin.class ? entry->abstract_origin
								      : entry->specification;
		if (!next.class || next.class == FORM_ELSEWHERE)
			break;
		if (!entry_follow(entries, &unit, next, &origin)) {
			object_fault(reader->object, PART_INFO,
				     "the origin of the entry at .debug_info+0x%" PRIx64
				     " is not an entry",
				     first->offset);
			break;
		}
	}
	return found;
}

static bool is_from_gcc(const struct debug_unit *unit)
{
	return unit->producer && text_starts_with(unit->producer, "GNU ");
}

static void index_extent(struct range_index *index, const struct extent *extent, const void *owner)
{
	for (size_t i = 0; i < extent->count; i++)
		range_index_add(index, extent->ranges[i], owner);
}

static struct debug_subprogram *add_subprogram(struct info_reader *reader,
					       const struct debug_entry *entry)
{
	struct extent extent = extent_read(&reader->entries, reader->source, entry);
	if (!extent.count && (entry->declaration.number || entry->inlined.number))
		return NULL;
	struct inherited names = inherit(reader, entry);
	struct debug_subprogram *subprogram =
		arena_new(&reader->object->arena, struct debug_subprogram);
	*subprogram = (struct debug_subprogram){
		.unit = reader->unit,
		.offset = entry->offset,
		.name = names.name,
		.linkage_name = names.linkage_name,
		.extent = extent,
		.is_artificial = names.is_artificial,
		.has_frame_base = entry->frame_base.class != FORM_ABSENT,
		.frame_base = entry->frame_base.block,
	};
	vec_push(&reader->info->subprograms, subprogram);
	index_extent(&reader->info->subprogram_ranges, &extent, subprogram);
	// LLVM says this only of optimised code; gcc also of any function that makes no call.
	reader->unit->is_optimised |= entry->call_all_calls.number && !is_from_gcc(reader->unit);
	return subprogram;
}

static bool is_register(struct bytes expression)
{
	return expression.len &&
	       ((expression.data[0] >= DW_OP_reg0 && expression.data[0] <= DW_OP_reg31) ||
		expression.data[0] == DW_OP_regx);
}

static void add_variable(struct info_reader *reader, const struct debug_entry *entry,
			 struct debug_subprogram *owner)
{
	struct inherited found = inherit(reader, entry);
	if (!found.name || found.is_artificial || entry->declaration.number)
		return;
	bool has_list = entry->location.class == FORM_LIST_INDEX ||
			form_is_offset(entry->location, reader->source->form);
	struct debug_variable *variable = arena_new(&reader->object->arena, struct debug_variable);
	*variable = (struct debug_variable){
		.name = found.name,
		.offset = entry->offset,
		.is_parameter = entry->tag == DW_TAG_formal_parameter,
		.has_value = has_list || entry->location.block.len || found.has_constant,
		.has_type = found.has_type,
		.type_is_dangling = found.type_is_dangling,
		.expression = entry->location.block,
		.next = owner->variables,
	};
	owner->variables = variable;
	reader->unit->has_variables = true;

	reader->unit->is_optimised |=
		has_list || found.has_constant || is_register(variable->expression);
}

static void add_inlined_call(struct info_reader *reader, const struct debug_entry *entry,
			     struct debug_subprogram *owner)
{
	struct inherited names = inherit(reader, entry);
	struct debug_inlined_call *call =
		arena_new(&reader->object->arena, struct debug_inlined_call);
	*call = (struct debug_inlined_call){
		.name = names.name ? names.name : names.linkage_name,
		.extent = extent_read(&reader->entries, reader->source, entry),
		.call_file = entry->call_file.number,
		.call_line = entry->call_line.number,
		.next = owner->inlined_calls,
	};
	owner->inlined_calls = call;
	reader->unit->is_optimised = true;
}

// Returns the function that the entry's children are part of.
static struct debug_subprogram *take_entry(struct info_reader *reader,
					   const struct debug_entry *entry,
					   struct debug_subprogram *owner)
{
	if (entry->tag == DW_TAG_subprogram)
		return add_subprogram(reader, entry);
	if (!owner)
		return NULL;
	if (entry->tag == DW_TAG_formal_parameter || entry->tag == DW_TAG_variable)
		add_variable(reader, entry, owner);
	else if (entry->tag == DW_TAG_inlined_subroutine)
		add_inlined_call(reader, entry, owner);
	bool is_scope =
		entry->tag == DW_TAG_lexical_block || entry->tag == DW_TAG_inlined_subroutine;
	return is_scope ? owner : NULL;
}

static void read_children(struct info_reader *reader)
{
	const struct entry_unit *source = reader->source;
	uint64_t offset = source->children;
	reader->scopes.len = 0;
	if (source->root.has_children)
		vec_push(&reader->scopes, NULL);
	while (reader->scopes.len && offset < source->end) {
		struct debug_entry entry;
		if (!entry_read(&reader->entries, source, &offset, &entry)) {
			reader->unit->has_damaged_entries = true;
			return;
		}
		struct debug_subprogram *owner =
			take_entry(reader, &entry, *vec_last(&reader->scopes));
		if (!entry.tag)
			reader->scopes.len--;
		else if (entry.has_children)
			vec_push(&reader->scopes, owner);
	}
	reader->unit->has_stray_entries = offset < source->end && reader->entries.info.data[offset];
}

static void index_rows(struct range_index *index, const struct debug_unit *unit)
{
	const struct line_row *first = NULL;
	for (size_t i = 0; i < unit->lines->row_count; i++) {
		const struct line_row *row = &unit->lines->rows[i];
		if (!first && !row->ends_sequence)
			first = row;
		if (!first || (!row->ends_sequence && i + 1 < unit->lines->row_count))
			continue;
		uint64_t end = row->address + !row->ends_sequence;
		range_index_add(index, (struct range){first->address, end}, unit);
		first = NULL;
	}
}

static void read_lines(struct info_reader *reader)
{
	const struct debug_entry *root = &reader->source->root;
	if (!root->stmt_list.class)
		return;
	bool added;
	union map_value *slot = map_insert(&reader->line_tables, root->stmt_list.number, &added);
	if (added && object_spend(reader->object, reader->object->section_count))
		slot->pointer = line_table_read(
			reader->object, root->stmt_list.number,
			entry_text(&reader->entries, reader->source, root->comp_dir));
	reader->unit->lines = slot->pointer;
	if (added && slot->pointer)
		index_rows(&reader->info->unit_rows, reader->unit);
}

static void read_unit(struct info_reader *reader, const struct entry_unit *source)
{
	const struct debug_entry *root = &source->root;
	if (!root->tag || root->tag == DW_TAG_type_unit)
		return;
	struct debug_unit *unit = arena_new(&reader->object->arena, struct debug_unit);
	*unit = (struct debug_unit){
		.offset = source->offset,
		.language = root->language.number,
		.producer = entry_text(&reader->entries, source, root->producer),
		.extent = extent_read(&reader->entries, source, root),
		.is_split = root->dwo_name.class != FORM_ABSENT,
	};
	unit->is_optimised = is_from_gcc(unit) && strstr(unit->producer, " -O") &&
			     !strstr(unit->producer, " -O0");
	vec_push(&reader->info->units, unit);
	map_insert(&reader->units, unit->offset, NULL)->pointer = unit;
	index_extent(&reader->info->unit_ranges, &unit->extent, unit);
	reader->source = source;
	reader->unit = unit;
	read_lines(reader);
	read_children(reader);
}

// One unit's part of .debug_aranges (DWARF 5, 6.1.2).
static bool read_arange_set(struct info_reader *reader, struct reader *section)
{
	size_t start = section->pos;
	uint8_t offset_size;
	struct reader r = form_read_contribution(section, &offset_size);
	uint16_t version = reader_u16(&r);
	const union map_value *unit = map_find(&reader->units, reader_uint(&r, offset_size));
	size_t size = reader_u8(&r);
	if (reader_u8(&r) != 0 || version != 2 || !unit || (size != 4 && size != 8))
		return false;
	size_t header_size = section->pos - start - reader_left(&r);
	reader_take(&r, -header_size % (2 * size));
	((struct debug_unit *)unit->pointer)->is_in_aranges = true;
	while (reader_left(&r)) {
		uint64_t address = reader_uint(&r, size);
		range_index_add(&reader->info->unit_aranges,
				range_of(address, reader_uint(&r, size)), unit->pointer);
	}
	return !r.failed;
}

static void read_aranges(struct info_reader *reader)
{
	struct bytes bytes = object_contents(reader->object, ".debug_aranges");
	struct reader section = reader_of(bytes.data, bytes.len);
	while (reader_left(&section)) {
		size_t start = section.pos;
		if (!read_arange_set(reader, &section)) {
			object_fault(reader->object, PART_ARANGES,
				     "the set at .debug_aranges+0x%zx is damaged, or names no unit",
				     start);
			return;
		}
	}
}

void debug_info_read(struct object *object, struct debug_info *ret)
{
	*ret = (struct debug_info){0};
	struct info_reader reader = {.object = object, .info = ret};
	entries_init(&reader.entries, object);
	vec_each (source, &reader.entries.units)
		read_unit(&reader, source);
	read_aranges(&reader);
	range_index_sort(&ret->unit_ranges);
	range_index_sort(&ret->subprogram_ranges);
	range_index_sort(&ret->unit_aranges);
	range_index_sort(&ret->unit_rows);
	entries_deinit(&reader.entries);
	map_deinit(&reader.line_tables);
	map_deinit(&reader.units);
	vec_deinit(&reader.scopes);
}

void debug_info_deinit(struct debug_info *info)
{
	vec_deinit(&info->units);
	vec_deinit(&info->subprograms);
	vec_deinit(&info->unit_ranges);
	vec_deinit(&info->subprogram_ranges);
	vec_deinit(&info->unit_aranges);
	vec_deinit(&info->unit_rows);
}

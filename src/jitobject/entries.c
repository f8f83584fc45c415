#include "jitobject/entries.h"

#include <inttypes.h>

enum { VERSION_MIN = 2, VERSION_MAX = 5 };

struct abbreviation {
	uint64_t tag;
	bool has_children;
	struct reader attributes; // pairs of name and form
};

static bool next_attribute(struct reader *r, uint64_t *name, uint64_t *form, int64_t *implicit)
{
	*name = reader_uleb(r);
	*form = reader_uleb(r);
	*implicit = *form == DW_FORM_implicit_const ? reader_sleb(r) : 0;
	return *name != 0;
}

static const struct map *read_abbreviations(struct entries *entries, uint64_t offset)
{
	struct object *object = entries->object;
	bool added;
	union map_value *slot = map_insert(&entries->tables, offset, &added);
	if (!added)
		return slot->pointer;
	struct map *table = slot->pointer = arena_new(&object->arena, struct map);

	struct reader r = reader_of(entries->abbreviations.data, entries->abbreviations.len);
	reader_seek(&r, offset);
	for (uint64_t code; (code = reader_uleb(&r)) != 0;) {
		struct abbreviation *abbreviation = arena_new(&object->arena, struct abbreviation);
		abbreviation->tag = reader_uleb(&r);
		abbreviation->has_children = reader_u8(&r) != DW_CHILDREN_no;
		abbreviation->attributes = r;
		uint64_t name;
		uint64_t form;
		int64_t implicit;
		while (object_spend(object, 1) && next_attribute(&r, &name, &form, &implicit))
			;
		if (r.failed || object->is_over_budget)
			break;
		map_insert(table, code, NULL)->pointer = abbreviation;
	}
	return table;
}

// NULL for an attribute that is not kept.
static struct form_value *slot_of(struct debug_entry *entry, uint64_t name)
{
	switch (name) {
#define AS_CASE(attribute)                                                                         \
	case DW_AT_##attribute:                                                                    \
		return &entry->attribute;
		ENTRY_ATTRIBUTES(AS_CASE)
#undef AS_CASE
	case DW_AT_inline:
		return &entry->inlined;
	case DW_AT_MIPS_linkage_name:
		return &entry->linkage_name;
	case DW_AT_GNU_dwo_name:
		return &entry->dwo_name;
	case DW_AT_GNU_all_call_sites:
		return &entry->call_all_calls;
	default:
		return NULL;
	}
}

// The value of the attribute `extra_name`, unless that is 0, goes into `extra`.
static bool read_entry(struct entries *entries, const struct entry_unit *unit, uint64_t *offset,
		       struct debug_entry *ret, uint64_t extra_name, struct form_value *extra)
{
	struct object *object = entries->object;
	struct reader r = reader_of(entries->info.data, unit->end);
	reader_seek(&r, *offset);
	*ret = (struct debug_entry){.offset = *offset};
	uint64_t code = reader_uleb(&r);
	if (code) {
		const union map_value *found = map_find(unit->abbreviations, code);
		if (!found)
			return object_fault(object, PART_INFO,
					    "the entry at .debug_info+0x%" PRIx64
					    " uses abbreviation %" PRIu64
					    ", which .debug_abbrev does not define",
					    ret->offset, code);
		struct abbreviation abbreviation = *(const struct abbreviation *)found->pointer;
		ret->tag = abbreviation.tag;
		ret->has_children = abbreviation.has_children;
		uint64_t name;
		uint64_t form;
		int64_t implicit;
		while (next_attribute(&abbreviation.attributes, &name, &form, &implicit)) {
			struct form_value ignored;
			struct form_value *slot = name == extra_name ? extra : slot_of(ret, name);
			if (!form_read(&r, unit->form, form, implicit, slot ? slot : &ignored) ||
			    !object_spend(object, 1))
				return object_fault(object, PART_INFO,
						    "the entry at .debug_info+0x%" PRIx64
						    " uses the unknown form 0x%" PRIx64,
						    ret->offset, form);
		}
	}
	if (r.failed)
		return object_fault(object, PART_INFO,
				    "the entry at .debug_info+0x%" PRIx64
				    " runs past its unit's end",
				    ret->offset);
	*offset = r.pos;
	return object_spend(object, 1);
}

bool entry_read(struct entries *entries, const struct entry_unit *unit, uint64_t *offset,
		struct debug_entry *ret)
{
	return read_entry(entries, unit, offset, ret, 0, NULL);
}

struct form_value entry_attribute(struct entries *entries, const struct entry_unit *unit,
				  uint64_t offset, uint64_t name)
{
	struct debug_entry entry;
	struct form_value value = {0};
	return read_entry(entries, unit, &offset, &entry, name, &value) ? value
									: (struct form_value){0};
}

// Returns the offset of its abbreviations.
static uint64_t read_unit_header(struct reader *r, struct form_context *form)
{
	form->version = reader_u16(r);
	if (form->version < 5) {
		uint64_t abbreviations = reader_uint(r, form->offset_size);
		form->address_size = reader_u8(r);
		return abbreviations;
	}
	uint8_t kind = reader_u8(r);
	form->address_size = reader_u8(r);
	uint64_t abbreviations = reader_uint(r, form->offset_size);
	if (kind == DW_UT_skeleton || kind == DW_UT_split_compile)
		reader_u64(r); // the id of its other half
	else if (kind == DW_UT_type || kind == DW_UT_split_type)
		reader_take(r, 8 + (size_t)form->offset_size); // the type's signature and place
	return abbreviations;
}

static bool read_unit(struct entries *entries, struct reader *section, struct entry_unit *unit)
{
	struct object *object = entries->object;
	unit->offset = section->pos;
	struct reader r = form_read_contribution(section, &unit->form.offset_size);
	if (r.failed)
		return object_fault(object, PART_INFO,
				    "the unit at .debug_info+0x%" PRIx64
				    " is longer than the %" PRIu64 " bytes left of the section",
				    unit->offset, section->len - unit->offset);
	uint64_t abbreviations = read_unit_header(&r, &unit->form);
	if (r.failed || unit->form.version < VERSION_MIN || unit->form.version > VERSION_MAX ||
	    (unit->form.address_size != 4 && unit->form.address_size != 8))
		return object_fault(object, PART_INFO,
				    "the unit at .debug_info+0x%" PRIx64
				    " has a bad header: length %zu, version %u, address size %u",
				    unit->offset, r.len, unit->form.version,
				    unit->form.address_size);
	unit->end = section->pos;
	unit->children = unit->end - reader_left(&r);
	unit->abbreviations = read_abbreviations(entries, abbreviations);
	return unit->children == unit->end ||
	       entry_read(entries, unit, &unit->children, &unit->root);
}

void entries_init(struct entries *entries, struct object *object)
{
	*entries = (struct entries){
		.object = object,
		.info = object_contents(object, ".debug_info"),
		.abbreviations = object_contents(object, ".debug_abbrev"),
		.strings = object_contents(object, ".debug_str"),
		.line_strings = object_contents(object, ".debug_line_str"),
		.string_offsets = object_contents(object, ".debug_str_offsets"),
		.addresses = object_contents(object, ".debug_addr"),
		.ranges = object_contents(object, ".debug_ranges"),
		.range_lists = object_contents(object, ".debug_rnglists"),
	};
	const struct object_section *info = object_section_named(object, ".debug_info");
	if (info && info->is_cut_off)
		object_fault(object, PART_INFO, ".debug_info runs past the object's end");
	struct reader section = reader_of(entries->info.data, entries->info.len);
	while (reader_left(&section)) {
		struct entry_unit unit = {0};
		// Units count against the budget: a tiny one in the object is large in our memory.
		if (!object_spend(object, sizeof(unit) / 16) ||
		    !read_unit(entries, &section, &unit))
			break;
		vec_push(&entries->units, unit);
	}
}

void entries_deinit(struct entries *entries)
{
	for (size_t i = 0; i < entries->tables.cap; i++)
		if (entries->tables.slots[i].used)
			map_deinit(entries->tables.slots[i].value.pointer);
	map_deinit(&entries->tables);
	vec_deinit(&entries->units);
}

static int compare_offset_to_unit(const void *key, const void *item)
{
	uint64_t offset = *(const uint64_t *)key;
	const struct entry_unit *unit = item;
	return offset < unit->offset ? -1 : offset >= unit->end;
}

bool entry_follow(struct entries *entries, const struct entry_unit **unit,
		  struct form_value reference, struct debug_entry *ret)
{
	uint64_t offset = reference.number;
	const struct entry_unit *holder = NULL;
	if (reference.class == FORM_UNIT_REFERENCE && offset < (*unit)->end - (*unit)->offset) {
		holder = *unit;
		offset += holder->offset;
	} else if (reference.class == FORM_SECTION_REFERENCE) {
		holder = bsearch(&offset, entries->units.items, entries->units.len, sizeof(*holder),
				 compare_offset_to_unit);
	}
	if (!holder || offset < holder->children)
		return false;
	// A reference that misses an entry's start is the referrer's fault, not the section's.
	const char *fault = entries->object->faults[PART_INFO];
	bool found = entry_read(entries, holder, &offset, ret) && ret->tag;
	entries->object->faults[PART_INFO] = fault;
	*unit = holder;
	return found;
}

uint64_t entry_table_item(struct entries *entries, struct bytes table, uint64_t base,
			  uint64_t index, size_t size)
{
	struct reader r = reader_of(table.data, table.len);
	reader_seek(&r, base);
	reader_take(&r, MIN(index, table.len) * size);
	uint64_t item = reader_uint(&r, size);
	if (r.failed)
		object_fault(entries->object, PART_INFO,
			     "index %" PRIu64
			     " is outside its table of addresses, strings or ranges",
			     index);
	return item;
}

const char *entry_text(struct entries *entries, const struct entry_unit *unit,
		       struct form_value value)
{
	struct bytes table = entries->strings;
	uint64_t offset = value.number;
	if (value.class == FORM_TEXT)
		return (const char *)value.block.data;
	if (value.class == FORM_STRING_INDEX)
		offset = entry_table_item(entries, entries->string_offsets,
					  unit->root.str_offsets_base.number, value.number,
					  unit->form.offset_size);
	else if (value.class == FORM_LINE_STRING_OFFSET)
		table = entries->line_strings;
	else if (value.class != FORM_STRING_OFFSET)
		return NULL;
	const char *text = object_string_at(entries->object, table, offset);
	if (!text)
		object_fault(entries->object, PART_INFO,
			     "the string at 0x%" PRIx64 " is outside %s", offset,
			     value.class == FORM_LINE_STRING_OFFSET ? ".debug_line_str"
								    : ".debug_str");
	return text;
}

uint64_t entry_address(struct entries *entries, const struct entry_unit *unit,
		       struct form_value value)
{
	if (value.class != FORM_ADDRESS_INDEX)
		return value.number;
	return entry_table_item(entries, entries->addresses, unit->root.addr_base.number,
				value.number, unit->form.address_size);
}

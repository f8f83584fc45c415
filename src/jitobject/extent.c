// Reads the addresses that an entry claims, and tells the usual mistakes apart. A list of locations
// is a list of ranges too, in which an expression follows each.
#include "jitobject/entries.h"

struct list_reader {
	struct entries *entries;
	const struct entry_unit *unit;
	struct reader r;
	uint64_t base;
	VEC(struct range) ranges;
	bool has_locations;
	VEC(struct debug_location) locations;
};

static void add_range(struct list_reader *list, struct range range)
{
	struct reader *r = &list->r;
	struct reader expression = reader_sub(r, !list->has_locations		 ? 0
						 : list->unit->form.version >= 5 ? reader_uleb(r)
										 : reader_u16(r));
	if (range.start >= range.end || r->failed)
		return;
	if (list->has_locations)
		vec_push(&list->locations,
			 (struct debug_location){range, {expression.data, expression.len}});
	else
		vec_push(&list->ranges, range);
}

static uint64_t read_address(struct list_reader *list)
{
	return reader_uint(&list->r, list->unit->form.address_size);
}

static uint64_t read_indexed_address(struct list_reader *list)
{
	struct form_value index = {.class = FORM_ADDRESS_INDEX, .number = reader_uleb(&list->r)};
	return entry_address(list->entries, list->unit, index);
}

// An item of .debug_ranges (DWARF 4, 2.17.3). False at the list's end.
static bool read_pair(struct list_reader *list)
{
	uint64_t start = read_address(list);
	uint64_t end = read_address(list);
	if (start == (list->unit->form.address_size == 4 ? UINT32_MAX : UINT64_MAX))
		list->base = end;
	else if (start || end)
		add_range(list, (struct range){list->base + start, list->base + end});
	return start || end;
}

// An item of .debug_rnglists (DWARF 5, 2.17.3). False at the list's end.
static bool read_list_item(struct list_reader *list)
{
	uint64_t start;
	uint8_t kind = reader_u8(&list->r);
	// The items of locations are numbered alike, but for the default, which is left out.
	if (list->has_locations && kind == DW_LLE_default_location) {
		add_range(list, (struct range){0});
		return true;
	}
	switch (kind - (list->has_locations && kind > DW_LLE_default_location)) {
	case DW_RLE_end_of_list:
		return false;
	case DW_RLE_base_addressx:
		list->base = read_indexed_address(list);
		return true;
	case DW_RLE_base_address:
		list->base = read_address(list);
		return true;
	case DW_RLE_startx_endx:
		start = read_indexed_address(list);
		add_range(list, (struct range){start, read_indexed_address(list)});
		return true;
	case DW_RLE_startx_length:
		start = read_indexed_address(list);
		add_range(list, range_of(start, reader_uleb(&list->r)));
		return true;
	case DW_RLE_offset_pair:
		start = list->base + reader_uleb(&list->r);
		add_range(list, (struct range){start, list->base + reader_uleb(&list->r)});
		return true;
	case DW_RLE_start_end:
		start = read_address(list);
		add_range(list, (struct range){start, read_address(list)});
		return true;
	case DW_RLE_start_length:
		start = read_address(list);
		add_range(list, range_of(start, reader_uleb(&list->r)));
		return true;
	default:
		list->r.failed = true;
		return false;
	}
}

// `table` is where the unit's offsets of lists are.
static void read_items(struct list_reader *list, struct bytes section, uint64_t table,
		       struct form_value value)
{
	const struct entry_unit *unit = list->unit;
	list->r = reader_of(section.data, section.len);
	list->base = entry_address(list->entries, unit, unit->root.low_pc);
	uint64_t offset = value.number;
	if (value.class == FORM_LIST_INDEX)
		offset = table + entry_table_item(list->entries, section, table, value.number,
						  unit->form.offset_size);
	reader_seek(&list->r, offset);
	while (object_spend(list->entries->object, 1) &&
	       (unit->form.version >= 5 ? read_list_item(list) : read_pair(list)))
		;
}

void locations_read(struct entries *entries, const struct entry_unit *unit, struct form_value value,
		    const struct debug_location **ret, size_t *count)
{
	struct list_reader list = {.entries = entries, .unit = unit, .has_locations = true};
	read_items(&list,
		   object_contents(entries->object,
				   unit->form.version >= 5 ? ".debug_loclists" : ".debug_loc"),
		   entry_attribute(entries, unit, unit->root.offset, DW_AT_loclists_base).number,
		   value);
	object_keep(entries->object, &list.locations, ret, count);
}

static struct extent read_list(struct entries *entries, const struct entry_unit *unit,
			       struct form_value value)
{
	struct list_reader list = {.entries = entries, .unit = unit};
	read_items(&list, unit->form.version >= 5 ? entries->range_lists : entries->ranges,
		   unit->root.rnglists_base.number, value);
	struct extent extent = {.kind = list.ranges.len ? EXTENT_SOUND : EXTENT_ABSENT};
	if (list.r.failed)
		extent.kind = EXTENT_BAD_LIST;
	object_keep(entries->object, &list.ranges, &extent.ranges, &extent.count);
	return extent;
}

struct extent extent_read(struct entries *entries, const struct entry_unit *unit,
			  const struct debug_entry *entry)
{
	if (!entry->high_pc.class && entry->ranges.class)
		return read_list(entries, unit, entry->ranges);
	if (!entry->high_pc.class || !entry->low_pc.class)
		return (struct extent){0};

	uint64_t low = entry_address(entries, unit, entry->low_pc);
	uint64_t high = entry_address(entries, unit, entry->high_pc);
	bool says_length = entry->high_pc.class == FORM_CONSTANT;
	enum extent_kind kind = EXTENT_SOUND;
	bool is_length = says_length;
	if (!says_length && high < low) {
		kind = EXTENT_LENGTH_AS_ADDRESS;
		is_length = true;
	} else if (says_length && low >= OBJECT_ADDRESS_MIN && high > low && high - low < low) {
		// Before version 4 that is just what a debugger takes it for.
		kind = unit->form.version < 4 ? EXTENT_SOUND : EXTENT_ADDRESS_AS_LENGTH;
		is_length = false;
	} else if (says_length && unit->form.version < 4) {
		kind = EXTENT_LENGTH_TOO_EARLY;
	}
	struct range range = is_length ? range_of(low, high) : (struct range){low, high};
	if (range.start == range.end)
		return (struct extent){0};
	return (struct extent){kind, arena_memdup(&entries->object->arena, &range, sizeof(range)),
			       1};
}

bool extent_holds(const struct extent *extent, uint64_t address)
{
	for (size_t i = 0; i < extent->count; i++)
		if (range_holds(extent->ranges[i], address))
			return true;
	return false;
}

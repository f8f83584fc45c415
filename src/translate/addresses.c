#include "translate/addresses.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/sorted.h"

// Each pass may push more branches out of reach; after this many, all are made long.
enum { GROWTH_PASSES_MAX = 12 };

struct section {
	struct translation *translation;
	const struct arch_text *text; // of its CPU
	struct entry *first, *end;
	uint64_t origin;       // the first address
	struct bytemap labels; // to entries
};

static void mark_sections(struct translation *translation)
{
	struct bytemap labels = {0};
	struct entry *after_code = translation->entries.items;
	// Since the last label. Code after it may branch ahead to a label that repeats.
	struct entry *blank = NULL;
	uint64_t last_address = 0;
	vec_each (entry, &translation->entries) {
		if (entry->starts_section) {
			after_code = entry;
			blank = NULL;
			last_address = 0;
			bytemap_deinit(&labels);
		}
		bool is_repeated = entry->kind == ENTRY_LABEL &&
				   bytemap_find(&labels, entry->label, strlen(entry->label));
		if (is_repeated || (entry->has_address && entry->address < last_address)) {
			(blank ? blank : after_code)->starts_section = true;
			last_address = 0;
			bytemap_deinit(&labels);
		}
		if (entry->kind == ENTRY_LABEL)
			bytemap_insert(&labels, entry->label, strlen(entry->label), NULL);
		if (entry->kind == ENTRY_BLANK)
			blank = entry;
		else if (entry->kind == ENTRY_LABEL || entry->has_address)
			blank = NULL;
		if (entry->has_address)
			last_address = entry->address;
		if (entry_is_code(entry))
			after_code = entry + 1;
	}
	bytemap_deinit(&labels);
}

size_t section_end(const struct translation *translation, size_t first)
{
	size_t end = first + 1;
	while (end < translation->entries.len && !translation->entries.items[end].starts_section)
		end++;
	return end;
}

static struct entry *find_label(const struct section *section, const char *name)
{
	const struct bytemap_entry *found = bytemap_find(&section->labels, name, strlen(name));
	return found ? found->value.pointer : NULL;
}

// A label that an excerpt does not hold may still say where it is: L105, or SharpLab's L0069.
static bool value_of(const struct section *section, const char *name, uint64_t *ret)
{
	struct entry *label = find_label(section, name);
	if (label) {
		label->is_referenced = true;
		*ret = label->address;
		return true;
	}
	struct scanner s = {.at = name + 1};
	const struct layout *layout = entry_part(section->translation, section->end - 1)->layout;
	return (name[0] | 0x20) == 'l' && !layout->has_counted_labels &&
	       scan_digits(&s, strlen(s.at), layout->has_offset_labels ? 16 : 10, ret);
}

// Code follows the code before it, and a label has the address of the code after it.
static void assign_addresses(struct section *section)
{
	uint64_t next = section->origin;
	struct entry *waiting = section->first;
	for (struct entry *entry = section->first; entry < section->end; entry++) {
		if (entry->has_address)
			next = entry->address;
		entry->address = next;
		if (!entry_is_code(entry))
			continue;
		for (; waiting < entry; waiting++) {
			waiting->address = next;
			waiting->target_entry =
				(uint32_t)(entry - section->translation->entries.items);
		}
		waiting++;
		next += entry->length;
	}
}

static void store_bytes(struct entry *entry, const struct insn *insn)
{
	entry->length = insn->length;
	memcpy(entry->bytes, insn->bytes, insn->length);
}

static bool is_short(const struct section *section, const struct entry *branch)
{
	return branch->length <= section->text->short_branch_max;
}

static bool make_long(const struct section *section, const struct entry *branch, struct insn *ret)
{
	struct insn insn;
	entry_decode(section->translation, branch, &insn);
	return section->text->lengthen(&insn, ret);
}

static bool address_by_steps(const struct section *section, const struct entry *entry,
			     uint64_t *ret)
{
	int direction = entry->steps < 0 ? -1 : 1;
	const struct entry *last = direction < 0 ? section->first : section->end - 1;
	for (int left = abs(entry->steps); left; left -= entry_is_code(entry)) {
		if (entry == last)
			return false;
		entry += direction;
	}
	*ret = entry->address;
	return true;
}

static bool target_of(const struct section *section, const struct entry *entry, uint64_t *ret)
{
	*ret = entry->target;
	if (entry->steps)
		return address_by_steps(section, entry, ret);
	const char *name = entry->value_name;
	if (!name || *name != '.' || !strchr("+-", name[1]))
		return !name || value_of(section, name, ret);
	// From the instruction itself: .+18.
	struct scanner s = {.at = name[1] ? name + 2 : "0"};
	uint64_t distance;
	if (!scan_number(&s, false, &distance) || *s.at)
		return false;
	*ret = entry->address + (name[1] == '-' ? -distance : distance);
	return true;
}

// The room up to the next offset that the listing gives, or 0.
static uint64_t room_of(const struct section *section, const struct entry *entry)
{
	const struct entry *next = entry + 1;
	while (next < section->end && !entry_is_code(next))
		next++;
	return entry->has_address && next < section->end && next->has_address
		       ? next->address - entry->address
		       : 0;
}

// The encoder made each branch short. The result is whether any had to grow.
static bool grow_branches(struct section *section, bool all)
{
	bool grew = false;
	for (struct entry *entry = section->first; entry < section->end; entry++) {
		struct insn insn;
		uint64_t target;
		if (!entry->is_branch || entry->has_own_bytes || !is_short(section, entry))
			continue;
		bool is_known = target_of(section, entry, &target);
		int64_t distance = (int64_t)(target - entry->address - entry->length);
		int64_t reach = section->text->short_branch_reach;
		bool reaches = !all && is_known && distance >= -reach && distance < reach;
		uint64_t room = room_of(section, entry);
		if ((reaches && room <= entry->length) || !make_long(section, entry, &insn) ||
		    (reaches && room != insn.length))
			continue;
		store_bytes(entry, &insn);
		grew = true;
	}
	return grew;
}

static bool patch_branch(struct section *section, struct entry *entry, struct insn *insn)
{
	if (!target_of(section, entry, &entry->target)) {
		if (entry->steps)
			entry_fail(section->translation, entry,
				   "the instruction that this counts to is not in the listing");
		return false;
	}
	if (section->text->patch(insn, INSN_TARGET, entry->target))
		return true;
	if (!entry->value_name)
		entry->value_name =
			arena_printf(&section->translation->arena, "0x%" PRIx64, entry->target);
	return false;
}

static bool patch_instruction(struct section *section, struct entry *entry)
{
	struct insn insn;
	uint64_t value;
	bool is_complete = true;
	entry_decode(section->translation, entry, &insn);
	if (entry->refers_to_entry)
		is_complete = section->text->patch(&insn, INSN_MEMORY, 0);
	if (entry->is_branch)
		is_complete = patch_branch(section, entry, &insn);
	else if (entry->value_name)
		is_complete = value_of(section, entry->value_name, &value) &&
			      section->text->patch(&insn, INSN_IMMEDIATE, value);
	if (entry->memory_name)
		is_complete &= value_of(section, entry->memory_name, &value) &&
			       section->text->patch(&insn, INSN_MEMORY, value);
	if (entry_is_code(entry))
		store_bytes(entry, &insn);
	return is_complete;
}

static uint64_t decoded_target(const struct section *section, const struct entry *entry)
{
	struct insn insn;
	entry_decode(section->translation, entry, &insn);
	uint64_t target = 0;
	insn_branch_target(&insn, &target);
	return target;
}

static void patch(struct section *section, struct entry *entry)
{
	uint64_t value = 0;
	if (entry->kind == ENTRY_DATA && entry->value_name) {
		entry->lacks_bytes = !value_of(section, entry->value_name, &value);
		memcpy(entry->bytes, &value, entry->length);
	} else if (entry->source) {
		entry->lacks_bytes = true;
	} else if (entry->has_own_bytes) {
		entry->target = entry->is_branch ? decoded_target(section, entry) : 0;
	} else if (entry->is_branch || entry->refers_to_entry || entry->value_name ||
		   entry->memory_name) {
		entry->lacks_bytes = !patch_instruction(section, entry) && entry_is_code(entry);
	}
}

static struct entry *code_at(const struct section *section, uint64_t address)
{
	size_t count = (size_t)(section->end - section->first);
	struct entry *entry =
		section->first + BISECT(i, count, section->first[i].address < address);
	return entry < section->end && entry->address == address ? entry : NULL;
}

// A label that the listing has just before the code, or else one of our own.
static const char *label_for(const struct section *section, struct entry *code)
{
	if (code > section->first && code[-1].kind == ENTRY_LABEL) {
		code[-1].is_referenced = true;
		return code[-1].label;
	}
	if (!code->label)
		code->label = arena_printf(&section->translation->arena, "L%" PRIu64,
					   code->address - section->origin);
	return code->label;
}

// Points a branch at its entry, and gives it a label if it has only a number.
static void link_branch(struct section *section, struct entry *entry)
{
	struct entry *entries = section->translation->entries.items;
	struct entry *target = entry->value_name ? find_label(section, entry->value_name)
						 : code_at(section, entry->target);
	if (target && entry->value_name)
		target->is_referenced = true;
	if (target && !entry_is_code(target))
		target = target->target_entry ? &entries[target->target_entry] : NULL;
	// Without addresses in the listing, ours are no ground to say what a number points at.
	if (!target || (!entry->value_name && !entry->steps && !target->has_address))
		return;
	entry->target_entry = (uint32_t)(target - entries);
	if (!entry->value_name)
		entry->value_name = label_for(section, target);
}

// A branch that has no long form could not reach an address once the code before it is assembled to
// another length.
static void name_by_distance(struct section *section, struct entry *entry)
{
	struct insn unused;
	if (is_short(section, entry) && !make_long(section, entry, &unused))
		entry->value_name = arena_printf(&section->translation->arena, ".%+" PRId64,
						 (int64_t)(entry->target - entry->address));
}

static void place_section(struct section *section)
{
	bool has_code = false;
	for (struct entry *entry = section->first; entry < section->end; entry++) {
		if (entry->kind == ENTRY_LABEL)
			bytemap_insert(&section->labels, entry->label, strlen(entry->label), NULL)
				->value.pointer = entry;
		if (!has_code && entry->has_address && !section->translation->has_decimal_offsets)
			section->origin = entry->address;
		has_code |= entry_is_code(entry);
	}
	assign_addresses(section);
	for (unsigned pass = 1; grow_branches(section, pass >= GROWTH_PASSES_MAX); pass++)
		assign_addresses(section);
	for (struct entry *entry = section->first; entry < section->end; entry++) {
		patch(section, entry);
		if (entry->is_branch)
			link_branch(section, entry);
		if (entry->is_branch && !entry->value_name &&
		    section->translation->from == &notation_hex)
			name_by_distance(section, entry);
	}
	for (struct entry *entry = section->first; entry < section->end; entry++)
		if (entry->is_bare_word && !entry->is_referenced)
			entry_fail(section->translation, entry,
				   "this word is no form, and no label that anything refers to");
}

void place_entries(struct translation *translation)
{
	mark_sections(translation);
	for (size_t first = 0, end; first < translation->entries.len; first = end) {
		end = section_end(translation, first);
		struct section section = {.translation = translation,
					  .text = translation->arch->text,
					  .first = translation->entries.items + first,
					  .end = translation->entries.items + end};
		place_section(&section);
		bytemap_deinit(&section.labels);
	}
}

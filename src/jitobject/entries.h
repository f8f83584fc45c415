// The units of .debug_info and their entries, each reduced to the attributes that matter to a
// debugger's view of a function. Private to this folder.
#pragma once

#include "base/map.h"
#include "jitobject/forms.h"
#include "jitobject/variables.h"

#define ENTRY_ATTRIBUTES(X)                                                                        \
	X(name)                                                                                    \
	X(linkage_name)                                                                            \
	X(low_pc)                                                                                  \
	X(high_pc)                                                                                 \
	X(ranges)                                                                                  \
	X(stmt_list)                                                                               \
	X(comp_dir)                                                                                \
	X(dwo_name)                                                                                \
	X(producer)                                                                                \
	X(language)                                                                                \
	X(frame_base)                                                                              \
	X(location)                                                                                \
	X(const_value)                                                                             \
	X(type)                                                                                    \
	X(declaration)                                                                             \
	X(artificial)                                                                              \
	X(abstract_origin)                                                                         \
	X(specification)                                                                           \
	X(call_file)                                                                               \
	X(call_line)                                                                               \
	X(call_all_calls)                                                                          \
	X(str_offsets_base)                                                                        \
	X(addr_base)                                                                               \
	X(rnglists_base)

struct debug_entry {
	uint64_t offset; // in .debug_info
	uint64_t tag;	 // 0 for the entry that ends a list of children
	bool has_children;
	struct form_value inlined;
#define AS_MEMBER(attribute) struct form_value attribute;
	ENTRY_ATTRIBUTES(AS_MEMBER)
#undef AS_MEMBER
};

struct entry_unit {
	uint64_t offset, end;
	uint64_t children; // where the entries after the root start
	struct form_context form;
	const struct map *abbreviations; // by code
	struct debug_entry root;
};

struct entries {
	struct object *object;
	struct bytes info, abbreviations, strings, line_strings, string_offsets, addresses;
	struct bytes ranges, range_lists;
	VEC(struct entry_unit) units; // up to the first that is damaged
	struct map tables;	      // of abbreviations, by offset
};

void entries_init(struct entries *entries, struct object *object);
void entries_deinit(struct entries *entries);

// Reads the entry at *offset, and moves that on. False after a fault.
bool entry_read(struct entries *entries, const struct entry_unit *unit, uint64_t *offset,
		struct debug_entry *ret);
// An attribute of the entry at `offset` that struct debug_entry does not keep.
struct form_value entry_attribute(struct entries *entries, const struct entry_unit *unit,
				  uint64_t offset, uint64_t name);
// Reads the entry that `reference` names, and sets *unit to the one that holds it.
bool entry_follow(struct entries *entries, const struct entry_unit **unit,
		  struct form_value reference, struct debug_entry *ret);
// NULL if the value is absent or, which is a fault, names no text.
const char *entry_text(struct entries *entries, const struct entry_unit *unit,
		       struct form_value value);
// A value of another class than an address is given as it is.
uint64_t entry_address(struct entries *entries, const struct entry_unit *unit,
		       struct form_value value);
// Item `index` of an array of `size`-byte numbers that starts at `base`; 0 after a fault.
uint64_t entry_table_item(struct entries *entries, struct bytes table, uint64_t base,
			  uint64_t index, size_t size);
struct extent extent_read(struct entries *entries, const struct entry_unit *unit,
			  const struct debug_entry *entry);
// Reads the list that a DW_AT_location names, as far as it is sound.
void locations_read(struct entries *entries, const struct entry_unit *unit, struct form_value value,
		    const struct debug_location **ret, size_t *count);

// Indexes the unwind entries of an object's .eh_frame and .debug_frame by address.
#include <dwarf.h>
#include <inttypes.h>

#include "jitobject/description.h"
#include "native/fde.h"

static void read_section(struct object *object, const char *name, struct range_index *out)
{
	const struct object_section *section = object_section_named(object, name);
	const struct object_section *text = object_section_named(object, ".text");
	if (!section)
		return;
	struct fde_section data = {
		.bytes = object_contents(object, name),
		.address = section->address,
		.text_address = text ? text->address : 0,
		.is_debug = strcmp(name, ".debug_frame") == 0,
		.is_32_bit = object->word == 4,
	};
	if (section->is_cut_off)
		object_fault(object, PART_FRAMES, "%s runs past the object's end", name);
	struct fde fde;
	enum fde_kind kind;
	// gdb reads on after a terminator, and drops the whole section if an entry is damaged.
	for (uint64_t offset = 0; (kind = fde_read(&data, offset, &fde)) != FDE_END;
	     offset = fde.next) {
		if (kind == FDE_DAMAGED) {
			bool is_cut_off = fde.next == UINT64_MAX;
			object_fault(object, is_cut_off ? PART_FRAMES : PART_CIES,
				     "the entry at %s+0x%" PRIx64 " %s", name, offset,
				     is_cut_off ? "runs past the section's end"
						: "has no sound CIE");
			return;
		}
		if (kind != FDE_FUNCTION)
			continue;
		struct frame_entry *entry = arena_new(&object->arena, struct frame_entry);
		*entry = (struct frame_entry){
			.program = fde.program,
			.section = section,
			.is_pc_relative = (fde.address_encoding & FDE_BASE_MASK) == DW_EH_PE_pcrel,
			.is_text_relative =
				(fde.address_encoding & FDE_BASE_MASK) == DW_EH_PE_textrel,
		};
		range_index_add(out, range_of(fde.program.start, fde.program.size), entry);
	}
}

void object_read_frames(struct object *object, struct range_index *out)
{
	// Of two entries for one address, gdb takes that of .debug_frame. The index takes the one
	// that was added later.
	read_section(object, ".eh_frame", out);
	read_section(object, ".debug_frame", out);
	range_index_sort(out);
}

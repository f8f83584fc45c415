// A section's data as a debugger sees it: inflated, and with its relocations applied.
#include <inttypes.h>

#include "arch/linking.h"
#include "jitobject/object.h"
#include "native/elf/sections.h"

static void apply(struct object *object, const struct object_section *section, uint8_t *data,
		  Elf64_Rela entry, bool addend_is_in_place)
{
	const struct arch *arch = object->arch ? object->arch : arch_host();
	struct relocation how = arch->linking->relocation(ELF64_R_TYPE(entry.r_info));
	uint64_t index = ELF64_R_SYM(entry.r_info);
	size_t size = how.size;
	if (how.kind == RELOCATION_NONE)
		return;
	const char *problem = NULL;
	if (how.kind != RELOCATION_ABSOLUTE && how.kind != RELOCATION_PC_RELATIVE)
		problem = "has a type that does not belong in debug data";
	else if (entry.r_offset > section->data.len || size > section->data.len - entry.r_offset)
		problem = "lies outside the section";
	else if (index >= object->symbol_count)
		problem = "names a symbol that does not exist";
	if (problem) {
		object_fault(object, PART_RELOCATIONS, "the relocation at %s+0x%" PRIx64 " %s",
			     section->name, entry.r_offset, problem);
		return;
	}
	uint64_t value = (uint64_t)entry.r_addend;
	if (addend_is_in_place)
		memcpy(&value, data + entry.r_offset, size);
	// A reference into another debug section is an offset, even if a JIT has loaded that too.
	const struct object_symbol *symbol = &object->symbols[index];
	bool is_offset = symbol->section && strncmp(symbol->section->name, ".debug_", 7) == 0;
	value += is_offset ? symbol->value : symbol->address;
	if (how.kind == RELOCATION_PC_RELATIVE)
		value -= section->address + entry.r_offset;
	memcpy(data + entry.r_offset, &value, size);
}

static void relocate(struct object *object, struct object_section *section)
{
	uint8_t *copy = NULL;
	for (size_t i = 0; i < object->section_count; i++) {
		const struct object_section *table = &object->sections[i];
		if ((table->type != SHT_RELA && table->type != SHT_REL) ||
		    table->info != (size_t)(section - object->sections))
			continue;
		if (table->is_cut_off)
			object_fault(object, PART_RELOCATIONS, "%s runs past the object's end",
				     table->name);
		if (!copy)
			copy = arena_memdup(&object->arena, section->data.data, section->data.len);
		for (struct reader r = reader_of(table->data.data, table->data.len);;) {
			Elf64_Rela entry =
				elf_take_relocation(&r, object->word, table->type == SHT_RELA);
			if (r.failed || !object_spend(object, 1))
				break;
			apply(object, section, copy, entry, table->type == SHT_REL);
			section->has_relocations = true;
		}
	}
	if (copy)
		section->data.data = copy;
}

struct bytes object_contents(struct object *object, const char *name)
{
	struct object_section *section = object_section_named(object, name);
	if (!section)
		return (struct bytes){0};
	if (!section->is_prepared) {
		section->is_prepared = true;
		if (section->flags & SHF_COMPRESSED) {
			section->data =
				section_unpack_copy(&object->arena, section->data, object->word);
			object->budget += section->data.len;
			section->is_cut_off |= !section->data.len;
		}
		// In a linked object they are applied already, if they were kept at all.
		if (object->type != ET_EXEC && object->type != ET_DYN)
			relocate(object, section);
	}
	return section->data;
}

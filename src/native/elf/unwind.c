// Finds the FDE for an address in a module.
#include <dwarf.h>

#include "base/sorted.h"
#include "native/elf/module.h"
#include "native/elf/sections.h"

enum {
	ROWS_KEPT = 16384,
	SEARCH_TABLE_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4, // the only one in use
};

static int compare_fdes(const void *a, const void *b)
{
	return COMPARE(((const struct fde_place *)a)->start, ((const struct fde_place *)b)->start);
}

static void index_entries(struct frame_section *section)
{
	struct fde fde;
	enum fde_kind kind;
	for (uint64_t offset = 0;
	     (kind = fde_read(&section->data, offset, &fde)) != FDE_END && kind != FDE_TERMINATOR;
	     offset = fde.next)
		if (kind == FDE_FUNCTION && fde.program.size != 0)
			vec_push(&section->index, (struct fde_place){fde.program.start, offset});
	vec_sort(&section->index, compare_fdes);
}

// .eh_frame_hdr holds a sorted table, which saves reading every entry at start-up.
static bool use_search_table(struct elf_module *module, struct frame_section *section)
{
	uint64_t header;
	if (!elf_segment_holding(module, PT_GNU_EH_FRAME, &header, &section->data.address,
				 &section->data.bytes))
		return false;
	struct reader r = reader_of(section->data.bytes.data, section->data.bytes.len);
	reader_seek(&r, header - section->data.address);
	uint8_t version = reader_u8(&r), frames_encoding = reader_u8(&r);
	uint8_t count_encoding = reader_u8(&r), table_encoding = reader_u8(&r);
	uint64_t frames = fde_read_pointer(&section->data, &r, frames_encoding);
	uint64_t count = fde_read_pointer(&section->data, &r, count_encoding);
	if (version != 1 || table_encoding != SEARCH_TABLE_ENCODING ||
	    count > reader_left(&r) / 8 ||
	    frames - section->data.address >= section->data.bytes.len)
		return false;
	section->table = (struct bytes){r.data + r.pos, count * 8};
	section->table_base = header;
	return true;
}

static void load_eh_frame(struct elf_module *module, struct frame_section *section)
{
	Elf64_Shdr header;
	if (use_search_table(module, section) ||
	    !elf_view_find_section(&module->file, ".eh_frame", &header))
		return;
	section->data.address = header.sh_addr;
	section->data.bytes = elf_view_contents(&module->file, &header);
	index_entries(section);
}

static void load_debug_frame(struct elf_module *module, struct frame_section *section)
{
	struct arena *arena = &module->base.native->arena;
	section->data.is_debug = true;
	section->data.bytes = section_read(arena, &module->file, ".debug_frame");
	if (!section->data.bytes.len && elf_debug_file(module))
		section->data.bytes = section_read(arena, &module->debug_file, ".debug_frame");
	index_entries(section);
}

static struct fde_place nth_place(const struct frame_section *section, size_t n)
{
	if (!section->table.len)
		return section->index.items[n];
	int32_t pair[2];
	memcpy(pair, section->table.data + n * sizeof(pair), sizeof(pair));
	return (struct fde_place){section->table_base + (uint64_t)pair[0],
				  section->table_base + (uint64_t)pair[1] - section->data.address};
}

static bool find_fde(const struct frame_section *section, uint64_t address, struct cfi_program *ret)
{
	size_t count = section->table.len ? section->table.len / 8 : section->index.len;
	size_t after = BISECT(i, count, nth_place(section, i).start <= address);
	struct fde fde;
	if (!after ||
	    fde_read(&section->data, nth_place(section, after - 1).offset, &fde) != FDE_FUNCTION)
		return false;
	*ret = fde.program;
	return address - ret->start < ret->size;
}

bool elf_cfi_at(struct native_module *base, uint64_t address, struct cfi_program *ret)
{
	struct elf_module *module = elf_module_of(base);
	for (size_t i = 0; i < ARRAY_LEN(module->frames); i++) {
		struct frame_section *section = &module->frames[i];
		section->data.is_32_bit = target_word_size(base->native->target) == 4;
		if (!section->loaded)
			(i == 0 ? load_eh_frame : load_debug_frame)(module, section);
		section->loaded = true;
		if (find_fde(section, address - base->module->bias, ret)) {
			ret->start += base->module->bias;
			return true;
		}
	}
	return false;
}

enum step elf_step(struct native_module *base, struct capture *capture,
		   const struct frame_state *frame, struct frame_state *caller)
{
	uint64_t pc = frame_lookup_pc(frame);
	struct elf_module *module = elf_module_of(base);
	const union map_value *kept = map_find(&module->rows, pc);
	if (kept)
		return cfi_step_row(kept->pointer, capture, frame, caller);
	struct cfi_program program;
	struct cfi_row row;
	if (!elf_cfi_at(base, pc, &program))
		return STEP_NO_DATA;
	if (!cfi_row_at(&program, pc, &row, NULL))
		return STEP_BAD_DATA;
	// Return addresses come again and again; an innermost address seldom does.
	if (frame->after_call && module->rows.len < ROWS_KEPT)
		map_insert(&module->rows, pc, NULL)->pointer =
			arena_memdup(&base->native->arena, &row, sizeof(row));
	return cfi_step_row(&row, capture, frame, caller);
}

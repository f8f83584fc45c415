// Finds and reads the CIE and FDE for an address: .eh_frame as the Linux Standard Base has it, and
// .debug_frame as in DWARF 5, section 6.4.1.
#include "native/unwind.h"

#include <dwarf.h>

#include "native/module.h"

enum {
	ROWS_KEPT = 16384,
	SEARCH_TABLE_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4, // the only one in use
	FORMAT_MASK = 0x0f,
	BASE_MASK = 0x70,
};

struct cie {
	struct cfi_program program;
	uint8_t address_encoding;
	bool has_augmentation_data;
};

struct entry {
	struct reader body;
	bool is_cie;
	uint64_t cie_offset;
};

// `r` reads the bytes of `section`.
static uint64_t read_pointer(const struct frame_section *section, struct reader *r,
			     uint8_t encoding)
{
	uint64_t base = 0;
	if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
		base = section->address + r->pos;
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_uleb128:
		return base + reader_uleb(r);
	case DW_EH_PE_sleb128:
		return base + (uint64_t)reader_sleb(r);
	case DW_EH_PE_udata2:
		return base + reader_u16(r);
	case DW_EH_PE_sdata2:
		return base + (uint64_t)(int16_t)reader_u16(r);
	case DW_EH_PE_udata4:
		return base + reader_u32(r);
	case DW_EH_PE_sdata4:
		return base + (uint64_t)(int32_t)reader_u32(r);
	default:
		return base + reader_u64(r);
	}
}

// The body keeps the section's positions, which relative pointers need.
static bool read_entry(const struct frame_section *section, uint64_t offset, struct entry *ret)
{
	struct reader r = reader_of(section->bytes.data, section->bytes.len);
	reader_seek(&r, offset);
	uint64_t length = reader_u32(&r);
	bool wide = length == UINT32_MAX;
	if (wide)
		length = reader_u64(&r);
	if (length > reader_left(&r))
		return false;
	r.len = r.pos + length;
	uint64_t id_offset = r.pos, id = reader_uint(&r, wide && section->is_debug ? 8 : 4);
	uint64_t cie_id = !section->is_debug ? 0 : wide ? UINT64_MAX : UINT32_MAX;
	*ret = (struct entry){r, id == cie_id, section->is_debug ? id : id_offset - id};
	return !r.failed;
}

static struct bytes rest_of(const struct reader *r)
{
	return (struct bytes){r->data + r->pos, reader_left(r)};
}

static void read_augmentation(const struct frame_section *section, const char *letters,
			      struct reader *r, struct cie *cie)
{
	uint64_t length = reader_uleb(r);
	struct reader data = *r;
	reader_take(r, length);
	for (; *letters; letters++) {
		if (*letters == 'R')
			cie->address_encoding = reader_u8(&data);
		else if (*letters == 'P')
			read_pointer(section, &data, reader_u8(&data));
		else if (*letters == 'L')
			reader_u8(&data);
		else if (*letters == 'S')
			cie->program.signal_frame = true;
	}
}

static bool read_cie(const struct frame_section *section, uint64_t offset, struct cie *ret)
{
	struct entry entry;
	if (!read_entry(section, offset, &entry) || !entry.is_cie)
		return false;
	struct reader *r = &entry.body;
	uint8_t version = reader_u8(r);
	const char *augmentation = reader_string(r);
	if (version >= 4)
		reader_take(r, 2); // the sizes of an address and a segment selector
	*ret = (struct cie){.has_augmentation_data = augmentation[0] == 'z'};
	ret->program.code_alignment = reader_uleb(r);
	ret->program.data_alignment = reader_sleb(r);
	ret->program.return_column = version == 1 ? reader_u8(r) : reader_uleb(r);
	if (ret->has_augmentation_data)
		read_augmentation(section, augmentation + 1, r, ret);
	ret->program.initial_ops = rest_of(r);
	return !r->failed && (ret->has_augmentation_data || !augmentation[0]);
}

static bool read_fde(const struct frame_section *section, uint64_t offset, struct cfi_program *ret)
{
	struct entry entry;
	struct cie cie;
	if (!read_entry(section, offset, &entry) || entry.is_cie ||
	    !read_cie(section, entry.cie_offset, &cie))
		return false;
	*ret = cie.program;
	ret->start = read_pointer(section, &entry.body, cie.address_encoding);
	ret->size = read_pointer(section, &entry.body, cie.address_encoding & FORMAT_MASK);
	if (cie.has_augmentation_data)
		reader_take(&entry.body, reader_uleb(&entry.body));
	ret->ops = rest_of(&entry.body);
	return !entry.body.failed;
}

static int compare_fdes(const void *a, const void *b)
{
	return COMPARE(((const struct fde_place *)a)->start, ((const struct fde_place *)b)->start);
}

static void index_entries(struct frame_section *section)
{
	struct entry entry;
	for (uint64_t offset = 0; read_entry(section, offset, &entry); offset = entry.body.len) {
		struct cfi_program fde;
		if (read_fde(section, offset, &fde) && fde.size != 0)
			vec_push(&section->index, (struct fde_place){fde.start, offset});
	}
	vec_sort(&section->index, compare_fdes);
}

// .eh_frame_hdr holds a sorted table, which saves reading every entry at start-up.
static bool use_search_table(struct native *native, struct native_module *module,
			     struct frame_section *section)
{
	uint64_t header;
	if (!native_segment_holding(native, module, PT_GNU_EH_FRAME, &header, &section->address,
				    &section->bytes))
		return false;
	struct reader r = reader_of(section->bytes.data, section->bytes.len);
	reader_seek(&r, header - section->address);
	uint8_t version = reader_u8(&r), frames_encoding = reader_u8(&r);
	uint8_t count_encoding = reader_u8(&r), table_encoding = reader_u8(&r);
	uint64_t frames = read_pointer(section, &r, frames_encoding);
	uint64_t count = read_pointer(section, &r, count_encoding);
	if (version != 1 || table_encoding != SEARCH_TABLE_ENCODING ||
	    count > reader_left(&r) / 8 || frames - section->address >= section->bytes.len)
		return false;
	section->table = (struct bytes){r.data + r.pos, count * 8};
	section->table_base = header;
	return true;
}

static void load_eh_frame(struct native *native, struct native_module *module,
			  struct frame_section *section)
{
	Elf64_Shdr header;
	if (use_search_table(native, module, section) ||
	    !elf_view_find_section(&module->file, ".eh_frame", &header))
		return;
	section->address = header.sh_addr;
	section->bytes = elf_view_contents(&module->file, &header);
	index_entries(section);
}

static void load_debug_frame(struct native *native, struct native_module *module,
			     struct frame_section *section)
{
	section->is_debug = true;
	section->bytes = native_section(native, &module->file, ".debug_frame");
	if (!section->bytes.len && native_debug_file(native, module))
		section->bytes = native_section(native, &module->debug_file, ".debug_frame");
	index_entries(section);
}

static struct fde_place nth_place(const struct frame_section *section, size_t n)
{
	if (!section->table.len)
		return section->index.items[n];
	int32_t pair[2];
	memcpy(pair, section->table.data + n * sizeof(pair), sizeof(pair));
	return (struct fde_place){section->table_base + (uint64_t)pair[0],
				  section->table_base + (uint64_t)pair[1] - section->address};
}

static bool find_fde(const struct frame_section *section, uint64_t address, struct cfi_program *ret)
{
	size_t low = 0, high = section->table.len ? section->table.len / 8 : section->index.len;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (nth_place(section, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 && read_fde(section, nth_place(section, low - 1).offset, ret) &&
	       address - ret->start < ret->size;
}

bool native_cfi_at(struct native *native, uint64_t address, struct cfi_program *ret)
{
	struct native_module *module =
		native_module_of(native, target_module_at(native->target, address));
	for (size_t i = 0; module && i < ARRAY_LEN(module->frames); i++) {
		struct frame_section *section = &module->frames[i];
		if (!section->loaded)
			(i == 0 ? load_eh_frame : load_debug_frame)(native, module, section);
		section->loaded = true;
		if (find_fde(section, address - module->module->bias, ret)) {
			ret->start += module->module->bias;
			return true;
		}
	}
	return false;
}

enum step native_step(struct native *native, struct capture *capture,
		      const struct frame_state *frame, struct frame_state *caller)
{
	uint64_t pc = frame_lookup_pc(frame);
	struct native_module *module =
		native_module_of(native, target_module_at(native->target, pc));
	if (!module)
		return STEP_NO_DATA;
	const union map_value *kept = map_find(&module->rows, pc);
	if (kept)
		return cfi_step_row(kept->pointer, capture, frame, caller);
	struct cfi_program program;
	struct cfi_row row;
	if (!native_cfi_at(native, pc, &program))
		return STEP_NO_DATA;
	if (!cfi_row_at(&program, pc, &row, NULL))
		return STEP_BAD_DATA;
	// Return addresses come again and again; an innermost address seldom does.
	if (frame->after_call && module->rows.len < ROWS_KEPT)
		map_insert(&module->rows, pc, NULL)->pointer =
			arena_memdup(&native->arena, &row, sizeof(row));
	return cfi_step_row(&row, capture, frame, caller);
}

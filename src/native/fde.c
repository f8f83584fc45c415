#include "native/fde.h"

#include <dwarf.h>

enum { AUGMENTATION_MAX = 16 };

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

static uint64_t read_pointer(const struct fde_section *section, struct reader *r, uint8_t encoding)
{
	uint64_t base = 0;
	if ((encoding & FDE_BASE_MASK) == DW_EH_PE_pcrel)
		base = section->address + r->pos;
	else if ((encoding & FDE_BASE_MASK) == DW_EH_PE_textrel)
		base = section->text_address;
	switch (encoding & FDE_FORMAT_MASK) {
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
	case DW_EH_PE_absptr:
		return base + (section->is_32_bit ? reader_u32(r) : reader_u64(r));
	default:
		return base + reader_u64(r);
	}
}

uint64_t fde_read_pointer(const struct fde_section *section, struct reader *r, uint8_t encoding)
{
	uint64_t pointer = read_pointer(section, r, encoding);
	return section->is_32_bit ? (uint32_t)pointer : pointer;
}

// The body keeps the section's positions, which relative pointers need.
static bool read_entry(const struct fde_section *section, uint64_t offset, struct entry *ret)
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

static void read_augmentation(const struct fde_section *section, const char *letters,
			      struct reader *r, struct cie *cie)
{
	uint64_t length = reader_uleb(r);
	struct reader data = *r;
	reader_take(r, length);
	for (; *letters; letters++) {
		if (*letters == 'R')
			cie->address_encoding = reader_u8(&data);
		else if (*letters == 'P')
			fde_read_pointer(section, &data, reader_u8(&data));
		else if (*letters == 'L')
			reader_u8(&data);
		else if (*letters == 'S')
			cie->program.signal_frame = true;
	}
}

static bool read_cie(const struct fde_section *section, uint64_t offset, struct cie *ret)
{
	struct entry entry;
	if (!read_entry(section, offset, &entry) || !entry.is_cie)
		return false;
	struct reader *r = &entry.body;
	uint8_t version = reader_u8(r);
	const char *augmentation = reader_string(r);
	if (strnlen(augmentation, AUGMENTATION_MAX) == AUGMENTATION_MAX) // each FDE reads it again
		return false;
	if (version >= 4)
		reader_take(r, 2); // the sizes of an address and a segment selector
	*ret = (struct cie){.program.is_32_bit = section->is_32_bit,
			    .has_augmentation_data = augmentation[0] == 'z'};
	ret->program.code_alignment = reader_uleb(r);
	ret->program.data_alignment = reader_sleb(r);
	ret->program.return_column = version == 1 ? reader_u8(r) : reader_uleb(r);
	if (ret->has_augmentation_data)
		read_augmentation(section, augmentation + 1, r, ret);
	ret->program.initial_ops = rest_of(r);
	return !r->failed && (ret->has_augmentation_data || !augmentation[0]);
}

enum fde_kind fde_read(const struct fde_section *section, uint64_t offset, struct fde *ret)
{
	ret->next = UINT64_MAX;
	if (offset >= section->bytes.len)
		return FDE_END;
	struct reader length = reader_of(section->bytes.data + offset, section->bytes.len - offset);
	if (reader_u32(&length) == 0) {
		ret->next = offset + sizeof(uint32_t);
		return FDE_TERMINATOR;
	}
	struct entry entry;
	if (!read_entry(section, offset, &entry))
		return FDE_DAMAGED;
	ret->next = entry.body.len;
	struct cie cie;
	if (!read_cie(section, entry.is_cie ? offset : entry.cie_offset, &cie))
		return FDE_DAMAGED;
	if (entry.is_cie)
		return FDE_CIE;
	struct cfi_program *program = &ret->program;
	*program = cie.program;
	ret->address_encoding = cie.address_encoding;
	program->start = fde_read_pointer(section, &entry.body, cie.address_encoding);
	program->size =
		fde_read_pointer(section, &entry.body, cie.address_encoding & FDE_FORMAT_MASK);
	if (cie.has_augmentation_data)
		reader_take(&entry.body, reader_uleb(&entry.body));
	program->ops = rest_of(&entry.body);
	return entry.body.failed ? FDE_DAMAGED : FDE_FUNCTION;
}

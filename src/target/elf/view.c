#include "target/elf/view.h"

#include "base/alloc.h"

static struct reader entry_at(const struct elf_view *elf, uint64_t table, size_t offset)
{
	struct reader r = reader_of(elf->file.data, elf->file.len);
	reader_seek(&r, table);
	reader_take(&r, offset);
	return r;
}

static bool copy_section(const struct elf_view *elf, size_t index, Elf64_Shdr *ret)
{
	struct reader r = entry_at(elf, elf->header.e_shoff, index * ELF_SIZE(elf->word, Shdr));
	*ret = elf_take_section(&r, elf->word);
	return !r.failed;
}

bool elf_view_init(struct elf_view *elf, struct bytes file)
{
	struct elf_view view = {.file = file, .word = elf_word_size(file)};
	if (!view.word || file.len < ELF_SIZE(view.word, Ehdr))
		return false;
	struct reader r = reader_of(file.data, file.len);
	view.header = elf_take_header(&r, view.word);
	const Elf64_Ehdr *header = &view.header;
	view.segment_count = header->e_phnum;
	view.section_count = header->e_shoff ? header->e_shnum : 0;
	// Counts that do not fit the header are kept in the first section's.
	Elf64_Shdr first;
	if (header->e_shoff && copy_section(&view, 0, &first)) {
		if (header->e_phnum == PN_XNUM)
			view.segment_count = first.sh_info;
		if (header->e_shnum == 0)
			view.section_count = (uint32_t)first.sh_size;
	}
	*elf = view;
	return true;
}

struct bytes elf_view_range(const struct elf_view *elf, uint64_t offset, uint64_t size)
{
	if (offset >= elf->file.len)
		return (struct bytes){0};
	return (struct bytes){elf->file.data + offset, MIN(size, elf->file.len - offset)};
}

bool elf_view_segment(const struct elf_view *elf, size_t index, Elf64_Phdr *ret)
{
	if (index >= elf->segment_count)
		return false;
	struct reader r = entry_at(elf, elf->header.e_phoff, index * ELF_SIZE(elf->word, Phdr));
	*ret = elf_take_segment(&r, elf->word);
	return !r.failed;
}

bool elf_view_section(const struct elf_view *elf, size_t index, Elf64_Shdr *ret)
{
	return index < elf->section_count && copy_section(elf, index, ret);
}

bool elf_view_find_segment(const struct elf_view *elf, uint32_t type, Elf64_Phdr *ret)
{
	for (size_t i = 0; elf_view_segment(elf, i, ret); i++)
		if (ret->p_type == type)
			return true;
	return false;
}

bool elf_view_find_section(const struct elf_view *elf, const char *name, Elf64_Shdr *ret)
{
	Elf64_Shdr names;
	if (!elf_view_section(elf, elf->header.e_shstrndx, &names))
		return false;
	struct bytes table = elf_view_contents(elf, &names);
	for (size_t i = 0; elf_view_section(elf, i, ret); i++)
		if (strcmp(elf_string(table, ret->sh_name), name) == 0)
			return true;
	return false;
}

struct bytes elf_view_contents(const struct elf_view *elf, const Elf64_Shdr *section)
{
	if (section->sh_type == SHT_NOBITS)
		return (struct bytes){0};
	return elf_view_range(elf, section->sh_offset, section->sh_size);
}

struct bytes elf_view_build_id(const struct elf_view *elf)
{
	Elf64_Phdr segment;
	size_t note_bytes = 0; // bounded, as many headers could name the same notes
	for (size_t i = 0; elf_view_segment(elf, i, &segment); i++) {
		struct bytes data = elf_view_range(elf, segment.p_offset, segment.p_filesz);
		if (segment.p_type != PT_NOTE || (note_bytes += data.len) > elf->file.len)
			continue;
		struct reader notes = reader_of(data.data, data.len);
		for (struct elf_note note; elf_next_note(&notes, &note);)
			if (note.type == NT_GNU_BUILD_ID && strcmp(note.owner, "GNU") == 0)
				return (struct bytes){note.body.data, note.body.len};
	}
	return (struct bytes){0};
}

static struct reader take_padded(struct reader *r, uint32_t size)
{
	struct reader field = reader_sub(r, size);
	reader_take(r, MIN(-size % 4, reader_left(r)));
	return field;
}

bool elf_next_note(struct reader *notes, struct elf_note *ret)
{
	uint32_t owner_size = reader_u32(notes);
	uint32_t body_size = reader_u32(notes);
	ret->type = reader_u32(notes);
	struct reader owner = take_padded(notes, owner_size);
	ret->owner = reader_string(&owner);
	ret->body = take_padded(notes, body_size);
	return !notes->failed;
}

const char *elf_string(struct bytes table, uint64_t offset)
{
	struct reader r = reader_of(table.data, table.len);
	reader_seek(&r, offset);
	return reader_string(&r);
}

#include "target/elf/class.h"

static void take(struct reader *r, void *out, size_t size)
{
	const uint8_t *data = reader_take(r, size);
	if (data)
		memcpy(out, data, size);
}

unsigned elf_word_size(struct bytes start)
{
	if (start.len < EI_NIDENT || memcmp(start.data, ELFMAG, SELFMAG) != 0 ||
	    start.data[EI_DATA] != ELFDATA2LSB)
		return 0;
	return start.data[EI_CLASS] == ELFCLASS64 ? 8 : start.data[EI_CLASS] == ELFCLASS32 ? 4 : 0;
}

Elf64_Ehdr elf_take_header(struct reader *r, unsigned word)
{
	Elf64_Ehdr header = {0};
	take(r, &header, offsetof(Elf64_Ehdr, e_entry));
	header.e_entry = reader_uint(r, word);
	header.e_phoff = reader_uint(r, word);
	header.e_shoff = reader_uint(r, word);
	take(r, (uint8_t *)&header + offsetof(Elf64_Ehdr, e_flags),
	     sizeof(header) - offsetof(Elf64_Ehdr, e_flags));
	return r->failed ? (Elf64_Ehdr){0} : header;
}

Elf64_Phdr elf_take_segment(struct reader *r, unsigned word)
{
	Elf64_Phdr wide = {0};
	Elf32_Phdr s = {0};
	take(r, word == 8 ? (void *)&wide : &s, ELF_SIZE(word, Phdr));
	return word == 8 ? wide : (Elf64_Phdr){s.p_type,  s.p_flags,  s.p_offset, s.p_vaddr,
					       s.p_paddr, s.p_filesz, s.p_memsz,  s.p_align};
}

Elf64_Shdr elf_take_section(struct reader *r, unsigned word)
{
	Elf64_Shdr wide = {0};
	Elf32_Shdr s = {0};
	take(r, word == 8 ? (void *)&wide : &s, ELF_SIZE(word, Shdr));
	return word == 8 ? wide : (Elf64_Shdr){s.sh_name,      s.sh_type,   s.sh_flags, s.sh_addr,
					       s.sh_offset,    s.sh_size,   s.sh_link,	s.sh_info,
					       s.sh_addralign, s.sh_entsize};
}

Elf64_Chdr elf_take_compression(struct reader *r, unsigned word)
{
	Elf64_Chdr header = {.ch_type = (Elf64_Word)reader_uint(r, word)};
	header.ch_size = reader_uint(r, word);
	header.ch_addralign = reader_uint(r, word);
	return r->failed ? (Elf64_Chdr){0} : header;
}

Elf64_Rela elf_take_relocation(struct reader *r, unsigned word, bool has_addend)
{
	Elf64_Rela entry = {.r_offset = reader_uint(r, word)};
	uint64_t info = reader_uint(r, word);
	entry.r_info = word == 8 ? info : ELF64_R_INFO(ELF32_R_SYM(info), ELF32_R_TYPE(info));
	if (has_addend)
		entry.r_addend = word == 8 ? (int64_t)reader_u64(r) : (int32_t)reader_u32(r);
	return r->failed ? (Elf64_Rela){0} : entry;
}

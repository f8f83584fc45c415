#include "object.h"

#include <elf.h>
#include <stdio.h>

#include "cfi.h"
#include "debug_info.h"
#include "failure.h"

enum {
	CODE_SECTIONS_MAX = 65000,
	SMALL_PART_SIZE = 256, // enough for one usual function
	PART_OVERHEAD = 24,    // its name and padding
	OP_INT3 = 0xcc,
};

// The sections that follow those of the code. .strtab also names the sections.
enum { KINDS = JG_DWARF_PARTS, SYMTAB, STRTAB, PART_COUNT };

static const char *const part_names[PART_COUNT] = {
	[JG_FRAME] = ".debug_frame", [JG_INFO] = ".debug_info",	    [JG_ABBREV] = ".debug_abbrev",
	[JG_LINE] = ".debug_line",   [JG_RANGES] = ".debug_ranges", [JG_LOC] = ".debug_loc",
	[KINDS] = ".jitglass.kinds", [SYMTAB] = ".symtab",	    [STRTAB] = ".strtab",
};

struct writer {
	bool is_file, is_32_bit;

	uint16_t machine;
	struct jg_buffer *image;
	struct jg_buffer parts[PART_COUNT];
	struct jg_buffer sections, segments; // their headers
};

static size_t section_count(const struct writer *writer)
{
	return writer->sections.size / sizeof(Elf64_Shdr);
}

static uint32_t add_name(struct writer *writer, const char *name)
{
	uint32_t offset = (uint32_t)writer->parts[STRTAB].size;
	jg_put_string(&writer->parts[STRTAB], name);
	return offset;
}

static size_t symbol_size(const struct writer *writer)
{
	return writer->is_32_bit ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
}

static void put_symbol(struct writer *writer, Elf64_Sym s)
{
	Elf32_Sym narrow = {s.st_name, (uint32_t)s.st_value, (uint32_t)s.st_size,
			    s.st_info, s.st_other,	     s.st_shndx};
	jg_put(&writer->parts[SYMTAB], writer->is_32_bit ? (void *)&narrow : &s,
	       symbol_size(writer));
}

static void add_symbol(struct writer *writer, const struct jg_function *function,
		       struct jg_alias place, uint32_t size, uint64_t section_address)
{
	Elf64_Sym symbol = {
		.st_name = add_name(writer, place.name),
		.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
		.st_shndx = (uint16_t)section_count(writer),
		.st_value =
			function->address + place.offset - (writer->is_file ? 0 : section_address),
		.st_size = size,
	};
	put_symbol(writer, symbol);
	jg_put_u8(&writer->parts[KINDS], function->kind);
}

static void add_code_section(struct writer *writer, const struct jg_member *members, size_t count)
{
	uint64_t start = members[0].function->address, end = start;
	uint64_t offset = writer->image->size;
	for (size_t i = 0; i < count; i++) {
		const struct jg_function *function = members[i].function;
		add_symbol(writer, function, (struct jg_alias){function->name, 0}, function->size,
			   start);
		for (size_t alias = 0; alias < members[i].alias_count; alias++)
			add_symbol(writer, function, members[i].aliases[alias], 0, start);
		if (writer->is_file) {
			jg_put_repeated(writer->image, OP_INT3, function->address - end);
			jg_put(writer->image, members[i].code, function->size);
		}
		end = jg_function_end(function);
	}
	char name[32] = ".text";
	if (section_count(writer) > 1)
		snprintf(name, sizeof(name), ".text.%zu", section_count(writer));
	Elf64_Shdr section = {
		.sh_name = add_name(writer, name),
		.sh_type = writer->is_file ? SHT_PROGBITS : SHT_NOBITS,
		.sh_flags = SHF_ALLOC | SHF_EXECINSTR,
		.sh_addr = start,
		.sh_offset = offset,
		.sh_size = end - start,
		.sh_addralign = 1,
	};
	jg_put(&writer->sections, &section, sizeof(section));
	Elf64_Phdr segment = {PT_LOAD, PF_R | PF_X, offset,	 start,
			      start,   end - start, end - start, 1};
	if (writer->is_file)
		jg_put(&writer->segments, &segment, sizeof(segment));
	jg_put_address(&writer->parts[JG_RANGES], start, writer->is_32_bit);
	jg_put_address(&writer->parts[JG_RANGES], end, writer->is_32_bit);
}

static bool shares_section(const struct jg_member *previous, const struct jg_member *member)
{
	return !member->follows_other_code &&
	       member->function->address - jg_function_end(previous->function) < JG_PAGE_SIZE;
}

static void add_code(struct writer *writer, const struct jg_member *members, size_t count)
{
	for (size_t first = 0, next = 1; first < count; first = next++) {
		while (next < count && shares_section(&members[next - 1], &members[next]))
			next++;
		add_code_section(writer, members + first, next - first);
	}
	jg_put_repeated(&writer->parts[JG_RANGES], 0,
			writer->is_32_bit ? 2 * sizeof(uint32_t) : 2 * sizeof(uint64_t));
}

static const char *unit_name(const struct jg_member *members, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (members[i].function->line_count > 0)
			return members[i].function->lines[0].file;
	return "<generated>";
}

static void add_dwarf(struct jg_buffer *parts, const struct jg_member *members, size_t count)
{
	struct jg_line_writer lines = {0};
	struct jg_info_writer info = {
		.info = &parts[JG_INFO], .locations = &parts[JG_LOC], .lines = &lines};
	jg_info_writer_begin(&info, unit_name(members, count));
	for (size_t i = 0; i < count; i++) {
		const struct jg_function *function = members[i].function;
		jg_info_writer_add(&info, function);
		jg_line_writer_add(&lines, function);
		if (!function->has_frame_rules)
			continue;
		if (parts[JG_FRAME].size == 0)
			jg_cfi_put_common(&parts[JG_FRAME], JG_DEBUG_FRAME);
		jg_cfi_put_function(&parts[JG_FRAME], JG_DEBUG_FRAME, function);
	}
	jg_info_writer_finish(&info, &parts[JG_ABBREV]);
	jg_line_writer_finish(&lines, &parts[JG_LINE]);
}

// Saves growing the image part by part.
static void reserve_image(struct writer *writer)
{
	size_t size = writer->sections.size + writer->segments.size;
	for (int part = 0; part < PART_COUNT; part++)
		size += writer->parts[part].size + sizeof(Elf64_Shdr) + PART_OVERHEAD;
	jg_buffer_reserve(writer->image, size);
}

static void add_part(struct writer *writer, int part)
{
	const struct jg_buffer *bytes = &writer->parts[part];
	if (bytes->size == 0)
		return;
	jg_pad(writer->image, 0);
	Elf64_Shdr section = {
		.sh_name = add_name(writer, part_names[part]),
		.sh_type = part == STRTAB ? SHT_STRTAB : SHT_PROGBITS,
		.sh_offset = writer->image->size,
		.sh_addralign = part == SYMTAB || part == JG_FRAME ? 8 : 1,
	};
	section.sh_size = bytes->size; // only now, as .strtab holds its own name
	if (part == SYMTAB) {
		section.sh_type = SHT_SYMTAB;
		section.sh_link = (uint32_t)section_count(writer) + 1;
		section.sh_info = 1; // the first global symbol
		section.sh_entsize = symbol_size(writer);
	}
	jg_put(&writer->sections, &section, sizeof(section));
	jg_put(writer->image, bytes->data, bytes->size);
}

// The same headers, in the records of ELFCLASS32.
static void add_32_bit_headers(struct writer *writer, Elf64_Ehdr wide)
{
	struct jg_buffer *image = writer->image;
	for (size_t i = 0; i < wide.e_phnum; i++) {
		Elf64_Phdr s;
		memcpy(&s, writer->segments.data + i * sizeof(s), sizeof(s));
		const uint64_t fields[] = {s.p_type,   s.p_offset, s.p_vaddr, s.p_paddr,
					   s.p_filesz, s.p_memsz,  s.p_flags, s.p_align};
		for (size_t k = 0; k < sizeof(fields) / sizeof(*fields); k++)
			jg_put_u32(image, (uint32_t)fields[k]);
	}
	Elf32_Ehdr header = {
		.e_type = wide.e_type,
		.e_machine = wide.e_machine,
		.e_version = wide.e_version,
		.e_phoff = (uint32_t)wide.e_phoff,
		.e_shoff = (uint32_t)image->size,
		.e_ehsize = sizeof(header),
		.e_phentsize = writer->is_file ? sizeof(Elf32_Phdr) : 0,
		.e_phnum = wide.e_phnum,
		.e_shentsize = sizeof(Elf32_Shdr),
		.e_shnum = wide.e_shnum,
		.e_shstrndx = wide.e_shstrndx,
	};
	memcpy(header.e_ident, wide.e_ident, EI_NIDENT);
	header.e_ident[EI_CLASS] = ELFCLASS32;
	for (size_t i = 0; i < wide.e_shnum; i++) {
		Elf64_Shdr s;
		memcpy(&s, writer->sections.data + i * sizeof(s), sizeof(s));
		const uint64_t fields[] = {s.sh_name,	   s.sh_type,	s.sh_flags, s.sh_addr,
					   s.sh_offset,	   s.sh_size,	s.sh_link,  s.sh_info,
					   s.sh_addralign, s.sh_entsize};
		for (size_t k = 0; k < sizeof(fields) / sizeof(*fields); k++)
			jg_put_u32(image, (uint32_t)fields[k]);
	}
	jg_patch(image, 0, &header, sizeof(header));
}

static void add_headers(struct writer *writer)
{
	struct jg_buffer *image = writer->image;
	jg_pad(image, 0);
	Elf64_Ehdr header = {
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			    EV_CURRENT},
		.e_type = writer->is_file ? ET_EXEC : ET_REL,
		.e_machine = writer->machine,
		.e_version = EV_CURRENT,
		.e_phoff = writer->is_file ? image->size : 0,
		.e_shoff = image->size + writer->segments.size,
		.e_ehsize = sizeof(header),
		.e_phentsize = writer->is_file ? sizeof(Elf64_Phdr) : 0,
		.e_phnum = (uint16_t)(writer->segments.size / sizeof(Elf64_Phdr)),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = (uint16_t)section_count(writer),
		.e_shstrndx = (uint16_t)(section_count(writer) - 1),
	};
	if (writer->is_32_bit) {
		add_32_bit_headers(writer, header);
		return;
	}
	jg_put(image, writer->segments.data, writer->segments.size);
	jg_put(image, writer->sections.data, writer->sections.size);
	jg_patch(image, 0, &header, sizeof(header));
}

// Returns whether it was complete.
static bool release(struct jg_buffer *buffer)
{
	bool complete = !buffer->failed;
	jg_buffer_deinit(buffer);
	return complete;
}

int jg_object_write(const struct jg_member *members, size_t count, enum jg_object_format format,
		    struct jg_buffer *image)
{
	return jg_object_write_with(members, count, format, NULL, image);
}

int jg_object_write_with(const struct jg_member *members, size_t count,
			 enum jg_object_format format, const struct jg_foreign_dwarf *dwarf,
			 struct jg_buffer *image)
{
	struct writer writer = {.is_file = format == JG_OBJECT_FILE,
				.machine = dwarf ? dwarf->machine : JG_MACHINE,
				.is_32_bit = dwarf && dwarf->is_32_bit,
				.image = image};
	uint8_t room[PART_COUNT][SMALL_PART_SIZE];
	for (int part = 0; part < PART_COUNT; part++)
		writer.parts[part] = JG_BUFFER_IN(room[part]);
	// Entry 0 of each table is empty.
	jg_put_repeated(&writer.sections, 0, sizeof(Elf64_Shdr));
	jg_put_repeated(&writer.parts[SYMTAB], 0, symbol_size(&writer));
	jg_put_u8(&writer.parts[KINDS], 0);
	jg_put_u8(&writer.parts[STRTAB], 0);

	jg_put_repeated(image, 0, sizeof(Elf64_Ehdr));
	add_code(&writer, members, count);
	bool fits = section_count(&writer) <= CODE_SECTIONS_MAX;
	if (dwarf)
		dwarf->write(dwarf->arg, writer.parts);
	else
		add_dwarf(writer.parts, members, count);
	reserve_image(&writer);
	for (int part = 0; part < PART_COUNT; part++)
		add_part(&writer, part);
	add_headers(&writer);

	bool complete = !image->failed;
	for (int part = 0; part < PART_COUNT; part++)
		complete &= release(&writer.parts[part]);
	complete &= release(&writer.sections);
	complete &= release(&writer.segments);
	if (!fits)
		return jg_fail(E2BIG, "the code lies in over %d separate places",
			       CODE_SECTIONS_MAX);
	return complete ? 0 : jg_fail_memory();
}

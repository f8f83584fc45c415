#include "jitobject/object.h"

#include <inttypes.h>

#include "target/elf/class.h"
#include "target/elf/cpu.h"

enum {
	BUDGET_PER_BYTE = 4,
	BUDGET_MIN = 1 << 16,
	TEXT_BYTES_PER_ITEM = 256,
};

struct section_table {
	uint64_t offset, count, names;
};

bool object_has_magic(struct bytes image)
{
	return image.len >= SELFMAG && memcmp(image.data, ELFMAG, SELFMAG) == 0;
}

bool object_fault(struct object *object, enum object_part part, const char *format, ...)
{
	if (object->faults[part] || object->is_over_budget)
		return false;
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	object->faults[part] = arena_strdup(&object->arena, text);
	free(text);
	return false;
}

bool object_spend(struct object *object, uint64_t items)
{
	object->is_over_budget |= items > object->budget;
	object->budget -= MIN(items, object->budget);
	return !object->is_over_budget;
}

const char *object_string_at(struct object *object, struct bytes table, uint64_t offset)
{
	if (offset >= table.len || object->is_over_budget)
		return NULL;
	const char *text = (const char *)table.data + offset;
	size_t len = strnlen(text, table.len - offset);
	object_spend(object, len / TEXT_BYTES_PER_ITEM);
	return len < table.len - offset ? text : NULL;
}

static struct error *read_header(struct object *object, struct section_table *table)
{
	struct bytes image = object->image;
	if (!object_has_magic(image))
		return error_new(ERR_MALFORMED, "it does not start with the ELF magic");
	unsigned word = object->word = elf_word_size(image);
	if (image.len < ELF_SIZE(word ? word : 8, Ehdr))
		return error_new(ERR_TRUNCATED, "its %zu bytes end inside the ELF header",
				 image.len);
	uint8_t class = image.data[EI_CLASS];
	uint8_t order = image.data[EI_DATA];
	if (class == ELFCLASS32 || (class == ELFCLASS64 && order == ELFDATA2MSB))
		TRY(elf_cpu_check_file(image, "it"));
	if (!word || image.data[EI_VERSION] != EV_CURRENT)
		return error_new(
			ERR_MALFORMED,
			"its e_ident has class %u, data %u and version %u, not %u, 1 and 1", class,
			order, image.data[EI_VERSION],
			class == ELFCLASS32 ? ELFCLASS32 : ELFCLASS64);

	struct reader r = reader_of(image.data, image.len);
	Elf64_Ehdr header = elf_take_header(&r, word);
	object->type = header.e_type;
	object->machine = header.e_machine;
	object->arch = elf_cpu_arch(header.e_machine);
	if (header.e_type == ET_CORE)
		return error_new(ERR_MALFORMED, "its e_type is ET_CORE");
	if (header.e_shoff == 0)
		return error_new(ERR_MALFORMED, "it has no section headers");
	if (header.e_shentsize != ELF_SIZE(word, Shdr))
		return error_new(ERR_MALFORMED, "its e_shentsize is %u, not %zu",
				 header.e_shentsize, ELF_SIZE(word, Shdr));
	*table = (struct section_table){header.e_shoff, header.e_shnum, header.e_shstrndx};
	return NULL;
}

static Elf64_Shdr section_header(const struct object *object, uint64_t table, size_t index)
{
	size_t size = ELF_SIZE(object->word, Shdr);
	struct reader r = reader_of(object->image.data + table + index * size, size);
	return elf_take_section(&r, object->word);
}

// Numbers too large for the ELF header are kept in the first section header.
static struct error *locate_sections(const struct object *object, struct section_table *table)
{
	size_t len = object->image.len;
	uint64_t room =
		table->offset < len ? (len - table->offset) / ELF_SIZE(object->word, Shdr) : 0;
	if (room && table->count == 0)
		table->count = section_header(object, table->offset, 0).sh_size;
	if (room && table->names == SHN_XINDEX)
		table->names = section_header(object, table->offset, 0).sh_link;
	if (!room || table->count > room)
		return error_new(ERR_TRUNCATED,
				 "its %" PRIu64 " section headers at offset %" PRIu64
				 " run past its end at %zu bytes",
				 table->count, table->offset, len);
	if (table->names == SHN_UNDEF || table->names >= table->count)
		return error_new(ERR_MALFORMED,
				 "its e_shstrndx is %" PRIu64 ", and it has %" PRIu64 " sections",
				 table->names, table->count);
	return NULL;
}

static struct object_section read_section(const struct object *object, Elf64_Shdr header)
{
	struct object_section section = {
		.type = header.sh_type,
		.link = header.sh_link,
		.info = header.sh_info,
		.flags = header.sh_flags,
		.address = header.sh_addr,
		.size = header.sh_size,
	};
	if (section.type == SHT_NOBITS || section.type == SHT_NULL)
		return section;
	struct reader r = reader_of(object->image.data, object->image.len);
	reader_seek(&r, header.sh_offset);
	struct reader data = reader_sub(&r, header.sh_size);
	section.data = (struct bytes){data.data, data.len};
	section.is_cut_off = data.failed && header.sh_size;
	return section;
}

static struct error *read_sections(struct object *object, struct section_table table)
{
	object->section_count = table.count;
	object->sections = arena_alloc(&object->arena, table.count, sizeof(*object->sections));
	struct bytes names =
		read_section(object, section_header(object, table.offset, table.names)).data;
	for (size_t i = 0; i < table.count; i++) {
		Elf64_Shdr header = section_header(object, table.offset, i);
		object->sections[i] = read_section(object, header);
		object->sections[i].name = object_string_at(object, names, header.sh_name);
		if (!object->sections[i].name)
			return error_new(ERR_MALFORMED,
					 "the name of section %zu is outside the table of names",
					 i);
	}
	return NULL;
}

static const struct object_section *section_of_type(const struct object *object, uint32_t type)
{
	for (size_t i = 0; i < object->section_count; i++)
		if (object->sections[i].type == type)
			return &object->sections[i];
	return NULL;
}

static void read_symbol(struct object *object, Elf64_Sym entry, uint32_t wide_index,
			struct object_symbol *symbol)
{
	symbol->value = symbol->address = entry.st_value;
	symbol->size = entry.st_size;
	symbol->type = ELF64_ST_TYPE(entry.st_info);
	symbol->binding = ELF64_ST_BIND(entry.st_info);
	uint32_t index = entry.st_shndx == SHN_XINDEX ? wide_index : entry.st_shndx;
	bool is_reserved = entry.st_shndx >= SHN_LORESERVE && entry.st_shndx != SHN_XINDEX;
	if (index == SHN_UNDEF)
		return;
	// BFD takes an index that names no section for SHN_ABS.
	symbol->is_absolute = is_reserved || index >= object->section_count;
	if (symbol->is_absolute)
		return;
	symbol->section = &object->sections[index];
	if (object->type != ET_EXEC && object->type != ET_DYN)
		symbol->address += symbol->section->address;
}

static void read_symbols(struct object *object)
{
	const struct object_section *table = section_of_type(object, SHT_SYMTAB);
	if (!table && !(table = section_of_type(object, SHT_DYNSYM)))
		return;
	if (table->is_cut_off)
		object_fault(object, PART_SYMBOLS, "%s runs past the object's end", table->name);
	struct bytes names = {0};
	if (table->link < object->section_count && object->sections[table->link].type == SHT_STRTAB)
		names = object->sections[table->link].data;
	else
		object_fault(object, PART_SYMBOLS,
			     "the sh_link of %s is %u, which is no string table", table->name,
			     table->link);
	const struct object_section *wide = section_of_type(object, SHT_SYMTAB_SHNDX);
	struct reader wide_indexes =
		wide ? reader_of(wide->data.data, wide->data.len) : reader_of("", 0);

	object->symbol_count = table->data.len / ELF_SIZE(object->word, Sym);
	object->symbols =
		arena_alloc(&object->arena, object->symbol_count, sizeof(*object->symbols));
	for (size_t i = 0; i < object->symbol_count; i++) {
		Elf64_Sym entry = elf_symbol_at(table->data.data, i, object->word);
		read_symbol(object, entry, reader_u32(&wide_indexes), &object->symbols[i]);
		const char *name =
			entry.st_name ? object_string_at(object, names, entry.st_name) : "";
		if (!name)
			object_fault(object, PART_SYMBOLS,
				     "the name of symbol %zu is outside its string table", i);
		object->symbols[i].name = name ? name : "";
	}
}

struct error *object_open(struct bytes image, struct object *ret)
{
	struct object object = {.image = image, .budget = BUDGET_MIN + image.len * BUDGET_PER_BYTE};
	struct section_table table = {0};
	TRY(read_header(&object, &table));
	TRY(locate_sections(&object, &table));
	struct error *err = read_sections(&object, table);
	if (err) {
		object_close(&object);
		return err;
	}
	read_symbols(&object);
	*ret = object;
	return NULL;
}

void object_close(struct object *object)
{
	arena_deinit(&object->arena);
	*object = (struct object){0};
}

struct object_section *object_section_named(const struct object *object, const char *name)
{
	for (size_t i = 0; i < object->section_count; i++)
		if (strcmp(object->sections[i].name, name) == 0)
			return &object->sections[i];
	return NULL;
}

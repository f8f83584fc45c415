// The symbols of a module: .dynsym, the .symtab of its file or debug file, and its PLT entries.
#include "arch/linking.h"
#include "native/elf/module.h"

enum { TABLES_MAX = 3, UNNAMED_RUN_MAX = 1024 };

static struct symbol_table table_in_section(const struct elf_view *elf, const char *name)
{
	Elf64_Shdr entries, names;
	if (!elf || !elf_view_find_section(elf, name, &entries) ||
	    !elf_view_section(elf, entries.sh_link, &names))
		return (struct symbol_table){0};
	return (struct symbol_table){elf_view_contents(elf, &entries),
				     elf_view_contents(elf, &names), elf->word};
}

// The exported symbols come first. The debug file is only looked for when its turn comes.
static struct symbol_table nth_table(struct elf_module *module, int n)
{
	if (n == 0 && module->loaded_symbols.entries.len)
		return module->loaded_symbols;
	if (n == 0)
		return table_in_section(&module->file, ".dynsym");
	struct symbol_table own = table_in_section(&module->file, ".symtab");
	if (n == 1)
		return own;
	return table_in_section(own.entries.len ? NULL : elf_debug_file(module), ".symtab");
}

static bool symbol_in_table(struct symbol_table table, size_t index, Elf64_Sym *ret)
{
	if (index > UINT32_MAX || (index + 1) * ELF_SIZE(table.word, Sym) > table.entries.len)
		return false;
	*ret = elf_symbol_at(table.entries.data, index, table.word);
	return true;
}

static bool is_function(const Elf64_Sym *symbol)
{
	int type = ELF64_ST_TYPE(symbol->st_info);
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static bool has_address(const Elf64_Sym *symbol)
{
	int type = ELF64_ST_TYPE(symbol->st_info);
	return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
	       (is_function(symbol) || type == STT_OBJECT || type == STT_NOTYPE);
}

struct symbol_range {
	uint64_t start, end;
};

#define ALL_SYMBOLS ((struct symbol_range){0, UINT64_MAX})

static uint32_t gnu_hash(const char *name)
{
	uint32_t hash = 5381;
	for (; *name; name++)
		hash = hash * 33 + (uint8_t)*name;
	return hash;
}

// Where in .dynsym `name` can be: the chain of its bucket in .gnu.hash, or else anywhere. Each
// runtime that is absent looks for its symbols in every module, so this is worth having.
static struct symbol_range exports_to_search(const struct elf_module *module, const char *name)
{
	Elf64_Shdr section;
	if (module->loaded_symbols.entries.len ||
	    !elf_view_find_section(&module->file, ".gnu.hash", &section))
		return ALL_SYMBOLS;
	struct bytes table = elf_view_contents(&module->file, &section);
	struct reader r = reader_of(table.data, table.len);
	uint64_t buckets = reader_u32(&r), first_hashed = reader_u32(&r), filters = reader_u32(&r);
	if (!buckets)
		return ALL_SYMBOLS;
	uint64_t buckets_at = 4 * sizeof(uint32_t) + filters * module->file.word;
	reader_seek(&r, buckets_at + gnu_hash(name) % buckets * sizeof(uint32_t));
	uint64_t start = reader_u32(&r), last = start;
	if (start < first_hashed || !start)
		return (struct symbol_range){0, r.failed ? UINT64_MAX : 0};
	reader_seek(&r, buckets_at + (buckets + start - first_hashed) * sizeof(uint32_t));
	while (!(reader_u32(&r) & 1) && !r.failed) // the lowest bit ends a chain
		last++;
	return (struct symbol_range){start, last + 1};
}

bool elf_find_symbol(struct native_module *base, const char *name, bool exported_only,
		     struct native_symbol *ret)
{
	size_t size = strlen(name) + 1;
	for (int n = 0; n < (exported_only ? 1 : TABLES_MAX); n++) {
		struct symbol_table table = nth_table(elf_module_of(base), n);
		struct symbol_range range =
			n == 0 ? exports_to_search(elf_module_of(base), name) : ALL_SYMBOLS;
		size_t step = ELF_SIZE(table.word, Sym);
		size_t end = MIN(range.end, table.entries.len / step);
		for (size_t i = range.start; i < end; i++) {
			uint32_t offset; // st_name, which comes first in both classes
			memcpy(&offset, table.entries.data + i * step, sizeof(offset));
			if (offset + size > table.names.len)
				continue;
			const char *found = (const char *)table.names.data + offset;
			// Most names of C++ start alike.
			if (found[size - 1] || found[size / 2] != name[size / 2] ||
			    memcmp(found, name, size) != 0)
				continue;
			Elf64_Sym symbol = elf_symbol_at(table.entries.data, i, table.word);
			if (!has_address(&symbol))
				continue;

			*ret = (struct native_symbol){found, base->module->bias + symbol.st_value,
						      symbol.st_size, is_function(&symbol),
						      ELF64_ST_BIND(symbol.st_info) == STB_LOCAL};
			return true;
		}
	}
	return false;
}

// The name that a programmer would write: `read`, not `__libc_read` or `__GI___read`.
static uint8_t rank_of(const Elf64_Sym *symbol, const char *name, bool exported)
{
	size_t underscores = name[0] == '_' && name[1] == 'Z' ? 0 : MIN(strspn(name, "_"), 3);
	return (uint8_t)((symbol->st_size != 0) << 5 | is_function(symbol) << 4 |
			 (3 - (int)underscores) << 2 | exported << 1 |
			 (ELF64_ST_BIND(symbol->st_info) != STB_LOCAL));
}

static void index_table(struct native_module *module, struct symbol_table table, bool exported)
{
	Elf64_Sym symbol;
	for (size_t i = 0; symbol_in_table(table, i, &symbol); i++) {
		const char *name =
			has_address(&symbol) ? elf_string(table.names, symbol.st_name) : "";
		if (!name[0])
			continue;
		vec_push(&module->symbols,
			 (struct indexed_symbol){
				 .address = symbol.st_value,
				 .name = name,
				 .size = (uint32_t)MIN(symbol.st_size, UINT32_MAX),
				 .rank = rank_of(&symbol, name, exported),
				 .is_function = is_function(&symbol),
			 });
	}
}

// Maps each slot of the GOT that a relocation fills to the name of its symbol.
static void name_slots(const struct elf_view *elf, const char *section_name, struct map *slots)
{
	Elf64_Shdr section;
	if (!elf_view_find_section(elf, section_name, &section))
		return;
	struct symbol_table table = table_in_section(elf, ".dynsym");
	struct bytes contents = elf_view_contents(elf, &section);
	bool has_addends = section.sh_type != SHT_REL;
	size_t size = (has_addends ? 3 : 2) * (size_t)elf->word, unnamed = 0;
	// Linkers put those without a symbol first, and a large library has megabytes of them.
	for (size_t i = contents.len / size; i-- && unnamed < UNNAMED_RUN_MAX;) {
		struct reader r = reader_of(contents.data + i * size, size);
		Elf64_Rela entry = elf_take_relocation(&r, elf->word, has_addends);
		uint64_t index = ELF64_R_SYM(entry.r_info);
		unnamed = index ? 0 : unnamed + 1;
		Elf64_Sym symbol;
		if (index && symbol_in_table(table, index, &symbol))
			map_insert(slots, entry.r_offset, NULL)->text =
				elf_string(table.names, symbol.st_name);
	}
}

static void index_plt(struct elf_module *module)
{
	const struct arch_linking *linking = target_arch(module->base.native->target)->linking;
	static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
	static const char *const relocations[] = {".rela.plt", ".rela.dyn", ".rel.plt", ".rel.dyn"};
	struct map slots = {0};
	for (size_t i = 0; i < ARRAY_LEN(relocations); i++)
		name_slots(&module->file, relocations[i], &slots);
	Elf64_Shdr got;
	if (!elf_view_find_section(&module->file, ".got.plt", &got) &&
	    !elf_view_find_section(&module->file, ".got", &got))
		got.sh_addr = 0;
	for (size_t i = 0; i < ARRAY_LEN(sections); i++) {
		Elf64_Shdr section;
		if (!elf_view_find_section(&module->file, sections[i], &section))
			continue;
		uint32_t size = section.sh_entsize == 8 ? 8 : linking->plt_entry_size;
		struct bytes code = elf_view_contents(&module->file, &section);
		for (struct reader r = reader_of(code.data, code.len); reader_left(&r) >= size;) {
			struct indexed_symbol entry = {.address = section.sh_addr + r.pos,
						       .size = size,
						       .is_function = true,
						       .is_plt = true};
			union map_value *name =
				map_find(&slots, linking->plt_slot(reader_sub(&r, size),
								   entry.address, got.sh_addr));
			entry.name = name ? name->text : "";
			if (entry.name[0])
				vec_push(&module->base.symbols, entry);
		}
	}
	map_deinit(&slots);
}

void elf_list_symbols(struct native_module *base)
{
	struct elf_module *module = elf_module_of(base);
	for (int n = 0; n < TABLES_MAX; n++)
		index_table(base, nth_table(module, n), n == 0);
	index_plt(module);
	base->lists_all_functions = module->has_debug_file || nth_table(module, 1).entries.len;
}

// Symbols by name, straight from the tables, and by address, from a sorted index of a module.
#include "base/sorted.h"
#include "native/module.h"

enum {
	TABLES_MAX = 3,
	PLT_ENTRY_SIZE = 16,
	UNSIZED_REACH = 4096, // how far a function that states no size is taken to go at most
};

static struct symbol_table table_in_section(const struct elf_view *elf, const char *name)
{
	Elf64_Shdr entries, names;
	if (!elf || !elf_view_find_section(elf, name, &entries) ||
	    !elf_view_section(elf, entries.sh_link, &names))
		return (struct symbol_table){0};
	return (struct symbol_table){elf_view_contents(elf, &entries),
				     elf_view_contents(elf, &names)};
}

// The exported symbols come first. The debug file is only looked for when its turn comes.
static struct symbol_table nth_table(struct native *native, struct native_module *module, int n)
{
	if (n == 0 && module->loaded_symbols.entries.len)
		return module->loaded_symbols;
	if (n == 0)
		return table_in_section(&module->file, ".dynsym");
	struct symbol_table own = table_in_section(&module->file, ".symtab");
	if (n == 1)
		return own;
	return table_in_section(own.entries.len ? NULL : native_debug_file(native, module),
				".symtab");
}

static bool symbol_in_table(struct symbol_table table, size_t index, Elf64_Sym *ret)
{
	if (index >= table.entries.len / sizeof(*ret))
		return false;
	memcpy(ret, table.entries.data + index * sizeof(*ret), sizeof(*ret));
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

static bool find_by_name(struct native *native, const struct module *module, const char *name,
			 int tables, struct native_symbol *ret)
{
	struct native_module *loaded = native_module_of(native, module);
	size_t size = strlen(name) + 1;
	for (int n = 0; loaded && n < tables; n++) {
		struct symbol_table table = nth_table(native, loaded, n);
		Elf64_Sym symbol;
		for (size_t i = 0; symbol_in_table(table, i, &symbol); i++) {
			if (symbol.st_name + size > table.names.len || !has_address(&symbol))
				continue;
			const char *found = (const char *)table.names.data + symbol.st_name;
			if (found[0] != name[0] || memcmp(found, name, size) != 0)
				continue;
			*ret = (struct native_symbol){native_demangle(native, found),
						      module->bias + symbol.st_value,
						      symbol.st_size, is_function(&symbol),
						      ELF64_ST_BIND(symbol.st_info) == STB_LOCAL};
			return true;
		}
	}
	return false;
}

bool native_find_symbol(struct native *native, const struct module *module, const char *name,
			struct native_symbol *ret)
{
	return find_by_name(native, module, name, TABLES_MAX, ret);
}

bool native_find_export(struct native *native, const struct module *module, const char *name,
			struct native_symbol *ret)
{
	return find_by_name(native, module, name, 1, ret);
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
	for (struct reader r = reader_of(contents.data, contents.len);
	     reader_left(&r) >= sizeof(Elf64_Rela);) {
		uint64_t slot = reader_u64(&r), index = ELF64_R_SYM(reader_u64(&r));
		reader_u64(&r);
		Elf64_Sym symbol;
		if (index && symbol_in_table(table, index, &symbol))
			map_insert(slots, slot, NULL)->text =
				elf_string(table.names, symbol.st_name);
	}
}

// An entry is `jmp [rip+slot]`, perhaps after endbr64 and a bnd prefix. 0 if it is not.
static uint64_t slot_of_plt_entry(struct reader entry, uint64_t address)
{
	if (reader_left(&entry) >= 4 && memcmp(entry.data, "\xf3\x0f\x1e\xfa", 4) == 0)
		reader_take(&entry, 4);
	if (reader_left(&entry) && entry.data[entry.pos] == 0xf2)
		reader_take(&entry, 1);
	uint16_t opcode = reader_u16(&entry);
	int64_t displacement = (int32_t)reader_u32(&entry);
	return entry.failed || opcode != 0x25ff ? 0 : address + entry.pos + (uint64_t)displacement;
}

static void index_plt(struct native_module *module)
{
	static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
	struct map slots = {0};
	name_slots(&module->file, ".rela.plt", &slots);
	name_slots(&module->file, ".rela.dyn", &slots);
	for (size_t i = 0; i < ARRAY_LEN(sections); i++) {
		Elf64_Shdr section;
		if (!elf_view_find_section(&module->file, sections[i], &section))
			continue;
		uint32_t size = section.sh_entsize == 8 ? 8 : PLT_ENTRY_SIZE;
		struct bytes code = elf_view_contents(&module->file, &section);
		for (struct reader r = reader_of(code.data, code.len); reader_left(&r) >= size;) {
			struct indexed_symbol entry = {.address = section.sh_addr + r.pos,
						       .size = size,
						       .is_function = true,
						       .is_plt = true};
			union map_value *name = map_find(
				&slots, slot_of_plt_entry(reader_sub(&r, size), entry.address));
			entry.name = name ? name->text : "";
			if (entry.name[0])
				vec_push(&module->symbols, entry);
		}
	}
	map_deinit(&slots);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct indexed_symbol *a = left, *b = right;
	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if (a->rank != b->rank)
		return COMPARE(b->rank, a->rank);
	size_t a_len = strlen(a->name), b_len = strlen(b->name);
	return a_len != b_len ? COMPARE(a_len, b_len) : strcmp(a->name, b->name);
}

// Keeps the best name of each address, and drops labels inside a symbol that has a size.
static void build_index(struct native *native, struct native_module *module)
{
	for (int n = 0; n < TABLES_MAX; n++)
		index_table(module, nth_table(native, module, n), n == 0);
	index_plt(module);
	vec_sort(&module->symbols, compare_symbols);
	struct indexed_symbol *symbols = module->symbols.items;
	size_t kept = 0;
	for (size_t i = 0; i < module->symbols.len; i++) {
		const struct indexed_symbol *last = kept ? &symbols[kept - 1] : NULL;
		uint64_t distance = last ? symbols[i].address - last->address : 0;
		if (!last || (distance != 0 && distance + symbols[i].size >= last->size &&
			      (symbols[i].size != 0 || distance >= last->size)))
			symbols[kept++] = symbols[i];
	}
	module->symbols.len = kept;
	module->indexed = true;
}

// Without the version that .symtab appends, as in "memcpy@@GLIBC_2.14".
static const char *format(struct native *native, struct indexed_symbol *symbol)
{
	if (symbol->formatted)
		return symbol->name;
	const char *name = symbol->name, *version = strchr(name + 1, '@');
	if (version)
		name = arena_memdup(&native->arena, name, (size_t)(version - name));
	name = native_demangle(native, name);
	symbol->name = symbol->is_plt ? arena_printf(&native->arena, "%s@plt", name) : name;
	symbol->formatted = true;
	return symbol->name;
}

bool native_symbol_at(struct native *native, uint64_t address, struct native_symbol *ret)
{
	struct native_module *module =
		native_module_of(native, target_module_at(native->target, address));
	if (!module)
		return false;
	if (!module->indexed)
		build_index(native, module);
	uint64_t bias = module->module->bias;
	size_t after =
		BISECT(i, module->symbols.len, module->symbols.items[i].address <= address - bias);
	if (after == 0)
		return false;
	struct indexed_symbol *symbol = &module->symbols.items[after - 1];
	uint64_t size = symbol->size, offset = address - bias - symbol->address;
	// Assembly often states no size. Only a full table shows where the next function starts.
	if (size == 0 && symbol->is_function && after < module->symbols.len &&
	    (module->has_debug_file || nth_table(native, module, 1).entries.len))
		size = MIN(symbol[1].address - symbol->address, UNSIZED_REACH);
	if (offset != 0 && offset >= size)
		return false;
	*ret = (struct native_symbol){format(native, symbol), bias + symbol->address, size,
				      symbol->is_function, false};
	return true;
}

const char *native_name_at(struct native *native, uint64_t address)
{
	struct native_symbol symbol;
	return native_symbol_at(native, address, &symbol) ? symbol.name : NULL;
}

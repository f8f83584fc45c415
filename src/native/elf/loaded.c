// What a module's memory tells when its file was deleted, replaced or left on another machine.
#include "native/module.h"

enum { DYNAMIC_TAGS_MAX = 1024, SYMBOLS_MAX = 1 << 21, NAMES_MAX = 128 << 20, COPY_MAX = 1 << 30 };

struct dynamic_tags {
	uint64_t symbols, names, names_size, hash, gnu_hash;
};

bool native_loaded_head(struct native *native, const struct module *module,
			uint8_t page[TARGET_PAGE_SIZE], struct elf_view *ret)
{
	size_t len = target_read_some(native->target, module->start, page, TARGET_PAGE_SIZE);
	return elf_view_init(ret, (struct bytes){page, len});
}

static struct dynamic_tags read_tags(struct target *target, const struct module *module,
				     uint64_t address)
{
	struct dynamic_tags tags = {0};
	for (size_t i = 0; i < DYNAMIC_TAGS_MAX; i++, address += sizeof(Elf64_Dyn)) {
		uint64_t tag = target_u64(target, address), value = target_u64(target, address + 8);
		// glibc relocates these in place; musl does not.
		uint64_t pointer = value < module->start ? value + module->bias : value;
		if (tag == DT_NULL)
			break;
		if (tag == DT_SYMTAB)
			tags.symbols = pointer;
		else if (tag == DT_STRTAB)
			tags.names = pointer;
		else if (tag == DT_STRSZ)
			tags.names_size = value;
		else if (tag == DT_HASH)
			tags.hash = pointer;
		else if (tag == DT_GNU_HASH)
			tags.gnu_hash = pointer;
	}
	return tags;
}

static bool read_word(struct target *target, uint64_t address, uint32_t *ret)
{
	return target_read_some(target, address, ret, sizeof(*ret)) == sizeof(*ret);
}

// Only the hash tables tell how many symbols there are. GNU's has them end with its last chain.
static uint64_t count_symbols(struct target *target, const struct dynamic_tags *tags)
{
	if (tags->hash)
		return target_u32(target, tags->hash + 4);
	uint64_t bucket_count = MIN(target_u32(target, tags->gnu_hash), SYMBOLS_MAX);
	uint64_t first_hashed = target_u32(target, tags->gnu_hash + 4);
	uint64_t buckets =
		tags->gnu_hash + 16 + 8 * (uint64_t)target_u32(target, tags->gnu_hash + 8);
	uint64_t last = 0;
	uint32_t word;
	for (uint64_t i = 0; i < bucket_count; i++) {
		if (!read_word(target, buckets + 4 * i, &word))
			return 0;
		last = MAX(last, word);
	}
	if (last < first_hashed)
		return first_hashed;
	uint64_t chains = buckets + 4 * bucket_count;
	while (last < SYMBOLS_MAX && read_word(target, chains + 4 * (last - first_hashed), &word) &&
	       !(word & 1))
		last++;
	return last + 1;
}

static struct bytes copy_range(struct native *native, const struct module *module, uint64_t address,
			       uint64_t len)
{
	if (address < module->start || address >= module->end || len > module->end - address)
		return (struct bytes){0};
	// A core may claim a far larger module than it holds.
	uint64_t held = TARGET_PAGE_SIZE;
	while (held < MIN(len, COPY_MAX) &&
	       read_word(native->target, address + held, &(uint32_t){0}))
		held *= 2;
	len = MIN(len, held);
	uint8_t *copy = arena_alloc(&native->arena, len, 1);
	return (struct bytes){copy, target_read_some(native->target, address, copy, len)};
}

struct symbol_table native_read_loaded_symbols(struct native *native, const struct module *module)
{
	uint8_t page[TARGET_PAGE_SIZE];
	struct elf_view head;
	Elf64_Phdr dynamic;
	if (!native_loaded_head(native, module, page, &head) ||
	    !elf_view_find_segment(&head, PT_DYNAMIC, &dynamic))
		return (struct symbol_table){0};
	struct dynamic_tags tags =
		read_tags(native->target, module, module->bias + dynamic.p_vaddr);
	uint64_t count = count_symbols(native->target, &tags);
	if (count > SYMBOLS_MAX || tags.names_size > NAMES_MAX)
		return (struct symbol_table){0};
	return (struct symbol_table){
		.entries = copy_range(native, module, tags.symbols, count * sizeof(Elf64_Sym)),
		.names = copy_range(native, module, tags.names, tags.names_size),
	};
}

bool native_segment_holding(struct native *native, struct native_module *module, uint32_t type,
			    uint64_t *address, uint64_t *load_address, struct bytes *load)
{
	uint8_t page[TARGET_PAGE_SIZE];
	struct elf_view head = module->file;
	Elf64_Phdr wanted, segment;
	if ((!module->has_file && !native_loaded_head(native, module->module, page, &head)) ||
	    !elf_view_find_segment(&head, type, &wanted))
		return false;
	for (size_t i = 0; elf_view_segment(&head, i, &segment); i++) {
		if (segment.p_type != PT_LOAD ||
		    wanted.p_vaddr - segment.p_vaddr >= segment.p_filesz)
			continue;
		*address = wanted.p_vaddr;
		*load_address = segment.p_vaddr;
		*load = module->has_file ? elf_view_range(&head, segment.p_offset, segment.p_filesz)
					 : copy_range(native, module->module,
						      module->module->bias + segment.p_vaddr,
						      segment.p_filesz);
		return true;
	}
	return false;
}

// What a module's memory tells when its file was deleted, replaced or left on another machine.
#include "native/elf/module.h"

enum { SYMBOLS_MAX = 1 << 21, NAMES_MAX = 128 << 20, COPY_MAX = 1 << 30 };

bool elf_headers(struct elf_module *module, uint8_t page[TARGET_PAGE_SIZE], struct elf_view *ret)
{
	if (module->has_file) {
		*ret = module->file;
		return true;
	}
	size_t len = target_read_some(module->base.native->target, module->base.module->start, page,
				      TARGET_PAGE_SIZE);
	return elf_view_init(ret, (struct bytes){page, len});
}

static bool read_word(struct target *target, uint64_t address, uint32_t *ret)
{
	return target_read_some(target, address, ret, sizeof(*ret)) == sizeof(*ret);
}

// Only the hash tables tell how many symbols there are. GNU's has them end with its last chain.
static uint64_t count_symbols(struct target *target, const struct elf_dynamic *tags)
{
	if (tags->hash)
		return target_u32(target, tags->hash + 4);
	uint64_t bucket_count = MIN(target_u32(target, tags->gnu_hash), SYMBOLS_MAX);
	uint64_t first_hashed = target_u32(target, tags->gnu_hash + 4);
	uint64_t buckets =
		tags->gnu_hash + 16 +
		target_word_size(target) * (uint64_t)target_u32(target, tags->gnu_hash + 8);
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

// glibc relocates the pointers of a dynamic section in place; musl does not.
static uint64_t relocated(const struct module *module, uint64_t pointer)
{
	return pointer && pointer < module->start ? pointer + module->bias : pointer;
}

struct symbol_table elf_read_loaded_symbols(struct elf_module *module)
{
	struct native *native = module->base.native;
	const struct module *mapped = module->base.module;
	uint8_t page[TARGET_PAGE_SIZE];
	struct elf_view head;
	if (!elf_headers(module, page, &head))
		return (struct symbol_table){0};
	struct elf_dynamic tags = elf_read_dynamic(native->target, &head, mapped->bias);
	if (!tags.symbols)
		return (struct symbol_table){0};
	tags.hash = relocated(mapped, tags.hash);
	tags.gnu_hash = relocated(mapped, tags.gnu_hash);
	uint64_t count = count_symbols(native->target, &tags);
	if (count > SYMBOLS_MAX || tags.names_size > NAMES_MAX)
		return (struct symbol_table){0};
	return (struct symbol_table){
		.entries = copy_range(native, mapped, relocated(mapped, tags.symbols),
				      count * ELF_SIZE(head.word, Sym)),
		.names = copy_range(native, mapped, relocated(mapped, tags.names), tags.names_size),
		.word = head.word,
	};
}

bool elf_segment_holding(struct elf_module *module, uint32_t type, uint64_t *address,
			 uint64_t *load_address, struct bytes *load)
{
	uint8_t page[TARGET_PAGE_SIZE];
	struct elf_view head;
	Elf64_Phdr wanted, segment;
	if (!elf_headers(module, page, &head) || !elf_view_find_segment(&head, type, &wanted))
		return false;
	for (size_t i = 0; elf_view_segment(&head, i, &segment); i++) {
		if (segment.p_type != PT_LOAD ||
		    wanted.p_vaddr - segment.p_vaddr >= segment.p_filesz)
			continue;
		*address = wanted.p_vaddr;
		*load_address = segment.p_vaddr;
		*load = module->has_file ? elf_view_range(&head, segment.p_offset, segment.p_filesz)
					 : copy_range(module->base.native, module->base.module,
						      module->base.module->bias + segment.p_vaddr,
						      segment.p_filesz);
		return true;
	}
	return false;
}

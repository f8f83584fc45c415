#include "target/elf/module.h"

#include <sys/mman.h>

#include "arch/linking.h"
#include "target/backend.h"
#include "target/elf/cpu.h"

enum { DYNAMIC_ENTRIES_MAX = 1024 };

struct elf_dynamic elf_read_dynamic(struct target *target, const struct elf_view *elf,
				    uint64_t bias)
{
	Elf64_Phdr segment;
	if (!elf_view_find_segment(elf, PT_DYNAMIC, &segment))
		return (struct elf_dynamic){0};
	uint8_t entries[DYNAMIC_ENTRIES_MAX * sizeof(Elf64_Dyn)];
	size_t len = target_read_own(target, bias + segment.p_vaddr, entries,
				     MIN(segment.p_memsz, sizeof(entries)));
	struct elf_dynamic dynamic = {.is_readable = len != 0};
	for (struct reader r = reader_of(entries, len);;) {
		uint64_t tag = reader_uint(&r, elf->word), value = reader_uint(&r, elf->word);
		switch (r.failed ? DT_NULL : tag) {
		case DT_NULL:
			return dynamic;
		case DT_DEBUG:
			dynamic.has_debug = true;
			dynamic.debug = value;
			break;
		case DT_FLAGS_1:
			dynamic.flags_1 = value;
			break;
		case DT_SYMTAB:
			dynamic.symbols = value;
			break;
		case DT_STRTAB:
			dynamic.names = value;
			break;
		case DT_STRSZ:
			dynamic.names_size = value;
			break;
		case DT_HASH:
			dynamic.hash = value;
			break;
		case DT_GNU_HASH:
			dynamic.gnu_hash = value;
			break;
		default:
			break;
		}
	}
}

int elf_segment_prot(const Elf64_Phdr *segment)
{
	return (segment->p_flags & PF_R ? PROT_READ : 0) |
	       (segment->p_flags & PF_W ? PROT_WRITE : 0) |
	       (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

// A position-independent program has a library's type, and some libraries name a loader as it does.
// The linker gives only a program the entry through which debuggers find the libraries.
static bool is_program(struct target *target, const struct elf_view *elf, uint64_t bias)
{
	Elf64_Phdr segment;
	if (elf->header.e_type == ET_EXEC)
		return true;
	if (!elf->header.e_entry || !elf_view_find_segment(elf, PT_DYNAMIC, &segment))
		return false;
	struct elf_dynamic dynamic = elf_read_dynamic(target, elf, bias);
	if (!dynamic.is_readable)
		return elf_view_find_segment(elf, PT_INTERP, &segment);
	return dynamic.has_debug || (dynamic.flags_1 & DF_1_PIE);
}

static bool measure(struct target *target, struct bytes file, struct module *module, uint64_t *end)
{
	struct elf_view elf;
	Elf64_Phdr segment;
	if (!elf_view_init(&elf, file) || elf.word != target->arch->word_size ||
	    (elf.word == 4 && elf_cpu_arch(elf.header.e_machine) != target->arch) ||
	    !elf_view_find_segment(&elf, PT_LOAD, &segment))
		return false;
	module->bias = module->start - (segment.p_vaddr - segment.p_offset);
	module->entry = elf.header.e_entry ? module->bias + elf.header.e_entry : 0;
	module->is_program = is_program(target, &elf, module->bias);
	*end = 0;
	for (size_t i = 0; elf_view_segment(&elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			*end = MAX(*end, module->bias + segment.p_vaddr + segment.p_memsz);
	return true;
}

static struct bytes identity(struct bytes file)
{
	struct elf_view elf;
	return elf_view_init(&elf, file) ? elf_view_build_id(&elf) : (struct bytes){0};
}

// Where two segments share a page, the loader maps the later one over the earlier.
static bool segment_at(const struct module *module, struct bytes file, uint64_t address,
		       struct module_segment *ret)
{
	struct elf_view elf;
	if (!elf_view_init(&elf, file))
		return false;
	bool found = false;
	Elf64_Phdr segment;
	for (size_t i = 0; elf_view_segment(&elf, i, &segment); i++) {
		uint64_t start = module->bias + segment.p_vaddr;
		uint64_t slack = segment.p_vaddr % TARGET_PAGE_SIZE;
		if (segment.p_type != PT_LOAD ||
		    address - (start - slack) >= segment.p_memsz + slack)
			continue;
		*ret = (struct module_segment){start, segment.p_memsz, elf_segment_prot(&segment)};
		found = true;
	}
	return found;
}

static void relocate(const struct arch *arch, const struct elf_view *elf,
		     const struct module *module, uint8_t *copy)
{
	Elf64_Shdr section;
	bool has_addends = elf_view_find_section(elf, ".rela.dyn", &section);
	if (!has_addends && !elf_view_find_section(elf, ".rel.dyn", &section))
		return;
	size_t len = module->end - module->start;
	struct bytes table = elf_view_contents(elf, &section);
	for (struct reader r = reader_of(table.data, table.len); reader_left(&r);) {
		Elf64_Rela entry = elf_take_relocation(&r, elf->word, has_addends);
		uint64_t offset = entry.r_offset + module->bias - module->start;
		struct relocation how = arch->linking->relocation(ELF64_R_TYPE(entry.r_info));
		if (how.kind != RELOCATION_BIASED || offset >= len || len - offset < how.size)
			continue;
		uint64_t value = (uint64_t)entry.r_addend;
		if (!has_addends)
			memcpy(&value, copy + offset, how.size);
		value += module->bias;
		memcpy(copy + offset, &value, how.size);
	}
}

static void restore_constants(struct target *target, const struct module *module, uint8_t *copy)
{
	struct bytes file = {0};
	struct elf_view elf;
	Elf64_Phdr segment;
	error_destroy(target_module_file(target, module, &file));
	if (!elf_view_init(&elf, file) || !elf_view_find_segment(&elf, PT_GNU_RELRO, &segment))
		return;
	struct bytes constants = elf_view_range(&elf, segment.p_offset, segment.p_filesz);
	uint64_t offset = segment.p_vaddr + module->bias - module->start;
	size_t len = module->end - module->start;
	if (!constants.len || offset > len || constants.len > len - offset ||
	    target_read(target, module->start + offset, copy + offset, constants.len))
		return;
	memcpy(copy + offset, constants.data, constants.len);
	relocate(target->arch, &elf, module, copy);
}

const struct module_format elf_module_format = {
	.measure = measure,
	.check_cpu = elf_cpu_check_file,
	.identity = identity,
	.segment_at = segment_at,
	.restore_constants = restore_constants,
};

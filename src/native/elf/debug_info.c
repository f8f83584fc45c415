// Given a whole file, libdw would unpack every section, slowly, and would itself open the paths
// that the file names. So it gets an ELF file that is put together in memory, with only the
// sections that lines and inlined calls need, already unpacked.
#include "native/elf/debug_info.h"

#include <libelf.h>
#include <linux/mman.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "native/elf/sections.h"

// clang-format off
static const char *const section_names[] = {
	"", ".shstrtab", ".debug_info", ".debug_abbrev", ".debug_aranges", ".debug_line",
	".debug_line_str", ".debug_str", ".debug_str_offsets", ".debug_addr", ".debug_ranges",
	".debug_rnglists",
};
// clang-format on
enum {
	NAMES_SECTION = 1,
	INFO_SECTION = 2, // the first debug section, and the largest
	SECTION_COUNT = ARRAY_LEN(section_names),
	NAMES_SIZE = 256,
	HUGE_PAGE = 2 << 20,
};

struct image_headers {
	Elf64_Ehdr file;
	Elf64_Shdr sections[SECTION_COUNT];
	char names[NAMES_SIZE];
};

struct debug_image {
	const struct elf_view *source;
	uint8_t *data;
	size_t size;
	struct image_headers headers;	    // copied to the start of `data` once they are final
	struct bytes stored[SECTION_COUNT]; // in the source
	bool is_packed[SECTION_COUNT];
	atomic_size_t sections_taken; // to be unpacked, by either thread
	bool has_thread;
	pthread_t thread;
	Elf *elf;
	Dwarf *dwarf;
};

static size_t round_up(size_t size, size_t unit)
{
	return (size + unit - 1) / unit * unit;
}

// The size of a section once it is unpacked; 0 if it is absent or damaged.
static size_t find_section(const struct elf_view *file, size_t index, struct bytes *stored,
			   bool *is_packed)
{
	Elf64_Shdr section;
	if (!elf_view_find_section(file, section_names[index], &section))
		return 0;
	*stored = elf_view_contents(file, &section);
	*is_packed = section.sh_flags & SHF_COMPRESSED;
	return *is_packed ? section_unpacked_size(*stored, file->word) : stored->len;
}

// Each section gets pages of its own, and starts as far into the first as it does in the source.
static void lay_out(struct debug_image *image, size_t page)
{
	struct image_headers *headers = &image->headers;
	headers->file = (Elf64_Ehdr){
		.e_type = ET_DYN,
		.e_machine = image->source->header.e_machine,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct image_headers, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = SECTION_COUNT,
		.e_shstrndx = NAMES_SECTION,
	};
	memcpy(headers->file.e_ident, image->source->header.e_ident, EI_NIDENT);
	headers->file.e_ident[EI_CLASS] = ELFCLASS64; // each unit states the size of its addresses
	headers->sections[NAMES_SECTION] = (Elf64_Shdr){
		.sh_name = 1,
		.sh_type = SHT_STRTAB,
		.sh_offset = offsetof(struct image_headers, names),
		.sh_size = NAMES_SIZE,
	};
	char *name = stpcpy(headers->names + 1, section_names[NAMES_SECTION]) + 1;
	image->size = round_up(sizeof(*headers), page);
	for (size_t i = INFO_SECTION; i < SECTION_COUNT; i++) {
		size_t size =
			find_section(image->source, i, &image->stored[i], &image->is_packed[i]);
		size_t offset = image->size + (size ? (uintptr_t)image->stored[i].data % page : 0);
		headers->sections[i] = (Elf64_Shdr){.sh_name = (Elf64_Word)(name - headers->names),
						    .sh_type = SHT_PROGBITS,
						    .sh_offset = offset,
						    .sh_size = size};
		name = stpcpy(name, section_names[i]) + 1;
		image->size = round_up(offset + size, page);
	}
}

// At `address`, or anywhere if that is NULL.
static uint8_t *map_zeros(void *address, size_t size)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
	uint8_t *data = mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
	if (data == MAP_FAILED)
		alloc_fail();
	return data;
}

// Little of a large section is ever read, so its pages of the file are mapped a second time rather
// than copied. Linux before 5.13 refuses that, and may by then have unmapped the destination.
static bool map_again(uint8_t *out, struct bytes stored, size_t page)
{
	size_t slack = (uintptr_t)stored.data % page, size = round_up(slack + stored.len, page);
	if (mremap((void *)(stored.data - slack), size, size,
		   MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, out - slack) != MAP_FAILED)
		return true;
	map_zeros(out - slack, size);
	return false;
}

// Leaves the packed sections to unpack(). `source` must outlive the image.
static struct debug_image *image_create(struct elf_module *module, const struct elf_view *source)
{
	struct debug_image *image = arena_new(&module->base.native->arena, struct debug_image);
	size_t page = (size_t)getpagesize();
	image->source = source;
	lay_out(image, page);
	// Faulting small pages in one by one would take half as long as the unpacking itself.
	bool is_large = image->is_packed[INFO_SECTION] && image->size >= HUGE_PAGE / 2;
	image->size = round_up(image->size, is_large ? HUGE_PAGE : page);
	image->data = map_zeros(NULL, image->size);
	if (is_large)
		madvise(image->data, image->size, MADV_HUGEPAGE);
	bool is_mapped = source != &module->file || !module->file_is_copy;
	for (size_t i = INFO_SECTION; i < SECTION_COUNT; i++) {
		uint8_t *out = image->data + image->headers.sections[i].sh_offset;
		struct bytes stored = image->stored[i];
		if (stored.len && !image->is_packed[i] &&
		    !(is_mapped && map_again(out, stored, page)))
			memcpy(out, stored.data, stored.len);
	}
	return image;
}

static void unpack(struct debug_image *image, size_t index)
{
	Elf64_Shdr *section = &image->headers.sections[index];
	uint8_t *out = image->data + section->sh_offset;
	if (image->is_packed[index] && section->sh_size &&
	    !section_unpack(image->stored[index], image->source->word, out, section->sh_size))
		section->sh_size = 0;
	// libdw trusts a table of texts to end in a NUL.
	while (text_ends_with(section_names[index], "_str") && section->sh_size &&
	       out[section->sh_size - 1])
		section->sh_size--;
}

static void *unpack_rest(void *arg)
{
	struct debug_image *image = arg;
	for (size_t i; (i = INFO_SECTION + image->sections_taken++) < SECTION_COUNT;)
		unpack(image, i);
	return NULL;
}

static Dwarf *image_open(struct debug_image *image)
{
	unpack_rest(image);
	if (image->has_thread)
		pthread_join(image->thread, NULL);
	image->has_thread = false;
	memcpy(image->data, &image->headers, sizeof(image->headers));
	elf_version(EV_CURRENT);
	image->elf = elf_memory((char *)image->data, image->size);
	image->dwarf = image->elf ? dwarf_begin_elf(image->elf, DWARF_C_READ, NULL) : NULL;
	if (image->dwarf)
		dwarf_new_oom_handler(image->dwarf, (Dwarf_OOM)alloc_fail);
	return image->dwarf;
}

static void image_destroy(struct debug_image *image)
{
	if (!image)
		return;
	image->sections_taken = SECTION_COUNT;
	if (image->has_thread)
		pthread_join(image->thread, NULL);
	dwarf_end(image->dwarf);
	elf_end(image->elf);
	munmap(image->data, image->size);
}

static bool has_debug_info(const struct elf_view *file)
{
	return file && find_section(file, INFO_SECTION, &(struct bytes){0}, &(bool){false}) > 0;
}

static void find_dwarf(struct elf_module *module)
{
	module->dwarf = arena_new(&module->base.native->arena, struct module_dwarf);
	if (has_debug_info(&module->file))
		module->dwarf->own = image_create(module, &module->file);
	else if (has_debug_info(elf_debug_file(module)))
		module->dwarf->own = image_create(module, &module->debug_file);
}

void elf_expect_lines(struct native_module *base)
{
	struct elf_module *module = elf_module_of(base);
	if (module->dwarf)
		return;
	find_dwarf(module);
	struct debug_image *image = module->dwarf->own;
	if (!image || !image->is_packed[INFO_SECTION])
		return;
	// The thread must not take the SIGCHLD that ends a pause.
	sigset_t all, before;
	sigfillset(&all);
	sigdelset(&all, SIGBUS); // which a file that is cut raises in the thread that reads it
	pthread_sigmask(SIG_SETMASK, &all, &before);
	image->has_thread = pthread_create(&image->thread, NULL, unpack_rest, image) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

// dwz moves what several files of a package share into one more, named by a path and a build id.
static const struct elf_view *find_shared_file(struct elf_module *module,
					       const struct elf_view *file)
{
	struct native *native = module->base.native;
	struct bytes contents = section_read(&native->arena, file, ".gnu_debugaltlink"),
		     bytes = {0};
	struct reader link = reader_of(contents.data, contents.len);
	const char *path = reader_string(&link);
	if (link.failed)
		return NULL;
	struct elf_view *shared = arena_new(&native->arena, struct elf_view);
	if (elf_find_by_build_id(module, (struct bytes){link.data + link.pos, reader_left(&link)},
				 shared))
		return shared;
	error_destroy(target_map_file(native->target, path, &bytes));
	return elf_view_init(shared, bytes) ? shared : NULL;
}

struct module_dwarf *module_dwarf_of(struct elf_module *module)
{
	if (!module->dwarf)
		find_dwarf(module);
	struct module_dwarf *info = module->dwarf;
	if (info->own && !info->is_opened) {
		info->is_opened = true;
		info->dwarf = image_open(info->own);
		const struct elf_view *shared =
			info->dwarf ? find_shared_file(module, info->own->source) : NULL;
		info->shared = shared ? image_create(module, shared) : NULL;
		if (info->shared && image_open(info->shared))
			dwarf_setalt(info->dwarf, info->shared->dwarf);
	}
	return info->dwarf ? info : NULL;
}

void module_dwarf_destroy(struct module_dwarf *dwarf)
{
	if (!dwarf)
		return;
	image_destroy(dwarf->own);
	image_destroy(dwarf->shared);
	vec_deinit(&dwarf->units);
}

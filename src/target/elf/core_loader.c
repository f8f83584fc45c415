// The program and libraries of a core that has no NT_FILE note, found as a debugger finds them: in
// the dynamic loader's list (link.h). Files that were mapped in other ways stay unknown.
#include <link.h>
#include <sys/mman.h>

#include "base/text.h"
#include "target/elf/core.h"

enum { LIBRARIES_MAX = 4096, SEGMENTS_MAX = 64, PATH_LEN_MAX = 4096 };

struct core_mappings {
	VEC_OF(struct mapping);
};

struct loaded_file {
	uint64_t header; // where its first page should be
	uint64_t bias;
	const char *path;
	struct elf_view elf;
	uint8_t page[TARGET_PAGE_SIZE];
};

// A relative path is taken to be from the folder in which the process started.
static const char *read_path(struct target *target, uint64_t address)
{
	struct strbuf text = {0};
	const char *path = NULL, *folder = target_getenv(target, "PWD");
	if (target_read_string(target, address, PATH_LEN_MAX, &text) &&
	    strchr(strbuf_text(&text), '/'))
		path = text.data[0] == '/' ? arena_strdup(&target->arena, text.data)
					   : arena_printf(&target->arena, "%s/%s",
							  folder ? folder : "", text.data);
	strbuf_deinit(&text);
	return path;
}

// From the core, which has the first page of an ELF file unless it was told not to.
static bool read_headers(struct target *target, struct loaded_file *file)
{
	struct bytes head = {file->page,
			     target_read_own(target, file->header, file->page, sizeof(file->page))};
	if (file->path && !head.len)
		error_destroy(target_map_file(target, file->path, &head));
	return elf_view_init(&file->elf, head);
}

static void add_segments(const struct loaded_file *file, struct core_mappings *out)
{
	Elf64_Phdr segment;
	for (size_t i = 0; i < SEGMENTS_MAX && elf_view_segment(&file->elf, i, &segment); i++) {
		uint64_t slack = segment.p_vaddr % TARGET_PAGE_SIZE;
		struct mapping mapping = {.start = file->bias + segment.p_vaddr - slack,
					  .file_offset = segment.p_offset - slack,
					  .prot = PROT_READ,
					  .path = file->path};
		mapping.end = (mapping.start + slack + segment.p_filesz + TARGET_PAGE_SIZE - 1) /
			      TARGET_PAGE_SIZE * TARGET_PAGE_SIZE;
		if (segment.p_type == PT_LOAD && file->path && mapping.start < mapping.end)
			vec_push(out, mapping);
	}
}

// The first fields of struct link_map and of struct r_debug each take one word.
#define FIELD(target, record, type, name)                                                          \
	target_word(target, (record) + offsetof(struct type, name) / sizeof(void *) *              \
					       target_word_size(target))

static void add_library(struct target *target, uint64_t link, struct core_mappings *out)
{
	struct loaded_file file = {
		.bias = FIELD(target, link, link_map, l_addr),
		.path = read_path(target, FIELD(target, link, link_map, l_name)),
	};
	file.header = file.bias;
	Elf64_Phdr dynamic;
	// The loader also notes where the dynamic section is, which shows that the headers fit.
	if (file.path && read_headers(target, &file) &&
	    elf_view_find_segment(&file.elf, PT_DYNAMIC, &dynamic) &&
	    file.bias + dynamic.p_vaddr == FIELD(target, link, link_map, l_ld))
		add_segments(&file, out);
}

static int compare_mappings(const void *a, const void *b)
{
	return COMPARE(((const struct mapping *)a)->start, ((const struct mapping *)b)->start);
}

void core_find_loaded_files(struct core *core)
{
	struct target *target = &core->dump.target;
	size_t index;
	struct loaded_file program = {
		.header =
			core_auxiliary(core, AT_PHDR, &index) / TARGET_PAGE_SIZE * TARGET_PAGE_SIZE,
		.path = read_path(target, core_auxiliary(core, AT_EXECFN, &index)),
	};
	if (!read_headers(target, &program))
		return;
	program.bias = core_auxiliary(core, AT_ENTRY, &index) - program.elf.header.e_entry;
	struct core_mappings found = {0};
	add_segments(&program, &found);
	// The program's dynamic section leads to the loader's list, unless the program is static.
	uint64_t debug = elf_read_dynamic(target, &program.elf, program.bias).debug;
	uint64_t link = debug ? FIELD(target, debug, r_debug, r_map) : 0;
	for (int i = 0; link && i < LIBRARIES_MAX; i++) {
		add_library(target, link, &found);
		link = FIELD(target, link, link_map, l_next);
	}
	// A damaged list may name a library twice.
	vec_sort(&found, compare_mappings);
	vec_each (mapping, &found)
		if (!target->mappings.len || mapping->start >= vec_last(&target->mappings)->end)
			target_add_mapping(target, *mapping);
	vec_deinit(&found);
}

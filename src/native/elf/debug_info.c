// Hands libdw the sections that lines and inlined calls need, and no others. Given a whole file it
// would unpack every section, slowly, and would itself open the paths that the file names.
#include "native/elf/debug_info.h"

#include <libelf.h>

#include "base/text.h"
#include "native/lines.h"

// The largest is last, as it may still be being unpacked.
// clang-format off
static const char *const section_names[] = {
	"", ".shstrtab", ".debug_abbrev", ".debug_aranges", ".debug_line", ".debug_line_str",
	".debug_str", ".debug_str_offsets", ".debug_addr", ".debug_ranges", ".debug_rnglists",
	".debug_info",
};
// clang-format on
enum { NAMES_SECTION = 1, FIRST_DEBUG_SECTION = 2, NAMES_SIZE = 256 };

// An ELF file of headers alone; each section's data is then pointed at the real bytes.
struct skeleton {
	Elf64_Ehdr header;
	Elf64_Shdr sections[ARRAY_LEN(section_names)];
	char names[NAMES_SIZE];
};

static void lay_out(struct skeleton *skeleton, const struct elf_view *file)
{
	skeleton->header = (Elf64_Ehdr){
		.e_type = ET_DYN,
		.e_machine = file->header.e_machine,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct skeleton, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = ARRAY_LEN(section_names),
		.e_shstrndx = NAMES_SECTION,
	};
	memcpy(skeleton->header.e_ident, file->header.e_ident, EI_NIDENT);
	char *name = skeleton->names + 1;
	for (size_t i = NAMES_SECTION; i < ARRAY_LEN(section_names); i++) {
		skeleton->sections[i] = (Elf64_Shdr){
			.sh_name = (Elf64_Word)(name - skeleton->names),
			.sh_type = i == NAMES_SECTION ? SHT_STRTAB : SHT_PROGBITS,
			.sh_offset = offsetof(struct skeleton, names),
			.sh_size = NAMES_SIZE,
			.sh_addralign = 1,
		};
		name = stpcpy(name, section_names[i]) + 1;
	}
}

static void point_at(Elf_Data *data, struct bytes contents)
{
	if (!data)
		return;
	data->d_buf = (void *)contents.data;
	data->d_size = contents.len;
}

static struct debug_file open_file(struct native *native, const struct elf_view *file)
{
	struct skeleton *skeleton = arena_new(&native->arena, struct skeleton);
	lay_out(skeleton, file);
	elf_version(EV_CURRENT);
	struct debug_file opened = {.elf = elf_memory((char *)skeleton, sizeof(*skeleton))};
	for (size_t i = FIRST_DEBUG_SECTION; opened.elf && i < ARRAY_LEN(section_names); i++) {
		struct bytes contents = native_section(native, file, section_names[i]);
		// libdw trusts a table of texts to end in a NUL.
		while (text_ends_with(section_names[i], "_str") && contents.len &&
		       contents.data[contents.len - 1])
			contents.len--;
		Elf_Scn *section = elf_getscn(opened.elf, i);
		// Which of the two libdw asks for depends on its version.
		Elf_Data *raw = elf_rawdata(section, NULL), *converted = elf_getdata(section, NULL);
		point_at(raw, contents);
		point_at(converted, contents);
	}
	opened.dwarf = opened.elf ? dwarf_begin_elf(opened.elf, DWARF_C_READ, NULL) : NULL;
	if (opened.dwarf)
		dwarf_new_oom_handler(opened.dwarf, (Dwarf_OOM)alloc_fail);
	return opened;
}

static bool has_debug_info(const struct elf_view *file)
{
	Elf64_Shdr section;
	return file && elf_view_find_section(file, ".debug_info", &section) &&
	       section_size(file, &section) > 0;
}

static const struct elf_view *file_with_dwarf(struct native *native, struct native_module *module)
{
	if (has_debug_info(&module->file))
		return &module->file;
	return has_debug_info(native_debug_file(native, module)) ? &module->debug_file : NULL;
}

void native_expect_lines(struct native *native, const struct module *module)
{
	struct native_module *loaded = native_module_of(native, module);
	const struct elf_view *file =
		loaded && !loaded->debug_info ? file_with_dwarf(native, loaded) : NULL;
	if (file)
		native_unpack_ahead(native, file, ".debug_info");
}

// dwz moves what several files of a package share into one more, named by a path and a build id.
static bool find_shared_file(struct native *native, const struct elf_view *file,
			     struct elf_view *ret)
{
	struct bytes contents = native_section(native, file, ".gnu_debugaltlink"), shared = {0};
	struct reader link = reader_of(contents.data, contents.len);
	const char *path = reader_string(&link);
	if (link.failed)
		return false;
	if (native_find_by_build_id(native,
				    (struct bytes){link.data + link.pos, reader_left(&link)}, ret))
		return true;
	error_destroy(target_map_file(native->target, path, &shared));
	return elf_view_init(ret, shared);
}

struct native_debug_info *debug_info_of(struct native *native, struct native_module *module)
{
	if (!module->debug_info) {
		struct native_debug_info *info = module->debug_info = xcalloc(1, sizeof(*info));
		const struct elf_view *file = file_with_dwarf(native, module);
		struct elf_view shared;
		if (file)
			info->own = open_file(native, file);
		if (info->own.dwarf && find_shared_file(native, file, &shared))
			info->shared = open_file(native, &shared);
		if (info->shared.dwarf)
			dwarf_setalt(info->own.dwarf, info->shared.dwarf);
	}
	return module->debug_info->own.dwarf ? module->debug_info : NULL;
}

void debug_info_destroy(struct native_debug_info *info)
{
	if (!info)
		return;
	dwarf_end(info->own.dwarf);
	elf_end(info->own.elf);
	dwarf_end(info->shared.dwarf);
	elf_end(info->shared.elf);
	vec_deinit(&info->units);
	free(info);
}

// The list of modules. Their sections give the mappings, and their files what the dump leaves out.
#include <strings.h>
#include <sys/mman.h>

#include "base/sorted.h"
#include "base/text.h"
#include "target/minidump/minidump.h"

#define VERSION_SIGNATURE 0xfeef04bdU

enum {
	RECORD_SIZE = 108,
	MODULES_MAX = 1 << 14,
	LOADED_SIZE_MAX = 1 << 30,
	RESOURCES_SEARCHED = 1 << 14,
	CLI_FLAGS = 16,
	CLI_HAS_NO_OTHER_CODE = 1 | 4, // only IL, or IL and what was precompiled from it
};

static struct minidump_module *module_of(const struct module *module)
{
	return (struct minidump_module *)module;
}

static uint64_t size_of(const struct minidump_module *listed)
{
	return listed->module.end - listed->module.start;
}

// Windows itself tells builds apart by these two, as a symbol server does.
bool minidump_is_file_of(struct target *target, const struct module *module, struct bytes file)
{
	(void)target;
	struct pe_image pe;
	struct error *err = pe_open(file, IMAGE_FLAT, &pe);
	if (!err)
		err = pe_check_whole(&pe);
	bool is_same = !err && pe.time_stamp == module_of(module)->time_stamp &&
		       pe.image_size == size_of(module_of(module));
	error_destroy(err);
	return is_same;
}

static bool open_file(struct minidump *md, struct minidump_module *listed)
{
	struct bytes file = {0};
	if (!listed->file.bytes.len)
		error_destroy(target_module_file(&md->dump.target, &listed->module, &file));
	if (file.len)
		error_destroy(pe_open(file, IMAGE_FLAT, &listed->file));
	return listed->file.bytes.len;
}

static struct bytes from_file(struct minidump *md, uint64_t address)
{
	struct minidump_module *listed = module_of(target_module_at(&md->dump.target, address));
	if (!listed || size_of(listed) > LOADED_SIZE_MAX || !open_file(md, listed))
		return (struct bytes){0};
	uint32_t rva = (uint32_t)(address - listed->module.start);
	uint64_t len = pe_unwritten_from(&listed->file, rva);
	if (!len)
		return (struct bytes){0};
	if (!listed->loaded) {
		listed->loaded = mmap(NULL, size_of(listed), PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (listed->loaded == MAP_FAILED)
			alloc_fail();
		pe_load(&listed->file, listed->module.start, listed->loaded);
	}
	const struct dump_range *next = dump_range_from(&md->dump, address);
	if (next && next->start > address)
		len = MIN(len, next->start - address);
	return (struct bytes){listed->loaded + rva, len};
}

size_t minidump_read(struct target *target, uint64_t address, void *out, size_t len)
{
	for (size_t done = 0;;) {
		done += dump_read_own(target, address + done, (uint8_t *)out + done, len - done);
		struct bytes piece = done < len
					     ? from_file((struct minidump *)target, address + done)
					     : (struct bytes){0};
		if (!piece.len)
			return done;
		piece.len = MIN(piece.len, len - done);
		memcpy((uint8_t *)out + done, piece.data, piece.len);
		done += piece.len;
	}
}

struct error *minidump_explain_file(struct minidump *md, uint64_t address)
{
	const struct module *module = target_module_at(&md->dump.target, address);
	const struct mapping *mapping = target_mapping_at(&md->dump.target, address);
	struct bytes file;
	if (!module || module_of(module)->is_stored || !mapping || mapping->prot & PROT_WRITE)
		return NULL;
	struct error *err = target_module_file(&md->dump.target, module, &file);
	if (err)
		error_hint(err, "%s", WINDOWS_SYSROOT_HINT);
	return error_wrap(err, "%s leaves out the code of %s", md->dump.target.title, module->name);
}

static bool is_stored(struct minidump *md, uint64_t address, uint64_t size)
{
	return dump_read_own(&md->dump.target, address, &(uint8_t){0}, 1) &&
	       dump_read_own(&md->dump.target, address + size - 1, &(uint8_t){0}, 1);
}

static void add_mapping(struct minidump *md, const struct module *module, uint64_t *done,
			uint64_t end, int prot)
{
	end = MIN(end, module->end);
	if (end > *done)
		target_add_mapping(&md->dump.target, (struct mapping){*done, end, .prot = prot,
								      .path = module->path});
	*done = MAX(*done, end);
}

static uint64_t to_next_page(uint64_t size)
{
	return (size + TARGET_PAGE_SIZE - 1) / TARGET_PAGE_SIZE * TARGET_PAGE_SIZE;
}

static void map_sections(struct minidump *md, struct minidump_module *listed,
			 const struct pe_image *pe)
{
	const struct module *module = &listed->module;
	uint64_t done = module->start;
	struct pe_section section;
	listed->is_stored = pe->layout == IMAGE_MAPPED;
	add_mapping(md, module, &done, done + to_next_page(pe->headers_size), PROT_READ);
	for (size_t i = 0; pe_section(pe, i, &section); i++) {
		uint64_t start = module->start + section.rva;
		add_mapping(md, module, &done, start, PROT_NONE);
		add_mapping(md, module, &done, start + to_next_page(section.virtual_size),
			    section.prot & ~(listed->is_foreign ? PROT_EXEC : 0));
		if (section.virtual_size && !(section.prot & PROT_WRITE) && !section.is_discardable)
			listed->is_stored &= is_stored(md, start, section.virtual_size);
	}
	add_mapping(md, module, &done, module->end, PROT_NONE);
}

// One from C++/CLI has native functions too, and counts as a library.
static bool is_assembly(struct minidump *md, const struct module *module, const struct pe_image *pe)
{
	struct pe_directory header = pe_directory(pe, PE_DIRECTORY_CLI);
	if (!header.size)
		return false;
	uint32_t flags = CLI_HAS_NO_OTHER_CODE;
	struct bytes in_file = pe->layout == IMAGE_FLAT ? pe_bytes_at(pe, header.rva + CLI_FLAGS)
							: (struct bytes){0};
	if (in_file.len)
		flags = in_file.data[0];
	dump_read_own(&md->dump.target, module->start + header.rva + CLI_FLAGS, &flags,
		      sizeof(flags));
	return flags & CLI_HAS_NO_OTHER_CODE;
}

static bool find_headers(struct minidump *md, struct minidump_module *listed,
			 uint8_t page[TARGET_PAGE_SIZE], struct pe_image *ret)
{
	size_t len = dump_read_own(&md->dump.target, listed->module.start, page, TARGET_PAGE_SIZE);
	struct error *err = pe_open((struct bytes){page, len}, IMAGE_MAPPED, ret);
	bool found = !err;
	error_destroy(err);
	if (found || !open_file(md, listed))
		return found;
	*ret = listed->file;
	return true;
}

// From a VS_FIXEDFILEINFO.
static void take_version(struct reader *r, struct module *module)
{
	static const uint8_t places[] = {1, 0, 3, 2};
	if (reader_u32(r) != VERSION_SIGNATURE)
		return;
	reader_u32(r); // that of the structure
	for (size_t i = 0; i < ARRAY_LEN(places); i++)
		module->version[places[i]] = reader_u16(r);
}

// For a writer that has not copied it from the module's resources.
static void find_version(struct minidump *md, struct module *module, const struct pe_image *pe)
{
	struct pe_directory place = pe_directory(pe, PE_DIRECTORY_RESOURCES);
	struct bytes resources =
		pe->layout == IMAGE_FLAT
			? pe_directory_bytes(pe, place)
			: dump_view(&md->dump.target, module->start + place.rva, place.size);
	size_t len = MIN(resources.len, RESOURCES_SEARCHED);
	const uint8_t *found =
		len ? memmem(resources.data, len, &(uint32_t){VERSION_SIGNATURE}, sizeof(uint32_t))
		    : NULL;
	if (found)
		take_version(&(struct reader){resources.data, len,
					      .pos = (size_t)(found - resources.data)},
			     module);
}

static void measure(struct minidump *md, struct minidump_module *listed)
{
	struct module *module = &listed->module;
	uint8_t page[TARGET_PAGE_SIZE];
	struct pe_image pe;
	if (!find_headers(md, listed, page, &pe)) {
		add_mapping(md, module, &(uint64_t){module->start}, module->end,
			    PROT_READ | PROT_EXEC);
		return;
	}
	// The emulator of a 32-bit process has modules whose code would be misread.
	listed->is_foreign = pe.machine != md->dump.target.arch->windows->machine &&
			     !pe_directory(&pe, PE_DIRECTORY_CLI).size;
	if (listed->is_foreign || is_assembly(md, module, &pe))
		module->format = NULL;
	else if (pe.entry)
		module->entry = module->start + pe.entry;
	if (module->format && !module->version[0] && !module->version[1])
		find_version(md, module, &pe);
	map_sections(md, listed, &pe);
}

static int compare_modules(const void *a, const void *b)
{
	return COMPARE(((const struct module *)a)->start, ((const struct module *)b)->start);
}

static void read_list(struct minidump *md)
{
	for (struct reader list = minidump_list(md, STREAM_MODULES, RECORD_SIZE);
	     reader_left(&list) && md->modules.len < MODULES_MAX;) {
		struct reader r = reader_sub(&list, RECORD_SIZE);
		uint64_t start = reader_u64(&r), end = start + reader_u32(&r);
		reader_u32(&r); // a checksum
		uint32_t time_stamp = reader_u32(&r);
		const char *path = minidump_string(md, reader_u32(&r));
		path = path ? path : bytemap_intern(&md->dump.target.texts, "?");
		struct module module = {.start = start,
					.end = end,
					.bias = start,
					.path = path,
					.name = path_basename(path),
					.format = &pe_module_format,
					.is_program = md->modules.len == 0}; // it is loaded first
		take_version(&r, &module);
		if (end > start)
			vec_push(&md->modules,
				 (struct minidump_module){module, .time_stamp = time_stamp});
	}
}

// Windows' own folder is the one above that of ntdll.dll, which every process has.
static void mark_system(struct minidump *md)
{
	const char *path = NULL, *end = NULL;
	vec_each (listed, &md->modules) {
		if (end || !module_is_library(&listed->module, "ntdll"))
			continue;
		path = listed->module.path;
		end = memrchr(path, '\\', (size_t)MAX(listed->module.name - path - 1, 0));
	}
	vec_each (listed, &md->modules)
		listed->module.is_system = end && strncasecmp(listed->module.path, path,
							      (size_t)(end + 1 - path)) == 0;
}

void minidump_read_modules(struct minidump *md)
{
	read_list(md);
	mark_system(md);
	vec_sort(&md->modules, compare_modules);
	size_t kept = 0;
	vec_each (listed, &md->modules)
		if (!kept || listed->module.start >= md->modules.items[kept - 1].module.end)
			md->modules.items[kept++] = *listed;
	md->modules.len = kept;
}

void minidump_measure_modules(struct minidump *md)
{
	vec_each (listed, &md->modules)
		measure(md, listed);
}

void minidump_list_modules(struct target *target)
{
	vec_each (listed, &((struct minidump *)target)->modules)
		vec_push(&target->modules, &listed->module);
}

bool minidump_needs_file(const struct dump *dump, const struct module *module)
{
	return !module_of(module)->is_stored && dump->whole_size <= dump->file.len;
}

void minidump_free_modules(struct minidump *md)
{
	vec_each (listed, &md->modules)
		if (listed->loaded)
			munmap(listed->loaded, size_of(listed));
	vec_deinit(&md->modules);
}

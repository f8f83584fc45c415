#include "runtime/dotnet/r2r/image.h"

#include "base/sorted.h"
#include "native/pe/functions.h"
#include "runtime/dotnet/cpu.h"
#include "runtime/dotnet/methoddesc.h"
#include "runtime/dotnet/r2r/fixups.h"
#include "runtime/dotnet/r2r/native_format.h"
#include "runtime/dotnet/tables.h"

enum {
	HEADER_MAGIC = 0x525452, // "RTR"
	PART_IMPORTS = 101,
	PART_FUNCTIONS = 102,
	PART_ENTRY_POINTS = 103,
	PART_CLAUSES = 104,
	PART_DEBUG_INFO = 105,
	PART_THUNKS = 106,
	PART_INSTANCES = 109,
	PART_MANIFEST = 112,
	ENTRY_HAS_FIXUPS = 1,
};

static void note_part(struct dotnet_image *image, uint32_t type, struct pe_directory part)
{
	const struct pe_image *pe = &image->module->image.pe;
	switch (type) {
	case PART_IMPORTS:
		image->imports = part;
		break;
	case PART_FUNCTIONS:
		image->functions = pe_directory_bytes(pe, part);
		break;
	case PART_ENTRY_POINTS:
		image->entry_points = part;
		break;
	case PART_CLAUSES:
		image->clauses = part;
		break;
	case PART_DEBUG_INFO:
		image->debug_info = part;
		break;
	case PART_THUNKS:
		image->thunks = part;
		break;
	case PART_INSTANCES:
		image->instances = part;
		break;
	case PART_MANIFEST: // if it is malformed, what it would name stays unnamed
		error_destroy(metadata_open(pe_directory_bytes(pe, part), &image->manifest));
		break;
	default:
		break;
	}
}

static struct dotnet_image *read_image(struct dotnet_module *module, uint64_t base)
{
	struct bytes header = module->image.native_header;
	struct reader r = reader_of(header.data, header.len);
	if (reader_u32(&r) != HEADER_MAGIC)
		return NULL;
	struct dotnet_image *image = xcalloc(1, sizeof(*image));
	*image = (struct dotnet_image){
		.module = module, .base = base, .major_version = reader_u16(&r)};
	reader_take(&r, sizeof(uint16_t) + sizeof(uint32_t)); // minor version, flags
	for (uint32_t left = reader_u32(&r); left && !r.failed; left--) {
		uint32_t type = reader_u32(&r), rva = reader_u32(&r), size = reader_u32(&r);
		note_part(image, type, (struct pe_directory){rva, size});
	}
	return image;
}

static void add_ends(struct dotnet *dn, struct dotnet_image *image)
{
	struct reader pairs = reader_of(image->functions.data, image->functions.len);
	size_t count = image->functions.len / sizeof(uint64_t);
	image->with_ends = xcalloc(count, sizeof(*image->with_ends));
	for (size_t i = 0; i < count; i++)
		image->with_ends[i] = dotnet_function_of_pair(dn, image->base, reader_u64(&pairs));
	image->functions = (struct bytes){(const uint8_t *)image->with_ends,
					  count * sizeof(*image->with_ends)};
}

struct dotnet_image *dotnet_image_of(struct dotnet *dn, const struct dotnet_section *section)
{
	struct dotnet_module *module =
		section->kind == SECTION_IMAGE ? dotnet_module_at(dn, section->module) : NULL;
	if (module && module->extent.start != section->begin) {
		diagnostics_partial(dn->diagnostics,
				    "precompiled code in a composite image is not shown");
		return NULL;
	}
	if (!dotnet_module_load(dn, module))
		return NULL;
	if (!module->precompiled) {
		module->precompiled = read_image(module, section->begin);
		if (module->precompiled && dn->cpu->function_length)
			add_ends(dn, module->precompiled);
	}
	return module->precompiled;
}

struct dotnet_image *dotnet_image_at(struct dotnet *dn, uint64_t address)
{
	struct dotnet_section section;
	return dotnet_section_at(dn, address, &section) ? dotnet_image_of(dn, &section) : NULL;
}

void dotnet_image_destroy(struct dotnet_image *image)
{
	if (!image)
		return;
	vec_deinit(&image->entries);
	free(image->with_ends);
	free(image);
}

// Packed data may refer to what lies before it, so the reader starts where the image does.
struct reader image_reader_at(const struct dotnet_image *image, uint32_t rva)
{
	struct bytes whole = image->module->image.pe.bytes;
	struct bytes rest = rva ? pe_bytes_at(&image->module->image.pe, rva) : (struct bytes){0};
	if (!rest.len)
		return (struct reader){.data = whole.data, .failed = true};
	size_t start = (size_t)(rest.data - whole.data);
	return (struct reader){.data = whole.data, .len = start + rest.len, .pos = start};
}

bool dotnet_precompiled_function_at(struct dotnet *dn, const struct dotnet_section *section,
				    uint64_t address, struct runtime_function *ret)
{
	const struct dotnet_image *image = dotnet_image_of(dn, section);
	return image && pe_function_at(image->functions, address - image->base, ret);
}

// Files the entry under its function, which sorts them.
static void add_entry(struct dotnet_image *image, struct reader *r, struct image_entry entry)
{
	uint32_t number = packed_unsigned(r);
	entry.function = number >> (number & ENTRY_HAS_FIXUPS ? 2 : 1);
	if (!r->failed && entry.function < pe_function_count(image->functions))
		image->entries.items[entry.function] = entry;
}

static void add_row(void *image, uint32_t index, struct reader *r)
{
	add_entry(image, r, (struct image_entry){.row = index + 1});
}

// The image leads from methods to code only, so the way back is built here.
static void index_entries(struct dotnet_image *image)
{
	if (image->is_indexed)
		return;
	image->is_indexed = true;
	image->entries.cap = pe_function_count(image->functions);
	image->entries.items = xcalloc(image->entries.cap, sizeof(struct image_entry));
	packed_array_each(image_reader_at(image, image->entry_points.rva),
			  metadata_rows(&image->module->md, TABLE_METHOD), add_row, image);
	struct reader start = image_reader_at(image, image->instances.rva);
	struct packed_table table = packed_table_at(start);
	for (struct reader r; packed_table_next(&table, &r);) {
		uint32_t signature = image->instances.rva + (uint32_t)(r.pos - start.pos);
		fixup_skip_method(&r);
		add_entry(image, &r, (struct image_entry){.signature = signature});
	}
	for (size_t i = 0; i < image->entries.cap; i++)
		if (image->entries.items[i].row || image->entries.items[i].signature)
			image->entries.items[image->entries.len++] = image->entries.items[i];
}

static struct runtime_function extent_of(const struct dotnet_image *image,
					 const struct image_entry *entry)
{
	struct runtime_function extent = pe_function(image->functions, entry->function);
	uint32_t last = (entry < vec_last(&image->entries) ? entry[1].function
							   : pe_function_count(image->functions)) -
			1;
	extent.end = MAX(extent.begin, pe_function(image->functions, last).end);
	return extent;
}

const struct image_entry *image_entry_at(struct dotnet_image *image, uint64_t address)
{
	uint32_t functions = pe_functions_up_to(image->functions, address - image->base);
	if (!functions ||
	    address - image->base >=
		    pe_function(image->functions, pe_function_count(image->functions) - 1).end)
		return NULL;
	index_entries(image);
	size_t after = BISECT(i, image->entries.len, image->entries.items[i].function < functions);
	const struct image_entry *entry = after ? &image->entries.items[after - 1] : NULL;
	return entry && address - image->base < extent_of(image, entry).end ? entry : NULL;
}

struct method image_method(struct dotnet *dn, const struct dotnet_image *image,
			   const struct image_entry *entry)
{
	struct runtime_function extent = extent_of(image, entry);
	uint64_t address = image->base + extent.begin;
	uint64_t info = dotnet_word(dn, image->module->address + dn->layout.module_precompiled);
	uint64_t desc = entry->row ? dotnet_method_of_row(dn, image->module, entry->row)
				   : dotnet_hash_map_find(dn, info + dn->layout.precompiled_methods,
							  address);
	return (struct method){.address = address,
			       .size = extent.end - extent.begin,
			       .kind = KIND_PRECOMPILED,
			       .handle = desc ? desc : address,
			       .detail = desc};
}

void image_each_method(struct dotnet *dn, struct dotnet_image *image, method_visit_fn *visit,
		       void *arg)
{
	index_entries(image);
	vec_each (entry, &image->entries) {
		struct method method = image_method(dn, image, entry);
		visit(arg, &method);
	}
}

// A table of pairs, a method and its first clause, which one more pair ends.
struct bytes image_clauses_of(const struct dotnet_image *image, uint64_t method)
{
	struct bytes table = pe_directory_bytes(&image->module->image.pe, image->clauses);
	struct reader r = reader_of(table.data, table.len);
	while (reader_left(&r)) {
		uint32_t start = reader_u32(&r), clauses = reader_u32(&r);
		if (image->base + start != method)
			continue;
		reader_u32(&r);
		return pe_directory_bytes(&image->module->image.pe,
					  (struct pe_directory){clauses, reader_u32(&r) - clauses});
	}
	return (struct bytes){0};
}

struct bytes image_debug_info_of(const struct dotnet_image *image, const struct image_entry *entry)
{
	struct reader r = image_reader_at(image, image->debug_info.rva);
	if (!packed_array_seek(&r, entry->function))
		return (struct bytes){0};
	size_t start = r.pos;
	uint32_t shared_before = packed_unsigned(&r);
	if (shared_before)
		reader_seek(&r, start - shared_before);
	return (struct bytes){r.data + r.pos, reader_left(&r)};
}

uint32_t image_import_at(const struct dotnet_image *image, uint64_t address)
{
	struct bytes sections = pe_directory_bytes(&image->module->image.pe, image->imports);
	struct reader r = reader_of(sections.data, sections.len);
	while (reader_left(&r)) {
		uint64_t offset = address - image->base - reader_u32(&r);
		uint32_t size = reader_u32(&r);
		reader_take(&r, sizeof(uint16_t) + 2); // flags, type, size of a cell
		uint32_t signatures = reader_u32(&r);
		reader_u32(&r);
		if (offset >= size || offset % WORD_SIZE)
			continue;
		struct reader list = image_reader_at(image, signatures);
		reader_take(&list, offset / WORD_SIZE * sizeof(uint32_t));
		return reader_u32(&list);
	}
	return 0;
}

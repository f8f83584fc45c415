#include "target/pe/module.h"

#include <sys/mman.h>

enum { RELOCATION_32 = 3, RELOCATION_64 = 10, RELOCATION_BLOCK_HEADER = 8 };

bool pe_read_headers(struct target *target, const struct module *module,
		     uint8_t page[TARGET_PAGE_SIZE], struct pe_image *ret)
{
	size_t len = target_read_some(target, module->start, page, TARGET_PAGE_SIZE);
	struct error *err = pe_open((struct bytes){page, len}, IMAGE_MAPPED, ret);
	bool opened = !err;
	error_destroy(err);
	return opened;
}

static void relocate(const struct pe_image *file, uint64_t distance, uint8_t *image)
{
	struct bytes table = pe_directory_bytes(file, pe_directory(file, PE_DIRECTORY_RELOCATIONS));
	for (struct reader r = reader_of(table.data, table.len); reader_left(&r);) {
		uint64_t page = reader_u32(&r);
		struct reader block =
			reader_sub(&r, (uint64_t)reader_u32(&r) - RELOCATION_BLOCK_HEADER);
		while (reader_left(&block)) {
			unsigned entry = reader_u16(&block), kind = entry >> 12;
			uint64_t rva = page + (entry & 0xfff), value = 0;
			size_t size = kind == RELOCATION_64 ? 8 : kind == RELOCATION_32 ? 4 : 0;
			if (!size || rva + size > file->image_size)
				continue;
			memcpy(&value, image + rva, size);
			value += distance;
			memcpy(image + rva, &value, size);
		}
	}
}

void pe_load(const struct pe_image *file, uint64_t base, uint8_t *image)
{
	memcpy(image, file->bytes.data,
	       MIN(MIN(file->bytes.len, file->headers_size), file->image_size));
	struct pe_section section;
	for (size_t i = 0; pe_section(file, i, &section); i++) {
		struct bytes bytes = pe_bytes_at(file, section.rva);
		if (bytes.len && section.rva < file->image_size)
			memcpy(image + section.rva, bytes.data,
			       MIN(bytes.len, file->image_size - section.rva));
	}
	if (base != file->preferred_base)
		relocate(file, base - file->preferred_base, image);
}

// The addresses of imports lie among the constants, and the loader fills them in.
uint32_t pe_unwritten_from(const struct pe_image *pe, uint32_t rva)
{
	uint64_t end = rva < pe->headers_size ? pe->headers_size : 0;
	struct pe_section section;
	for (size_t i = 0; pe_section(pe, i, &section); i++)
		if (rva - section.rva < section.virtual_size && !(section.prot & PROT_WRITE))
			end = (uint64_t)section.rva + section.virtual_size;
	struct pe_directory imports = pe_directory(pe, PE_DIRECTORY_IMPORT_ADDRESSES);
	if (imports.size && rva < (uint64_t)imports.rva + imports.size)
		end = MIN(end, imports.rva);
	end = MIN(end, pe->image_size);
	return end > rva ? (uint32_t)(end - rva) : 0;
}

const struct module_format pe_module_format = {0};

// PE files as the modules of a Windows process.
#pragma once

#include "target/format.h"
#include "target/pe/image.h"

// A Windows dump lists its modules itself, so this is not among module_formats.
extern const struct module_format pe_module_format;

// The headers of a module in the target's memory. `ret` is a view of `page`.
bool pe_read_headers(struct target *target, const struct module *module,
		     uint8_t page[TARGET_PAGE_SIZE], struct pe_image *ret);

// Makes from a file what the loader made of it at `base`, in the zeroed `image`, which has the size
// that the file's header states.
void pe_load(const struct pe_image *file, uint64_t base, uint8_t *image);
// How many bytes from `rva` on are as pe_load() made them in any process; 0 if the process may have
// written there.
uint32_t pe_unwritten_from(const struct pe_image *pe, uint32_t rva);

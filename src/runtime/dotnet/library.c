#include "runtime/dotnet/library.h"

#include "target/format.h"

enum { LIBRARY_SIZE_MAX = 1 << 28 };

// A dump may have holes in one, such as a Windows module's addresses of imports.
static void copy_mapping(struct target *target, const struct mapping *mapping, uint8_t *out)
{
	for (uint64_t at = mapping->start; at < mapping->end;
	     at += TARGET_PAGE_SIZE - at % TARGET_PAGE_SIZE)
		at += target_read_some(target, at, out + (at - mapping->start), mapping->end - at);
}

// From memory, which also serves where an update has replaced the file.
struct library_copy dotnet_copy_library(struct dotnet *dn, const struct module *module)
{
	size_t size = module ? module->end - module->start : 0;
	if (size < WORD_SIZE || size > LIBRARY_SIZE_MAX)
		return (struct library_copy){0};
	// Not from the heap, so that the room of the code never becomes memory.
	uint8_t *data =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (data == MAP_FAILED)
		alloc_fail();
	struct library_copy copy = {data, size, module->start, data};
	size_t count;
	const struct mapping *mappings = target_mappings(dn->target, &count);
	// Older linkers put constants into the first segment, together with the code.
	for (const struct mapping *m = mappings; m < mappings + count; m++)
		if (m->start >= module->start && m->end <= module->end && *m->path &&
		    (m->start == module->start || !(m->prot & PROT_EXEC)))
			copy_mapping(dn->target, m, copy.owned + (m->start - copy.base));
	// createdump leaves out the constants that hold pointers.
	if (!target_is_running(dn->target) && module_is_native(module) &&
	    module->format->restore_constants)
		module->format->restore_constants(dn->target, module, data);
	return copy;
}

void library_copy_deinit(struct library_copy *library)
{
	if (library->owned)
		munmap(library->owned, library->len);
}

const struct library_copy *dotnet_runtime_library(struct dotnet *dn)
{
	if (!dn->library) {
		dn->library = xmalloc(sizeof(*dn->library));
		*dn->library = dotnet_copy_library(dn, dn->base.module);
	}
	return dn->library;
}

void dotnet_library_destroy(struct library_copy *library)
{
	if (library)
		library_copy_deinit(library);
	free(library);
}

static struct reader reader_at(const struct library_copy *library, uint64_t address)
{
	struct reader r = reader_of(library->data, library->len);
	reader_seek(&r, address - library->base);
	return r;
}

uint64_t library_word(const struct library_copy *library, uint64_t address)
{
	struct reader r = reader_at(library, address);
	return reader_u64(&r);
}

// Pointers are near the end, so this way the untouched room of the code is not looked at.
uint64_t library_find_word(const struct library_copy *library, uint64_t value)
{
	for (size_t i = library->len / WORD_SIZE; i-- > 0;)
		if (memcmp(library->data + i * WORD_SIZE, &value, WORD_SIZE) == 0)
			return library->base + i * WORD_SIZE;
	return 0;
}

const char *library_string(const struct library_copy *library, uint64_t address)
{
	struct reader r = reader_at(library, address);
	return reader_string(&r);
}

// Its place among the globals changes between patch releases, but it is the only one that is
// read-only and starts with a number other than zero.
uint64_t dotnet_stack_cookie(struct dotnet *dn)
{
	for (uint32_t i = 0; !dn->cookie_is_known && !dn->cookie && i < DOTNET_GLOBALS_SEARCHED;
	     i++) {
		uint64_t address = dotnet_global_address(dn, i);
		const struct mapping *mapping = target_mapping_at(dn->target, address);
		uint64_t value = dotnet_word(dn, address);
		if (mapping && mapping->prot == PROT_READ && (uint32_t)value &&
		    !target_mapping_at(dn->target, value))
			dn->cookie = value;
	}
	dn->cookie_is_known = true;
	return dn->cookie;
}

// A PE file: loaded as for a dump that lacks it, and then read as the one module of a dump.
#include "base/alloc.h"
#include "support/windows_dump.h"
#include "target/pe/module.h"

enum {
	BASE = 0x10000000,
	IMAGE_SIZE_MAX = 1 << 18,

	// Where the parts of the dump are, in words of 32 bits.
	DIRECTORY = 8,
	SYSTEM = 20,
	THREADS = 26,
	MODULES = 39,
	MEMORY = 67,
	IMAGE = 72,
};

#define STREAM(kind, start, end) kind, 4 * ((end) - (start)), 4 * (start)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pe_image pe;
	struct error *err = pe_open((struct bytes){data, size}, IMAGE_FLAT, &pe);
	bool is_usable = !err && pe.image_size <= IMAGE_SIZE_MAX;
	error_destroy(err);
	if (!is_usable)
		return 0;
	error_destroy(pe_check_whole(&pe));
	for (uint32_t rva = 0; rva < pe.image_size; rva += TARGET_PAGE_SIZE)
		pe_unwritten_from(&pe, rva);
	// clang-format off
	const uint32_t head[IMAGE] = {
		0x504d444d, 0xa793, 4, 4 * DIRECTORY,
		[DIRECTORY] = STREAM(7, SYSTEM, THREADS), STREAM(3, THREADS, MODULES),
			      STREAM(4, MODULES, MEMORY), STREAM(5, MEMORY, IMAGE),
		[SYSTEM] = 9,
		[THREADS] = 1, 7,
		[MODULES] = 1, BASE, 0, pe.image_size,
		[MEMORY] = 1, BASE, 0, pe.image_size, 4 * IMAGE,
	};
	// clang-format on
	uint8_t *dump = xcalloc(sizeof(head) + pe.image_size, 1);
	memcpy(dump, head, sizeof(head));
	pe_load(&pe, BASE, dump + sizeof(head));
	exercise_windows_dump((struct bytes){dump, sizeof(head) + pe.image_size});
	free(dump);
	return 0;
}

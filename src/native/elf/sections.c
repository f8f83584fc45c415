// The contents of debug sections, which packages compress.
#include <libdeflate.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <zstd.h>

#include "native/module.h"

enum { COMPRESSED_ZSTD = 2, SECTION_MAX = 1 << 30, RATIO_MAX = 1032, HUGE_PAGE = 2 << 20 };

struct unpacking {
	struct bytes stored;
	uint8_t *out;
	size_t size;
	bool done;
	pthread_t thread;
};

uint64_t section_size(const struct elf_view *elf, const Elf64_Shdr *section)
{
	struct bytes stored = elf_view_contents(elf, section);
	if (!(section->sh_flags & SHF_COMPRESSED))
		return stored.len;
	Elf64_Chdr header;
	if (stored.len < sizeof(header))
		return 0;
	memcpy(&header, stored.data, sizeof(header));
	return header.ch_size <= MIN(SECTION_MAX, stored.len * RATIO_MAX) ? header.ch_size : 0;
}

bool section_unpack(struct bytes stored, uint8_t *out, size_t size)
{
	Elf64_Chdr header;
	memcpy(&header, stored.data, sizeof(header));
	const uint8_t *packed = stored.data + sizeof(header);
	size_t packed_size = stored.len - sizeof(header);
	if (header.ch_type == COMPRESSED_ZSTD)
		return ZSTD_decompress(out, size, packed, packed_size) == size;
	// libdeflate is three times as quick as zlib, and this is most of the time of `stack`.
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	if (!inflater)
		alloc_fail();
	bool done = header.ch_type == ELFCOMPRESS_ZLIB &&
		    libdeflate_zlib_decompress(inflater, packed, packed_size, out, size, NULL) ==
			    LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return done;
}

// Faulting small pages in one by one would take half as long as the unpacking itself.
static uint8_t *allocate(struct native *native, size_t size)
{
	size_t len = size < HUGE_PAGE / 2 ? size : (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
	uint8_t *data = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (data == MAP_FAILED)
		alloc_fail();
	madvise(data, len, MADV_HUGEPAGE);
	vec_push(&native->own_mappings, (struct bytes){data, len});
	return data;
}

static void *run_unpacking(void *arg)
{
	struct unpacking *job = arg;
	job->done = section_unpack(job->stored, job->out, job->size);
	return NULL;
}

// False if the section is not compressed, or is damaged.
static bool plan_unpacking(struct native *native, const struct elf_view *elf,
			   const Elf64_Shdr *section, struct unpacking *ret)
{
	size_t size = section->sh_flags & SHF_COMPRESSED ? section_size(elf, section) : 0;
	if (size)
		*ret = (struct unpacking){.stored = elf_view_contents(elf, section),
					  .out = allocate(native, size),
					  .size = size};
	return size != 0;
}

void native_unpack_ahead(struct native *native, const struct elf_view *elf, const char *name)
{
	Elf64_Shdr section;
	struct unpacking *job = arena_new(&native->arena, struct unpacking);
	if (native->ahead || !elf_view_find_section(elf, name, &section) ||
	    !plan_unpacking(native, elf, &section, job))
		return;
	// The thread must not take the SIGCHLD that ends a pause.
	sigset_t all, before;
	sigfillset(&all);
	sigdelset(&all, SIGBUS); // which a file that is cut raises in the thread that reads it
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&job->thread, NULL, run_unpacking, job) == 0)
		native->ahead = job;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void native_await_unpacking(struct native *native)
{
	if (native->ahead)
		pthread_join(native->ahead->thread, NULL);
	native->ahead = NULL;
}

struct bytes native_section(struct native *native, const struct elf_view *elf, const char *name)
{
	Elf64_Shdr section;
	if (!elf_view_find_section(elf, name, &section))
		return (struct bytes){0};
	struct bytes stored = elf_view_contents(elf, &section);
	if (!(section.sh_flags & SHF_COMPRESSED))
		return stored;
	struct unpacking now = {0}, *job = &now;
	if (native->ahead && native->ahead->stored.data == stored.data) {
		job = native->ahead;
		native_await_unpacking(native);
	} else if (plan_unpacking(native, elf, &section, job)) {
		run_unpacking(job);
	}
	return (struct bytes){job->out, job->done ? job->size : 0};
}

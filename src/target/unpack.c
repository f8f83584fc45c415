// Compressed cores. A core is read at random, so it is unpacked first; its pages of zeros, which
// are most of it, become holes.
#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "target/elf/core.h"
#include "target/elf/cpu.h"
#include "target/packing.h"

enum {
	CHUNK = 1 << 20,
	SPACE_KEPT_FREE = 64 << 20,
};
#define UNPACKED_MAX (UINT64_C(1) << 40)

struct unpacker {
	const struct packing *packing;
	struct reader packed;
	void *decoder; // NULL between frames, so at the end of a whole file
	bool ended, damaged;
};

static size_t unpack_chunk(struct unpacker *u, uint8_t *data)
{
	struct unpack_chunk chunk = {data, 0, CHUNK};
	while (!u->ended && chunk.len < chunk.size) {
		if (!u->decoder)
			u->decoder = u->packing->create();
		size_t before = u->packed.pos + chunk.len;
		enum unpack_step step = u->packing->step(u->decoder, &u->packed, &chunk);
		u->damaged = step == UNPACK_DAMAGED;
		u->ended = u->damaged || u->packed.pos + chunk.len == before;
		if (step != UNPACK_FRAME_END)
			continue;
		u->packing->destroy(u->decoder);
		u->decoder = NULL;
		// Another frame may follow, or padding.
		while (reader_left(&u->packed) && !u->packed.data[u->packed.pos])
			u->packed.pos++;
		u->ended = !reader_left(&u->packed);
	}
	return chunk.len;
}

// The first chunk tells, so that nothing else is unpacked in vain.
static struct error *check_start(const struct unpacker *u, struct bytes start, const char *path)
{
	struct elf_view elf;
	TRY(elf_cpu_check_file(start, path));
	if (u->damaged || (elf_view_init(&elf, start) && elf.header.e_type == ET_CORE))
		return NULL;
	if (start.len < sizeof(Elf64_Ehdr) && u->decoder)
		return error_hint(
			error_new(ERR_TRUNCATED, "%s is cut off: none of it can be unpacked", path),
			"Copy it again.");
	return error_hint(
		error_new(ERR_UNSUPPORTED,
			  "%s is compressed with %s, and what it holds is not a 64-bit ELF core",
			  path, u->packing->name),
		"Only a core is read compressed. Unpack a snapshot, a tar archive or any other "
		"file first.");
}

static bool is_zero(const uint8_t *data, size_t len)
{
	return data[0] == 0 && memcmp(data, data + 1, len - 1) == 0;
}

// Returns 0 or an errno. Stops short of filling the disk, which the target may share.
static int write_sparse(int fd, uint64_t offset, const uint8_t *data, size_t len)
{
	struct statvfs disk;
	if (fstatvfs(fd, &disk) == 0 && disk.f_blocks &&
	    disk.f_bavail * disk.f_frsize < SPACE_KEPT_FREE)
		return ENOSPC;
	for (size_t start = 0, end; start < len; start = end + TARGET_PAGE_SIZE) {
		for (end = start;
		     end < len && !is_zero(data + end, MIN(len - end, TARGET_PAGE_SIZE));)
			end = MIN(len, end + TARGET_PAGE_SIZE);
		if (end == start)
			continue;
		lseek(fd, (off_t)(offset + start), SEEK_SET);
		int failure = file_write_all(fd, data + start, end - start);
		if (failure)
			return failure;
	}
	return 0;
}

static const char *temporary_folder(void)
{
	const char *folder = getenv("TMPDIR");
	return folder && folder[0] ? folder : "/tmp";
}

static struct error *cannot_store(int failure, const char *path)
{
	return error_hint(
		error_errno(failure, "cannot unpack %s into %s", path, temporary_folder()),
		"Set TMPDIR to a writable folder with room for the unpacked core.");
}

static struct error *unpack_into(struct unpacker *u, int fd, const char *path,
				 struct diagnostics *diagnostics)
{
	uint8_t *chunk = xmalloc(CHUNK);
	uint64_t total = 0;
	int failure = 0;
	struct error *err = NULL;
	while (!u->ended && !failure) {
		size_t len = unpack_chunk(u, chunk);
		err = total ? NULL : check_start(u, (struct bytes){chunk, len}, path);
		if (err)
			break;
		failure = total > UNPACKED_MAX ? EFBIG : write_sparse(fd, total, chunk, len);
		total += len;
		diagnostics_progress(diagnostics, "unpacking the core", u->packed.pos,
				     u->packed.len);
	}
	free(chunk);
	TRY(err);
	if (!failure && ftruncate(fd, (off_t)total) < 0)
		failure = errno;
	if (failure)
		return cannot_store(failure, path);
	if (u->damaged)
		return error_hint(
			error_new(ERR_MALFORMED, "the compressed data of %s is damaged", path),
			"Copy the core again.");
	return NULL;
}

static struct error *unpack(struct unpacker *u, const char *path, struct diagnostics *diagnostics,
			    struct bytes *ret)
{
	char *name = xasprintf("%s/jitglass-core-XXXXXX", temporary_folder());
	int fd = mkostemp(name, O_CLOEXEC), failure = errno;
	if (fd >= 0)
		unlink(name);
	free(name);
	if (fd < 0)
		return cannot_store(failure, path);
	struct error *err = unpack_into(u, fd, path, diagnostics);
	if (!err)
		err = file_map_fd(fd, path, ret);
	close(fd);
	return err;
}

struct error *core_map(const char *path, struct diagnostics *diagnostics, struct bytes *ret)
{
	struct bytes file;
	TRY(file_map(path, &file));
	struct unpacker u = {.packing = packing_of(file), .packed = reader_of(file.data, file.len)};
	if (!u.packing) {
		*ret = file;
		return NULL;
	}
	struct error *err = unpack(&u, path, diagnostics, ret);
	if (u.decoder)
		u.packing->destroy(u.decoder);
	file_unmap(&file);
	return err;
}

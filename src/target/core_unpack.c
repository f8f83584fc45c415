// Compressed cores. A core is read at random, so it is unpacked first; its pages of zeros, which
// are most of it, become holes.
#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/file.h"
#include "target/core.h"

enum {
	CHUNK = 1 << 20,
	GZIP_WINDOW = 16 + MAX_WBITS,
	ZSTD_WINDOW_LOG_MAX = 31, // what `zstd --long=31` needs
	SPACE_KEPT_FREE = 64 << 20,
};
#define UNPACKED_MAX (UINT64_C(1) << 40)

struct unpacker {
	struct reader packed;
	z_stream gzip;
	ZSTD_DStream *zstd; // NULL for gzip
	bool ended, damaged;
};

static size_t unpack_zstd(struct unpacker *u, uint8_t *out)
{
	ZSTD_inBuffer in = {u->packed.data, u->packed.len, u->packed.pos};
	ZSTD_outBuffer chunk = {out, CHUNK, 0};
	while (!u->ended && chunk.pos < CHUNK) {
		size_t result = ZSTD_decompressStream(u->zstd, &chunk, &in);
		if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
			alloc_fail();
		u->damaged = ZSTD_isError(result);
		u->ended = u->damaged || (in.pos == in.size && chunk.pos < CHUNK);
	}
	u->packed.pos = in.pos;
	return chunk.pos;
}

static size_t unpack_gzip(struct unpacker *u, uint8_t *out)
{
	z_stream *gzip = &u->gzip;
	gzip->next_out = out;
	gzip->avail_out = CHUNK;
	while (!u->ended && gzip->avail_out) {
		gzip->next_in = u->packed.data + u->packed.pos;
		gzip->avail_in = (uInt)MIN(reader_left(&u->packed), CHUNK);
		int result = inflate(gzip, Z_NO_FLUSH);
		if (result == Z_MEM_ERROR)
			alloc_fail();
		u->packed.pos = (size_t)(gzip->next_in - u->packed.data);
		// Another member may follow, or padding.
		if (result == Z_STREAM_END && reader_left(&u->packed) && *gzip->next_in)
			result = inflateReset(gzip);
		u->ended = result != Z_OK;
		u->damaged = result == Z_DATA_ERROR;
	}
	return CHUNK - gzip->avail_out;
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
				 struct notices *notices)
{
	uint8_t *chunk = xmalloc(CHUNK);
	uint64_t total = 0;
	int failure = 0;
	while (!u->ended && !failure) {
		size_t len = u->zstd ? unpack_zstd(u, chunk) : unpack_gzip(u, chunk);
		// The start is enough for the caller to refuse what is no core.
		u->ended |= total == 0 && (len < SELFMAG || memcmp(chunk, ELFMAG, SELFMAG) != 0);
		failure = total > UNPACKED_MAX ? EFBIG : write_sparse(fd, total, chunk, len);
		total += len;
		notices_progress(notices, "unpacking the core", u->packed.pos, u->packed.len);
	}
	free(chunk);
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

static struct error *unpack(struct unpacker *u, const char *path, struct notices *notices,
			    struct bytes *ret)
{
	char *name = xasprintf("%s/jitglass-core-XXXXXX", temporary_folder());
	int fd = mkostemp(name, O_CLOEXEC), failure = errno;
	if (fd >= 0)
		unlink(name);
	free(name);
	if (fd < 0)
		return cannot_store(failure, path);
	struct error *err = unpack_into(u, fd, path, notices);
	if (!err)
		err = file_map_fd(fd, path, ret);
	close(fd);
	return err;
}

struct error *core_map(const char *path, struct notices *notices, struct bytes *ret)
{
	struct bytes file;
	TRY(file_map(path, &file));
	struct unpacker u = {.packed = reader_of(file.data, file.len)};
	struct reader head = u.packed;
	uint32_t magic = reader_u32(&head);
	struct error *err;
	if (magic == ZSTD_MAGICNUMBER) {
		u.zstd = ZSTD_createDStream();
		if (!u.zstd)
			alloc_fail();
		ZSTD_DCtx_setParameter(u.zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG_MAX);
		err = unpack(&u, path, notices, ret);
		ZSTD_freeDStream(u.zstd);
	} else if ((uint16_t)magic == 0x8b1f) {
		if (inflateInit2(&u.gzip, GZIP_WINDOW) != Z_OK)
			alloc_fail();
		err = unpack(&u, path, notices, ret);
		inflateEnd(&u.gzip);
	} else {
		*ret = file;
		return NULL;
	}
	file_unmap(&file);
	return err;
}

// Compressed dumps, as systemd-coredump writes them. A dump is read at random, so it is unpacked
// first; its pages of zeros, which are most of it, become holes.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <lz4frame.h>
#include <lzma.h>
#include <sys/statvfs.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/file.h"
#include "target/dump.h"

enum {
	CHUNK = 1 << 20,
	SPACE_KEPT_FREE = 64 << 20,
	GZIP_WINDOW = 16 + MAX_WBITS,
	WINDOW_LOG_MAX = 31, // what `zstd --long=31` needs, and more than xz can write
};
#define UNPACKED_MAX (UINT64_C(1) << 40)

enum unpack_step { UNPACK_MORE, UNPACK_FRAME_END, UNPACK_DAMAGED };

struct unpack_chunk {
	uint8_t *data;
	size_t len, size;
};

// A way to compress: a magic number, and a library's streaming decoder.
struct packing {
	const char *name;
	const char *magic;
	size_t magic_len;
	// A decoder is for one frame; a file may have several.
	void *(*create)(void);
	// Takes some of `in`, and adds to `out`.
	enum unpack_step (*step)(void *decoder, struct reader *in, struct unpack_chunk *out);
	void (*destroy)(void *decoder);
};

static void *gzip_create(void)
{
	z_stream *stream = xcalloc(1, sizeof(*stream));
	if (inflateInit2(stream, GZIP_WINDOW) != Z_OK)
		alloc_fail();
	return stream;
}

static enum unpack_step gzip_step(void *decoder, struct reader *in, struct unpack_chunk *out)
{
	z_stream *stream = decoder;
	stream->next_in = in->data + in->pos;
	stream->avail_in = (uInt)MIN(reader_left(in), UINT_MAX);
	stream->next_out = out->data + out->len;
	stream->avail_out = (uInt)(out->size - out->len);
	int result = inflate(stream, Z_NO_FLUSH);
	if (result == Z_MEM_ERROR)
		alloc_fail();
	in->pos = (size_t)(stream->next_in - in->data);
	out->len = out->size - stream->avail_out;
	if (result == Z_OK || result == Z_BUF_ERROR)
		return UNPACK_MORE;
	return result == Z_STREAM_END ? UNPACK_FRAME_END : UNPACK_DAMAGED;
}

static void gzip_destroy(void *decoder)
{
	inflateEnd(decoder);
	free(decoder);
}

static void *zstd_create(void)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	if (!stream)
		alloc_fail();
	ZSTD_DCtx_setParameter(stream, ZSTD_d_windowLogMax, WINDOW_LOG_MAX);
	return stream;
}

static enum unpack_step zstd_step(void *decoder, struct reader *in, struct unpack_chunk *out)
{
	ZSTD_inBuffer from = {in->data, in->len, in->pos};
	ZSTD_outBuffer to = {out->data, out->size, out->len};
	size_t result = ZSTD_decompressStream(decoder, &to, &from);
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		alloc_fail();
	in->pos = from.pos;
	out->len = to.pos;
	return ZSTD_isError(result) ? UNPACK_DAMAGED : result ? UNPACK_MORE : UNPACK_FRAME_END;
}

static void zstd_destroy(void *decoder)
{
	ZSTD_freeDStream(decoder);
}

static void *lz4_create(void)
{
	LZ4F_dctx *context;
	if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)))
		alloc_fail();
	return context;
}

static enum unpack_step lz4_step(void *decoder, struct reader *in, struct unpack_chunk *out)
{
	size_t taken = reader_left(in), made = out->size - out->len;
	size_t result = LZ4F_decompress(decoder, out->data + out->len, &made, in->data + in->pos,
					&taken, NULL);
	if (LZ4F_isError(result))
		return UNPACK_DAMAGED;
	in->pos += taken;
	out->len += made;
	return result ? UNPACK_MORE : UNPACK_FRAME_END;
}

static void lz4_destroy(void *decoder)
{
	LZ4F_freeDecompressionContext(decoder);
}

static void *xz_create(void)
{
	lzma_stream *stream = xcalloc(1, sizeof(*stream));
	if (lzma_stream_decoder(stream, UINT64_C(1) << WINDOW_LOG_MAX, 0) != LZMA_OK)
		alloc_fail();
	return stream;
}

static enum unpack_step xz_step(void *decoder, struct reader *in, struct unpack_chunk *out)
{
	lzma_stream *stream = decoder;
	stream->next_in = in->data + in->pos;
	stream->avail_in = reader_left(in);
	stream->next_out = out->data + out->len;
	stream->avail_out = out->size - out->len;
	lzma_ret result = lzma_code(stream, LZMA_RUN);
	if (result == LZMA_MEM_ERROR)
		alloc_fail();
	in->pos = in->len - stream->avail_in;
	out->len = out->size - stream->avail_out;
	if (result == LZMA_OK || result == LZMA_BUF_ERROR)
		return UNPACK_MORE;
	return result == LZMA_STREAM_END ? UNPACK_FRAME_END : UNPACK_DAMAGED;
}

static void xz_destroy(void *decoder)
{
	lzma_end(decoder);
	free(decoder);
}

#define MAGIC(text) text, sizeof(text) - 1

static const struct packing *packing_of(struct bytes start)
{
	static const struct packing packings[] = {
		{"gzip", MAGIC("\x1f\x8b"), gzip_create, gzip_step, gzip_destroy},
		{"zstd", MAGIC("\x28\xb5\x2f\xfd"), zstd_create, zstd_step, zstd_destroy},
		// pzstd starts with a frame that is to be skipped.
		{"zstd", MAGIC("\x50\x2a\x4d\x18"), zstd_create, zstd_step, zstd_destroy},
		{"lz4", MAGIC("\x04\x22\x4d\x18"), lz4_create, lz4_step, lz4_destroy},
		{"xz", MAGIC("\xfd\x37\x7a\x58\x5a\x00"), xz_create, xz_step, xz_destroy},
	};
	for (const struct packing *each = packings; each < packings + ARRAY_LEN(packings); each++)
		if (start.len >= each->magic_len &&
		    memcmp(start.data, each->magic, each->magic_len) == 0)
			return each;
	return NULL;
}

bool dump_is_packed(struct bytes start)
{
	return packing_of(start) != NULL;
}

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
	TRY(module_check_cpu(start, path));
	if (u->damaged || (start.len >= DUMP_START_SIZE && dump_format_of(start)))
		return NULL;
	if (start.len < DUMP_START_SIZE && u->decoder)
		return error_hint(
			error_new(ERR_TRUNCATED, "%s is cut off: none of it can be unpacked", path),
			"Copy it again.");
	return error_hint(
		error_new(ERR_UNSUPPORTED, "%s is compressed with %s, and what it holds is not %s",
			  path, u->packing->name, dump_format_names),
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
			    struct bytes *ret, int *ret_fd)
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
	if (err)
		close(fd);
	else
		*ret_fd = fd;
	return err;
}

struct error *dump_map(const char *path, struct diagnostics *diagnostics, struct bytes *ret,
		       int *fd)
{
	struct bytes file;
	int opened = -1;
	TRY(file_open_regular(path, &opened));
	struct error *err = file_map_fd(opened, path, &file);
	if (err) {
		close(opened);
		return err;
	}
	struct unpacker u = {.packing = packing_of(file), .packed = reader_of(file.data, file.len)};
	if (!u.packing) {
		*ret = file;
		*fd = opened;
		return NULL;
	}
	close(opened);
	err = unpack(&u, path, diagnostics, ret, fd);
	if (u.decoder)
		u.packing->destroy(u.decoder);
	file_unmap(&file);
	return err;
}

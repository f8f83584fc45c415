#include "target/packing.h"

#include <limits.h>
#include <lz4frame.h>
#include <lzma.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/alloc.h"

enum {
	GZIP_WINDOW = 16 + MAX_WBITS,
	WINDOW_LOG_MAX = 31, // what `zstd --long=31` needs, and more than xz can write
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

const struct packing *packing_of(struct bytes start)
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

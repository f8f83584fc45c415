// The ways in which a core is compressed, as by systemd-coredump: each is a magic number and a
// library's streaming decoder.
#pragma once

#include "base/reader.h"

enum unpack_step { UNPACK_MORE, UNPACK_FRAME_END, UNPACK_DAMAGED };

struct unpack_chunk {
	uint8_t *data;
	size_t len, size;
};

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

// Given the start of a file; NULL if it is not compressed.
const struct packing *packing_of(struct bytes start);

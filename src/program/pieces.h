// A JIT copies data into the code that it makes: a few characters of a string that it compares, or
// the value of a static readonly field. A `struct pieces` has every run of 4 or 8 bytes that such a
// copy can consist of, so that a constant in the code is known to be one by looking it up.
#pragma once

#include "base/map.h"
#include "runtime/data.h"

struct piece {
	enum datum_kind kind;
	uint16_t last_unit; // of the text that it is from, which may be compared on its own
};

enum { PIECE_FILTER_BITS = 16 };

// Zero is empty.
struct pieces {
	struct map narrow, wide; // of 4 and of 8 bytes
	bool in_halves;		 // the CPU has no wider constant than 4 bytes
	uint8_t *filter;	 // a bit for the hash of each one's first 4 bytes
};

// Of a text, only the first and the last two units become narrow pieces, unless `every_pair`.
void pieces_add(struct pieces *pieces, enum datum_kind kind, struct bytes value, bool every_pair);
// `size` is 4 or 8.
bool pieces_find(const struct pieces *pieces, uint64_t value, size_t size, struct piece *ret);
// False if there certainly is none in `bytes`.
bool pieces_may_be_in(const struct pieces *pieces, struct bytes bytes);
void pieces_deinit(struct pieces *pieces);

// Whether a number of 4 or 8 bytes tells next to nothing, as sizes, flags and masks do. It is
// below 65,536, or it or its successor is a number below 1,000 times a power of 2 or of 10.
bool number_is_plain(uint64_t value, size_t size);

#include "runtime/dotnet/r2r/native_format.h"

#include "base/alloc.h"

enum {
	SHORT_FORM_MAX = 4, // bytes; the one longer form is a marker and a whole word
	BLOCK_SIZE = 16,
	HAS_LOW_HALF = 1,
	HAS_HIGH_HALF = 2,
	WIDTH_MASK = 3,
};

// The low bits of the first byte are a one for each further byte, then a zero. `bits` is the
// number of those that hold the value.
static inline uint32_t read_packed(struct reader *r, unsigned *bits)
{
	uint32_t first = reader_u8(r);
	unsigned size = (unsigned)__builtin_ctz(~first) + 1;
	if (size > SHORT_FORM_MAX) {
		r->failed |= size > SHORT_FORM_MAX + 1;
		*bits = 32;
		return reader_u32(r);
	}
	*bits = 7 * size;
	uint32_t value = first;
	for (unsigned i = 1; i < size; i++)
		value |= (uint32_t)reader_u8(r) << 8 * i;
	return value >> size;
}

uint32_t packed_unsigned(struct reader *r)
{
	unsigned bits;
	return read_packed(r, &bits);
}

static int64_t packed_signed(struct reader *r)
{
	unsigned bits;
	int64_t value = read_packed(r, &bits);
	return value >> (bits - 1) ? value - (INT64_C(1) << bits) : value;
}

// Both containers start with a table of offsets, from that table, of 1, 2 or 4 bytes each.
static size_t read_offset(struct reader *r, size_t table, uint32_t header, uint64_t index)
{
	size_t width = (size_t)1 << (header & WIDTH_MASK);
	reader_seek(r, table + index * width);
	return table + reader_uint(r, width);
}

// Each block of elements is a binary tree, with a short cut where a branch holds only one.
bool packed_array_seek(struct reader *r, uint32_t index)
{
	uint32_t header = packed_unsigned(r);
	if (index >= header >> 2)
		return false;
	reader_seek(r, read_offset(r, r->pos, header, index / BLOCK_SIZE));
	for (uint32_t bit = BLOCK_SIZE / 2; bit; bit /= 2) {
		size_t start = r->pos;
		uint32_t node = packed_unsigned(r);
		if ((index & bit) && (node & HAS_HIGH_HALF))
			reader_seek(r, start + (node >> 2));
		else if ((index & bit) || !(node & HAS_LOW_HALF))
			return node == (index % BLOCK_SIZE) << 2 && !r->failed;
	}
	return !r->failed;
}

struct array_walk {
	uint32_t length;
	packed_visit_fn *visit;
	void *arg;
};

// `r` stands at the tree of the `count` elements from `first` on.
static void walk_tree(const struct array_walk *walk, struct reader *r, uint32_t first,
		      uint32_t count)
{
	if (r->failed || first >= walk->length)
		return;
	if (count == 1) {
		walk->visit(walk->arg, first, r);
		return;
	}
	struct reader high = *r;
	uint32_t node = packed_unsigned(r);
	uint32_t only = first - first % BLOCK_SIZE + (node >> 2);
	if (node & HAS_LOW_HALF)
		walk_tree(walk, r, first, count / 2);
	if (node & HAS_HIGH_HALF) {
		reader_seek(&high, high.pos + (node >> 2));
		walk_tree(walk, &high, first + count / 2, count / 2);
	}
	if (!(node & (HAS_LOW_HALF | HAS_HIGH_HALF)) && only - first < count)
		walk_tree(walk, r, only, 1);
}

void packed_array_each(struct reader r, uint32_t length_max, packed_visit_fn *visit, void *arg)
{
	uint32_t header = packed_unsigned(&r);
	struct array_walk walk = {MIN(header >> 2, length_max), visit, arg};
	for (uint32_t first = 0; first < walk.length; first += BLOCK_SIZE) {
		struct reader tree = r;
		reader_seek(&tree, read_offset(&tree, r.pos, header, first / BLOCK_SIZE));
		walk_tree(&walk, &tree, first, BLOCK_SIZE);
	}
}

struct packed_table packed_table_at(struct reader r)
{
	uint32_t header = reader_u8(&r);
	size_t buckets = r.pos;
	r.failed |= header >> 2 >= 32;
	size_t end = read_offset(&r, buckets, header, UINT64_C(1) << (header >> 2 & 31));
	reader_seek(&r, read_offset(&r, buckets, header, 0));
	return (struct packed_table){r, end};
}

bool packed_table_next(struct packed_table *table, struct reader *ret)
{
	struct reader *entries = &table->entries;
	if (entries->failed || entries->pos >= table->end)
		return false;
	reader_u8(entries); // the low byte of its hash
	size_t origin = entries->pos;
	int64_t distance = packed_signed(entries);
	*ret = *entries;
	reader_seek(ret, origin + (uint64_t)distance);
	return !entries->failed;
}

// The two lists of stored memory, and the list of the regions that the process had.
#include <sys/mman.h>

#include "base/sorted.h"
#include "target/minidump/minidump.h"

enum {
	DESCRIPTOR_SIZE = 16, // in both lists
	REGION_SIZE = 48,
	REGION_IS_COMMITTED = 0x1000,

	// The PAGE_* protections that allow each kind of access.
	PAGES_READ = 0xee,
	PAGES_WRITTEN = 0xcc,
	PAGES_EXECUTED = 0xf0,
};

static int compare_pieces(const void *left, const void *right)
{
	const struct minidump_piece *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->size, a->size);
}

static void read_lists(struct minidump *md)
{
	struct bytes stream = md->streams[STREAM_MEMORY_64];
	struct reader r = reader_of(stream.data, stream.len);
	reader_u64(&r); // the count
	uint64_t offset = reader_u64(&r);
	// The threads' stacks are in that list too, and their own offsets then mean nothing.
	if (stream.len)
		md->pieces.len = 0;
	for (r = minidump_list(md, STREAM_MEMORY_64, DESCRIPTOR_SIZE); reader_left(&r);) {
		uint64_t start = reader_u64(&r), size = reader_u64(&r);
		vec_push(&md->pieces, (struct minidump_piece){start, size, offset});
		offset += MIN(size, ~offset);
	}
	for (r = minidump_list(md, STREAM_MEMORY, DESCRIPTOR_SIZE); reader_left(&r);) {
		uint64_t start = reader_u64(&r), size = reader_u32(&r);
		vec_push(&md->pieces, (struct minidump_piece){start, size, reader_u32(&r)});
	}
}

// A writer stores some memory more than once.
static void remove_overlaps(struct minidump *md)
{
	vec_sort(&md->pieces, compare_pieces);
	size_t kept = 0;
	uint64_t done = 0;
	vec_each (piece, &md->pieces) {
		uint64_t end = piece->start + piece->size, start = MAX(piece->start, done);
		if (end <= start || !piece->offset || piece->size > ~piece->offset)
			continue;
		md->pieces.items[kept++] = (struct minidump_piece){
			start, end - start, piece->offset + (start - piece->start)};
		done = end;
	}
	md->pieces.len = kept;
}

// Pieces that follow each other in the file too become one range, so an image can be used in place.
void minidump_read_ranges(struct minidump *md)
{
	read_lists(md);
	remove_overlaps(md);
	for (size_t i = 0; i < md->pieces.len;) {
		struct minidump_piece run = md->pieces.items[i++];
		for (; i < md->pieces.len && md->pieces.items[i].start == run.start + run.size &&
		       md->pieces.items[i].offset == run.offset + run.size;
		     i++)
			run.size += md->pieces.items[i].size;
		struct bytes stored = minidump_bytes(md, run.offset, run.size);
		vec_push(&md->dump.ranges,
			 (struct dump_range){run.start, run.start + run.size, 0, run.size, stored});
	}
}

// Adds what the first `known` mappings, which are sorted, leave of `wanted`.
static void add_uncovered(struct target *target, size_t known, struct mapping wanted)
{
	size_t next = BISECT(i, known, target->mappings.items[i].end <= wanted.start);
	for (; wanted.start < wanted.end; next++) {
		struct mapping part = wanted;
		wanted.start = wanted.end;
		if (next < known) {
			part.end = MIN(part.end, target->mappings.items[next].start);
			wanted.start = target->mappings.items[next].end;
		}
		if (part.start < part.end)
			target_add_mapping(target, part);
	}
}

static void add_regions(struct minidump *md)
{
	struct target *target = &md->dump.target;
	size_t size = REGION_SIZE, known = target->mappings.len;
	uint64_t done = 0;
	for (struct reader list = minidump_sized_list(md, STREAM_REGIONS, &size);
	     reader_left(&list);) {
		struct reader r = reader_sub(&list, size);
		uint64_t start = reader_u64(&r);
		reader_take(&r, 2 * sizeof(uint64_t)); // how it was first allocated
		uint64_t end = start + reader_u64(&r);
		uint32_t state = reader_u32(&r), pages = reader_u32(&r);
		if (state != REGION_IS_COMMITTED || start < done || end <= start)
			continue;
		add_uncovered(target, known,
			      (struct mapping){start, end,
					       .prot = (pages & PAGES_READ ? PROT_READ : 0) |
						       (pages & PAGES_WRITTEN ? PROT_WRITE : 0) |
						       (pages & PAGES_EXECUTED ? PROT_EXEC : 0)});
		done = end;
	}
	target_sort_mappings(target);
}

// In a full dump a piece is a region. The pieces of any other are cut anywhere, even in a stack.
static void add_pieces(struct minidump *md)
{
	struct target *target = &md->dump.target;
	size_t known = target->mappings.len;
	for (size_t i = 0; i < md->pieces.len;) {
		struct mapping mapping = {.start = md->pieces.items[i].start,
					  .prot = PROT_READ | PROT_WRITE,
					  .may_be_code = true};
		do
			mapping.end = md->pieces.items[i].start + md->pieces.items[i].size;
		while (++i < md->pieces.len && !md->has_all_memory &&
		       md->pieces.items[i].start == mapping.end);
		add_uncovered(target, known, mapping);
	}
	target_sort_mappings(target);
}

void minidump_complete_mappings(struct minidump *md)
{
	add_regions(md);
	add_pieces(md);
	vec_deinit(&md->pieces);
}

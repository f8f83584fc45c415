#include "runtime/dotnet/handles.h"

#include "runtime/dotnet/object.h"

enum {
	GC_GENERATION_COUNT = 16, // in GcDacVars
	GC_HANDLE_MAP = 232,
	GENERATIONS = 5,

	// The server collector has a table for each processor; their number is not published.
	TABLES_MAX = 4096,
	SEGMENTS_MAX = 1 << 16,
	SEGMENT_SIZE = 0x10000,
	SEGMENT_HEADER_SIZE = 0x1000,
	SEGMENT_BLOCK_TYPES = 1560,
	BLOCK_HANDLES = 64,
	SEGMENT_BLOCKS = (SEGMENT_SIZE - SEGMENT_HEADER_SIZE) / (BLOCK_HANDLES * WORD_SIZE),
};

// A segment points back to its table, right after its link to the next one.
static bool is_segment_of(struct dotnet *dn, uint64_t segment, uint64_t table)
{
	return segment && segment % SEGMENT_SIZE == 0 &&
	       dotnet_word(dn, segment + dn->layout.handle_segment_next + WORD_SIZE) == table;
}

// A freed handle holds null.
static struct error *read_segment(struct dotnet *dn, uint64_t segment, enum handle_type type,
				  struct dotnet_handle_list *out)
{
	for (uint64_t block = 0; block < SEGMENT_BLOCKS; block++) {
		uint64_t objects[BLOCK_HANDLES];
		uint64_t first = segment + SEGMENT_HEADER_SIZE + block * sizeof(objects);
		if (target_u8(dn->target, segment + SEGMENT_BLOCK_TYPES + block) != type)
			continue;
		if (!target_read(dn->target, first, objects, sizeof(objects)))
			return target_explain_unreadable(dn->target, first);
		for (uint64_t i = 0; i < BLOCK_HANDLES; i++)
			if (objects[i])
				vec_push(out, first + i * WORD_SIZE);
	}
	return NULL;
}

static struct error *read_tables(struct dotnet *dn, enum handle_type type, struct map *seen,
				 struct dotnet_handle_list *out)
{
	// Its entry among the globals comes right before the domain's.
	uint64_t gc = dotnet_global(dn, dn->layout.global_domain - 1);
	if (dotnet_word(dn, gc + GC_GENERATION_COUNT) != GENERATIONS)
		return error_new(ERR_UNSUPPORTED, "the collector's layout is not the known one");
	// The map's first bucket is the only one since application domains were dropped.
	uint64_t buckets = dotnet_word(dn, dotnet_word(dn, gc + GC_HANDLE_MAP));
	uint64_t tables = dotnet_word(dn, dotnet_word(dn, buckets));
	for (uint64_t i = 0; i < TABLES_MAX; i++) {
		uint64_t table = dotnet_word(dn, tables + i * WORD_SIZE);
		uint64_t segment = dotnet_word(dn, table + dn->layout.handle_table_segments);
		if (!is_segment_of(dn, segment, table))
			break;
		for (bool added = true;
		     seen->len < SEGMENTS_MAX && is_segment_of(dn, segment, table);
		     segment = dotnet_word(dn, segment + dn->layout.handle_segment_next)) {
			map_insert(seen, segment, &added);
			if (!added)
				break;
			TRY(read_segment(dn, segment, type, out));
		}
	}
	return seen->len ? NULL : error_new(ERR_UNREADABLE, "no handle table is found");
}

struct error *dotnet_read_handles(struct dotnet *dn, enum handle_type type,
				  struct dotnet_handle_list *out)
{
	struct map seen = {0};
	struct error *err = read_tables(dn, type, &seen, out);
	map_deinit(&seen);
	return error_wrap(err, "cannot read .NET's GC handles");
}

static struct error *each_pin(struct runtime *rt, pin_visit_fn *visit, void *arg)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_handle_list handles = {0};
	struct error *err = dotnet_read_handles(dn, HANDLE_PINNED, &handles);
	struct strbuf type = {0};
	vec_each (handle, &handles) {
		struct pin pin = {.handle = *handle, .object = dotnet_word(dn, *handle)};
		uint64_t table = dotnet_object_type(dn, pin.object);
		strbuf_truncate(&type, 0);
		dotnet_format_type(dn, table, &type);
		pin.type = table ? type.data : NULL;
		pin.size = dotnet_object_size(dn, pin.object);
		if (pin.object)
			visit(arg, &pin);
	}
	strbuf_deinit(&type);
	vec_deinit(&handles);
	return err;
}

const struct runtime_pin_ops dotnet_pin_ops = {.each_pin = each_pin};

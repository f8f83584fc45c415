// Stubs, and the way from each to the code that it stands for.
#include "snapshot/writer.h"

static bool find_stub(struct writer *writer, uint64_t address, struct address_info *ret)
{
	struct error *err = program_address_info(writer->program, address, ret);
	error_destroy(err);
	return !err && ret->hop_count > 0;
}

// The stub reaches at least `size` bytes from the place's address on.
static void add_stub(struct writer *writer, const struct address_info *info, uint32_t size)
{
	uint64_t start = info->hops[0].address, last = info->address + size - 1;
	bool is_new;
	union map_value *index = map_insert(&writer->stub_indexes, start, &is_new);
	if (is_new) {
		index->number = writer->stubs.len;
		vec_push(&writer->stubs, (struct noted_stub){*info, 1});
		writer_method(writer, info->method);
		for (size_t i = 0; i < info->hop_count; i++)
			writer_method(writer, info->hops[i].method);
	}
	struct noted_stub *stub = &writer->stubs.items[index->number];
	if (last - start < UINT32_MAX)
		stub->size = MAX(stub->size, (uint32_t)(last - start + 1));
}

void writer_note_stub(struct writer *writer, uint64_t address)
{
	struct address_info info;
	if (find_stub(writer, address, &info))
		add_stub(writer, &info, 1);
}

// Whether the way goes in one step to the start of a method, as most do.
static bool is_direct(struct writer *writer, const struct address_info *info)
{
	const struct address_hop *end = &info->hops[info->hop_count - 1];
	if (info->hop_count != 2 || !info->method || end->method != info->method || end->depth ||
	    end->address != info->method->code.address)
		return false;
	const char *name = program_method_name(writer->program, info->method);
	return name && end->what && strcmp(name, end->what) == 0;
}

// Thousands of plain stubs stand for a framework's methods. Any other is worth keeping.
static void consider_stub(void *arg, uint64_t address, uint32_t size)
{
	struct writer *writer = arg;
	struct address_info info;
	if (!find_stub(writer, address, &info))
		return;
	bool is_plain = info.hop_count == 1 || is_direct(writer, &info);
	if (!is_plain || map_find(&writer->stub_indexes, info.hops[0].address) ||
	    (info.method && id_map_find(&writer->method_ids, info.method->id)))
		add_stub(writer, &info, size);
}

void writer_note_listed_stubs(struct writer *writer)
{
	program_each_stub(writer->program, consider_stub, writer);
}

static void write_stub(struct writer *writer, const struct noted_stub *stub)
{
	const struct address_info *info = &stub->info;
	bool direct = is_direct(writer, info);
	struct db_stubs row = {
		.address = info->hops[0].address,
		.size = stub->size,
		.what = info->hops[0].what,
		.method = writer_method(writer, info->method),
		.name = direct ? NULL : info->name,
		.module = direct ? 0 : writer_module(writer, info->module),
		.direct = direct,
	};
	writer_insert(writer, DB_STUBS, &row);
	for (uint32_t i = 1; !direct && i < info->hop_count; i++) {
		const struct address_hop *hop = &info->hops[i];
		WRITE_ROW(writer, HOPS, hops, row.address, i, hop->address, hop->what,
			  writer_method(writer, hop->method), hop->depth);
	}
}

static int by_address(const void *left, const void *right)
{
	return COMPARE(((const struct noted_stub *)left)->info.hops[0].address,
		       ((const struct noted_stub *)right)->info.hops[0].address);
}

void write_stubs(struct writer *writer)
{
	// Rows that come in the order of their key fill their pages.
	vec_sort(&writer->stubs, by_address);
	vec_each (stub, &writer->stubs)
		write_stub(writer, stub);
}

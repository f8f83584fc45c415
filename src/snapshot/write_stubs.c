// Stubs, and the way from each to the code that it stands for.
#include "snapshot/writer.h"

static bool find_stub(struct writer *writer, uint64_t address, struct place *ret)
{
	struct error *err = program_place_at(writer->program, address, ret);
	error_destroy(err);
	return !err && ret->hop_count > 0;
}

// The stub reaches at least `size` bytes from the place's address on.
static void add_stub(struct writer *writer, const struct place *place, uint32_t size)
{
	uint64_t start = place->hops[0].address, last = place->address + size - 1;
	bool is_new;
	union map_value *index = map_insert(&writer->stub_indexes, start, &is_new);
	if (is_new) {
		index->number = writer->stubs.len;
		vec_push(&writer->stubs, (struct noted_stub){*place, 1});
		writer_method(writer, place->method);
		for (size_t i = 0; i < place->hop_count; i++)
			writer_method(writer, place->hops[i].method);
	}
	struct noted_stub *stub = &writer->stubs.items[index->number];
	if (last - start < UINT32_MAX)
		stub->size = MAX(stub->size, (uint32_t)(last - start + 1));
}

void writer_note_stub(struct writer *writer, uint64_t address)
{
	struct place place;
	if (find_stub(writer, address, &place))
		add_stub(writer, &place, 1);
}

// Whether the way goes in one step to the start of a method, as most do.
static bool is_direct(struct writer *writer, const struct place *place)
{
	const struct place_hop *end = &place->hops[place->hop_count - 1];
	if (place->hop_count != 2 || !place->method || end->method != place->method || end->depth ||
	    end->address != place->method->code.address)
		return false;
	const char *name = program_method_name(writer->program, place->method);
	return name && end->what && strcmp(name, end->what) == 0;
}

// Thousands of plain stubs stand for a framework's methods. Any other is worth keeping.
static void consider_stub(void *arg, uint64_t address, uint32_t size)
{
	struct writer *writer = arg;
	struct place place;
	if (!find_stub(writer, address, &place))
		return;
	bool is_plain = place.hop_count == 1 || is_direct(writer, &place);
	if (!is_plain || map_find(&writer->stub_indexes, place.hops[0].address) ||
	    (place.method && id_map_find(&writer->method_ids, place.method->id)))
		add_stub(writer, &place, size);
}

void writer_note_listed_stubs(struct writer *writer)
{
	program_each_stub(writer->program, consider_stub, writer);
}

static void write_stub(struct writer *writer, const struct noted_stub *stub)
{
	const struct place *place = &stub->place;
	bool direct = is_direct(writer, place);
	struct db_stubs row = {
		.address = place->hops[0].address,
		.size = stub->size,
		.what = place->hops[0].what,
		.method = writer_method(writer, place->method),
		.name = direct ? NULL : place->name,
		.module = direct ? 0 : writer_module(writer, place->module),
		.direct = direct,
	};
	writer_insert(writer, DB_STUBS, &row);
	for (uint32_t i = 1; !direct && i < place->hop_count; i++) {
		const struct place_hop *hop = &place->hops[i];
		WRITE_ROW(writer, HOPS, hops, row.address, i, hop->address, hop->what,
			  writer_method(writer, hop->method), hop->depth);
	}
}

static int by_address(const void *left, const void *right)
{
	return COMPARE(((const struct noted_stub *)left)->place.hops[0].address,
		       ((const struct noted_stub *)right)->place.hops[0].address);
}

void write_stubs(struct writer *writer)
{
	// Rows that come in the order of their key fill their pages.
	vec_sort(&writer->stubs, by_address);
	vec_each (stub, &writer->stubs)
		write_stub(writer, stub);
}

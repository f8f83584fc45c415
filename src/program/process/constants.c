// Reads the constants that code refers to: first as the runtimes know them, then by the protection
// of the memory that they are in.
#include <sys/mman.h>

#include "base/sorted.h"
#include "program/process/live.h"

// A core may leave out a mapping, and memory may have been unmapped since the code was made.
#define NEARBY_DISTANCE (UINT64_C(1) << 34)
#define HIGH_ADDRESSES (UINT64_C(1) << 44) // where mappings are few and far between

static bool is_near_a_mapping(struct target *target, uint64_t address)
{
	size_t count;
	const struct mapping *mappings = target_mappings(target, &count);
	size_t next = BISECT(i, count, mappings[i].end <= address);
	return (next < count && mappings[next].start <= address + NEARBY_DISTANCE) ||
	       (next && address - mappings[next - 1].end <= NEARBY_DISTANCE);
}

static struct code_constant classify_value(struct target *target, uint64_t value)
{
	bool is_address = value >= HIGH_ADDRESSES && value <= INT64_MAX
				  ? is_near_a_mapping(target, value)
				  : target_mapping_at(target, value) != NULL;
	return (struct code_constant){.kind = is_address ? CONSTANT_ADDRESS : CONSTANT_NUMBER};
}

// Gives as many of the bytes as the mapping has, for a jump table whose length is not known.
static struct code_constant read_memory(struct live_program *live, struct constant_query query)
{
	const struct mapping *mapping = target_mapping_at(live->env.target, query.value);
	if (!mapping || !(mapping->prot & PROT_READ) ||
	    (mapping->prot & (PROT_WRITE | PROT_EXEC)) == PROT_WRITE)
		return (struct code_constant){0};
	uint8_t *data = arena_alloc(&live->base.arena, query.size, 1);
	size_t len = target_read_some(live->env.target, query.value, data, query.size);
	return (struct code_constant){.kind = !len			   ? CONSTANT_UNREAD
					      : mapping->prot & PROT_WRITE ? CONSTANT_AMID_CODE
									   : CONSTANT_READ_ONLY,
				      .bytes = {data, len}};
}

struct code_constant live_constant(struct program *program, struct constant_query query)
{
	struct live_program *live = live_of(program);
	if (program->info.lacks_constants)
		return (struct code_constant){0};
	vec_each (runtime, &live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		struct code_constant found = {0};
		if (rt->ops->find_constant)
			found = rt->ops->find_constant(rt, query, &program->arena);
		if (found.kind)
			return found;
	}
	if (query.question == ASK_VALUE)
		return classify_value(live->env.target, query.value);
	return query.question == ASK_MEMORY ? read_memory(live, query) : (struct code_constant){0};
}

#include "support/dotnet_image.h"
#include "target/backend.h"

struct builder {
	struct fake_dotnet *fake;
	const struct dotnet_layout *at;
	uint64_t next, globals, leaf, table, collector;
};

static uint64_t allot(struct builder *b, size_t size)
{
	b->next += (size + 7) / 8 * 8;
	return b->next - (size + 7) / 8 * 8;
}

static void put_bytes(struct builder *b, uint64_t address, const void *data, size_t size)
{
	memcpy(b->fake->memory + (address - FAKE_BASE), data, size);
}

static void put(struct builder *b, uint64_t address, uint64_t value)
{
	put_bytes(b, address, &value, sizeof(value));
}

static void put32(struct builder *b, uint64_t address, uint64_t value)
{
	put_bytes(b, address, &value, sizeof(uint32_t));
}

static uint64_t blob(struct builder *b, const void *data, size_t size)
{
	uint64_t address = allot(b, size);
	put_bytes(b, address, data, size);
	return address;
}

static uint64_t word(struct builder *b, uint64_t value)
{
	return blob(b, &value, sizeof(value));
}

static void add_types(struct builder *b)
{
	const struct dotnet_layout *at = b->at;
	uint64_t module = allot(b, 1700), class = allot(b, 40), domain = allot(b, 2600);
	b->table = allot(b, 64);
	put(b, b->table + at->table_module, module);
	put(b, b->table + at->table_class, class);
	put(b, class + at->class_table, b->table);
	put(b, module, 1);
	put(b, module + at->module_file, allot(b, 16));
	put(b, module + at->module_simple_name,
	    blob(b, DOTNET_CORE_LIBRARY, sizeof(DOTNET_CORE_LIBRARY)));
	put32(b, module + at->module_flags, 0x800);

	uint64_t entry = allot(b, 32), list = domain + at->domain_assemblies;
	put(b, entry, entry);
	put(b, entry + at->domain_assembly_module + at->assembly_module, module);
	put(b, list, 1);
	put(b, list + 16, 1);
	put(b, list + 24, entry);
	put(b, b->globals + at->global_domain * 8, word(b, domain));
}

// The image lies so low that only the last level of the map tells its addresses apart.
static uint64_t add_section(struct builder *b, uint64_t begin, uint64_t size, unsigned flags)
{
	uint64_t section = allot(b, 48), fragment = allot(b, 32),
		 slot = b->leaf + (begin >> 17) * 8, next;
	put(b, section + b->at->section_begin, begin);
	put(b, section + b->at->section_end, begin + size);
	put(b, section + b->at->section_flags, flags);
	memcpy(&next, b->fake->memory + (slot - FAKE_BASE), sizeof(next));
	put(b, fragment + b->at->fragment_next, next);
	put(b, fragment + b->at->fragment_section, section);
	put(b, slot, fragment);
	return section;
}

static void add_code_map(struct builder *b)
{
	uint64_t node = b->leaf = allot(b, 2048);
	for (int level = 1; level < 5; level++) {
		uint64_t parent = allot(b, 2048);
		put(b, parent, node);
		node = parent;
	}
	put(b, b->globals + b->at->global_code_map * 8, node);

	// Small is at 0x14: bucket 0, nibble 6. Large is at 0x48: bucket 2, nibble 3.
	uint32_t inside = b->at->major >= 10 ? 0x40 | (9 + 0x8 / 4) : 0;
	uint32_t nibbles[8] = {0x60300000, inside, inside, inside, inside, 0, 0x10000000};
	uint64_t heap = allot(b, 48);
	put(b, heap + b->at->heap_map_base, FAKE_HEAP);
	put(b, heap + b->at->heap_end, FAKE_HEAP + 0x800);
	put(b, heap + b->at->heap_map, blob(b, nibbles, sizeof(nibbles)));
	put(b, add_section(b, FAKE_HEAP, 0x800, 2) + b->at->section_heap, heap);
	add_section(b, FAKE_PRECODE, 0x8000, 4);
}

static uint64_t add_method(struct builder *b, const char *name, uint64_t address, uint32_t size)
{
	static const uint8_t signature[] = {0, 2, 8, 8, 0x1d, 0x0e}; // int (int, string[])
	// No flags; 3 or 4 bytes of bounds and none of variables; IL 0 at +0 and IL 2 at +3.
	static const uint8_t old_map[] = {0, 0x04, 0x02, 0x03, 0x53, 0x00};
	static const uint8_t new_map[] = {0, 0x04, 0x12, 0x02, 0x30, 0x2e};
	const struct dotnet_layout *at = b->at;
	uint64_t chunk = allot(b, 24 + 64), desc = chunk + 24, header = allot(b, 48);
	put(b, chunk, b->table);
	put(b, desc, UINT64_C(7) << 48);
	put(b, desc + at->method_signature, blob(b, signature, sizeof(signature)));
	put32(b, desc + at->method_signature_size, sizeof(signature));
	put(b, desc + at->method_dynamic_name, blob(b, name, strlen(name) + 1));

	uint32_t clauses[] = {1, 0, 0, 0, 2, 0, 1, 2, 4, 0, 0, 0}; // one finally, at +2
	put(b, header + at->header_clauses, blob(b, clauses, sizeof(clauses)) + 8);
	put(b, header + at->header_debug_info,
	    blob(b, at->major >= 10 ? new_map : old_map, sizeof(new_map)));
	put(b, header + at->header_method, desc);
	put32(b, header + at->header_function_count, 1);
	put32(b, header + at->header_functions, address - FAKE_HEAP);
	put32(b, header + at->header_functions + 4, address - FAKE_HEAP + size);
	put(b, address - 8, header);
	return desc;
}

static void add_stubs(struct builder *b, uint64_t small)
{
	put_bytes(b, FAKE_PRECODE,
		  "\xff\x25\xfa\x3f\0\0\x4c\x8b\x15\xfb\x3f\0\0\xff\x25\xfd\x3f\0\0", 19);
	put(b, FAKE_PRECODE + 0x4000, FAKE_SMALL);
	put(b, FAKE_PRECODE + 0x4008, small);
	put(b, FAKE_STUB - 8, 6);
	put_bytes(b, FAKE_STUB, "\x48\xb8--------\x48\x39\x07\x90\x48\xb8--------\x0f\x85", 26);
	put(b, FAKE_STUB + 2, b->table);
	put(b, FAKE_STUB + 16, FAKE_LARGE);
}

static void add_handles(struct builder *b)
{
	uint64_t segment = FAKE_HANDLE - 0x1000, gc = allot(b, 256), table = allot(b, 64);
	b->collector = gc;
	put(b, b->globals + (b->at->global_domain - 1) * 8, word(b, gc));
	put(b, gc + 16, 5);
	put(b, gc + 232, word(b, word(b, word(b, word(b, table)))));
	put(b, table + b->at->handle_table_segments, segment);
	put(b, segment + b->at->handle_segment_next + 8, table);
	put(b, segment + 1560, 3);
	put(b, FAKE_HANDLE, word(b, b->table));
}

// A workstation collector with regions. Each generation has one, with an object and a gap.
static void add_collected_heap(struct builder *b)
{
	enum { GENERATIONS = 5, GENERATION_SIZE = 16, OBJECT_SIZE = 24, SEGMENT_SIZE = 56 };
	static const int32_t offsets[] = {0, 8, -1};
	uint64_t generations = allot(b, (size_t)GENERATIONS * GENERATION_SIZE),
		 gap_type = allot(b, 64);
	put(b, b->globals + b->at->global_free_type * 8, word(b, gap_type));
	put32(b, gap_type, 0x80000001);
	put32(b, gap_type + 4, OBJECT_SIZE);
	put32(b, b->table + 4, OBJECT_SIZE);
	put(b, b->collector, 2);
	put(b, b->collector + 8, GENERATION_SIZE);
	put(b, b->collector + 48, generations);
	put(b, b->collector + 248, blob(b, offsets, sizeof(offsets)));
	for (uint64_t i = 0; i < GENERATIONS; i++) {
		uint64_t segment = FAKE_SEGMENT + i * SEGMENT_SIZE;
		uint64_t objects = allot(b, (size_t)3 * OBJECT_SIZE);
		put(b, generations + i * GENERATION_SIZE + 8, segment);
		put(b, segment, b->next);
		put(b, segment + 32, objects);
		put(b, objects, b->table);
		put(b, objects + OBJECT_SIZE, gap_type);
		put(b, objects + OBJECT_SIZE + 8, OBJECT_SIZE);
	}
}

struct fake_dotnet *fake_dotnet_create(unsigned major)
{
	struct fake_dotnet *fake = xcalloc(1, sizeof(*fake));
	fake->layout = dotnet_layout_of(major);
	struct builder b = {.fake = fake, .at = &fake->layout, .next = FAKE_BASE};
	b.globals = allot(&b, 512);
	add_types(&b);
	add_method(&b, "Large", FAKE_LARGE, FAKE_LARGE_SIZE);
	add_stubs(&b, add_method(&b, "Small", FAKE_SMALL, 4));
	add_handles(&b);
	add_code_map(&b);
	add_collected_heap(&b);
	return fake;
}

static void map_part(struct fake_dotnet *fake, uint64_t start, uint64_t end, int prot)
{
	target_image_add(fake->env.target,
			 &(struct mapping){.start = start, .end = end, .prot = prot},
			 fake->memory + (start - FAKE_BASE));
}

void fake_dotnet_open(struct fake_dotnet *fake)
{
	fake->env = (struct runtime_env){.target = target_create_image(),
					 .diagnostics = &fake->diagnostics};
	if (fake->arch)
		fake->env.target->arch = fake->arch;
	map_part(fake, FAKE_BASE, FAKE_HEAP, PROT_READ | PROT_WRITE);
	map_part(fake, FAKE_HEAP, FAKE_PRECODE + 0x4000, PROT_READ | PROT_EXEC);
	map_part(fake, FAKE_PRECODE + 0x4000, FAKE_BASE + FAKE_SIZE, PROT_READ | PROT_WRITE);
	fake->rt = &dotnet_create(&fake->env, fake->layout, FAKE_BASE)->base;
}

void fake_dotnet_destroy(struct fake_dotnet *fake)
{
	fake->rt->ops->close(fake->rt);
	target_destroy(fake->env.target);
	diagnostics_deinit(&fake->diagnostics);
	free(fake);
}

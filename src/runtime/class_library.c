#include "runtime/class_library.h"

// System.HashCode is xxHash32.
#define PRIME_1 2654435761U
#define PRIME_2 2246822519U
#define PRIME_3 3266489917U
#define PRIME_4 668265263U
#define PRIME_5 374761393U

enum {
	LANES = 4, // with fewer values than this, HashCode keeps them in a queue
	FIRST_VALUE_MAX = 255,
};

const struct seed_field seed_fields[SEED_KINDS] = {
	[SEED_MARVIN] = {"Marvin", "<DefaultSeed>k__BackingField"},
	[SEED_HASH_CODE] = {"HashCode", "s_seed"},
	[SEED_TUPLE] = {"HashHelpers", "RandomSeed"},
};

static uint32_t rotated(uint32_t value, unsigned bits)
{
	return value << bits | value >> (32 - bits);
}

static void add(struct seeds *seeds, uint64_t value, const char *name)
{
	map_insert(&seeds->names, value, NULL)->text = name;
}

// A first value that is a small constant, such as a member of an enum, is folded in as well.
static void add_state(struct seeds *seeds, uint32_t seed, uint32_t addend, bool is_lane)
{
	uint32_t state = seed + addend;
	const char *name = addend ? arena_printf(&seeds->texts, "HashCode's seed+0x%x", addend)
				  : "HashCode's seed";
	add(seeds, state, name);
	for (uint32_t first = 0; first <= FIRST_VALUE_MAX; first++)
		add(seeds,
		    is_lane ? rotated(state + first * PRIME_2, 13) * PRIME_1
			    : rotated(state + first * PRIME_3, 17) * PRIME_4,
		    arena_printf(&seeds->texts, "%s, mixed with %u", name, first));
}

static void add_hash_code(struct seeds *seeds, uint32_t seed)
{
	static const uint32_t lanes[LANES] = {PRIME_1 + PRIME_2, PRIME_2, 0, -PRIME_1};
	for (uint32_t i = 0; i < LANES; i++) {
		add_state(seeds, seed, lanes[i], true);
		add_state(seeds, seed, PRIME_5 + i * (uint32_t)sizeof(uint32_t), false);
	}
}

void seeds_add(struct seeds *seeds, enum seed_kind kind, struct target *target, uint64_t address)
{
	uint32_t seed = target_u32(target, address);
	if (!seed) // its type has not been initialised
		return;
	if (kind == SEED_MARVIN) {
		uint64_t whole = target_u64(target, address);
		add(seeds, whole, "string hash seed");
		add(seeds, seed, "string hash seed, low half");
		add(seeds, whole >> 32, "string hash seed, high half");
	} else if (kind == SEED_HASH_CODE) {
		add_hash_code(seeds, seed);
	} else {
		add(seeds, seed, "tuple hash seed");
		add(seeds, rotated(seed, 5) + seed, "tuple hash seed, mixed");
	}
}

struct code_constant seeds_find(const struct seeds *seeds, uint64_t value)
{
	const union map_value *name = map_find(&seeds->names, value);
	// Mono adds in 64 bits, and leaves a sign or a carry in the upper half.
	int64_t upper = (int64_t)value >> 32;
	if (!name && upper >= -2 && upper <= 1)
		name = map_find(&seeds->names, (uint32_t)value);
	if (!name)
		return (struct code_constant){0};
	return (struct code_constant){.kind = CONSTANT_SEED,
				      .bytes = {(const uint8_t *)name->text, strlen(name->text)}};
}

void seeds_deinit(struct seeds *seeds)
{
	map_deinit(&seeds->names);
	arena_deinit(&seeds->texts);
}

uint32_t number_size(enum element element, unsigned word_size)
{
	if (element == ELEMENT_I4 || element == ELEMENT_U4 || element == ELEMENT_R4)
		return sizeof(uint32_t);
	if (element == ELEMENT_I8 || element == ELEMENT_U8 || element == ELEMENT_R8)
		return sizeof(uint64_t);
	return element == ELEMENT_I || element == ELEMENT_U ? word_size : 0;
}

struct code_constant constant_of_field(const struct field_data *data, uint64_t inside,
				       struct constant_query query)
{
	if (!data || inside >= data->bytes.len)
		return (struct code_constant){0};
	if (query.question == ASK_VALUE)
		return (struct code_constant){CONSTANT_TABLE, data->bytes, inside};
	return (struct code_constant){
		.kind = CONSTANT_READ_ONLY,
		.bytes = {data->bytes.data + inside, MIN(query.size, data->bytes.len - inside)}};
}

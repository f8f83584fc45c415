// These are the constants that .NET and Mono have in common: the data of fields, and the seeds that
// the class library draws for hash codes in each process. A seed is a static readonly field, which
// an optimising JIT puts into the code as a number, often with arithmetic folded in.
#pragma once

#include "base/map.h"
#include "cil/field_data.h"
#include "cil/signature.h"
#include "runtime/runtime.h"

enum seed_kind { SEED_MARVIN, SEED_HASH_CODE, SEED_TUPLE, SEED_KINDS };

struct seed_field {
	const char *type, *field; // the type is without its namespace
};

extern const struct seed_field seed_fields[SEED_KINDS];

// The numbers that come from seeds, with their names. Zero is empty.
struct seeds {
	struct map names;
	struct arena texts;
	bool are_read;
};

// Reads the seed from the field at `address`, which may be 0.
void seeds_add(struct seeds *seeds, enum seed_kind kind, struct target *target, uint64_t address);
struct code_constant seeds_find(const struct seeds *seeds, uint64_t value);
void seeds_deinit(struct seeds *seeds);

// Of a number of 4 or 8 bytes; 0 for any other type.
uint32_t number_size(enum element element, unsigned word_size);

// The answer to `query`, whose address is `inside` the data. That may be NULL.
struct code_constant constant_of_field(const struct field_data *data, uint64_t inside,
				       struct constant_query query);

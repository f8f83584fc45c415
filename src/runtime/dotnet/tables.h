// These functions search and list CoreCLR's own maps, hash tables and lists in the target's memory.
// A container is given by its address there.
#pragma once

#include "runtime/dotnet/dotnet.h"

typedef void word_visit_fn(void *arg, uint64_t word);

// LookupMap (vm/ceeload.h): from a metadata row to what was loaded for it, or 0.
uint64_t dotnet_row_map_find(struct dotnet *dn, uint64_t map, uint32_t row);
// HashMap (vm/hash.h) of pointers. 0 if the key is absent.
uint64_t dotnet_hash_map_find(struct dotnet *dn, uint64_t map, uint64_t key);

// SHash (inc/shash.h). A probe goes through the slots that may hold a key with this hash.
struct open_hash_probe {
	bool is_table;
	uint64_t slots;
	uint32_t slot_size, size, index, step, left;
};

struct open_hash_probe dotnet_open_hash_probe(struct dotnet *dn, uint64_t table, uint32_t hash,
					      uint32_t slot_size);
// The address of the next slot; 0 at one whose last word is zero, which is empty.
uint64_t dotnet_open_hash_next(struct dotnet *dn, struct open_hash_probe *probe);
// For an SHash of pointers to entries, which is hashed by the word at `key_offset` in each.
// False if there is no such table at `table`; *ret is 0 if the key is absent.
bool dotnet_open_hash_find(struct dotnet *dn, uint64_t table, uint64_t key, uint32_t key_offset,
			   uint64_t *ret);
// ArrayList (inc/arraylist.h). Empty elements are left out.
void dotnet_array_list_each(struct dotnet *dn, uint64_t list, word_visit_fn *visit, void *arg);
// DacEnumerableHashTable (vm/dacenumerablehash.h): the first word of each entry.
void dotnet_chained_hash_each(struct dotnet *dn, uint64_t table, word_visit_fn *visit, void *arg);

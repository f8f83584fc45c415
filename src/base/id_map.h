// An id map is for keys that count up from zero, such as the ids of methods. It is an array indexed
// by the key, which is quicker than a hash table. It does not own what its values point to.
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct id_map_slot {
	union map_value value;
	bool used;
};

// Zero is empty.
struct id_map {
	VEC_OF(struct id_map_slot);
};

// NULL if absent. A value's address holds until the table next changes.
union map_value *id_map_find(const struct id_map *map, uint32_t id);
// Finds the id, or adds it with a zero value. `added` may be NULL.
union map_value *id_map_insert(struct id_map *map, uint32_t id, bool *added);
void id_map_deinit(struct id_map *map);

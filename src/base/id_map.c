#include "base/id_map.h"

union map_value *id_map_find(const struct id_map *map, uint32_t id)
{
	return id < map->len && map->items[id].used ? &map->items[id].value : NULL;
}

union map_value *id_map_insert(struct id_map *map, uint32_t id, bool *added)
{
	while (map->len <= id)
		vec_push(map, (struct id_map_slot){0});
	struct id_map_slot *slot = &map->items[id];
	if (added)
		*added = !slot->used;
	slot->used = true;
	return &slot->value;
}

void id_map_deinit(struct id_map *map)
{
	vec_deinit(map);
}

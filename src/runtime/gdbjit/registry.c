#include "runtime/gdbjit/registry.h"

#include "base/clock.h"
#include "jitobject/object.h"

void registry_withdraw(struct registry *registry, uint64_t entry_address, uint64_t now_ns)
{
	const union map_value *found = map_find(&registry->current, entry_address);
	if (!found)
		return;
	struct jit_object *object = found->pointer;
	object->died_ns = now_ns;
	object->artifact.unregistered_after = (uint32_t)registry->objects.len;
	map_remove(&registry->current, entry_address);
}

struct jit_object *registry_add(struct registry *registry, struct target *target,
				struct copied_entry *entry, uint64_t now_ns)
{
	struct bytes image = {entry->image, entry->image ? entry->fields.size : 0};
	entry->image = NULL;
	registry_withdraw(registry, entry->address, now_ns);
	if (registry->objects.len == LIST_ENTRIES_MAX || registry->kept_bytes > LIST_BYTES_MAX) {
		registry->is_full = true;
		free((void *)image.data);
		return NULL;
	}
	struct jit_object *object = arena_new(&registry->arena, struct jit_object);
	*object = (struct jit_object){
		.artifact = {.number = (uint32_t)registry->objects.len + 1,
			     .image = image,
			     .is_foreign = image_is_foreign(target, image)},
		.entry_address = entry->address,
		.entry = entry->fields,
		.born_ns = now_ns,
	};
	registry->kept_bytes += image.len;
	vec_push(&registry->objects, object);
	map_insert(&registry->current, entry->address, NULL)->pointer = object;
	return object;
}

// The object that the entry is known as, or NULL.
static struct jit_object *recognise(struct registry *registry, const struct copied_entry *entry)
{
	const union map_value *found = map_find(&registry->current, entry->address);
	if (!found)
		return NULL;
	struct jit_object *object = found->pointer;
	struct bytes then = object->artifact.image;
	struct bytes now = {entry->image, entry->image ? entry->fields.size : 0};
	if (object->was_announced) {
		object->was_ruined = object_has_magic(then) && !object_has_magic(now);
		return object;
	}
	bool is_same =
		then.len == now.len && (!now.len || memcmp(then.data, now.data, now.len) == 0);
	return is_same ? object : NULL;
}

void registry_update(struct registry *registry, struct target *target, struct copied_lists *lists)
{
	// What changed did so after the last look.
	uint64_t changed_ns = registry->updated_ns;
	registry->updated_ns = clock_now_ns();
	registry->rounds++;
	vec_each (list, lists) {
		size_t linked = list->entries.len - list->lacks_relevant;
		for (size_t n = 0; n < list->entries.len; n++) { // oldest first
			struct copied_entry *entry =
				&list->entries.items[n < linked ? linked - 1 - n : n];
			struct jit_object *object = recognise(registry, entry);
			if (!object)
				object = registry_add(registry, target, entry, changed_ns);
			if (object)
				object->listed_in = registry->rounds;
		}
	}
	vec_each (item, &registry->objects) {
		const struct jit_object *object = *item;
		if (!object->artifact.unregistered_after && !object->was_announced &&
		    object->listed_in != registry->rounds)
			registry_withdraw(registry, object->entry_address, changed_ns);
	}
}

void registry_deinit(struct registry *registry)
{
	vec_each (object, &registry->objects)
		free((void *)(*object)->artifact.image.data);
	vec_deinit(&registry->objects);
	map_deinit(&registry->current);
	arena_deinit(&registry->arena);
}

#include "runtime/gdbjit/list.h"

#include "base/clock.h"
#include "base/map.h"

// A list that looks damaged may be in the middle of a change. It is believed if it stays the same.
enum { RUNNING_TRIES = 2, PAUSED_TRIES = 5, RETRY_DELAY_MS = 2 };

struct copier {
	struct target *target;
	const struct descriptors *descriptors;
	struct copied_lists *lists;
};

static void copy_image(struct target *target, struct copied_entry *entry)
{
	uint64_t size = entry->fields.size;
	uint8_t last;
	if (!size || size > LIST_BYTES_MAX ||
	    !target_read(target, entry->fields.image + size - 1, &last, 1))
		return;
	entry->image = xmalloc(size);
	if (!target_read(target, entry->fields.image, entry->image, size)) {
		free(entry->image);
		entry->image = NULL;
	}
}

bool list_copy_entry(struct target *target, uint64_t address, struct copied_entry *ret)
{
	*ret = (struct copied_entry){.address = address};
	if (!list_entry_read(target, address, &ret->fields))
		return false;
	copy_image(target, ret);
	return true;
}

static void copy_list(struct target *target, uint64_t descriptor, struct copied_list *list)
{
	list->state = descriptor_read(target, descriptor);
	struct map seen = {0};
	uint64_t total = 0;
	struct copied_entry entry;
	for (uint64_t link = list->state.first_entry; link && list->end == LIST_WHOLE;) {
		bool is_new;
		map_insert(&seen, link, &is_new);
		list->bad_link = link;
		if (!is_new) {
			list->end = LIST_CYCLE;
		} else if (list->entries.len == LIST_ENTRIES_MAX || total > LIST_BYTES_MAX) {
			list->end = LIST_TOO_LONG;
		} else if (!list_copy_entry(target, link, &entry)) {
			list->end = LIST_UNREADABLE;
		} else {
			vec_push(&list->entries, entry);
			total += entry.image ? entry.fields.size : 0;
			link = entry.fields.next;
		}
	}
	uint64_t relevant = list->state.relevant_entry;
	list->lacks_relevant = list->end == LIST_WHOLE && list->state.action == ACTION_REGISTER &&
			       relevant && !map_find(&seen, relevant) &&
			       list_copy_entry(target, relevant, &entry);
	if (list->lacks_relevant)
		vec_push(&list->entries, entry);
	map_deinit(&seen);
}

static void copy_all(void *arg)
{
	struct copier *copier = arg;
	lists_deinit(copier->lists);
	vec_each (descriptor, copier->descriptors) {
		struct copied_list list = {0};
		copy_list(copier->target, descriptor->address, &list);
		vec_push(copier->lists, list);
	}
}

const struct copied_entry *list_find_bad_back_link(const struct copied_list *list)
{
	uint64_t previous = 0;
	for (size_t i = 0; i + list->lacks_relevant < list->entries.len; i++) {
		if (list->entries.items[i].fields.previous != previous)
			return &list->entries.items[i];
		previous = list->entries.items[i].address;
	}
	return NULL;
}

static bool look_sound(const struct copied_lists *lists)
{
	vec_each (list, lists)
		if (list->end == LIST_CYCLE || list->end == LIST_UNREADABLE ||
		    list->lacks_relevant || list_find_bad_back_link(list))
			return false;
	return true;
}

// An entry that was freed and made again at its old address differs only in its object.
static bool entry_is_unchanged(struct target *target, const struct copied_entry *entry)
{
	struct copied_entry now;
	bool is_same =
		list_copy_entry(target, entry->address, &now) &&
		memcmp(&now.fields, &entry->fields, sizeof(now.fields)) == 0 &&
		(now.image && entry->image ? memcmp(now.image, entry->image, now.fields.size) == 0
					   : now.image == entry->image);
	free(now.image);
	return is_same;
}

static bool are_unchanged(const struct copier *copier)
{
	if (!look_sound(copier->lists))
		clock_sleep_ns(RETRY_DELAY_MS * NS_PER_MS);
	target_flush(copier->target);
	for (size_t i = 0; i < copier->lists->len; i++) {
		const struct copied_list *list = &copier->lists->items[i];
		struct descriptor_state now =
			descriptor_read(copier->target, copier->descriptors->items[i].address);
		if (memcmp(&now, &list->state, sizeof(now)) != 0)
			return false;
		vec_each (entry, &list->entries)
			if (!entry_is_unchanged(copier->target, entry))
				return false;
	}
	return true;
}

void lists_copy(const struct runtime_env *env, const struct descriptors *descriptors,
		struct copied_lists *out)
{
	struct copier copier = {env->target, descriptors, out};
	for (int tries = 0; tries < RUNNING_TRIES; tries++) {
		target_flush(env->target);
		copy_all(&copier);
		if (!target_is_running(env->target) || are_unchanged(&copier))
			return;
	}
	for (int tries = 0; tries < PAUSED_TRIES; tries++) {
		struct error *err = target_while_paused(env->target, copy_all, &copier);
		if (err || look_sound(out)) {
			diagnostics_partial_error(env->diagnostics,
						  error_wrap(err,
							     "the list of registered objects keeps "
							     "changing, and may be inconsistent"));
			return;
		}
		clock_sleep_ns(RETRY_DELAY_MS * NS_PER_MS);
	}
}

void lists_deinit(struct copied_lists *lists)
{
	vec_each (list, lists) {
		vec_each (entry, &list->entries)
			free(entry->image);
		vec_deinit(&list->entries);
	}
	vec_deinit(lists);
}

#include "gdb.h"

#include <stdlib.h>

#include "descriptor.h"
#include "failure.h"
#include "object.h"

// Objects fall into ranks of under 8, 64, 512 and 4,096 functions, and the rest. A full rank is
// merged into one object. Withdrawing rewrites a whole object, so large ones merge late or never.
enum { RANK_FACTOR = 8, OBJECT_FUNCTIONS_MAX = 8192 };
static const size_t rank_limits[JG_GDB_RANKS] = {8, 8, 8, 64, SIZE_MAX};

struct jg_gdb_object {
	struct jit_code_entry registration;
	LIST_ENTRY(jg_gdb_object) link;
	struct jg_entry_list entries;
	unsigned rank;
	bool is_outdated;
};

static void notify(struct jit_code_entry *entry, uint32_t action)
{
	__jit_debug_descriptor.relevant_entry = entry;
	__jit_debug_descriptor.action_flag = action;
	__jit_debug_register_code();
	__jit_debug_descriptor.action_flag = JIT_NOACTION;
	__jit_debug_descriptor.relevant_entry = NULL;
}

static void register_object(struct jg_gdb_object *object)
{
	struct jit_code_entry *entry = &object->registration;
	entry->next_entry = __jit_debug_descriptor.first_entry;
	// A debugger may attach between any two instructions.
	atomic_signal_fence(memory_order_seq_cst);
	__jit_debug_descriptor.first_entry = entry;
	if (entry->next_entry)
		entry->next_entry->prev_entry = entry;
	notify(entry, JIT_REGISTER_FN);
}

static void destroy_objects(struct jg_gdb_objects *objects)
{
	for (struct jg_gdb_object *object = LIST_FIRST(objects), *next; object; object = next) {
		next = LIST_NEXT(object, link);
		struct jit_code_entry *entry = &object->registration;
		if (entry->next_entry)
			entry->next_entry->prev_entry = entry->prev_entry;
		if (entry->prev_entry)
			entry->prev_entry->next_entry = entry->next_entry;
		else
			__jit_debug_descriptor.first_entry = entry->next_entry;
		notify(entry, JIT_UNREGISTER_FN);
		free(entry->symfile_addr);
		free(object);
	}
	LIST_INIT(objects);
}

static void add_waiting(struct jg_gdb *gdb, struct jg_entry *entry)
{
	entry->object = NULL;
	LIST_INSERT_HEAD(&gdb->waiting, entry, siblings);
	gdb->waiting_count++;
}

static void outdate(struct jg_gdb *gdb, struct jg_gdb_object *object)
{
	if (object->is_outdated)
		return;
	object->is_outdated = true;
	gdb->rank_sizes[object->rank]--;
	LIST_REMOVE(object, link);
	LIST_INSERT_HEAD(&gdb->outdated, object, link);
}

void jg_gdb_add(struct jg_gdb *gdb, struct jg_entry *entry, const struct jg_entry *previous)
{
	add_waiting(gdb, entry);
	// Its neighbours may share a section, which must not enclose it.
	const struct jg_entry *next = entry->next[0];
	if (previous && next && previous->object && previous->object == next->object &&
	    next->address - jg_function_end(previous->function) < JG_PAGE_SIZE)
		outdate(gdb, previous->object);
}

void jg_gdb_withdraw(struct jg_gdb *gdb, struct jg_entry *entry)
{
	LIST_REMOVE(entry, siblings);
	if (entry->object)
		outdate(gdb, entry->object);
	else
		gdb->waiting_count--;
}

// Makes the functions of the outdated objects wait for new ones.
static void empty_outdated(struct jg_gdb *gdb)
{
	struct jg_gdb_object *object;
	LIST_FOREACH (object, &gdb->outdated, link)
		for (struct jg_entry *entry; (entry = LIST_FIRST(&object->entries));) {
			LIST_REMOVE(entry, siblings);
			add_waiting(gdb, entry);
		}
}

static unsigned rank_of(size_t count)
{
	unsigned rank = 0;
	for (; count >= RANK_FACTOR && rank + 1 < JG_GDB_RANKS; count /= RANK_FACTOR)
		rank++;
	return rank;
}

// Outdates the rank that the waiting functions would fill. Returns whether there is one.
static bool outdate_full_rank(struct jg_gdb *gdb)
{
	unsigned rank = rank_of(gdb->waiting_count);
	if (gdb->waiting_count == 0 || gdb->rank_sizes[rank] + 1 < rank_limits[rank])
		return false;
	while (!LIST_EMPTY(&gdb->ranks[rank]))
		outdate(gdb, LIST_FIRST(&gdb->ranks[rank]));
	return true;
}

static int compare_entries(const void *a, const void *b)
{
	uint64_t left = (*(struct jg_entry *const *)a)->address;
	uint64_t right = (*(struct jg_entry *const *)b)->address;
	return (left > right) - (left < right);
}

static int write_image(struct jg_entry *const *entries, size_t count, struct jg_buffer *image)
{
	struct jg_member *members = malloc(count * sizeof(*members));
	if (!members)
		return jg_fail_memory();
	for (size_t i = 0; i < count; i++)
		members[i] = (struct jg_member){
			.function = entries[i]->function,
			.follows_other_code = i > 0 && entries[i - 1]->next[0] != entries[i],
		};
	int status = jg_object_write(members, count, JG_OBJECT_IN_MEMORY, image);
	free(members);
	return status;
}

static int create_object(struct jg_gdb *gdb, struct jg_entry *const *entries, size_t count,
			 struct jg_gdb_objects *fresh)
{
	struct jg_buffer image = {0};
	struct jg_gdb_object *object = calloc(1, sizeof(*object));
	if (!object)
		return jg_fail_memory();
	int status = write_image(entries, count, &image);
	if (status) {
		jg_buffer_deinit(&image);
		free(object);
		return status;
	}
	object->registration.symfile_addr = image.data;
	object->registration.symfile_size = image.size;
	object->rank = rank_of(count);
	for (size_t i = 0; i < count; i++) {
		LIST_REMOVE(entries[i], siblings);
		LIST_INSERT_HEAD(&object->entries, entries[i], siblings);
		entries[i]->object = object;
	}
	gdb->waiting_count -= count;
	LIST_INSERT_HEAD(fresh, object, link);
	return 0;
}

static int create_objects(struct jg_gdb *gdb, struct jg_gdb_objects *fresh)
{
	struct jg_entry **entries = malloc(gdb->waiting_count * sizeof(struct jg_entry *)), *entry;
	if (!entries)
		return jg_fail_memory();
	size_t count = 0;
	LIST_FOREACH (entry, &gdb->waiting, siblings)
		entries[count++] = entry;
	qsort(entries, count, sizeof(struct jg_entry *), compare_entries);
	int status = 0;
	for (size_t first = 0; first < count && !status; first += OBJECT_FUNCTIONS_MAX) {
		size_t left = count - first;
		status = create_object(gdb, entries + first,
				       left < OBJECT_FUNCTIONS_MAX ? left : OBJECT_FUNCTIONS_MAX,
				       fresh);
	}
	free(entries);
	return status;
}

int jg_gdb_flush(struct jg_gdb *gdb)
{
	struct jg_gdb_objects fresh = {0};
	do
		empty_outdated(gdb);
	while (outdate_full_rank(gdb));
	int status = gdb->waiting_count > 0 ? create_objects(gdb, &fresh) : 0;

	// The old go first: both debuggers lose track of an address that two objects claim.
	destroy_objects(&gdb->outdated);
	for (struct jg_gdb_object *object = LIST_FIRST(&fresh), *next; object; object = next) {
		next = LIST_NEXT(object, link);
		LIST_INSERT_HEAD(&gdb->ranks[object->rank], object, link);
		gdb->rank_sizes[object->rank]++;
		register_object(object);
	}
	return status;
}

void jg_gdb_deinit(struct jg_gdb *gdb)
{
	destroy_objects(&gdb->outdated);
	for (unsigned rank = 0; rank < JG_GDB_RANKS; rank++)
		destroy_objects(&gdb->ranks[rank]);
}

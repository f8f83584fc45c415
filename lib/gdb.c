#include "gdb.h"

#include <stdlib.h>

#include "failure.h"
#include "object.h"

// The protocol of gdb's manual, "JIT Compilation Interface".
enum { JIT_NOACTION, JIT_REGISTER_FN, JIT_UNREGISTER_FN };

struct jit_code_entry {
	struct jit_code_entry *next_entry, *prev_entry;
	void *symfile_addr;
	uint64_t symfile_size;
};

struct jit_descriptor {
	uint32_t version, action_flag;
	struct jit_code_entry *relevant_entry, *first_entry;
};

// Weak and exported, so that a process ends up with one of each even if another JIT brings its
// own: lldb reads only one descriptor, and gdb only the program's if that has one.
#define SHARED_WITH_OTHER_JITS __attribute__((weak, visibility("default")))

SHARED_WITH_OTHER_JITS struct jit_descriptor __jit_debug_descriptor = {.version = 1};

void __jit_debug_register_code(void);
SHARED_WITH_OTHER_JITS __attribute__((noinline)) void __jit_debug_register_code(void)
{
	__asm__ volatile("" ::: "memory"); // or the compiler would drop the call
}

// Objects fall into classes of under 8, 64, 512 and 4,096 functions, and a class that is full is
// merged into one object. Withdrawing rewrites a whole object, so the last class is left to grow.
enum { CLASS_FACTOR = 8, CLASS_COUNT = 4, OBJECT_FUNCTIONS_MAX = 8192 };
static const size_t class_limits[CLASS_COUNT] = {8, 8, 8, 64};

struct jg_gdb_object {
	struct jit_code_entry registration;
	LIST_ENTRY(jg_gdb_object) link;
	struct jg_entry_list entries;
	size_t count;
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
}

static void add_waiting(struct jg_gdb *gdb, struct jg_entry *entry)
{
	entry->object = NULL;
	LIST_INSERT_HEAD(&gdb->waiting, entry, siblings);
	gdb->waiting_count++;
}

void jg_gdb_add(struct jg_gdb *gdb, struct jg_entry *entry, const struct jg_entry *previous)
{
	add_waiting(gdb, entry);
	// Its neighbours may share a section, which must not enclose it.
	const struct jg_entry *next = entry->next[0];
	if (previous && next && previous->object && previous->object == next->object &&
	    next->address - jg_function_end(previous->function) < JG_PAGE_SIZE)
		previous->object->is_outdated = true;
}

void jg_gdb_withdraw(struct jg_gdb *gdb, struct jg_entry *entry)
{
	LIST_REMOVE(entry, siblings);
	if (entry->object)
		entry->object->is_outdated = true;
	else
		gdb->waiting_count--;
}

// Makes the object's functions wait for a new one. It stays registered, among `replaced`.
static void dissolve(struct jg_gdb *gdb, struct jg_gdb_object *object,
		     struct jg_gdb_objects *replaced)
{
	for (struct jg_entry *entry = LIST_FIRST(&object->entries), *next; entry; entry = next) {
		next = LIST_NEXT(entry, siblings);
		add_waiting(gdb, entry);
	}
	LIST_REMOVE(object, link);
	LIST_INSERT_HEAD(replaced, object, link);
}

static unsigned size_class(size_t count)
{
	unsigned class = 0;
	for (; count >= CLASS_FACTOR; count /= CLASS_FACTOR)
		class += 1;
	return class;
}

static void dissolve_outdated(struct jg_gdb *gdb, struct jg_gdb_objects *replaced)
{
	for (struct jg_gdb_object *object = LIST_FIRST(&gdb->objects), *next; object;
	     object = next) {
		next = LIST_NEXT(object, link);
		if (object->is_outdated)
			dissolve(gdb, object, replaced);
	}
}

// Outdates the class that the waiting functions would fill. Returns whether there is one.
static bool outdate_full_class(struct jg_gdb *gdb)
{
	unsigned class = size_class(gdb->waiting_count);
	if (gdb->waiting_count == 0 || class >= CLASS_COUNT)
		return false;
	size_t peers = 0;
	struct jg_gdb_object *object;
	LIST_FOREACH (object, &gdb->objects, link)
		peers += size_class(object->count) == class;
	if (peers + 1 < class_limits[class])
		return false;
	LIST_FOREACH (object, &gdb->objects, link)
		object->is_outdated = size_class(object->count) == class;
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
	void *trimmed = realloc(image.data, image.size);
	object->registration.symfile_addr = trimmed ? trimmed : image.data;
	object->registration.symfile_size = image.size;
	object->count = count;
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
	struct jg_entry **entries = malloc(gdb->waiting_count * sizeof(*entries)), *entry;
	if (!entries)
		return jg_fail_memory();
	size_t count = 0;
	LIST_FOREACH (entry, &gdb->waiting, siblings)
		entries[count++] = entry;
	qsort(entries, count, sizeof(*entries), compare_entries);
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
	struct jg_gdb_objects replaced = {0}, fresh = {0};
	do
		dissolve_outdated(gdb, &replaced);
	while (outdate_full_class(gdb));
	int status = gdb->waiting_count > 0 ? create_objects(gdb, &fresh) : 0;

	// The old go first: both debuggers lose track of an address that two objects claim.
	destroy_objects(&replaced);
	for (struct jg_gdb_object *object = LIST_FIRST(&fresh), *next; object; object = next) {
		next = LIST_NEXT(object, link);
		LIST_INSERT_HEAD(&gdb->objects, object, link);
		register_object(object);
	}
	return status;
}

void jg_gdb_deinit(struct jg_gdb *gdb)
{
	destroy_objects(&gdb->objects);
}

// Other threads may be unwinding at any moment, so a table is never moved or freed while it
// describes a live function.
//
// A table for each function is always right, and libgcc 13 and later keep them in a tree. Older
// ones keep a list (unwind-dw2-fde.c), so there the functions that are flushed together in one
// page share a table. They consult only the table that starts closest below an address: when new
// code lands inside a shared table, the functions above it move to tables of their own.
#include "unwinder.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "cfi.h"
#include "failure.h"

// Bound only if the program has an unwinder already, which may be a static one.
extern void __register_frame(void *) __attribute__((weak));
extern void __deregister_frame(void *) __attribute__((weak));

struct registrar {
	void (*add)(void *first_fde), (*remove)(void *first_fde);
};

static struct {
	struct registrar registrars[2];
	size_t count;
	// Set if tables are shared. These leave libgcc's record of a table in our memory: it reads
	// that once more after it has let go of its lock.
	void (*add_shared)(void *first_fde, void *record);
	void *(*remove_shared)(void *first_fde);
} unwinder;

struct jg_unwind_table {
	uint64_t start;	   // of its first function
	size_t members;	   // its functions that are not withdrawn; it is freed with the last
	size_t dependents; // those of them with no other table; it is unregistered with the last
	void *first_fde;
	void *record[16]; // libgcc's struct object, with room to spare
	uint8_t bytes[];
};

static void find_once(void)
{
	if (__register_frame && __deregister_frame)
		unwinder.registrars[unwinder.count++] =
			(struct registrar){__register_frame, __deregister_frame};
	// glibc's backtrace() loads this one, whatever the program has.
	void *libgcc = dlopen("libgcc_s.so.1", RTLD_NOW);
	if (!libgcc)
		return;
	struct registrar loaded = {dlsym(libgcc, "__register_frame"),
				   dlsym(libgcc, "__deregister_frame")};
	if (!loaded.add || !loaded.remove)
		return;
	if (loaded.add != unwinder.registrars[0].add)
		unwinder.registrars[unwinder.count++] = loaded;
	bool has_tree = dlsym(libgcc, "__truncsfbf2"); // also new in libgcc 13
	dlerror();				       // leaves no error for the program to find
	if (unwinder.count == 1 && !has_tree) {
		unwinder.add_shared = dlsym(libgcc, "__register_frame_info");
		unwinder.remove_shared = dlsym(libgcc, "__deregister_frame_info");
	}
}

bool jg_unwinder_find(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, find_once);
	return unwinder.count > 0;
}

// A table for `count` entries, from `first` on in the index.
static struct jg_unwind_table *create_table(struct jg_entry *first, size_t count)
{
	struct jg_buffer bytes = {0};
	jg_cfi_put_common(&bytes, JG_EH_FRAME);
	size_t common_size = bytes.size;
	struct jg_entry *entry = first;
	for (size_t i = 0; i < count; i++, entry = entry->next[0]) {
		if (count > 1)
			entry->shared_offset = (uint32_t)bytes.size;
		jg_cfi_put_function(&bytes, JG_EH_FRAME, entry->function);
	}
	jg_put_u32(&bytes, 0);
	struct jg_unwind_table *table = bytes.failed ? NULL : malloc(sizeof(*table) + bytes.size);
	if (table) {
		// libgcc reads on from an FDE to the table's end; LLVM's libunwind takes only FDEs.
		*table = (struct jg_unwind_table){.start = first->address,
						  .members = count,
						  .dependents = count,
						  .first_fde = table->bytes + common_size};
		memcpy(table->bytes, bytes.data, bytes.size);
	}
	jg_buffer_deinit(&bytes);
	return table;
}

static int register_alone(struct jg_entry *entry)
{
	entry->own_table = create_table(entry, 1);
	if (!entry->own_table)
		return jg_fail_memory();
	for (size_t i = 0; i < unwinder.count; i++)
		unwinder.registrars[i].add(entry->own_table->first_fde);
	return 0;
}

static int register_together(struct jg_entry *first, size_t count)
{
	struct jg_unwind_table *table = create_table(first, count);
	if (!table)
		return jg_fail_memory();
	for (struct jg_entry *entry = first; count-- > 0; entry = entry->next[0])
		entry->shared_table = table;
	unwinder.add_shared(table->first_fde, table->record);
	return 0;
}

static void drop_dependent(struct jg_unwind_table *table)
{
	if (--table->dependents == 0)
		unwinder.remove_shared(table->first_fde);
}

static bool starts_in_page_of(const struct jg_entry *entry, uint64_t address)
{
	return entry && entry->address / JG_PAGE_SIZE == address / JG_PAGE_SIZE;
}

static struct jg_entry *last_dependent(struct jg_entry *first, const struct jg_unwind_table *table)
{
	struct jg_entry *last = NULL;
	for (struct jg_entry *at = first; starts_in_page_of(at, table->start); at = at->next[0])
		if (at->shared_table == table && !at->own_table)
			last = at;
	return last;
}

// Moves the dependents of `table` from `first` on to tables of their own. The highest goes first,
// so that none hides a function that has yet to move.
static int move_out(struct jg_entry *first, struct jg_unwind_table *table)
{
	for (struct jg_entry *last; (last = last_dependent(first, table));) {
		int status = register_alone(last);
		if (status)
			return status;
		drop_dependent(table);
	}
	return 0;
}

static bool is_registered(const struct jg_entry *entry)
{
	return entry->own_table || entry->shared_table;
}

// Registers `first`, with the new functions that follow it in its page if tables are shared.
static int register_from(struct jg_entry *first)
{
	struct jg_entry *last = first, *next = first->next[0];
	size_t count = 1;
	while (unwinder.add_shared && starts_in_page_of(next, first->address) &&
	       !is_registered(next)) {
		count++;
		last = next;
		next = next->next[0];
	}
	struct jg_unwind_table *enclosing = next ? next->shared_table : NULL;
	if (enclosing && enclosing->start < jg_function_end(last->function)) {
		int status = move_out(next, enclosing);
		if (status)
			return status;
	}
	return count > 1 ? register_together(first, count) : register_alone(first);
}

int jg_unwinder_flush(struct jg_entry *first)
{
	int status = 0;
	for (struct jg_entry *entry = first; entry && !status; entry = TAILQ_NEXT(entry, unflushed))
		if (!is_registered(entry))
			status = register_from(entry);
	return status;
}

void jg_unwinder_withdraw(struct jg_entry *entry)
{
	struct jg_unwind_table *shared = entry->shared_table;
	if (shared) {
		// An empty range keeps its place in libgcc's sorted index, and matches nothing.
		void *code_size = shared->bytes + entry->shared_offset + JG_FDE_CODE_SIZE_OFFSET;
		__atomic_store_n((uint64_t *)code_size, 0, __ATOMIC_RELAXED);
		if (!entry->own_table)
			drop_dependent(shared);
		if (--shared->members == 0)
			free(shared);
	}
	if (entry->own_table) {
		for (size_t i = 0; i < unwinder.count; i++)
			unwinder.registrars[i].remove(entry->own_table->first_fde);
		free(entry->own_table);
	}
}

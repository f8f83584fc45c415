#include "index.h"

#include <inttypes.h>
#include <stdlib.h>

#include "failure.h"

typedef struct jg_entry *_Atomic entry_link;

// Returns the last entry that starts below `address`. `links`, unless NULL, receives the link at
// each level that leads past it.
static struct jg_entry *search(struct jg_index *index, uint64_t address, entry_link **links)
{
	struct jg_entry *previous = NULL, *next;
	entry_link *row = index->first;
	for (int level = JG_INDEX_LEVELS - 1; level >= 0; level--) {
		while ((next = row[level]) && next->address < address) {
			previous = next;
			row = next->next;
		}
		if (links)
			links[level] = &row[level];
	}
	return previous;
}

struct jg_entry *jg_index_find(struct jg_index *index, uint64_t address)
{
	struct jg_entry *entry = search(index, address + 1, NULL);
	return entry && address < jg_function_end(entry->function) ? entry : NULL;
}

static uint32_t draw_level_count(struct jg_index *index)
{
	// Fibonacci hashing spreads the counter over the high bits.
	uint64_t bits = ++index->insertions * 0x9e3779b97f4a7c15;
	uint32_t count = 1 + (uint32_t)__builtin_clzll(bits | 1) / 2;
	return count < JG_INDEX_LEVELS ? count : JG_INDEX_LEVELS;
}

static int refuse_overlap(const struct jg_function *function, const struct jg_function *other)
{
	return jg_fail(EEXIST,
		       "%.80s: its code overlaps %.80s at %#" PRIx64 "; withdraw that first",
		       function->name, other->name, other->address);
}

int jg_index_insert(struct jg_index *index, struct jg_function *function, struct jg_entry **ret,
		    struct jg_entry **ret_previous)
{
	entry_link *links[JG_INDEX_LEVELS];
	struct jg_entry *previous = search(index, function->address, links), *next = *links[0];
	if (previous && jg_function_end(previous->function) > function->address)
		return refuse_overlap(function, previous->function);
	if (next && next->address < jg_function_end(function))
		return refuse_overlap(function, next->function);

	uint32_t level_count = draw_level_count(index);
	struct jg_entry *entry = malloc(sizeof(*entry) + level_count * sizeof(entry_link));
	if (!entry)
		return jg_fail_memory();
	*entry = (struct jg_entry){
		.function = function, .address = function->address, .level_count = level_count};
	// From the bottom up: a reader that finds the entry at one level goes on through the lower.
	for (uint32_t level = 0; level < level_count; level++) {
		atomic_init(&entry->next[level], *links[level]);
		atomic_store_explicit(links[level], entry, memory_order_release);
	}
	*ret = entry;
	*ret_previous = previous;
	return 0;
}

static void free_entry(struct jg_entry *entry)
{
	free(entry->function);
	free(entry);
}

static void free_removed(struct jg_entry *entry)
{
	for (struct jg_entry *next; entry; entry = next) {
		next = entry->next_removed;
		free_entry(entry);
	}
}

void jg_index_remove(struct jg_index *index, struct jg_entry *entry)
{
	entry_link *links[JG_INDEX_LEVELS];
	search(index, entry->address, links);
	for (uint32_t level = entry->level_count; level-- > 0;)
		*links[level] = entry->next[level];
	entry->next_removed = index->removed;
	index->removed = entry;

	unsigned other_phase = !index->phase;
	if (index->readers[other_phase] == 0) {
		free_removed(index->removed_earlier);
		index->removed_earlier = index->removed;
		index->removed = NULL;
		index->phase = other_phase;
	}
}

void jg_index_deinit(struct jg_index *index)
{
	for (struct jg_entry *entry = index->first[0], *next; entry; entry = next) {
		next = entry->next[0];
		free_entry(entry);
	}
	free_removed(index->removed);
	free_removed(index->removed_earlier);
}

unsigned jg_index_begin_read(struct jg_index *index)
{
	unsigned phase = index->phase;
	index->readers[phase]++;
	return phase;
}

void jg_index_end_read(struct jg_index *index, unsigned phase)
{
	index->readers[phase]--;
}

void jg_index_forget_readers(struct jg_index *index)
{
	index->readers[0] = index->readers[1] = 0;
}

// Finds glibc's record of a thread, which starts at its thread pointer, where the kernel does not
// lead to it. The records are linked in a few lists, whose heads are among the C library's
// variables.
#include <sys/mman.h>

#include "base/text.h"
#include "target/backend.h"

enum { THREADS_MAX = 1 << 16, VARIABLES_SIZE_MAX = 64 << 10 };

// Its header points at itself twice.
static bool is_record(struct target *target, uint64_t address)
{
	return address && target_word(target, address) == address &&
	       target_word(target, address + 2 * (uint64_t)target->arch->word_size) == address;
}

static pid_t tid_in(struct target *target, uint64_t record)
{
	return (pid_t)target_u32(target, record + target->arch->kernel->thread_record.tid);
}

static void note_list(struct target *target, uint64_t link, struct map *seen)
{
	unsigned offset = target->arch->kernel->thread_record.link;
	for (; target_mapping_at(target, link) && is_record(target, link - offset) &&
	       seen->len < THREADS_MAX;
	     link = target_word(target, link)) {
		bool is_new;
		map_insert(seen, link, &is_new);
		if (!is_new)
			break;
		map_insert(&target->thread_records, (uint64_t)tid_in(target, link - offset), NULL)
			->number = link - offset;
	}
}

// They were in libpthread before glibc 2.34, which leaves the first thread to the loader.
static bool may_hold_lists(const struct mapping *mapping)
{
	const char *name = path_basename(mapping->path);
	return mapping->prot & PROT_WRITE &&
	       (text_starts_with(name, "ld-") || text_starts_with(name, "libpthread"));
}

static void list_records(struct target *target)
{
	map_deinit(&target->thread_records);
	struct map seen = {0};
	size_t count;
	const struct mapping *mappings = target_mappings(target, &count);
	for (const struct mapping *each = mappings; each < mappings + count; each++) {
		uint64_t size =
			may_hold_lists(each) ? MIN(each->end - each->start, VARIABLES_SIZE_MAX) : 0;
		for (uint64_t at = 0; at < size; at += target->arch->word_size)
			note_list(target, target_word(target, each->start + at), &seen);
	}
	map_deinit(&seen);
}

static uint64_t known_record(struct target *target, pid_t tid)
{
	const union map_value *known = map_find(&target->thread_records, (uint64_t)tid);
	return known && is_record(target, known->number) && tid_in(target, known->number) == tid
		       ? known->number
		       : 0;
}

uint64_t target_find_thread_record(struct target *target, pid_t tid)
{
	if (!known_record(target, tid) &&
	    (target_is_running(target) || !target->thread_records.len))
		list_records(target);
	return known_record(target, tid);
}

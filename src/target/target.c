#include "target/backend.h"

#include <inttypes.h>
#include <strings.h>
#include <sys/mman.h>

#include "base/sorted.h"
#include "base/text.h"

void target_destroy(struct target *target)
{
	if (!target)
		return;
	target->ops->deinit(target);
	target_close_files(target);
	page_cache_destroy(target->cache);
	strbuf_deinit(&target->command);
	strbuf_deinit(&target->command_words);
	strbuf_deinit(&target->environment);
	vec_deinit(&target->mappings);
	vec_deinit(&target->modules);
	map_deinit(&target->modules_by_start);
	map_deinit(&target->thread_records);
	bytemap_deinit(&target->texts);
	arena_deinit(&target->arena);
	free(target);
}

bool target_is_running(const struct target *target)
{
	return target->ops->is_running;
}

bool target_has_threads(const struct target *target)
{
	return target->ops->list_threads;
}

const struct arch *target_arch(const struct target *target)
{
	return target->arch;
}

const char *target_os(const struct target *target)
{
	return target->is_windows ? "windows" : "linux";
}

bool target_is_windows(const struct target *target)
{
	return target->is_windows;
}

pid_t target_pid(const struct target *target)
{
	return target->pid;
}

pid_t target_inner_pid(const struct target *target)
{
	return target->inner_pid;
}

const char *target_title(const struct target *target)
{
	return target->title;
}

bool target_alive(struct target *target)
{
	return !target->ops->alive || target->ops->alive(target);
}

struct error *target_check_reads(struct target *target)
{
	return target->ops->check_reads ? target->ops->check_reads(target) : NULL;
}

static void need_startup(struct target *target)
{
	if (!target->startup_read && target->ops->read_startup)
		target->ops->read_startup(target);
	target->startup_read = true;
}

void target_set_command(struct target *target, const char *words, size_t len)
{
	while (len && (words[len - 1] == '\0' || words[len - 1] == ' '))
		len--;
	strbuf_truncate(&target->command_words, 0);
	strbuf_add_bytes(&target->command_words, words, len);
	strbuf_truncate(&target->command, 0);
	for (size_t i = 0; i < len; i++)
		strbuf_add_bytes(&target->command, words[i] ? &words[i] : " ", 1);
}

const char *target_command(struct target *target)
{
	need_startup(target);
	return strbuf_text(&target->command);
}

uint64_t target_start_time_ns(struct target *target)
{
	need_startup(target);
	return target->start_time_ns;
}

struct bytes target_command_words(struct target *target)
{
	need_startup(target);
	return (struct bytes){(const uint8_t *)strbuf_text(&target->command_words),
			      target->command_words.len};
}

const char *target_getenv(struct target *target, const char *name)
{
	need_startup(target);
	for (size_t at = 0; at < target->environment.len;) {
		const char *entry = target->environment.data + at;
		if ((target->is_windows ? strncasecmp : strncmp)(entry, name, strlen(name)) == 0 &&
		    entry[strlen(name)] == '=')
			return entry + strlen(name) + 1;
		at += strlen(entry) + 1;
	}
	return NULL;
}

void target_add_mapping(struct target *target, struct mapping mapping)
{
	static const char deleted[] = " (deleted)";
	const char *path = mapping.path ? mapping.path : "";
	size_t len = strlen(path);
	if (text_ends_with(path, deleted)) {
		mapping.deleted = true;
		len -= strlen(deleted);
	}
	mapping.path = bytemap_insert(&target->texts, path, len, NULL)->key;
	vec_push(&target->mappings, mapping);
	target->modules_listed = false;
}

static int compare_mappings(const void *a, const void *b)
{
	return COMPARE(((const struct mapping *)a)->start, ((const struct mapping *)b)->start);
}

void target_sort_mappings(struct target *target)
{
	vec_sort(&target->mappings, compare_mappings);
}

void target_refresh(struct target *target)
{
	target_flush(target);
	if (target->ops->list_mappings)
		target->ops->list_mappings(target);
}

const struct mapping *target_mappings(struct target *target, size_t *count)
{
	*count = target->mappings.len;
	return target->mappings.items;
}

const struct mapping *target_mapping_at(struct target *target, uint64_t address)
{
	const struct mapping *mappings = target->mappings.items;
	size_t last = target->last_mapping;
	if (last < target->mappings.len && address >= mappings[last].start &&
	    address < mappings[last].end)
		return &mappings[last];
	size_t after = BISECT(i, target->mappings.len, mappings[i].start <= address);
	if (!after || address >= mappings[after - 1].end)
		return NULL;
	target->last_mapping = after - 1;
	return &mappings[after - 1];
}

bool target_is_executable(struct target *target, uint64_t address)
{
	const struct mapping *mapping = target_mapping_at(target, address);
	return mapping && (mapping->prot & PROT_EXEC);
}

static void split_mapping(struct target *target, uint64_t address)
{
	const struct mapping *found = target_mapping_at(target, address);
	if (!found || !found->may_be_code || found->start == address)
		return;
	size_t index = (size_t)(found - target->mappings.items);
	vec_reserve(&target->mappings, target->mappings.len + 1);
	struct mapping *first = &target->mappings.items[index];
	memmove(first + 1, first, (target->mappings.len++ - index) * sizeof(*first));
	first[0].end = first[1].start = address;
}

void target_note_code(struct target *target, uint64_t start, uint64_t end)
{
	split_mapping(target, start);
	split_mapping(target, end);
	struct mapping *mappings = target->mappings.items;
	for (size_t i = BISECT(at, target->mappings.len, mappings[at].end <= start);
	     i < target->mappings.len && mappings[i].start < end; i++) {
		if (mappings[i].may_be_code)
			mappings[i].prot = PROT_READ | PROT_EXEC;
		mappings[i].may_be_code = false;
	}
}

struct error *target_explain_unreadable(struct target *target, uint64_t address)
{
	if (target->ops->explain)
		TRY(target->ops->explain(target, address));
	if (!target_mapping_at(target, address))
		return error_new(ERR_UNREADABLE, "nothing is mapped at 0x%" PRIx64 " in %s",
				 address, target->title);
	return error_new(ERR_UNREADABLE, "the memory at 0x%" PRIx64 " in %s is not readable",
			 address, target->title);
}

struct error *target_explain_unknown_files(const struct target *target)
{
	return target->ops->explain_unknown_files ? target->ops->explain_unknown_files(target)
						  : NULL;
}
